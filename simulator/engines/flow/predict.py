"""The step time on the declared hardware, what limits it, and what that rests on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simulator.cluster.hardware import DEFAULT_CORES
from simulator.engines.flow.bottleneck import Search
from simulator.engines.flow.layout import Layout
from simulator.engines.flow.prediction import Prediction, Utilisation
from simulator.engines.flow.sampling import simulate_runs
from simulator.engines.flow.uncertainty import likely_errors
from simulator.engines.result import Result
from simulator.engines.trace import timing_of
from simulator.findings.finding import Finding
from simulator.findings.prediction import (
    ComputesOnAccelerators,
    DefaultCores,
    DefaultLatency,
    IdealTransport,
    InputKeepsUp,
    NoComputeTime,
    RingAssumed,
    WorkersStayInStep,
)
from simulator.placement.placement import Placement
from simulator.step.load import LoadTable
from simulator.step.step import Step


def predict(placement: Placement, *, quick: bool = False) -> Result:
    """Simulate training on the declared hardware. The same placement gives the same result.

    `quick` is for searches, which can do with a shorter and rougher simulation.
    Raises InputError if a link that carries traffic has no declared rate.
    """
    runs = simulate_runs(placement, quick)
    layout, step, traces = runs.layout, runs.layout.step, runs.traces
    rates = np.array([trace.steps_per_s for trace in traces])
    mean_rates = rates.mean(axis=0)
    table = LoadTable(step, mean_rates.tolist())
    bottleneck = Search(placement, runs, table)
    timing = timing_of(step, traces, bottleneck)
    errors, doubts = likely_errors(table, timing, runs.chance_rates())
    likely = errors.around(timing.worker_steps_per_s)
    timing = replace(timing, worker_steps_per_s_range=likely)
    details = Prediction(
        utilisation={task.device: _utilisation(table, n) for n, task in enumerate(step.tasks)},
        step_shares={
            worker.device: float(share)
            for worker, share in zip(
                step.scenario.workers, mean_rates / mean_rates.sum(), strict=True
            )
        },
        bottleneck=bottleneck,
        worker_steps_per_s_range=likely,
        speedup_over_one_machine=timing.worker_steps_per_s * _step_alone_s(step) or None,
        is_approximate=bool(runs.approximation),
        errors=errors,
    )
    typical = traces[np.abs(rates.sum(axis=1) - rates.sum(axis=1).mean()).argmin()]
    return Result(
        "predict",
        placement,
        timing,
        details,
        tuple(typical.spans(step)),
        (*_assumptions(layout), *doubts, *filter(None, [runs.approximation])),
        # Scaled to one step of the average worker, as the placement's own table is.
        engine_load_table=LoadTable(step, (mean_rates / mean_rates.mean()).tolist()),
    )


def _step_alone_s(step: Step) -> float:
    """A worker's step with no ps: it computes, and then applies the update. 0 with no compute."""
    scenario = step.scenario
    accelerators = max(worker.accelerators for worker in scenario.workers)
    each = (step.usages.traffic(shard, accelerators) for shard in step.shards)
    own_s = scenario.transport.step_s + sum(it.row_update_s + it.whole_update_s for it in each)
    return scenario.workload.compute_s and scenario.workload.compute_s + own_s


def _utilisation(table: LoadTable, task: int) -> Utilisation:
    link = table.link_of(task)
    shares = link.send_s, link.receive_s, table.cores_of(task).busy_s
    return Utilisation._make(min(share, 1.0) for share in shares)


def _assumptions(layout: Layout) -> Iterator[Finding]:
    step = layout.step
    workload, transport = step.scenario.workload, step.scenario.transport
    if not workload.compute_s:
        yield NoComputeTime()
    yield from map(DefaultLatency, _undeclared(step, "latency_s"))
    if transport.uses_cores or step.compute_cores(0):
        yield from (DefaultCores(tasks, DEFAULT_CORES) for tasks in _undeclared(step, "cores"))
    if workload.pipeline:
        yield InputKeepsUp()
    if step.has_ring:
        yield RingAssumed(efficiency=transport.ring_efficiency)
    if _shares_a_host(step) and workload.compute_s and not workload.compute_cores:
        yield ComputesOnAccelerators()
    if _stays_in_step(layout):
        yield WorkersStayInStep()
    if transport.is_ideal:
        yield IdealTransport()


def _undeclared(step: Step, field: str) -> Iterator[list[str]]:
    """The tasks that lack it, if any do; an empty list stands for all of them."""
    tasks = [step.tasks[task] for task in step.active_tasks]
    if lacking := [task.label for task in tasks if getattr(task.hardware, field) is None]:
        yield lacking if len(lacking) < len(tasks) else []


def _shares_a_host(step: Step) -> bool:
    return len({worker.host for worker in step.scenario.workers}) < len(step.workers)


def _stays_in_step(layout: Layout) -> bool:
    step, workload = layout.step, layout.step.scenario.workload
    is_random = layout.is_random or (workload.jitter and workload.compute_s)
    rates = step.scenario.cluster.link_bytes_per_s
    kinds = {(worker.slowdown, rates.get(worker.host)) for worker in step.scenario.workers}
    return not step.quorum and not is_random and len(kinds) < len(step.workers)
