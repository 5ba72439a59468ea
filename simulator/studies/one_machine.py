"""Whether a cluster is worth having: its prediction against one worker that trains alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from simulator.engines.result import Result
from simulator.findings.studies import OneMachine
from simulator.studies.trial import NOISE, Trial, trial_of, unit_of


def one_machine(row: Trial) -> OneMachine | None:
    """None if the row is clearly faster than one worker alone, or no worker can hold the model."""
    speedup = row.details and row.details.speedup_over_one_machine
    if not row.predicted or not speedup:
        return None
    model_bytes = max(
        sum(load.stored_bytes for load in row.placement.ps_loads),
        *(load.stored_bytes for load in row.placement.loads),
    )
    rooms = [task.usable_bytes for task in row.placement.scenario.workers]
    if all(room is not None and room < model_bytes for room in rooms):
        return None
    if (verdict := one_machine_is(row.predicted)) == "slower":
        return None
    rate = row.examples_per_s or row.predicted.timing.worker_steps_per_s
    return OneMachine(verdict == "faster", rate / speedup, rate, unit_of(row), model_bytes)


def one_machine_is(result: Result) -> Literal["faster", "close", "slower"]:
    """It is faster only if it beats the top of the likely range, or what perfect links allow."""
    details = Trial("", result.placement, result).details
    if not (details and details.speedup_over_one_machine):
        return "slower"
    rate, (low, high) = result.timing.worker_steps_per_s, details.worker_steps_per_s_range
    alone = rate / details.speedup_over_one_machine
    if alone > rate * (1 + NOISE) and (alone > high or all(alone > r for r in _best_rates(result))):
        return "faster"
    return "close" if alone > min(low, rate / (1 + NOISE)) else "slower"


def _best_rates(result: Result) -> Iterator[float]:
    from simulator.studies.fitting import best_cases  # placing starts sooner without NumPy

    scenario = result.placement.scenario
    scenarios = (replace(scenario, transport=each) for each in best_cases(scenario.transport))
    rows = (trial_of("", replace(result.placement, scenario=s), predicts=True) for s in scenarios)
    return (row.predicted.timing.worker_steps_per_s for row in rows if row.predicted)
