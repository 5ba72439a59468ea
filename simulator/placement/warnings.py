"""What is wrong with a placement. Each warning names the variable or task, and the mend."""

from __future__ import annotations

import math
from collections.abc import Iterator

from simulator.parsing.errors import quoted
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_bytes
from simulator.placement.auto import splittable_lengths
from simulator.placement.choice import BALANCED, Choice
from simulator.placement.memory import memory_warnings, no_room_warnings
from simulator.placement.placement import Placement
from simulator.placement.remedies import remedy_warnings
from simulator.placement.routing import routing_warnings
from simulator.placement.shards import GRPC_LIMIT_BYTES, Shard
from simulator.readers.hints import embedding_hints, lost_order_warning
from strategies.partitioners import MinSize

_NOTABLE_EXCESS = 1.01


def warnings_of(placement: Placement, choice: Choice) -> Iterator[Notice]:
    scenario = placement.scenario
    yield from memory_warnings(placement)
    if choice == BALANCED and not placement.fits:
        yield from no_room_warnings(placement)
    yield from remedy_warnings(placement, choice)
    yield from _over_grpc_limit(placement)
    yield from _sparse_adam(placement)
    yield from _unsplit_variables(placement)
    yield from routing_warnings(placement, choice)
    yield from _idle_ps(placement)
    yield from _surprises(placement)
    yield from scenario.cluster.warnings
    yield from scenario.model.warnings
    yield from embedding_hints(scenario.model.variables)
    if not scenario.model.in_creation_order and placement.strategy in ("round_robin", "greedy"):
        yield lost_order_warning()


def _idle_ps(placement: Placement) -> Iterator[Notice]:
    if not placement.ps_loads:
        task = placement.hot.task
        message = f"The cluster has no ps, so variables live on {task.label}. Add `ps: 1` or more."
        yield Notice("no_ps", message, task.device)
    largest = max(placement.shards, key=lambda shard: shard.bytes).variable_name
    for load in placement.ps_loads:
        if not load.shards:
            message = (
                f"{load.task.label} holds no variable. Use fewer ps, or spread {quoted(largest)} "
                "and the rest with a partitioner or `--strategy balanced`."
            )
            yield Notice("idle_ps", message, load.task.device)


def _unsplit_variables(placement: Placement) -> Iterator[Notice]:
    """One that alone is more than a ps's even share, so that no strategy can reach a balance."""
    loads = placement.ps_loads
    total_bytes = sum(shard.traffic_bytes for load in loads for shard in load.shards)
    placed = zip(placement.shards, placement.holders, placement.constraints, strict=True)
    for shard, task, constraint in placed if total_bytes else ():
        shares = shard.traffic_bytes * len(loads) / total_bytes
        if shares <= _NOTABLE_EXCESS or shard.count > 1 or task.job != "ps":
            continue
        if mend := _mend_for_unsplit(placement, shard, is_pinned=constraint.pin is not None):
            message = (
                f"{quoted(shard.variable_name)} alone is {shares:.2f} times a ps's even share "
                f"of the traffic, so no placement balances while it is whole. {mend}"
            )
            yield Notice("unsplit_variable", message, task.device, shard.variable_name)


def _mend_for_unsplit(placement: Placement, shard: Shard, is_pinned: bool) -> str | None:
    """None if the planner was free to split it, and saw no gain: its ps may be the faster one."""
    variable, num_ps = shard.variable, len(placement.ps_loads)
    lengths = splittable_lengths(variable, placement.scenario)
    if max(lengths, default=1) == 1:
        return "TensorFlow can split it on no axis. Reshape it, or use fewer ps."
    axis = max(range(len(lengths)), key=lambda each: min(lengths[each], num_ps))
    fields = f"num_shards: {min(lengths[axis], num_ps)}" + (f", axis: {axis}" if axis else "")
    mend = f"Give it `partitioner: {{name: fixed, {fields}}}`"
    if is_pinned:
        return f"{mend}, and drop its pin."
    if placement.partitioner != "auto" or variable.partitioner:
        return f"{mend}, or use `--strategy balanced` with `partitioner: auto`."
    names = (name for each in placement.scenario.model.variables for name in each.colocate_with)
    if variable.colocate_with or variable.name in (name.removeprefix("loc:@") for name in names):
        return f"`auto` splits nothing that is colocated. {mend}, or drop the colocation."
    return None


