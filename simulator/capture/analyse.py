"""A recording as a Scenario, with a warning for whatever a config cannot hold."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from simulator.capture.costs import with_costs
from simulator.capture.optimizers import known_name, optimizer_spec
from simulator.capture.profile import ForwardPass
from simulator.capture.replay import Entry, add_placement, recorded_cluster
from simulator.capture.traffic import StepTraffic, TableUse, TrafficCounter, VariableUse
from simulator.cluster.cluster import Cluster
from simulator.config.load import load
from simulator.config.scenario import Scenario
from simulator.findings.capture import (
    CapturedFewBatches,
    CapturedFunctionOnPs,
    CapturedHashTables,
    CapturedLossScaling,
    CapturedOtherOptimizer,
    CapturedOtherTraffic,
    CapturedOtherUpdate,
    CapturedOutsideVariables,
    CapturedOwnUpdate,
    CapturedPartialWrite,
    CapturedSeveralSteps,
    CapturedSlowInput,
    CapturedSomeCasts,
    CapturedSortedIds,
    CapturedUnevenSteps,
    CapturedWithoutPins,
    CapturedWithoutPs,
    CapturedWithoutXla,
)
from simulator.findings.finding import Finding
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.keys import KEY_ROWS, key_rows
from simulator.model.storage import RESTRICTION_BYTES, STORAGES
from simulator.model.summarize import summarize_batches
from simulator.parsing.dtypes import is_float
from simulator.parsing.errors import InputError, quoted
from simulator.placement.shards import whole_shard
from simulator.rules import RULES
from simulator.standalone.recording import RecordedStep, RecordedVariable, Recording
from simulator.standalone.step_graph import StepGraph
from simulator.step.usage import Usages

_NOTABLE_SHARE, _NOTABLE_BYTES = 0.02, 4096
"""Of a step's bytes: a smaller difference between what crossed and the config is not reported."""
_UNEXPLAINED_SHARE = 0.05
_MERE_SUMMARY = 0.02
"""Of a variable. So little is a norm or a flag worked out on the ps, and no read of it."""
_FEW_BATCHES = 32
_SLOW_INPUT = 2 / 3
"""Of `compute`."""
_HASH_TABLE_OP = re.compile(
    r"Mutable\w*HashTable|HashTableOfTensors|RedisTableOfTensors|KvVarHandle"
)
_RESTRICTION = re.compile(r"status_.*_(timestamp|frequency)_mht_")
_CALL_OP = re.compile(r"PartitionedCall$|^(Stateless)?(If|While|Case)$")
_REMARKS = {
    "xla": CapturedWithoutXla,
    "pins": CapturedWithoutPins,
    "loss_scaling": CapturedLossScaling,
    "no_ps": CapturedWithoutPs,
    "several_steps": CapturedSeveralSteps,
}


def analyse(recording: Recording, cluster: Cluster | None = None) -> Scenario:
    """`cluster` takes the place of the one that the program had."""
    graph = StepGraph(recording.step.nodes, recording.step.holders)
    traffic = TrafficCounter(recording, graph).count()
    config = _config(recording, graph, traffic)
    of_placement = add_placement(config, recording)
    batch_size = config["workload"]["batch_size"]
    for entry, variable, use in zip(
        config["model"]["variables"], recording.variables, traffic.uses, strict=True
    ):
        if use.table:
            entry["lookup"] |= _ids(variable, use.table, recording.step, batch_size)
    if hash_tables := _hash_tables(graph):
        config["model"]["missing"] = hash_tables
    scenario = with_costs(load(config), recording, graph)
    warnings = (
        *scenario.model.warnings,
        *(_REMARKS[each]() for each in recording.remarks if each in _REMARKS),
        *CapturedHashTables.if_any(hash_tables),
        *CapturedOutsideVariables.if_any(recording.outside_variables),
        *CapturedFunctionOnPs.if_any(_functions_on_ps(graph)),
        *of_placement,
        *_of_optimizers(recording, scenario, traffic),
        *_of_bytes(scenario, traffic),
        *(() if hash_tables else _of_total(scenario, traffic.total_bytes)),
        *_of_input(recording.step, scenario),
    )
    return replace(
        scenario,
        model=replace(scenario.model, warnings=tuple(dict.fromkeys(warnings))),
        cluster=cluster or scenario.cluster,
    )


