"""From the workers' clocks to step times, a timeline, and what limited the run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Literal

import numpy as np

from simulator.engines.actors.assignment import Assignment
from simulator.engines.actors.layout import Training
from simulator.engines.actors.measurement import MeasuredTask
from simulator.engines.actors.server import Update
from simulator.engines.result import Phases, Span, Timing
from simulator.engines.step import Step
from simulator.kernels.blocks import Array
from simulator.parsing.notice import Notice

_PHASES: tuple[Literal["pull", "compute", "push", "wait"], ...] = (
    "pull",
    "compute",
    "push",
    "wait",
)
_MOSTLY = 0.5


def clock_origins_s(assignment: Assignment, times_s: Mapping[str, Array]) -> dict[str, float]:
    """When the run started, by each task's clock. Nodes' clocks may differ; they start together."""
    starts_s = {
        spec: min(float(times_s[task.device][0, 0]) for task in spec.tasks)
        for spec in assignment.workers
    }
    by_node = {spec.node: starts_s[spec] for spec in sorted(starts_s, key=lambda s: -starts_s[s])}
    first_s = min(by_node.values())
    return {t.device: by_node.get(s.node, first_s) for s in assignment.actors for t in s.tasks}


def measure_timing(step: Step, times_s: Array, bottleneck: Notice) -> Timing:
    """`times_s` has each worker's `Trainer.times_s`, from the start of the run."""
    warmup, batch_size = step.workload.warmup, step.workload.batch_size
    phases_s = np.diff(times_s[:, warmup:]).mean(axis=(0, 1)).tolist()
    rate = _rate_while_all_are_active(times_s[:, warmup:])
    return Timing(
        step_s=sum(phases_s),
        worker_steps_per_s=rate,
        examples_per_s=rate * batch_size if batch_size else None,
        total_s=float(times_s.max()),
        phases=Phases(*phases_s),
        bottleneck=bottleneck,
    )


def _rate_while_all_are_active(counted_s: Array) -> float:
    """Steps that the window's edges cut count in part."""
    edges_s = np.concatenate([counted_s[:, :1, 0], counted_s[:, :, -1]], axis=1)
    opens_s, closes_s = edges_s[:, 0].max(), edges_s[:, -1].min()
    steps = np.arange(edges_s.shape[1])
    if closes_s <= opens_s:  # one worker had finished before another was warm
        return float((steps[-1] / (edges_s[:, -1] - edges_s[:, 0])).sum())
    done = sum(np.ptp(np.interp([opens_s, closes_s], each, steps)) for each in edges_s)
    return float(done / (closes_s - opens_s))


def worker_spans(step: Step, training: Training, times_s: Array) -> Iterator[Span]:
    for index, worker in enumerate(step.workers):
        for number in range(training.total_steps):
            if training.is_in_timeline(index, number):
                edges_s = pairwise(times_s[index, number].tolist())
                for phase, (start_s, end_s) in zip(_PHASES, edges_s, strict=True):
                    if end_s > start_s:
                        yield Span(worker.device, number, phase, start_s, end_s)


def update_spans(updates: Iterable[Update], origins_s: Mapping[str, float]) -> Iterator[Span]:
    for device, number, start_s, end_s in updates:
        yield Span(device, number, "update", start_s - origins_s[device], end_s - origins_s[device])


def find_bottleneck(
    step: Step, assignment: Assignment, tasks: Mapping[str, MeasuredTask], step_s: float
) -> Notice:
    """What took most of a step, on the machines that Ray ran on."""
    if compute := _compute_bottleneck(step, step_s):
        return compute
    for node in assignment.nodes:
        cpu_s = sum(task.cpu_s for task in tasks.values() if task.node == node.name)
        if (share := cpu_s / node.cores / step_s) > _MOSTLY:
            return Notice(
                "machine_cpu",
                f"The tasks kept the {node.cores} cores of {node.name} {min(share, 1):.0%} busy.",
            )
    device = max(tasks, key=lambda device: tasks[device].busy_s)
    task = step.cluster.by_device[device]
    if (share := tasks[device].busy_s / step_s) > _MOSTLY:
        code = "worker_cpu" if task in step.workers else "ps_cpu"
        return Notice(code, f"{task.label} was busy for {min(share, 1):.0%} of a step.", device)
    message = (
        f"No one thing took most of a step: the busiest, {task.label}, worked for {share:.0%}."
    )
    return Notice("waiting", message, device)


def _compute_bottleneck(step: Step, step_s: float) -> Notice | None:
    slowdowns = [worker.slowdown for worker in step.workers]
    is_sync = step.workload.mode == "sync"
    pace = max(slowdowns) if is_sync else sum(slowdowns) / len(slowdowns)
    share = min(step.workload.compute_s * pace / step_s, 1)
    if share <= _MOSTLY:
        return None
    if is_sync and min(slowdowns) < pace:
        slowest = step.workers[slowdowns.index(pace)]
        message = f"All waited for {slowest.label}, whose compute took {share:.0%} of a step."
        return Notice("straggler", message, slowest.device)
    return Notice("compute", f"Compute took {share:.0%} of a step.")
