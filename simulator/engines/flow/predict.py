"""The step time on the declared hardware, and what limits it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from simulator.engines.flow.assumptions import assumptions
from simulator.engines.flow.bottleneck import find_bottleneck, utilisation
from simulator.engines.flow.layout import lay_out
from simulator.engines.flow.prediction import Prediction
from simulator.engines.flow.sampling import sample
from simulator.engines.flow.trajectory import Trajectory
from simulator.engines.result import Phases, Result, Span, Timing
from simulator.engines.step import Step, describe_step
from simulator.placement.placement import Placement

_PHASES: tuple[Literal["pull", "compute", "push", "wait"], ...]
_PHASES = ("pull", "compute", "push", "wait")
_TIMELINE_WORKERS = 32
_TIMELINE_STEPS = 8


def predict(placement: Placement) -> Result:
    """Simulate training on the declared hardware. The same placement gives the same result.

    Raises InputError if a link that carries traffic has no declared rate.
    """
    step = describe_step(placement)
    layout = lay_out(step)
    sampled = sample(layout)
    runs, workload = sampled.runs, step.workload
    rates = np.array([run.steps_per_s for run in runs])
    rate = float(rates.sum(axis=1).mean())
    step_s = float(np.mean([run.step_s for run in runs]))
    busy = utilisation(layout, rates.mean(axis=0))
    bottleneck = find_bottleneck(layout, runs[0], step_s, busy)
    timing = Timing(
        step_s=step_s,
        worker_steps_per_s=rate,
        examples_per_s=rate * workload.batch_size if workload.batch_size else None,
        total_s=float(np.mean([run.total_s(step.total_steps) for run in runs])),
        phases=Phases(*np.mean([run.phases_s for run in runs], axis=0).tolist()),
        bottleneck=bottleneck.notice,
    )
    details = Prediction(
        utilisation=busy,
        causes=bottleneck.causes,
        worker_steps_per_s_range=_range(sampled.chance_rates, rate),
        speedup_over_one_machine=rate * workload.compute_s or None,
        is_approximate=bool(sampled.approximations),
    )
    typical = runs[np.abs(rates.sum(axis=1) - rate).argmin()]
    notes = (*assumptions(layout), *sampled.approximations)
    return Result("predict", placement, timing, details, tuple(_spans(step, typical)), notes)


def _range(rates: Sequence[float], mean: float) -> tuple[float, float]:
    low, high = np.quantile(rates, [0.05, 0.95]).tolist()
    return min(low, mean), max(high, mean)


def _spans(step: Step, run: Trajectory) -> Iterator[Span]:
    """The steps around the end of the warm-up, of the first workers and the last to finish."""
    last_to_finish = int(run.times_s[:, -1, _PHASES.index("wait")].argmax())
    first = max(run.warmup - _TIMELINE_STEPS // 2, 0)
    for worker in sorted({*range(len(step.workers))[:_TIMELINE_WORKERS], last_to_finish}):
        times_s = run.times_s[worker, first : first + _TIMELINE_STEPS].tolist()
        for number, edges_s in enumerate(times_s, first):
            for phase, (start_s, end_s) in zip(_PHASES, pairwise(edges_s), strict=True):
                if end_s > start_s:
                    yield Span(step.workers[worker].device, number, phase, start_s, end_s)