def _config(recording: Recording, graph: StepGraph, traffic: StepTraffic) -> Entry:
    """Less the ids and the placement."""
    step, forward = recording.step, ForwardPass(recording.step, graph)
    optimizers = _optimizers(recording, traffic.uses)
    usual = statistics.mode(optimizers.values()) if optimizers else None
    variables = []
    for index, (variable, use) in enumerate(zip(recording.variables, traffic.uses, strict=True)):
        entry = _variable(variable, use)
        if variable.beside is not None:
            entry["colocate_with"] = recording.variables[variable.beside].name
        if optimizers.get(index, usual) != usual:
            entry["optimizer"] = optimizers[index].to_dict()
        if variable.role == "weight":
            entry["used_at"] = forward.used_at(use.pulled, len(variable.shape) < 2)
        variables.append(entry)
    compute_s, cores = _compute(step)
    workload = {
        "mode": "sync" if recording.is_sync else "async",
        "backup_workers": recording.backup_workers,
        "steps_per_execution": step.steps_per_execution,
        "batch_size": _batch_size(step),
        "compute": float(f"{compute_s:.3g}"),
        "compute_cores": round(cores, 2),
        "timed_on": step.times.machine,
        "optimizer": usual and usual.to_dict(),
        "wire_dtype": _wire_dtype(recording.variables, traffic.uses),
    }
    return {
        "cluster": recorded_cluster(recording),
        "model": {"variables": variables},
        "placement": {"rules": recording.rules},
        "workload": workload,
    }


def _batch_size(step: RecordedStep) -> int | None:
    """Where the graph makes its own batches, that of the table with the fewest ids."""
    counts = [round(statistics.fmean(map(len, each.batches))) for each in step.tables]
    fewest = min(filter(None, counts), default=None)
    return statistics.median_high(step.examples or [0]) or fewest


def _compute(step: RecordedStep) -> tuple[float, float]:
    """A worker's seconds for a step, and the cores that it keeps busy meanwhile."""
    times, wall_s, cpu_s = step.times, step.times.wall_s, step.times.cpu_s
    if not times.has_gpu and not any("PyFunc" in node.op for node in step.nodes):
        wall_s = min(wall_s, cpu_s)  # such a step can only have waited for a core
    if step.is_fed:  # the program makes each batch between two steps
        wall_s, cpu_s = wall_s + _input_s(step), cpu_s + times.input_cpu_s
    compute_s = max(wall_s, 1e-6)
    return compute_s, 0.0 if times.has_gpu else min(cpu_s / compute_s, times.cores)


def _input_s(step: RecordedStep) -> float:
    """Waits for a disk or for a core are this machine's, and not the job's."""
    return min(step.times.input_wall_s, step.times.input_cpu_s)


def _wire_dtype(variables: Sequence[RecordedVariable], uses: Sequence[VariableUse]) -> str | None:
    """The narrow type that all the weights travel in, if the program casts them on the ps."""
    weights = [pair for pair in zip(variables, uses, strict=True) if pair[0].role == "weight"]
    seen = {name for _, use in weights for name in use.wire_dtypes}
    is_cast = any(use.wire_dtypes - {variable.dtype} for variable, use in weights)
    return seen.pop() if is_cast and seen in ({"float16"}, {"bfloat16"}) else None


def _is_trained(variable: RecordedVariable, use: VariableUse) -> bool:
    """Keras leaves a frozen layer's variables `trainable`, so the flag alone says little."""
    by_hand = variable.trainable and is_float(variable.dtype) and variable.role == "weight"
    return use.is_written and (variable.optimizer is not None or by_hand)


def _times(mean: float) -> int:
    return max(1, round(mean)) if mean > _MERE_SUMMARY else 0


