"""What each variable sends and receives, counted in real steps, and the ids of each table."""

from __future__ import annotations

import itertools
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from simulator.capture.functions import Node
from simulator.capture.graph import PlacedGraph
from simulator.capture.strategy import PS, CreatedVariable
from simulator.capture.tracing import Batch, TracedStep

Ids = npt.NDArray[np.int64]

_ROW_WRITES = ("ResourceScatter", "ResourceSparseApply")
_WHOLE_WRITES = ("Assign", "ResourceApply", "ResourceStridedSliceAssign")
_SHAPES = ("VariableShape", "Shape", "ShapeN", "Size", "Rank")
_UNIQUE = ("Unique", "UniqueV2", "UniqueWithCounts")
# The fewest and the most to run, and the seconds after which the fewest will do.
_TRAINED_STEPS = (2, 24, 2.0)
_ID_BATCHES = (32, 4096, 15.0)
_ENOUGH_BATCHES, _ENOUGH_IDS, _MOST_IDS = 200, 200_000, 30_000_000


@dataclass
class Paths:
    """The tensors that cross for one variable, and for its slots."""

    whole_pulls: list[str] = field(default_factory=list)
    row_pulls: list[str] = field(default_factory=list)
    pushes: list[str] = field(default_factory=list)
    """All that its updates are given: values, ids and scalars."""
    ps_gathers: list[Node] = field(default_factory=list)
    worker_gathers: list[Node] = field(default_factory=list)
    writes: set[str] = field(default_factory=set)
    """The kinds of op that write it or its slots."""

    @property
    def gathers(self) -> list[Node]:
        return self.ps_gathers or self.worker_gathers

    @property
    def writes_rows(self) -> bool:
        return any(op.startswith(_ROW_WRITES) for op in self.writes)

    @property
    def writes_whole(self) -> bool:
        return any(op.startswith(_WHOLE_WRITES) for op in self.writes)


@dataclass(frozen=True)
class TableUse:
    ids: list[Ids]
    """Of each batch, over all of its uses."""
    uses: int
    id_dtype: str
    is_gathered_on_ps: bool
    is_gradient_sparse: bool
    unique_pull: bool
    unique_push: bool


@dataclass(frozen=True)
class VariableUse:
    """In the mean step. Pulls and pushes are in sizes of the variable, and leave out rows."""

    pulls: float
    pushes: float
    is_written: bool
    is_rewritten: bool
    """Whether an update writes all of it, or of a slot."""
    table: TableUse | None
    wire_dtypes: frozenset[str]
    """Of its values and gradients as they cross."""


@dataclass(frozen=True)
class StepTraffic:
    uses: dict[CreatedVariable, VariableUse]
    """Of every variable but the slots, in creation order."""
    total_bytes: float
    """All that crosses in the mean step."""
    other_bytes: float
    """The part of it that is no variable's."""


def count_traffic(
    graph: PlacedGraph, created: Mapping[int, CreatedVariable], step: TracedStep
) -> StepTraffic:
    paths = _Tracer(graph, created).paths()
    gathers = [node for each in paths.values() for node in each.gathers]
    tensors = {*graph.crossing, *(graph.inputs(node)[1] for node in gathers)}
    sizes, steps = _sizes(graph, tensors, itertools.cycle(step.first_batches))
    tables = {each: _id_tensors(graph, own, sizes, steps) for each, own in paths.items()}
    batches = itertools.chain(step.first_batches, step.later_batches)
    ids = _ids(graph, {each: own for each, own in tables.items() if own}, batches)

    def mean_bytes(tensors: Iterable[str]) -> float:
        return sum(sum(sizes[each]) * _item_bytes(graph.dtype(each)) for each in tensors) / steps

    uses, counted = {}, set[str]()
    for each, own in paths.items():
        size = math.prod(each.shape)
        # Scalars are the optimizer's settings, and a float variable's integers are ids.
        values = [
            tensor
            for tensor in own.pushes
            if max(sizes[tensor], default=0) > 1
            and graph.dtype(tensor).is_integer == each.variable.dtype.is_integer
        ]
        is_sparse = own.writes_rows or any(n % size for tensor in values for n in sizes[tensor])
        table = None
        if each in ids:
            runs = sum(len(sizes[graph.inputs(node)[1]]) for node in own.gathers) / steps
            table = _table_use(graph, own, tables[each], ids[each], runs, is_sparse)
        in_sizes = steps * max(size, 1)
        uses[each] = VariableUse(
            pulls=sum(sum(sizes[tensor]) for tensor in own.whole_pulls) / in_sizes,
            pushes=0
            if (table and is_sparse) or each.role == "optimizer"
            else sum(sum(sizes[t]) for t in values) / in_sizes,
            is_written=bool(own.writes),
            is_rewritten=own.writes_whole,
            table=table,
            wire_dtypes=frozenset(
                graph.dtype(tensor).name
                for tensor in (*own.whole_pulls, *own.row_pulls, *values)
                if graph.dtype(tensor).is_floating and max(sizes[tensor], default=0) > 1
            ),
        )
        counted |= {*own.whole_pulls, *own.row_pulls, *own.pushes}
    counted |= {graph.inputs(node)[1] for node in gathers}
    return StepTraffic(uses, mean_bytes(graph.crossing), mean_bytes(set(graph.crossing) - counted))