def _over_grpc_limit(placement: Placement) -> Iterator[Notice]:
    warned: set[int] = set()
    for shard, task in zip(placement.shards, placement.holders, strict=True):
        if shard.pull_bytes > GRPC_LIMIT_BYTES and shard.position not in warned:
            warned.add(shard.position)
            message = (
                f"{quoted(shard.name)} travels as one message of {format_bytes(shard.pull_bytes)}, "
                f"and gRPC's limit is 2 GiB. {_mend_for_grpc(shard)}"
            )
            yield Notice("grpc_limit", message, task.device, shard.variable_name)


def _mend_for_grpc(shard: Shard) -> str:
    variable = shard.variable
    if variable.lookup:
        return _mend_for_lookup(shard)
    own_axis = shard.split.axis if shard.split else 0
    for axis in sorted(range(len(variable.shape)), key=lambda axis: axis != own_axis):
        length = variable.shape[axis]
        if slices := GRPC_LIMIT_BYTES // (variable.bytes // length):
            on_axis = f" on axis {axis}" if axis else ""
            return f"Split it into {math.ceil(length / slices)} shards or more{on_axis}."
    return "No split of one axis is enough: make it several variables."


def _mend_for_lookup(shard: Shard) -> str:
    variable = shard.variable
    assert variable.lookup
    rows = variable.shape[0]
    for count in range(shard.count + 1, min(rows, shard.count + 256) + 1):
        if max(variable.lookup.expected_rows(rows, count)) * variable.row_bytes <= GRPC_LIMIT_BYTES:
            return f"Split it into {count} shards or more, or look up fewer ids."
    return "Its hottest rows are enough for that: set `dedup: true`, or look up fewer ids."


def _sparse_adam(placement: Placement) -> Iterator[Notice]:
    if not placement.scenario.workload.optimizer.rewrites_whole_table:
        return
    placed = zip(placement.shards, placement.holders, strict=True)
    tables = [(shard, task) for shard, task in placed if shard.variable.lookup and not shard.index]
    for shard, task in sorted(tables, key=lambda table: -table[0].variable.bytes):
        variable = shard.variable
        if variable.trainable:
            message = (
                f"Adam rewrites all of {quoted(shard.variable_name)} "
                f"({format_bytes(variable.bytes)}) and its two slots in every update, however few "
                "rows were looked up. Use `lazy_adam` or `adagrad`."
            )
            yield Notice("sparse_adam", message, task.device, shard.variable_name)


def _surprises(placement: Placement) -> Iterator[Notice]:
    """Where TensorFlow's rules, followed faithfully, do not do what the config seems to say."""
    settings = placement.scenario.placement
    placed = zip(placement.shards, placement.holders, placement.constraints, strict=True)
    for shard, task, constraint in placed:
        name = shard.variable_name
        if constraint.pin and constraint.pin != task:
            leader = placement.shards[constraint.leaders[0]].name
            message = (
                f"{quoted(shard.name)} is pinned to {constraint.pin.label}, but colocation with "
                f"{quoted(leader)} puts it on {task.label}. Pin that one, or drop the colocation."
            )
            yield Notice("pin_overruled", message, task.device, name)
        if name != shard.variable.name and shard.index == 0:
            message = (
                f"The name {quoted(shard.variable.name)} is taken, so TensorFlow calls this one "
                f"{quoted(name)}. If it was listed twice by mistake, remove one."
            )
            yield Notice("repeated_name", message, task.device, name)
        own = shard.variable.partitioner
        if settings.rules == "v2" and shard.variable.colocate_with and hasattr(own, "axis"):
            message = (
                f"{quoted(name)} stays whole: ParameterServerStrategy never splits a colocated "
                "variable. Drop its partitioner or its colocation."
            )
            yield Notice("partitioner_ignored", message, task.device, name)
    if isinstance(settings.partitioner, MinSize) and settings.partitioner.max_shards == 1:
        message = "`min_size` splits nothing at TensorFlow's default `max_shards` of 1. Raise it."
        yield Notice("partitioner_ignored", message)
