"""Running a placed step here, to count what crosses, read the ids and time the worker."""

from __future__ import annotations

import collections
import contextlib
import functools
import statistics
import time
from typing import Any, Callable, ContextManager, Generator, Iterator, Mapping

from .inventory import ProgramVariables
from .program import np, tf
from .recording import Holder, RecordedIds, RecordedStep, RecordedTimes, RecordingError
from .step_graph import StepGraph, TableLookup, is_gradient, node_name
from .timing import (
    MIN_TIMED_RUNS,
    machine_name,
    sustained_s,
    typical_s,
    usable_cores,
    wall_and_cpu_s,
)
from .unit_times import unit_times_s
from .variants import (
    NodeDefs,
    Taps,
    as_step_graph,
    dtype_of,
    output_of,
    pruned,
    without_updates,
)

_INPUT_OPS = ("IteratorGetNext", "OptionalGetValue", "QueueDequeueMany", "QueueDequeueUpTo")
_PRODUCT_OPS = ("MatMul", "Conv2D", "Conv3D", "Conv2dNative", "Einsum")
_MIN_COUNTED_CALLS, _MAX_COUNTED_CALLS, _COUNTING_S = 2, 24, 2.0
_MIN_BATCHES, _ENOUGH_BATCHES, _ENOUGH_IDS = 32, 200, 200_000
_READING_S, _READING_SORTED_S = 10.0, 30.0
_MAX_KEPT_IDS = 20_000_000
_MIN_TIMED_UPDATE_BYTES = 32 << 20


class PlacedStep:
    """A step that an adapter can run variants of."""

    nodes: NodeDefs
    holders: Mapping[str, Holder]
    is_fed = False
    """Whether each batch comes from the program, through a `feed_dict`."""
    has_ended = False
    """Whether the program has stopped feeding."""
    feeding_s = (0.0, 0.0)
    fed_examples = 0
    is_at_start = True
    """Whether the first batch that is read will be the dataset's first."""
    draws_are_steps = False
    """Whether a call that draws several batches trains a step on each."""

    def running(self, nodes: NodeDefs) -> ContextManager[Callable[[], object]]:
        """A function that runs every one of the nodes on the next batch."""
        raise NotImplementedError

    def restart(self) -> None:
        """Go back to the start of the dataset."""
        raise NotImplementedError