class _Tracer:
    """Follows each tensor that crosses to the variable that it comes from, or goes to."""

    def __init__(self, graph: PlacedGraph, created: Mapping[int, CreatedVariable]) -> None:
        self.graph, self.created = graph, created

    def paths(self) -> dict[CreatedVariable, Paths]:
        graph = self.graph
        paths = {each: Paths() for each in self.created.values() if not each.is_slot}
        for tensor in filter(graph.is_on_ps, graph.crossing):
            if _item_bytes(graph.dtype(tensor)) and (owner := self._owner(tensor)):
                nodes = map(graph.node_of, self._on_ps_before([tensor]))
                gathers = [node for node in nodes if node.op == "ResourceGather"]
                own = paths[owner.primary]
                (own.row_pulls if gathers else own.whole_pulls).append(tensor)
                own.ps_gathers += [node for node in gathers if node not in own.ps_gathers]
        for node in graph.nodes.values():
            if node.op.startswith((*_ROW_WRITES, *_WHOLE_WRITES)):
                if owner := self._owner(graph.inputs(node)[0]):
                    own = paths[owner.primary]
                    given = self._on_ps_before(graph.inputs(node))
                    own.pushes += [t for t in given if not (graph.is_on_ps(t) or t in own.pushes)]
                    own.writes.add(node.op)
            elif owner := self._gathered_by_worker(node):
                paths[owner.primary].worker_gathers.append(node)
        return paths

    def _on_ps_before(self, tensors: Sequence[str]) -> list[str]:
        """The tensors that these are made from on the ps, back to those that the worker sent."""

        def follow(node: Node) -> list[str]:
            if node.device != PS or node.op in _SHAPES:
                return []
            return self.graph.inputs(node)[: 1 if "Switch" in node.op else None]

        return self.graph.upstream(tensors, follow)

    def _owner(self, tensor: str) -> CreatedVariable | None:
        """The largest variable that the tensor is made from: a learning rate may be one too."""
        nodes = map(self.graph.node_of, self._on_ps_before([tensor]))
        handles = (self.graph.captured_by(node) for node in nodes if node.op == "_Arg")
        found = [self.created[id(each)] for each in handles if id(each) in self.created]
        return max(found, key=lambda each: math.prod(each.shape), default=None)

    def _gathered_by_worker(self, node: Node) -> CreatedVariable | None:
        """The table that was pulled whole for this node to pick rows from."""
        if node.op != "GatherV2" or node.device == PS or node.attr["batch_dims"].i:
            return None
        table, _, axis = map(self.graph.origin, self.graph.inputs(node))
        constant = self.graph.node_of(axis)
        if self.graph.node_of(table).op != "ReadVariableOp" or constant.op != "Const":
            return None
        return None if tf.make_ndarray(constant.attr["value"].tensor) else self._owner(table)


def _item_bytes(dtype: Any) -> int:
    return int(dtype.size) if dtype.is_numeric or dtype.is_bool else 0


