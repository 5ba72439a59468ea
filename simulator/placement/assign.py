"""A scenario and a strategy to a placement, without the diagnosis."""

from __future__ import annotations

from simulator.config.scenario import AS_SAVED, Scenario
from simulator.placement.choice import Choice
from simulator.placement.constraints import constrain, resolve
from simulator.placement.load import task_loads
from simulator.placement.optimizer_state import scalars
from simulator.placement.placement import Placement
from simulator.placement.question import checked_answer, pose
from simulator.placement.shards import Split, choose_splits, make_shards


def assign(scenario: Scenario, choice: Choice) -> Placement:
    partitioner = scenario.placement.partitioner
    splits = choose_splits(scenario, partitioner)
    shards = make_shards(scenario, splits)
    constraints = constrain(scenario, shards, keep_saved=choice.name == AS_SAVED)
    extras = scalars(scenario, shards)
    question = pose(scenario, shards, constraints, extras)
    answers = {}
    if question.variables:
        answer = choice.assign(list(question.variables), list(question.servers))
        servers = checked_answer(answer, question, choice.name)
        answers = {i: scenario.cluster.ps[s] for i, s in zip(question.asked, servers, strict=True)}
    holders = resolve(shards, constraints, answers)
    placed_extras = tuple(
        (scalar, answers[index] if scalar.beside is None else holders[scalar.beside])
        for index, scalar in enumerate(extras, len(shards))
    )
    return Placement(
        scenario,
        choice.name,
        partitioner.name if partitioner else _own_partitioner_name(scenario, splits),
        shards,
        tuple(holders),
        tuple(constraints),
        placed_extras,
        task_loads(scenario, zip(shards, holders, strict=True), placed_extras),
    )


def _own_partitioner_name(scenario: Scenario, splits: dict[int, Split]) -> str:
    """What the variables' own partitioners are called, when the config has none for all."""
    own = (scenario.model.variables[position].partitioner for position in splits)
    names = {partitioner.name for partitioner in own if partitioner}
    return "mixed" if len(names) > 1 else next(iter(names), "none")
