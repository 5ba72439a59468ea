"""A placement as a config of its own: every variable listed, split and pinned as it was placed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from simulator.config.dump import to_yaml
from simulator.config.scenario import Model, Scenario
from simulator.model.variable import VariableSpec
from simulator.placement.assignment import Assignment
from simulator.placement.shards import is_over_grpc_limit
from simulator.step.usage import Usages, is_replicated
from strategies.partitioners import Fixed, Partitioner, Whole

_HEADER = """\
# A saved plan: every variable is pinned, so no strategy moves it.
# To plan again and stay near it: placesim place CONFIG --strategy balanced --from THIS_FILE
"""


def plan_text(placement: Assignment) -> str:
    return _HEADER + to_yaml(pinned_scenario(placement).to_dict())


def pinned_scenario(placement: Assignment) -> Scenario:
    scenario, variables = placement.scenario, tuple(_pinned_variables(placement))
    # The strategy is kept for the optimizer's scalars, which can take turns but not be pinned.
    strategy = placement.strategy if placement.is_built_in else None
    settings = replace(
        scenario.placement,
        strategy=strategy,
        seed=scenario.placement.seed if strategy in ("random", "rendezvous") else 0,
        partitioner=Whole() if placement.partitioner == Whole.name else None,
    )
    return replace(scenario, model=Model(variables, listed=variables), placement=settings)


def _pinned_variables(placement: Assignment) -> Iterator[VariableSpec]:
    usages = Usages(placement.scenario)
    for first, shard in enumerate(placement.shards):
        if shard.index:
            continue
        if is_replicated(placement.scenario, shard.variable):
            yield replace(shard.variable, name=shard.variable_name, saved_devices=())
            continue
        partitioner: Partitioner | None = None
        if shard.split and not shard.bytes:  # `fixed` refuses an empty axis
            partitioner = shard.variable.partitioner or placement.scenario.placement.partitioner
        elif shard.split:
            partitioner = Fixed(shard.count, shard.split.axis)
        elif shard.variable.partitioner == Whole() or is_over_grpc_limit(shard, usages):
            partitioner = Whole()  # `auto` splits for gRPC, pinned or not
        yield replace(
            shard.variable,
            name=shard.variable_name,
            partitioner=partitioner,
            devices=tuple(task.device for task in placement.holders[first : first + shard.count]),
            saved_devices=(),
        )
