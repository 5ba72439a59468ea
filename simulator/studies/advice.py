"""What to change about one placement, and what that gains: a comparison with the planner's."""

from __future__ import annotations

from dataclasses import replace

from simulator.parsing.errors import InputError
from simulator.placement.place import place
from simulator.placement.placement import Placement
from simulator.studies.comparison import Comparison
from simulator.studies.trial import NOISE, Trial, has_link_rates
from strategies.partitioners import Auto


def advice(placement: Placement) -> str:
    scenario = placement.scenario
    free_to_split = replace(scenario, placement=replace(scenario.placement, partitioner=Auto()))
    try:
        current = _trial(placement.strategy, placement)
        planned = _trial("balanced", place(free_to_split, "balanced"))
    except InputError as error:
        return f"No change can be weighed: {error.problems[0].message}"
    comparison = Comparison(scenario, (current, planned), current)
    if comparison.recommended is not current:
        return comparison.recommendation
    if current.is_pinned:
        return "Every variable is pinned, so no strategy can change that."
    return f"Keep it: planning afresh with `balanced` gains less than {NOISE:.0%}."


def _trial(label: str, placement: Placement) -> Trial:
    if not has_link_rates(placement.scenario):
        return Trial(label, placement, None)
    from simulator.engines.flow.predict import predict  # Numba is slow to import

    return Trial(label, placement, predict(placement))
