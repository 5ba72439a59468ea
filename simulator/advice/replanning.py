"""What to change about one placement, and what that gains: a comparison with the planner's."""

from __future__ import annotations

from dataclasses import replace

from simulator.findings.commands import command_for
from simulator.findings.studies import AskAdvise, NotPlaced, TryPs
from simulator.parsing.errors import InputError
from simulator.placement.cuts import with_partitioner
from simulator.placement.place import place
from simulator.placement.placement import Placement
from simulator.studies.comparison import Comparison
from simulator.studies.study import try_more_shards
from simulator.studies.trial import has_link_rates, trial_of
from strategies.partitioners import Auto


def what_to_change(placement: Placement) -> str:
    """Plans the scenario afresh."""
    if not placement.fits:
        return next(each for each in placement.warnings if each.code == "would_fit").message
    scenario, predicts = placement.scenario, has_link_rates(placement.scenario)
    if not scenario.workload.uses_ps:
        some_ps = {} if scenario.cluster.ps else {"cluster.ps": 4}
        return TryPs(command_for("compare", some_ps, architectures="ps,hybrid")).message
    if not scenario.cluster.ps:
        return TryPs(command_for("size", {"placement.strategy": "balanced"})).message
    free_to_split = with_partitioner(scenario, Auto())
    try:
        current = trial_of(placement.strategy, placement, predicts=predicts)
        planned = trial_of("balanced", place(free_to_split, "balanced"), predicts=predicts)
    except InputError as error:
        return NotPlaced("balanced", error.problems[0].message).message
    comparison = Comparison(scenario=scenario, rows=(current, planned), current=current)
    if comparison.recommended is current:
        finer = try_more_shards(planned, "balanced", current)
        comparison = replace(comparison, too_few_shards=finer)
    return " ".join(each.message for each in (*comparison.advice, AskAdvise(command_for("advise"))))