class IdLog:
    """The ids of one pass over the data. If they are too many, it keeps evenly spaced batches."""

    def __init__(self, is_at_start: bool) -> None:
        self.is_at_start, self.is_complete = is_at_start, False
        self._clear()

    def _clear(self) -> None:
        self.batches: list[tuple[int, list[Any]]] = []
        """The examples in each, and the ids of each table."""
        self.seen, self._stride, self._kept_ids = 0, 1, 0
        self._first: list[Any] | None = None

    def add(self, examples: int, ids: list[Any]) -> None:
        self.is_complete = self.is_complete or self._is_first_again(ids)
        if self.is_complete:
            return
        self._first = self._first or ids
        if self.seen % self._stride == 0:
            self.batches.append((examples, ids))
            self._kept_ids += sum(map(len, ids))
        self.seen += 1
        if self._kept_ids > _MAX_KEPT_IDS and len(self.batches) >= 2 * _MIN_BATCHES:
            self.batches, self._stride = self.batches[::2], 2 * self._stride
            self._kept_ids //= 2

    def _is_first_again(self, ids: list[Any]) -> bool:
        """As when a dataset repeats. A handful of ids could be the same by chance."""
        first = self._first or []
        return sum(map(len, first)) >= 16 and all(map(np.array_equal, first, ids))

    def end_pass(self) -> None:
        if self.is_complete or self.is_at_start or self.seen >= _ENOUGH_BATCHES:
            self.is_complete = True
        else:
            self._clear()
        self.is_at_start = True

    def has_enough(self) -> bool:
        fewest = min(sum(map(len, table)) for table in self.by_table())
        return fewest >= _ENOUGH_IDS or self._stride > 1

    def by_table(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(ids for _, ids in self.batches))

    def drifts(self) -> bool:
        """Whether some table's later ids are clearly larger or smaller, as in sorted data."""
        for table in self.by_table() if not self.is_complete else ():
            means = np.array([ids.mean() for ids in table if len(ids)])
            if len(means) >= _MIN_BATCHES:
                early, late = np.array_split(means, 2)
                noise = np.diff(means).std() * np.sqrt(2 / len(means))
                spread = np.concatenate(table[:: len(table) // 16]).std()
                if abs(late.mean() - early.mean()) > max(5 * noise, spread / 50):
                    return True
        return False


class StepObserver:
    def __init__(
        self, step: PlacedStep, inventory: ProgramVariables, progress: Callable[[str], None]
    ) -> None:
        self.step, self.inventory, self.progress = step, inventory, progress
        self.graph: StepGraph = as_step_graph(step.nodes, step.holders)
        self.lookups = self.graph.lookups(inventory.variables)
        self.inputs = [node for node in self.graph.nodes.values() if node.op.startswith(_INPUT_OPS)]
        self.log, self.steps_per_call = IdLog(step.is_at_start), 1
        self._made: dict[str, list[Any]] = collections.defaultdict(list)
        """What the taps of the ids and of the inputs reported in this call."""
        self._id_taps = self._tap_ids()

    def run(self) -> Generator[None, None, RecordedStep]:
        """It yields whenever it is done with a batch, so that a program can feed the next."""
        first_units_s = unit_times_s()
        self.progress("counting what the step sends")
        shapes: dict[str, list[Any]] = collections.defaultdict(list)
        times = yield from self._count(shapes)
        if self.lookups:
            yield from self._read_ids()
        self.progress("timing the step")
        tables = zip(self.lookups, self.log.by_table())
        counted = self._counted()
        return RecordedStep(
            nodes=list(self.graph.nodes.values()),
            holders=dict(self.step.holders),
            steps=len(times) * self.steps_per_call,
            sizes={each: [int(np.prod(shape)) for shape in shapes[each]] for each in counted},
            dtypes={each: dtype_of(self.step.nodes, each).name for each in counted},
            products=self._products(shapes),
            steps_per_execution=self.steps_per_call,
            examples=[examples for examples, _ in self.log.batches],
            tables=[RecordedIds(each, self._is_deduplicated(each), [*ids]) for each, ids in tables],
            ids_drift=self.log.drifts(),
            is_fed=self.step.is_fed,
            times=self._time(min(times), first_units_s),
        )

    def _counted(self) -> list[str]:
        ids = [each.gather.inputs[1] for own in self.lookups.values() for each in own]
        tensors = dict.fromkeys([*self.graph.crossing, *ids])
        return [each for each in tensors if _is_numeric(dtype_of(self.step.nodes, each))]

    def _factors(self) -> dict[str, str]:
        """For each product of the forward pass, the input that tells its inner length."""
        return {
            node.name: node.inputs[1 if "Conv" in node.op else 0]
            for node in self.graph.nodes.values()
            if any(each in node.op for each in _PRODUCT_OPS) and not is_gradient(node.name)
        }

    def _products(self, shapes: Mapping[str, list[Any]]) -> dict[str, int]:
        def product(op: str, factor: Any, out: Any) -> int:
            repeats = np.prod(out[:-1]) if "Conv" in op else np.prod(out[-1:])
            return int(np.prod(factor) * repeats)

        return {
            name: sum(
                product(self.graph.nodes[name].op, *pair)
                for pair in zip(shapes[factor], shapes[f"{name}:0"])
            )
            for name, factor in self._factors().items()
        }

    def _count(
        self, shapes: dict[str, list[Any]]
    ) -> Generator[None, None, list[tuple[float, float]]]:
        """Trains, and notes the shapes of what crosses. Returns each call's times."""
        taps, factors = Taps(self.step.nodes), self._factors()
        in_call: list[tuple[str, Any]] = []
        for tensor in {*self._counted(), *factors.values(), *(f"{name}:0" for name in factors)}:
            taps.on_shape(tensor, functools.partial(_note_pair, in_call, tensor))
        times: list[tuple[float, float]] = []
        with self.step.running({**self.step.nodes, **taps.added, **self._id_taps.added}) as call:

            def counted_call() -> None:
                in_call.clear()  # of a call that found the dataset's end
                times.append(wall_and_cpu_s(call))

            while len(times) < _MAX_COUNTED_CALLS and self._log_call(counted_call):
                for tensor, shape in in_call:
                    shapes[tensor].append(shape)
                yield
                is_late = sum(wall for wall, _ in times[1:]) > _COUNTING_S
                if self.step.has_ended or (is_late and len(times) >= _MIN_COUNTED_CALLS):
                    break
        if not times:
            raise RecordingError(
                "the dataset is empty. Check its files, and that it has a whole batch."
            )
        return times

    def _is_deduplicated(self, variable: int) -> bool:
        """A config's `dedup` spans all of a table's uses, so several are taken as they are sent."""
        first, *others = self.lookups[variable]
        return not others and self.graph.is_unique(first.ids)

    def _id_tensors(self, variable: int) -> list[TableLookup]:
        own = self.lookups[variable]
        if not self._is_deduplicated(variable):
            return own
        unique = self.graph.node_of(self.graph.ids_origin(own[0].ids))
        return [own[0]._replace(ids=unique.inputs[0])]

    def _batch_tensors(self, name: str) -> Iterator[str]:
        with contextlib.suppress(IndexError):
            for index in range(64):  # which are enough to tell the batch size
                if output_of(self.step.nodes[name], index)[1] != tf.variant:
                    yield f"{name}:{index}"

    def _tap_ids(self) -> Taps:
        taps = Taps(self.step.nodes)
        for tensor in {each.ids for own in self.lookups for each in self._id_tensors(own)}:
            taps.on_value(tensor, functools.partial(_note_ids, self._made[tensor]))
        for tensor in (each for node in self.inputs for each in self._batch_tensors(node.name)):
            taps.on_shape(tensor, functools.partial(_note_rows, self._made[f"rows of {tensor}"]))
        return taps

    def _next_batch(self, call: Callable[[], object]) -> bool:
        """Starts the dataset again if it has ended. False if it then has nothing."""
        for _ in range(2):
            for each in self._made.values():
                each.clear()
            try:
                call()
                return True
            except (tf.errors.OutOfRangeError, tf.errors.CancelledError):
                kept = self.log.batches
                self.log.end_pass()
                self.step.restart()
        self.log.batches, self.log.is_complete = self.log.batches or kept, True
        return False

    def _log_call(self, call: Callable[[], object]) -> bool:
        if not self._next_batch(call):
            return False
        draws = self._draws()
        steps = self.steps_per_call = max(1, len(draws)) if self.step.draws_are_steps else 1
        for step in range(steps):
            examples = draws[step] if steps > 1 else sum(draws) or self.step.fed_examples
            self.log.add(examples, [self._ids(each, step, steps) for each in self.lookups])
        return True

    def _draws(self) -> list[int]:
        """The examples in each batch that this call drew from the iterator that gave most."""
        by_source: dict[str, list[int]] = collections.defaultdict(list)
        for node in self.inputs:
            parts = [self._made[f"rows of {each}"] for each in self._batch_tensors(node.name)]
            by_source[self.graph.origin(node.inputs[0])] += map(usual_rows, zip(*parts))
        return max(by_source.values(), key=sum, default=[])

    def _ids(self, variable: int, step: int, steps: int) -> Any:
        made = [
            ids + each.first_row
            for each in self._id_tensors(variable)
            for ids in self._made[each.ids]
        ]
        return np.concatenate([np.empty(0, np.int64), *made[step::steps]])

    def _read_ids(self) -> Iterator[None]:
        """Runs only the ops that make the ids, on many batches."""
        nodes = {**without_updates(self.step.nodes), **self._id_taps.added}
        # A staging area gives only what the step before has put there.
        puts = [node.name for node in nodes.values() if node.op.endswith("Stage")]
        start, next_check = time.monotonic(), _ENOUGH_BATCHES
        limit_s = _READING_S
        with self.step.running(pruned(nodes, [*self._id_taps.added, *puts])) as call:
            while not (self.log.is_complete or self.step.has_ended) and self._log_call(call):
                yield
                is_late = time.monotonic() - start > limit_s and self.log.seen >= _MIN_BATCHES
                if is_late or self.log.seen >= next_check:
                    self.progress(f"reading ids: {self.log.seen:,} batches")
                    next_check = self.log.seen * 5 // 4
                    if self.log.drifts() and time.monotonic() - start < _READING_SORTED_S:
                        limit_s = _READING_SORTED_S
                    elif is_late or self.log.has_enough():
                        return

    def _time(self, counted_s: tuple[float, float], units_s: dict[str, float]) -> RecordedTimes:
        nodes = self.step.nodes
        has_gpu = any("device:GPU" in node.device for node in nodes.values())
        input_s, update_cpu_s, units_s = self.step.feeding_s, None, unit_times_s(units_s)
        with self.step.running(without_updates(nodes)) as call:
            has_data = self._next_batch(call)
            wall_s, cpu_s = typical_s(lambda: self._next_batch(call)) if has_data else counted_s
        if has_data and self.inputs and self.steps_per_call == 1:
            wanted = [node_name(node.name) for node in self.inputs]
            with self.step.running(pruned(without_updates(nodes), wanted)) as call:
                input_s = sustained_s(lambda: self._next_batch(call))
        if has_data and self.inventory.largest_held_bytes() >= _MIN_TIMED_UPDATE_BYTES:
            with self.step.running(nodes) as call:
                runs = [
                    wall_and_cpu_s(lambda: self._next_batch(call)) for _ in range(MIN_TIMED_RUNS)
                ]
            update_cpu_s = (statistics.median(cpu for _, cpu in runs) - cpu_s) / self.steps_per_call
        return RecordedTimes(
            wall_s / self.steps_per_call,
            cpu_s / self.steps_per_call,
            *input_s,
            update_cpu_s,
            usable_cores(),
            has_gpu,
            machine_name(has_gpu),
            unit_times_s(units_s),
        )


def usual_rows(first_dimensions: Any) -> int:
    """The first dimension that most of a batch's tensors have; 0 if all are scalars."""
    counts = collections.Counter(each for each in first_dimensions if each)
    return max(counts, key=lambda rows: (counts[rows], -rows), default=0)


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.is_floating or dtype.is_integer or dtype.is_complex or dtype.is_bool)


def _note_pair(pairs: list[tuple[str, Any]], tensor: str, shape: Any) -> None:
    pairs.append((tensor, shape.tolist()))


def _note_ids(made: list[Any], ids: Any) -> None:
    made.append(np.array(ids, np.int64).ravel())


def _note_rows(made: list[Any], shape: Any) -> None:
    made.append(int(shape[0]) if len(shape) else 0)