def _variable(variable: RecordedVariable, use: VariableUse) -> Entry:
    is_trained, table = _is_trained(variable, use), use.table
    # As a moving average of weights is, from what its ps holds already.
    is_copy = variable.beside is not None and math.prod(variable.shape) > 1
    is_written_in_place = bool(is_copy and use.is_rewritten and not (is_trained or use.pushes))
    reads = _times(use.pulls)
    writes = max(_times(use.pushes), int(use.is_written and not is_written_in_place))
    entry = {
        "name": variable.name,
        "shape": variable.shape,
        "dtype": variable.dtype,
        "trainable": is_trained,
        "role": variable.role,
        "scans": use.scans + is_written_in_place,
        "use_resource": variable.is_resource,
        "reads": None if reads == (not (table and table.is_gathered_on_ps)) else reads,
        "writes": None if writes == is_trained else writes,
        # Keras 3 cannot train a split variable.
        "partitioner": "none" if variable.is_keras_3 and variable.shape else None,
    }
    entry |= {"lookup": _lookup(variable, table)} if table else {}
    if variable.storage:
        seen = len(np.unique(np.concatenate(table.ids.batches))) if table else 1
        entry |= {"shape": [max(variable.keys, seen), *variable.shape[1:]], "reads": None}
        entry |= {"storage": variable.storage, "init_size": variable.init_size}
        entry |= {"initial_rows": table and table.initial_rows, "use_resource": None}
    return entry


def _lookup(variable: RecordedVariable, table: TableUse) -> Entry:
    dedup = {(True, True): True, (True, False): "pull", (False, True): "push"}
    return {
        "ids": 1,
        "routing": "mod" if variable.storage else variable.routing or "div",
        "dedup": dedup.get((table.unique_pull, table.unique_push), False),
        "gather": "ps" if table.is_gathered_on_ps else "worker",
        "gradient": "sparse" if table.is_gradient_sparse else "dense",
        "id_dtype": "int64" if table.id_dtype == "int64" else "int32",
        "uses": table.uses,
        "hashed": variable.has_fixed_cut,
        "row_overhead": RESTRICTION_BYTES * variable.is_restricted,
    }


def _ids(variable: RecordedVariable, table: TableUse, step: RecordedStep, batch_size: int) -> Entry:
    rows, batches = variable.shape[0], table.ids.batches
    if 0 < step.examples[-1] < batch_size:  # a short last batch would understate a step
        batches = batches[:-1]
    if variable.storage:
        rows, batches = KEY_ROWS, [key_rows(each, STORAGES[variable.storage]) for each in batches]
    ids = np.concatenate(batches)
    if len(strays := ids[(ids < 0) | (ids >= rows)]):
        raise InputError(
            f"the dataset sends the id {strays[0]} to {quoted(variable.name)}, which has {rows:,} "
            "rows. Give the table more rows, or hash the ids into it."
        )
    return {"ids": None, "summary": summarize_batches(batches, rows, batch_size).to_dict()}


def _optimizers(recording: Recording, uses: Sequence[VariableUse]) -> dict[int, OptimizerSpec]:
    """Of each trained variable. An update that the program writes out itself counts as SGD."""
    variables = recording.variables
    trained = {i: each for i, each in enumerate(variables) if _is_trained(each, uses[i])}
    seen = ((each.optimizer, _rewrites_table(uses[index])) for index, each in trained.items())
    rewrites = {optimizer: value for optimizer, value in seen if value is not None}
    return {
        index: optimizer_spec(
            None if each.optimizer is None else recording.optimizers[each.optimizer],
            each.slots,
            # With no table to tell by, one of two slots or more is taken to be like Adam.
            rewrites.get(each.optimizer, each.slots > 1),
            RULES[recording.rules],
        )
        for index, each in trained.items()
    }


def _rewrites_table(use: VariableUse) -> bool | None:
    """None unless the variable is pushed by rows."""
    return use.is_rewritten if use.table and use.table.is_gradient_sparse else None


