"""MOVED to simulator.rules."""

from collections.abc import Iterator, Sequence

from simulator.config.scenario import Scenario
from simulator.rules.base import NamedShard
from simulator.rules.base import Scalar as Scalar


def slot_suffixes(scenario: Scenario) -> tuple[str, ...]:  # MOVED
    return scenario.rules.optimizer(scenario.workload.optimizer).slot_names


def slots(scenario: Scenario, shards: Sequence[NamedShard]) -> Iterator[tuple[int, str]]:  # MOVED
    for index, name in scenario.rules.slots(shards, scenario.workload.optimizer):
        yield index, name.removeprefix(f"{shards[index].name}/")


def scalars(scenario: Scenario, shards: Sequence[NamedShard]) -> tuple[Scalar, ...]:  # MOVED
    return scenario.rules.scalars(shards, scenario.workload.named_optimizer)
