"""Recording a program under ParameterServerStrategy: Keras's `fit`, or a ClusterCoordinator loop.

The strategy is the real class, so variables are split, dealt out and updated as on a cluster.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import re
import time
from typing import Any, Callable, NoReturn

from .functions import FunctionStep
from .graphs import clips_each_gradient, on_lookup, on_update
from .hash_tables import is_eager, on_addons_table
from .inventory import (
    STAND_IN_VALUE,
    ProgramVariables,
    calling_objects,
    describe_partitioner,
    is_optimizer,
    role_by_maker,
)
from .keras_api import model_of_fit, one_step_of_fit
from .observation import StepObserver
from .parameter_server import (
    cluster_of,
    create_stand_in,
    on_eager_read,
    on_strategy_variable,
    ops_with_callees,
    partitioner_of,
    remote_value,
    restart_iterator,
    serve_stand_ins,
    skip_checkpoints,
    stand_in_for_cluster,
    stand_in_for_coordinator,
)
from .program import tf
from .recording import Holder, RecordedVariable, Recording, RecordingError
from .step_graph import is_training
from .table_recorder import made_table, owner_of_slot
from .variants import LOCAL_PS, LOCAL_WORKER

_WATCHED_CALLS = 4
"""Enough to see a loop that schedules two functions in turn."""


class LocalDataset:
    """What `create_per_worker_dataset` returns."""

    def __init__(self, dataset: Any, restarts: list[Callable[[], None]]) -> None:
        self._dataset, self._restarts = dataset, restarts
        self.element_spec = dataset.element_spec

    def __iter__(self) -> Any:
        iterator = iter(self._dataset)
        self._restarts.append(functools.partial(restart_iterator, iterator, self._dataset))
        return iterator


class StrategyRecorder:
    def __init__(
        self,
        done: Callable[[Recording], NoReturn],
        progress: Callable[[str], None],
        is_build: bool = False,
    ) -> None:
        self._done, self._progress = done, progress
        self._inventory = ProgramVariables()
        self._holders: dict[int, Holder] = {}
        """By the id of each variable's handle."""
        self._created: list[Any] = []
        """Which keeps those ids from being used again."""
        self._is_creating, self._task = False, 0
        self._partitioner: dict[str, int | str] | None = None
        self._restarts: list[Callable[[], None]] = []
        self._scheduled: list[tuple[Any, Callable[[], Any]]] = []
        self._strategy: Any = None
        self._reads: list[Holder | None] = []
        self._left_s = 0.0
        self._gaps: list[tuple[float, list[Holder | None]]] = []
        """The CPU time and the reads of the program's loop, between two scheduled steps."""
        self.is_build = is_build
        """Whether the program is only a `build` function, with one step and no cluster."""
        self.remarks: list[str] = []
        self.steps_per_execution = 1

    def hook(self) -> None:
        stand_in_for_cluster(LOCAL_WORKER, LOCAL_PS, self._see_task)
        stand_in_for_coordinator(self)
        on_strategy_variable(self._see_variable)
        on_update(self._see_update)
        on_lookup(self._see_lookup)
        on_addons_table(self._see_table)
        on_eager_read(lambda handle: self._reads.append(self._holders.get(id(handle))))

    def _see_task(self, device: Any) -> None:
        self._task = device.task or 0
        if device.job == "ps" and not self._is_creating:
            self.remarks.append("pins")

    def _holder_of(self, variable: Any) -> Holder | None:
        return self._holders.get(id(getattr(variable, "handle", None)))

    def _see_variable(self, strategy: Any, as_usual: Any, create: Any, **kwargs: Any) -> Any:
        if kwargs.get("per_worker_variable") or self._is_creating:
            return as_usual(create, **kwargs)
        if partitioner_of(strategy) and not self._created:
            self._partitioner = describe_partitioner(partitioner_of(strategy))
        callers = calling_objects()
        whole = RecordedVariable("", "", role_by_maker(callers), False)
        whole.is_keras_3 = any(map(_is_keras_3_variable, callers))
        self._is_creating = True
        try:
            return as_usual(functools.partial(self._create_shard, whole, create), **kwargs)
        finally:
            self._is_creating = False

    def _create_shard(self, whole: RecordedVariable, create: Any, **kwargs: Any) -> Any:
        inventory, task = self._inventory, self._task
        beside = self._holder_of(kwargs.get("colocate_with"))
        shape, dtype = self._shape_to_be(kwargs, beside)
        had_stand_ins = inventory.has_stand_ins()
        rows = inventory.rows_to_hold(shape, dtype, beside)
        if rows:
            value = tf.fill([rows, *shape[1:]], tf.cast(STAND_IN_VALUE, dtype))
            variable = create_stand_in(create, shape, dict(kwargs, initial_value=value))
            if not had_stand_ins:
                serve_stand_ins(self._held_shape)
                skip_checkpoints()
        else:
            variable = create(**kwargs)
            # A variable may be declared with no fixed shape.
            shape = list(
                (variable if variable.shape.is_fully_defined() else variable.value()).shape
            )
        self._created.append(variable)
        if beside and whole.role == "optimizer" and shape == inventory.shape_of(beside):
            self._holders[id(variable.handle)] = inventory.add_slot(beside)
            return variable
        if whole.shapes:
            whole.name, whole.axis = re.sub(r"/part_0$", "", whole.name), 0
        else:
            _describe(whole, variable, beside)
            inventory.add(whole)
        task = inventory.variables[beside.variable].tasks[beside.shard] if beside else task
        index = len(inventory.variables) - 1
        self._holders[id(variable.handle)] = inventory.add_shard(index, shape, task, rows)
        return variable

    def _shape_to_be(self, kwargs: dict[str, Any], beside: Holder | None) -> tuple[list[int], Any]:
        """With its dtype, before a large initial value is made. [] if that cannot be told."""
        value, stated = kwargs.get("initial_value"), tf.TensorShape(kwargs.get("shape"))
        if callable(value) and not (stated.is_fully_defined() and kwargs.get("dtype")):
            with contextlib.suppress(Exception):  # the program's code, which need only work eagerly
                make = value
                traced = tf.function(lambda: make(), autograph=False).get_concrete_function()
                value = traced.structured_outputs
        if not callable(value):
            stated = tf.TensorShape(getattr(value, "shape", None))
        if not stated.is_fully_defined():
            return [], tf.float32
        shape, dtype = stated.as_list(), kwargs.get("dtype") or getattr(value, "dtype", tf.float32)
        if beside and self._inventory.held_rows_of(beside):
            primary = self._inventory.shape_of(beside)
            is_its_slot = shape == [self._inventory.held_rows_of(beside), *primary[1:]]
            return primary if is_its_slot else shape, dtype
        return shape if callable(kwargs.get("initial_value")) else [], dtype

    def _held_shape(self, shape: list[int]) -> list[int] | None:
        for each in self._inventory.variables if shape else ():
            rows = each.held_rows[each.shapes.index(shape)] if shape in each.shapes else None
            if rows and any(map(is_optimizer, calling_objects())):
                return [rows, *shape[1:]]
        return None

    def _see_table(self, table: Any, arguments: dict[str, Any], make: Callable[[], None]) -> None:
        """In a graph, the other recorder sees it."""
        if not is_eager():
            return make()
        inventory, whole = self._inventory, made_table(table, arguments, make)
        devices = [tf.DeviceSpec.from_string(each) for each in table.devices]
        if not whole or any(each.job != "ps" for each in devices):
            return None
        skip_checkpoints()
        self._created.append(table)
        owner = owner_of_slot(whole, inventory.variables)
        index = inventory.add(whole) if owner is None else owner
        for shard, (each, device) in enumerate(zip(table.tables, devices)):
            holder = Holder(index, shard, False)
            if owner is None:
                inventory.add_shard(index, [0, table.dim], device.task or 0, None)
            else:
                inventory.note_update(holder, next(filter(is_optimizer, calling_objects())))
                holder = inventory.add_slot(holder)
            self._holders[id(each.resource_handle)] = holder
        return None

    def _see_update(self, variable: Any) -> None:
        holder = self._holder_of(variable)
        optimizers = list(filter(is_optimizer, calling_objects()))  # one may wrap another
        if holder and optimizers:
            self._inventory.note_update(holder, optimizers[0])
        if any(type(each).__module__.startswith("tf_keras.src.mixed") for each in optimizers):
            self.remarks.append("loss_scaling")

    def _see_lookup(self, look_up: Any, shards: list[Any], ids: Any, routing: str) -> Any:
        holder = self._holder_of(shards[0])
        if holder and shards[1:]:
            self._inventory.variables[holder.variable].routing = routing
        if tf.executing_eagerly() and self._inventory.has_stand_ins():
            ids = tf.zeros_like(ids)  # an eager lookup joins the shards first
        return look_up(shards, ids, routing)

    def dataset(self, made: Any) -> LocalDataset:
        return LocalDataset(made, self._restarts)

    def schedule(self, strategy: Any, function: Any, args: Any, kwargs: Any) -> Any:
        """What does not train is run at once, as a worker would run it."""
        if self._scheduled:
            self._gaps.append((time.thread_time() - self._left_s, self._reads))
        known = next((each for each in self._scheduled if each[0] is function), None)
        if not known:
            call = self._as_one_step(function, tuple(args or ()), kwargs or {})
            graph = tf.function(lambda: call()).get_concrete_function().graph
            ops = ((op.name, op.type) for op in ops_with_callees(graph))
            if not (self.is_build or is_training(ops)):
                result = call()
                return remote_value(lambda: result)
            self._progress("tracing the step")
            known = function, call
        self._strategy = strategy
        self._scheduled.append(known)
        if len(self._scheduled) >= _WATCHED_CALLS:
            self.join()
        self._reads, self._left_s = [], time.thread_time()
        return remote_value(self.join)

    def _as_one_step(self, function: Any, args: tuple[Any, ...], kwargs: Any) -> Callable[[], Any]:
        model = model_of_fit(function)
        if model is None:
            return functools.partial(function, *args, **kwargs)
        self.steps_per_execution = int(args[1]) if args[1:] else 1
        self.remarks += ["xla"] * bool(model.jit_compile)
        return functools.partial(one_step_of_fit(function), args[0])

    def join(self) -> None:
        if self._scheduled:
            calls = list({id(function): call for function, call in self._scheduled}.values())
            self._scheduled = []
            self.remarks += ["several_steps"] * (len(calls) > 1)
            self.record(self._strategy, lambda: [call() for call in calls], len(calls) == 1)

    def record(self, strategy: Any, train: Callable[[], Any], is_one_step: bool = True) -> NoReturn:
        def step() -> list[Any]:
            results = [each for each in tf.nest.flatten(train()) if isinstance(each, tf.Tensor)]
            return results or [
                tf.constant(0)
            ]  # TensorFlow prunes nothing from a function with none

        with strategy.scope():
            function = tf.function(step, autograph=False).get_concrete_function()
        used = [self._holder_of(each) for each in function.variables]
        if not any(
            each and self._inventory.variables[each.variable].role == "weight" for each in used
        ):
            raise RecordingError(
                "the step uses no weight that was created under the strategy. Create the model, "
                "its optimizer and its metrics inside `strategy.scope()`, or inside `build`."
            )
        loop_cpu_s, reads = min(self._gaps, key=lambda gap: gap[0], default=(0.0, []))
        for index, count in collections.Counter(each.variable for each in reads if each).items():
            self._inventory.variables[index].chief_reads = count
        self.remarks += ["clips_each"] * clips_each_gradient(ops_with_callees(function.graph))
        placed = FunctionStep(function, self._inventory, self._holders, self._restart)
        placed.draws_are_steps = is_one_step
        observing = StepObserver(placed, self._inventory, self._progress).run()
        try:
            while True:
                next(observing)
        except StopIteration as end:
            recorded = end.value
        recorded.steps_per_execution *= self.steps_per_execution
        recorded.times.loop_cpu_s = loop_cpu_s
        outside = [_name(each) for each, holder in zip(function.variables, used) if not holder]
        if any(each.storage for each in self._inventory.variables):
            # A hash table's devices do hold, and Addons makes variables of its own on the chief.
            self.remarks = [each for each in self.remarks if each != "pins"]
            own = {_name(each) for each in function.variables if "addons" in type(each).__module__}
            outside = [each for each in outside if each not in own]
        self._done(
            Recording(
                "v2",
                {} if self.is_build else cluster_of(strategy).as_dict(),
                self._inventory.variables,
                self._inventory.recorded_optimizers(),
                recorded,
                partitioner=self._partitioner,
                outside_variables=outside,
                remarks=sorted({*self.remarks, *["xla"] * placed.had_xla}),
            )
        )

    def _restart(self) -> None:
        for restart in self._restarts:
            restart()


def _name(variable: Any) -> str:
    return re.sub(r":0$", "", variable.name)


def _describe(whole: RecordedVariable, variable: Any, beside: Holder | None) -> None:
    whole.name, whole.dtype = _name(variable), variable.dtype.name
    whole.trainable, whole.beside = bool(variable.trainable), beside.variable if beside else None
    whole.has_constraint = variable.constraint is not None
    if whole.name == "Variable" and variable.dtype.is_integer and variable.shape.rank == 0:
        whole.role = "metric" if whole.role == "weight" else whole.role  # one of Keras's counters


def _is_keras_3_variable(value: Any) -> bool:
    return type(value).__module__.startswith("keras.") and type(value).__name__ == "Variable"
