"""What a recorded step costs in CPU: the ops and tensors that it has, at its machine's prices."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from simulator.cluster.transport import Transport, measurements
from simulator.config.scenario import Scenario
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.keys import keys_of
from simulator.placement.shards import whole_shard
from simulator.standalone.recording import GraphNode, Recording
from simulator.standalone.step_graph import StepGraph, node_name
from simulator.step.usage import Usages

_NO_WORK = ("Const", "NoOp", "Identity", "ReadVariableOp", "Switch", "RefSwitch", "Merge")
_MIN_TIMED_BYTES = 32 << 20
_DISPATCH_IN_READS = 0.45
"""Handing out a function is one remote call. A read is two, and Keras's loop around it."""


def with_costs(scenario: Scenario, recording: Recording, graph: StepGraph) -> Scenario:
    scenario = replace(scenario, transport=_on_its_machine(scenario.transport, recording))
    scenario = replace(scenario, transport=_with_timed_updates(scenario, recording))
    return _with_counted_work(scenario, recording, graph)


def _with_counted_work(scenario: Scenario, recording: Recording, graph: StepGraph) -> Scenario:
    """Adds whatever the step has beyond what a config would imply by itself."""
    ops, tensors, shared = _work_by_variable(graph)
    usages, variables, listed = Usages(scenario), [], list(scenario.model.listed)
    for index, (spec, seen) in enumerate(
        zip(scenario.model.variables, recording.variables, strict=True)
    ):
        access, shards = usages.access(spec), len(seen.shapes)
        usual_ops = access.gathers + access.pushes * usages.ops(spec, access.pushes_rows)
        usual_tensors = usages.traffic(whole_shard(spec, spec.name, index)).tensors
        extra = ops[index] / shards - usual_ops, tensors[index] / shards - usual_tensors
        extra_ops, extra_tensors = (max(0, round(each)) * bool(access.pushes) for each in extra)
        counts: dict[str, Any] = {"extra_ops": extra_ops, "extra_tensors": extra_tensors}
        counts["chief_reads"] = seen.chief_reads
        variables.append(replace(spec, **counts))
        listed[index] = replace(listed[index], **counts)
    return replace(
        scenario,
        model=replace(scenario.model, variables=tuple(variables), listed=tuple(listed)),
        workload=replace(scenario.workload, shared_tensors=shared),
    )


def _work_by_variable(graph: StepGraph) -> tuple[Counter[int], Counter[int], int]:
    """The ops on the ps and the tensors that cross, and how many tensors every ps needs.

    Each belongs to the variable whose pull or update it leads to. The recording has all ps as one,
    so what leads to several shards crossed once there, and goes to each ps of theirs on a cluster.
    """
    users: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)

    def inputs_on_ps(node: GraphNode) -> list[str]:
        return graph.inputs(node) if node.on_ps else []

    for node in graph.nodes.values():
        if holder := graph.written_by(node):
            for tensor in graph.upstream([f"{node.name}:0"], inputs_on_ps):
                users[tensor].add(holder[:2])
    for pulled in graph.pulled():
        sources = graph.upstream([pulled], inputs_on_ps)
        if holder := next(filter(None, map(graph.holders.get, map(node_name, sources))), None):
            for tensor in sources:
                users[tensor] = users[tensor] or {holder[:2]}

    def by_variable(names: Iterable[str]) -> Counter[int]:
        return Counter(min(users[name])[0] for name in names if len(users[name]) == 1)

    made = {node_name(tensor): tensor for tensor in users}
    working = (
        tensor
        for name, tensor in made.items()
        if (node := graph.nodes[name]).on_ps and graph.inputs(node) and node.op not in _NO_WORK
    )
    # Ids that two tables share are among the usual tensors of each.
    sent = [each for each in graph.crossing if not graph.node_of(each).on_ps]
    sent += [f"{name}:0" for name in graph.holders]  # as a learning rate is, by its own ps
    shared = sum(len(users[each]) > 2 for each in sent)
    return by_variable(working), by_variable(graph.crossing), shared


def _on_its_machine(transport: Transport, recording: Recording) -> Transport:
    """Each CPU cost, scaled by the unit times that it `follows`, and for an older TensorFlow."""
    times, tables = recording.step.times, measurements(transport.name)
    slower = {name: each / tables["unit_times"][name] for name, each in times.units_s.items()}
    version = tuple(map(int, re.findall(r"TensorFlow (\d+)\.(\d+)", times.machine)[0]))
    older: dict[str, float] = next(
        (each for each in tables["older"] if version < tuple(each["before"])), {}
    )
    changes: dict[str, Any] = {}
    for name, key in keys_of(Transport).items():
        if follows := tables.get(name, {}).get("follows"):
            factor = math.prod(slower.get(unit, 1) ** weight for unit, weight in follows.items())
            factor **= -1 if key.field.endswith("_per_s") else 1
            changes[key.field] = _rounded(
                getattr(transport, key.field) * factor * older.get(name, 1)
            )
    transport = replace(transport, timed_on=times.machine if slower else None, **changes)
    if recording.rules != "v2":
        return transport
    # The coordinator sends each variable's handle with each function.
    handles = sum(len(each.shapes) * (1 + each.slots) for each in recording.variables)
    dispatch_s = _DISPATCH_IN_READS * transport.read_s + handles * transport.op_s
    return replace(transport, dispatch_s=_rounded(dispatch_s + times.loop_cpu_s))


def _with_timed_updates(scenario: Scenario, recording: Recording) -> Transport:
    """The transport, with the rates at which the recording's machine updated the large variables.

    Those differ fourfold between builds of TensorFlow, as one pools memory and another maps it
    anew for each temporary. Smaller updates are too short to time.
    """
    transport, times = scenario.transport, recording.step.times
    written_bytes = allocated_bytes = 0.0
    for spec, variable in zip(scenario.model.variables, recording.variables, strict=True):
        optimizer = scenario.optimizer_of(spec)
        by_rows = bool(spec.lookup and spec.lookup.gradient == "sparse")
        held = (s for s, rows in zip(variable.shapes, variable.held_rows, strict=True) if not rows)
        sizes = [math.prod(shape) * ITEM_BYTES[spec.dtype] for shape in held]
        if spec.trainable and (not by_rows or optimizer.rewrites_whole_table):
            size_bytes = spec.pushes * sum(each for each in sizes if each >= _MIN_TIMED_BYTES)
            written_bytes += size_bytes * optimizer.passes(by_rows)
            allocated_bytes += size_bytes * optimizer.allocations(by_rows)
    update_s = 0.0 if recording.is_sync else times.update_cpu_s or 0.0
    if not allocated_bytes or update_s < times.cpu_s / 2:  # lost in the worker's own variation
        return transport
    allocation_s = max(update_s - written_bytes / transport.update_bytes_per_s, update_s / 100)
    return replace(
        transport,
        update_bytes_per_s=_rounded(written_bytes / (update_s - allocation_s)),
        allocation_bytes_per_s=_rounded(allocated_bytes / allocation_s),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