def _limited(batches: Iterator[Batch], fewest: int, most: int, seconds: float) -> Iterator[Batch]:
    start = time.monotonic()
    for count, batch in enumerate(itertools.islice(batches, most), 1):
        yield batch
        if count >= fewest and time.monotonic() - start > seconds:
            return


def _sizes(
    graph: PlacedGraph, tensors: Iterable[str], batches: Iterator[Batch]
) -> tuple[dict[str, list[int]], int]:
    """Trains, and gives each tensor's elements each time that it was made, and the steps taken."""
    sizes: dict[str, list[int]] = defaultdict(list)

    def reporter(tensor: str) -> Callable[[Any], None]:
        return lambda size: sizes[tensor].append(int(size))

    reporters = {each: reporter(each) for each in tensors if _item_bytes(graph.dtype(each))}
    with graph.running(sizes=reporters) as run:
        return sizes, len([run(batch) for batch in _limited(batches, *_TRAINED_STEPS)])


def _id_tensors(
    graph: PlacedGraph, paths: Paths, sizes: Mapping[str, list[int]], steps: int
) -> list[str]:
    """The ids of each of a table's lookups.

    A config's `dedup` spans all of a table's uses. So the ids are taken from before a Unique op
    where there is one use, and otherwise as they are sent.
    """
    sent = [graph.inputs(node)[1] for node in paths.gathers]
    if len(sent) == 1 and len(sizes[sent[0]]) <= steps and _is_unique(graph, sent[0]):
        return graph.inputs(graph.node_of(graph.origin(sent[0])))[:1]
    return sent


def _is_unique(graph: PlacedGraph, tensor: str) -> bool:
    origin = graph.origin(tensor)
    return graph.node_of(origin).op in _UNIQUE and origin.endswith(":0")


def _ids(
    graph: PlacedGraph, tables: Mapping[CreatedVariable, list[str]], batches: Iterator[Batch]
) -> dict[CreatedVariable, list[Ids]]:
    """Runs only the ops that make the ids, on many batches. A table that got none is left out."""
    if not tables:
        return {}
    seen: dict[str, list[Ids]] = {tensor: [] for own in tables.values() for tensor in own}

    def reporter(tensor: str) -> Callable[[Any], None]:
        return lambda ids: seen[tensor].append(np.array(ids, np.int64).ravel())

    found: dict[CreatedVariable, list[Ids]] = {each: [] for each in tables}
    totals = dict.fromkeys(tables, 0)
    reporters = {tensor: reporter(tensor) for tensor in seen}
    with graph.without_updates().running(values=reporters, whole_step=False) as run:
        for count, batch in enumerate(_limited(batches, *_ID_BATCHES), 1):
            run(batch)
            for each, own in tables.items():
                parts = [part for tensor in own for part in seen[tensor]]
                found[each].append(np.concatenate([np.empty(0, np.int64), *parts]))
                totals[each] += len(found[each][-1])
            for parts in seen.values():
                parts.clear()
            has_enough = count >= _ENOUGH_BATCHES and min(totals.values()) >= _ENOUGH_IDS
            if has_enough or (count >= _ID_BATCHES[0] and sum(totals.values()) > _MOST_IDS):
                break
    return {each: ids for each, ids in found.items() if totals[each]}


def _table_use(
    graph: PlacedGraph, paths: Paths, taken: list[str], ids: list[Ids], runs: float, sparse: bool
) -> TableUse:
    sent = [graph.inputs(node)[1] for node in paths.gathers]
    unique_pull = taken != sent
    pushed_ids = [each for each in paths.pushes if graph.dtype(each).is_integer]
    # One of several lookups may have made its own ids unique; the push's Unique comes after all.
    later = [each for each in pushed_ids if graph.origin(each) not in map(graph.origin, taken)]
    return TableUse(
        ids,
        uses=max(1, round(runs)),
        id_dtype=statistics.mode(graph.dtype(each).name for each in sent),
        is_gathered_on_ps=bool(paths.ps_gathers),
        is_gradient_sparse=sparse or not paths.writes,
        unique_pull=unique_pull and bool(paths.ps_gathers),
        unique_push=sparse and any(_is_unique(graph, each) for each in later),
    )