def _hash_tables(graph: StepGraph) -> list[str]:
    """Those that the step writes to, unrecorded. Addons makes one for each shard and slot."""
    inserts = (
        node for node in graph.nodes.values() if re.search("Insert|Accum$|^KvResource", node.op)
    )
    tables = (graph.node_of(graph.origin(node.inputs[0])) for node in inserts if node.inputs)
    tables = (
        each
        for each in tables
        if not (each.name in graph.holders or _RESTRICTION.search(each.name))
    )
    names = (node.name for node in tables if _HASH_TABLE_OP.search(node.op) or node.op == "_Arg")
    own = dict.fromkeys(re.sub(r".*/(?=.*_mht_)|_mht_\d+of\d+.*|/part_\d+$", "", n) for n in names)
    slots = re.compile(rf"({'|'.join(map(re.escape, own))})(/|_[A-Z])")
    return [name for name in own if not slots.match(name)]


def _functions_on_ps(graph: StepGraph) -> list[str]:
    return [node.name for node in graph.nodes.values() if node.on_ps and _CALL_OP.search(node.op)]


def _of_optimizers(
    recording: Recording, scenario: Scenario, traffic: StepTraffic
) -> Iterator[Finding]:
    for variable, spec, use in zip(
        recording.variables, scenario.model.variables, traffic.uses, strict=True
    ):
        if not spec.trainable:
            continue
        written, rewrites = scenario.optimizer_of(spec), _rewrites_table(use)
        if variable.optimizer is None:
            yield CapturedOwnUpdate()
        elif known_name(real := recording.optimizers[variable.optimizer]) is None:
            yield CapturedOtherOptimizer(real.classes[0], written.name)
        if rewrites is not None and rewrites != written.rewrites_whole_table:
            yield CapturedOtherUpdate(spec.name, rewrites, written.name, variable=spec.name)


def _of_bytes(scenario: Scenario, traffic: StepTraffic) -> Iterator[Finding]:
    """Holds the whole pulls and pushes that the config states against those that were counted."""
    notable_bytes = max(_NOTABLE_BYTES, _NOTABLE_SHARE * traffic.total_bytes)
    pairs = list(zip(scenario.model.variables, traffic.uses, strict=True))
    for spec, use in pairs:
        for way, mean in (("pulled", use.pulls), ("pushed", use.pushes)):
            if mean > _MERE_SUMMARY and abs(_times(mean) - mean) * spec.bytes > notable_bytes:
                yield CapturedUnevenSteps(spec.name, way, mean, _times(mean), variable=spec.name)
        if use.is_written and not (spec.trainable or use.table) and use.is_rewritten is False:
            yield CapturedPartialWrite(spec.name, variable=spec.name)
    cast = [spec for spec, use in pairs if use.wire_dtypes - {spec.dtype}]
    if cast and not scenario.workload.wire_dtype:
        name = max(cast, key=lambda spec: spec.bytes).name
        yield CapturedSomeCasts(name, variable=name)


def _of_total(scenario: Scenario, counted_bytes: float) -> Iterator[Finding]:
    """The check of last resort, for traffic of a kind that nothing above knows."""
    usages, variables = Usages(scenario), scenario.model.variables
    each_whole = (whole_shard(each, each.name, index) for index, each in enumerate(variables))
    stated_bytes = sum(usages.traffic(shard).bytes for shard in each_whole)
    # The config may state more: tables that share their ids each pay for them.
    if counted_bytes - stated_bytes > max(_NOTABLE_BYTES, _UNEXPLAINED_SHARE * counted_bytes):
        yield CapturedOtherTraffic(counted_bytes - stated_bytes, counted_bytes)


def _of_input(step: RecordedStep, scenario: Scenario) -> Iterator[Finding]:
    if step.tables and len(step.examples) < _FEW_BATCHES:
        yield CapturedFewBatches(len(step.examples), _FEW_BATCHES)
    if step.ids_drift:
        yield CapturedSortedIds()
    input_s, compute_s = _input_s(step), scenario.workload.compute_s
    if input_s > _SLOW_INPUT * compute_s:
        yield CapturedSlowInput(min(input_s, compute_s), compute_s)
