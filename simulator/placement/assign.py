"""A scenario and a strategy to a placement, without the diagnosis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from simulator.config.scenario import AS_SAVED, Scenario
from simulator.parsing.errors import InputError
from simulator.parsing.limits import MAX_SHARDS, check_limit
from simulator.placement.auto import AutoSplits, is_auto, pinned_splits
from simulator.placement.choice import BALANCED, Choice
from simulator.placement.constraints import Constraint, constrain, resolve
from simulator.placement.load import TaskLoad, task_loads
from simulator.placement.moves import OldPlan
from simulator.placement.optimizer_state import Scalar, scalars
from simulator.placement.placement import Placement
from simulator.placement.question import Question, asked_about, checked_answer, pose
from simulator.placement.shards import Shard, Split, choose_splits, make_shards, split_up
from strategies.partitioners import Auto, Partitioner
from strategies.planner.plan import plan


@dataclass(frozen=True)
class _Cut:
    """The model in its shards, ready to be placed."""

    scenario: Scenario
    splits: dict[int, Split]
    shards: tuple[Shard, ...]
    constraints: list[Constraint]
    scalars: tuple[Scalar, ...]

    @classmethod
    def of(cls, scenario: Scenario, splits: dict[int, Split], choice: Choice) -> _Cut:
        check_limit(sum(split.count for split in splits.values()), MAX_SHARDS, "shards")
        return cls._of_shards(scenario, splits, make_shards(scenario, splits), choice)

    @classmethod
    def _of_shards(
        cls, scenario: Scenario, splits: dict[int, Split], shards: tuple[Shard, ...], choice: Choice
    ) -> _Cut:
        constraints = constrain(scenario, shards, keep_saved=choice.name == AS_SAVED)
        return cls(scenario, splits, shards, constraints, scalars(scenario, shards))

    def cut_further(self, splits: dict[int, Split], choice: Choice) -> _Cut:
        """With the planner's splits. Most variables stay whole, and are not made again."""
        shards: list[Shard] = []
        for shard in self.shards:
            split = splits.get(shard.position)
            shards += split_up(shard, split) if split else (shard,)
        return self._of_shards(self.scenario, self.splits | splits, tuple(shards), choice)

    @cached_property
    def question(self) -> Question:
        return pose(self.scenario, self.shards, self.constraints, self.scalars)


def assign(scenario: Scenario, choice: Choice, previous: Placement | None = None) -> Placement:
    """`balanced` stays near `previous`; no other strategy sees it."""
    is_balanced = choice == BALANCED
    default = scenario.placement.partitioner or (Auto() if is_balanced else None)
    cut = _Cut.of(
        scenario, choose_splits(scenario, default) | pinned_splits(scenario, default), choice
    )
    servers: list[int] = []
    if cut.question.variables:
        if is_balanced or any(is_auto(each, default) for each in scenario.model.variables):
            splits, servers = _planned(cut, default, previous if is_balanced else None)
            cut = cut.cut_further(splits, choice) if splits else cut
        if not is_balanced:
            answer = choice.assign(list(cut.question.variables), list(cut.question.servers))
            servers = checked_answer(answer, cut.question, choice.name)
    name = default.name if default else _own_partitioner_name(scenario, cut.splits)
    return _placement(cut, servers, choice, name)


def what_if(scenario: Scenario, choice: Choice) -> Placement | None:
    """For a scenario that the user did not write, so that its mistakes are not theirs."""
    try:
        return assign(scenario, choice)
    except InputError:
        return None


def _planned(
    cut: _Cut, default: Partitioner | None, previous: Placement | None
) -> tuple[dict[int, Split], list[int]]:
    """The planner's splits by variable position, and its server for all that then take a turn."""
    question, shards = cut.question, cut.shards
    old = OldPlan(previous, cut.scenario, shards) if previous else None
    auto = AutoSplits(cut.scenario, default, shards, cut.constraints, question, old)
    homes, old_counts = [], {}
    if old:
        homes = [old.home_of(shards[i]) if i < len(shards) else None for i in question.asked]
        old_splits = {owner: old.split_of(whole) for owner, whole in auto.wholes.items()}
        old_counts = {owner: split.count if split else 1 for owner, split in old_splits.items()}
    planned = plan(question.variables, question.servers, auto.cutter(), homes, old_counts)
    splits = {
        auto.wholes[owner].position: auto.split(owner, len(servers))
        for owner, servers in enumerate(planned)
        if len(servers) > 1
    }
    return splits, [server for servers in planned for server in servers]


def _placement(cut: _Cut, servers: Sequence[int], choice: Choice, partitioner: str) -> Placement:
    scenario, shards = cut.scenario, cut.shards
    asked = asked_about(cut.constraints, cut.scalars)
    answers = {i: scenario.cluster.ps[s] for i, s in zip(asked, servers, strict=True)}
    holders = resolve(shards, cut.constraints, answers)
    placed = list(zip(shards, holders, strict=True))
    if choice == BALANCED and any(scalar.beside is None for scalar in cut.scalars):
        # Scalars cannot be pinned, so a saved plan must be able to tell their ps from the rest.
        loads = task_loads(scenario, placed, ())[: len(scenario.cluster.ps)]
        roomiest = max(loads, key=_room).task
        answers |= {index: roomiest for index in asked if index >= len(shards)}
    placed_scalars = tuple(
        (scalar, answers[index] if scalar.beside is None else holders[scalar.beside])
        for index, scalar in enumerate(cut.scalars, len(shards))
    )
    return Placement(
        scenario,
        choice.name,
        partitioner,
        shards,
        tuple(holders),
        tuple(cut.constraints),
        placed_scalars,
        task_loads(scenario, placed, placed_scalars),
    )


def _room(load: TaskLoad) -> tuple[float, int]:
    return (load.task.hardware.memory_bytes or math.inf) - load.needed_bytes, -load.needed_bytes


def _own_partitioner_name(scenario: Scenario, splits: dict[int, Split]) -> str:
    """What the variables' own partitioners are called, when the config has none for all."""
    own = (scenario.model.variables[position].partitioner for position in splits)
    names = {partitioner.name for partitioner in own if partitioner}
    return "mixed" if len(names) > 1 else next(iter(names), "none")
