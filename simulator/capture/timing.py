"""The worker's time for a step, apart from the update, and the rate of a large update."""

from __future__ import annotations

import contextlib
import itertools
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import tensorflow as tf

from simulator.capture.graph import PlacedGraph
from simulator.capture.tracing import Batch, TracedStep
from simulator.cluster.transport import Transport
from simulator.config.scenario import Scenario

_WARM_UP_RUNS = 2
_FEWEST_RUNS, _ENOUGH_RUNS = 3, 20
_ENOUGH_S, _MOST_S = 1.5, 15.0
_LEAST_TIMED_BYTES = 32 << 20
_INPUT_WINDOW_S = 0.3
_UNDISTURBED = 0.9
"""A run counts if it had this share of the CPU that the best runs had."""


@dataclass(frozen=True)
class WorkerTime:
    compute_s: float
    cores: float
    """That the step and its input pipeline keep busy meanwhile; 0 on an accelerator."""
    step_s: float
    input_s: float
    """The step alone, and the input pipeline alone."""
    machine: str


def time_worker(graph: PlacedGraph, step: TracedStep) -> WorkerTime:
    has_gpu = any("device:GPU" in node.device for node in graph.nodes.values())
    batches = itertools.cycle(step.first_batches)
    with graph.without_updates().running() as run:

        def one_step() -> None:
            run(next(batches))
            if has_gpu:
                tf.test.experimental.sync_devices()

        wall_s, cpu_s = _typical(one_step)
    if not has_gpu and not any("PyFunc" in node.op for node in graph.nodes.values()):
        wall_s = min(wall_s, cpu_s)  # such a step can only have waited for a core
    input_s, input_cpu_s = _input_cost(step.dataset)
    # The pipeline prefetches beside the step, so it adds time only if it is the slower of the two,
    # or if the cores run out.
    core_s = 0.0 if has_gpu else cpu_s + input_cpu_s
    compute_s = max(wall_s, input_s, core_s / _usable_cores())
    return WorkerTime(compute_s, core_s / compute_s, wall_s, input_s, _machine(has_gpu))


def fit_update(scenario: Scenario, graph: PlacedGraph, step: TracedStep) -> Transport:
    """The transport, with the rates at which this machine updates the large variables.

    Those differ fourfold between builds of TensorFlow, as one pools memory and another maps it
    anew for each temporary. Smaller updates are too short to time, and leave the defaults.
    """
    transport, written_bytes, allocated_bytes = scenario.transport, 0.0, 0.0
    for variable in scenario.model.variables:
        optimizer = scenario.optimizer_of(variable)
        by_rows = bool(variable.lookup and variable.lookup.gradient == "sparse")
        is_whole = variable.trainable and (not by_rows or optimizer.rewrites_whole_table)
        if is_whole and variable.bytes >= _LEAST_TIMED_BYTES:
            written_bytes += variable.pushes * variable.bytes * optimizer.passes(by_rows)
            allocated_bytes += variable.pushes * variable.bytes * optimizer.allocations(by_rows)
    if not allocated_bytes:
        return transport

    def cpu_s(variant: PlacedGraph) -> float:
        with variant.running() as run:
            times = [_seconds(lambda: run(step.first_batches[0])) for _ in range(_FEWEST_RUNS)]
        return statistics.median(cpu for _, cpu in times)

    whole_s, worker_s = cpu_s(graph), cpu_s(graph.without_updates())
    if (update_s := whole_s - worker_s) < worker_s / 2:  # lost in the worker's own variation
        return transport
    allocation_s = max(update_s - written_bytes / transport.update_bytes_per_s, update_s / 100)
    return replace(
        transport,
        update_bytes_per_s=float(f"{written_bytes / (update_s - allocation_s):.3g}"),
        allocation_bytes_per_s=float(f"{allocated_bytes / allocation_s:.3g}"),
    )


def _typical(action: Callable[[], None]) -> tuple[float, float]:
    """The median wall and CPU seconds of the runs that other processes did not hold up."""
    for _ in range(_WARM_UP_RUNS):
        action()
    runs: list[tuple[float, float]] = []
    spent_s = 0.0
    while len(runs) < _FEWEST_RUNS or spent_s < (_ENOUGH_S if runs[_ENOUGH_RUNS:] else _MOST_S):
        runs.append(_seconds(action))
        spent_s += runs[-1][0]
    # Beyond one core, a higher share only means that the step's ops happened to overlap more.
    shares = sorted(cpu / wall for wall, cpu in runs)
    best = min(1.0, shares[len(shares) * 9 // 10])
    walls, cpus = zip(*(run for run in runs if run[1] / run[0] >= _UNDISTURBED * best), strict=True)
    return statistics.median(walls), statistics.median(cpus)


def _seconds(action: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - wall, time.process_time() - cpu


def _input_cost(dataset: tf.data.Dataset) -> tuple[float, float]:
    """Wall and CPU seconds for a batch. The first window fills the shuffle buffer."""
    batches: Iterator[Batch] = iter(dataset.repeat())
    windows = []
    for _ in range(4):
        count, wall, cpu = 0, time.perf_counter(), time.process_time()
        while (spent_s := time.perf_counter() - wall) < _INPUT_WINDOW_S:
            if next(batches, None) is None:  # a generator that cannot start again
                break
            count += 1
        windows.append((spent_s / max(count, 1), (time.process_time() - cpu) / max(count, 1)))
    walls, cpus = zip(*windows[1:], strict=True)
    return min(*walls, statistics.median(cpus)), statistics.median(cpus)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _machine(has_gpu: bool) -> str:
    name = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            name = match[1]
    cores = _usable_cores()
    parts = [name, f"{cores} core{'s' * (cores > 1)}", f"TensorFlow {tf.__version__}"]
    if has_gpu:
        details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
        parts.insert(0, details.get("device_name", "GPU"))
    return ", ".join(parts)
