"""How many trajectories a prediction rests on, and the shortcuts that keep a large one quick.

Budgets count work, never time, so that a config gives the same answer on every machine.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from simulator.engines.flow.layout import Layout
from simulator.engines.flow.trajectory import Plan, TooMuchWork, Trajectory, simulate
from simulator.engines.step import Step
from simulator.parsing.errors import InputError
from simulator.parsing.units import format_seconds

_MOST_MESSAGES = 3_200_000
_MOST_WORKER_STEPS = 200_000
_FEWEST_STEPS, _MOST_STEPS = 3, 1000
_STEPS_TO_DRIFT = 12
_MOST_EXACT_VISITS = 2e8
_VISITS_FOR_ALL_DRAWS = 4e7
_MOST_DRAWS = {"sync": 8, "async": 48}
_FEWEST_DRAWS_FOR_A_RANGE = 5
_MESSAGE_TICKS = 5e7
_FEWEST_TICKS, _MOST_TICKS = 25, 400


@dataclass(frozen=True, slots=True)
class Sample:
    runs: tuple[Trajectory, ...]
    """With the config's seeded compute times. The figures are their mean."""
    chance_rates: tuple[float, ...]
    """The worker-steps a second of these and other runs, in which all that is random differs."""
    approximations: tuple[str, ...]


def sample(layout: Layout) -> Sample:
    step = layout.step
    plan, first = _first_run(layout)
    if not first.step_s.all():
        raise InputError(
            "A step takes no time, since nothing crosses a link and there is no compute. "
            "Set `workload.compute`, or give the ps hosts of their own."
        )
    affordable = min(int(_VISITS_FOR_ALL_DRAWS / first.visits), _MOST_DRAWS[step.workload.mode])
    draws = range(1, affordable)
    runs = [first, *(simulate(layout, plan, draw=n) for n in draws if _has_random_transfers(step))]
    rates = _chance_rates(layout, plan, runs, draws)
    return Sample(tuple(runs), rates, _approximations(layout, plan))


def _chance_rates(
    layout: Layout, plan: Plan, runs: list[Trajectory], draws: range
) -> tuple[float, ...]:
    step = layout.step
    if step.workload.jitter:
        runs = [runs[0], *(simulate(layout, plan, draw=n, trial=n) for n in draws)]
    # Where runs are too dear to repeat, their halves stand in for them.
    is_random = step.workload.jitter or _has_random_transfers(step)
    parts = 2 if is_random and len(runs) < _FEWEST_DRAWS_FOR_A_RANGE else 1
    return tuple(rate for run in runs for rate in run.steps_per_s_by_part(parts).sum(axis=0))


def _has_random_transfers(step: Step) -> bool:
    shuffled = step.transport.name != "ideal" and step.workload.schedule == "overlapped"
    return shuffled or step.transport.unfairness > 0


def _repeats_exactly(step: Step) -> bool:
    """A barrier leaves nothing in flight, so without chance each step is like the last."""
    workload = step.workload
    return workload.mode == "sync" and not workload.jitter and not _has_random_transfers(step)


def _first_run(layout: Layout) -> tuple[Plan, Trajectory]:
    plan = _steps_to_simulate(layout)
    # Exactness is worth less where chance moves the answer more than ticks do.
    most_visits = (
        _VISITS_FOR_ALL_DRAWS if _has_random_transfers(layout.step) else _MOST_EXACT_VISITS
    )
    try:
        return plan, simulate(layout, plan, most_visits=most_visits)
    except TooMuchWork:
        plan = replace(plan, tick_s=_tick_s(layout, plan))
        return plan, simulate(layout, plan)


def _steps_to_simulate(layout: Layout) -> Plan:
    step, workload = layout.step, layout.step.workload
    affordable = min(
        _MOST_MESSAGES // layout.messages.size, _MOST_WORKER_STEPS // len(step.workers)
    )
    if _has_random_transfers(step):  # Each step costs more, and the pace settles sooner.
        affordable = min(affordable, max(affordable // 2, _STEPS_TO_DRIFT))
    if workload.mode == "async":  # Workers need some steps to drift apart, which is worth a wait.
        affordable = max(affordable, min(2 * affordable, _STEPS_TO_DRIFT))
    most = min(max(affordable, _FEWEST_STEPS), _MOST_STEPS)
    warmup = workload.warmup if step.total_steps <= most else min(workload.warmup, most // 3)
    return Plan(warmup, 1 if _repeats_exactly(step) else min(workload.steps, most - warmup))


def _tick_s(layout: Layout, plan: Plan) -> float:
    """A small part of the time that the best-connected worker's busiest link needs for a step."""
    busy_s = layout.link_busy_s(np.ones(len(layout.workers)))
    by_flow_s = np.maximum(busy_s[layout.flows["tx"]], busy_s[layout.flows["rx"]])
    transfer_s = by_flow_s.reshape(len(layout.workers), -1).max(axis=1).min()
    ticks = _MESSAGE_TICKS / (layout.messages.size * (plan.warmup + plan.steps))
    return float(transfer_s / np.clip(ticks, _FEWEST_TICKS, _MOST_TICKS))


def _approximations(layout: Layout, plan: Plan) -> tuple[str, ...]:
    step, simulated, notes = layout.step, plan.warmup + plan.steps, []
    if plan.tick_s:
        notes.append(
            f"links were shared out anew after up to {format_seconds(plan.tick_s)}, "
            "not at every event"
        )
    if simulated < step.total_steps and not _repeats_exactly(step):
        is_early = step.workload.mode == "async" and simulated < _STEPS_TO_DRIFT
        notes.append(
            f"{simulated:,} of the {step.total_steps:,} steps were simulated, "
            "and the rest go at their pace"
            + (", though async workers may yet drift apart and gain" if is_early else "")
        )
    if layout.exchange.is_coarse:
        notes.append("neighbouring variables on a ps travel as one")
    if not notes:
        return ()
    return (f"To keep so large a job quick, an approximation: {'; '.join(notes)}.",)
