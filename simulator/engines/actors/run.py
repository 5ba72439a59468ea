"""`simulator.run`: train a placement on Ray actors, and measure it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from simulator.display import notebook_progress
from simulator.engines.actors import notes, timing
from simulator.engines.actors.assignment import Assignment, assign
from simulator.engines.actors.budget import choose_scale, tightest_need
from simulator.engines.actors.connection import connection
from simulator.engines.actors.job import Job, Readings
from simulator.engines.actors.layout import Training
from simulator.engines.actors.measurement import Measurement, measure_staleness, measure_tasks
from simulator.engines.actors.packing import pack_training
from simulator.engines.actors.supervisor import Supervisor
from simulator.engines.result import Result
from simulator.engines.step import Step, describe_step
from simulator.parsing.errors import InputError, quoted
from simulator.placement.placement import Placement


def run(
    placement: Placement,
    *,
    address: str | None = None,
    scale: float | None = None,
    timeout_s: float | None = None,
    progress: Callable[[int, int], object] | None = None,
    keep_weights: bool = False,
) -> Result:
    """Train on Ray actors, and return the load that was counted. Raises RunError if that fails.

    It joins the cluster at `address`; or uses the Ray that this process is connected to; or else
    starts one that stays on this machine, and keeps it for later runs.

    `scale` shrinks tensors and lookups; by default they shrink only if they would not fit.
    `timeout_s` is the longest that a step may take: by default any time, while every actor answers.
    `progress` is called with the worker-steps that are done, and their total. By default a
    notebook shows a bar.
    `keep_weights` makes `value` a list of each variable's final array, in the model's order.
    """
    _check_options(scale, timeout_s, keep_weights)
    step, progress = describe_step(placement), progress or notebook_progress()
    with connection.open(address) as nodes:
        assignment = assign(step.servers, step.workers, nodes)
        need = tightest_need(step, assignment, copies_kept=2 * keep_weights)
        if keep_weights and need.largest_scale() < 1:
            raise InputError(f"The weights cannot be kept: {need}. Leave out `keep_weights`.")
        training = pack_training(step, choose_scale(need, scale))
        connection.check_installed(assignment.nodes)
        with Supervisor(timeout_s, len(step.workers) * step.total_steps) as supervisor:
            job = Job(supervisor, step, assignment, training)
            readings = job.train(progress)
            weights = job.final_weights() if keep_weights else None
    return replace(
        _result(placement, step, assignment, training, readings),
        engine_assumptions=tuple(notes.assumptions_of(step, assignment, training.scale)),
        engine_warnings=(
            *notes.scale_warnings(need, training.scale, was_asked=scale is not None),
            *notes.run_warnings(assignment, readings.weights_sum),
        ),
        value=weights,
    )


def _check_options(scale: object, timeout_s: object, keep_weights: bool) -> None:
    if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) <= 1):
        raise InputError(f"The scale must be above 0 and at most 1, not {quoted(scale)}.")
    if timeout_s is not None and not (isinstance(timeout_s, Real) and float(timeout_s) > 0):
        raise InputError(f"The timeout must be more than 0 seconds, not {quoted(timeout_s)}.")
    if keep_weights and scale not in (None, 1):
        raise InputError("A scaled run has no whole weights. Leave out `scale` or `keep_weights`.")


def _result(
    placement: Placement, step: Step, assignment: Assignment, training: Training, readings: Readings
) -> Result:
    origins_s = timing.clock_origins_s(assignment, readings.times_s)
    times_s = np.array([readings.times_s[w.device] - origins_s[w.device] for w in step.workers])
    step_s = float(np.ptp(times_s[:, training.warmup :], axis=2).mean())
    tasks = measure_tasks(assignment, readings.tallies, step.workload.steps, step_s)
    spans = [
        *timing.worker_spans(step, training, times_s),
        *timing.update_spans(readings.updates, origins_s),
    ]
    return Result(
        "run",
        placement,
        timing.measure_timing(
            step, times_s, timing.find_bottleneck(step, assignment, tasks, step_s)
        ),
        Measurement(
            tasks,
            training.scale,
            None if training.sync else measure_staleness(readings.tallies.values()),
            readings.input_threads or None,
        ),
        timeline=tuple(spans),
        weights_sum=readings.weights_sum if math.isfinite(readings.weights_sum) else None,
    )
