"""A placement as a config of its own: every variable listed, split and pinned as it was placed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from simulator.config.dump import to_yaml
from simulator.config.scenario import Model, Scenario
from simulator.model.variable import VariableSpec
from simulator.placement.assignment import Assignment
from simulator.placement.cuts import today_partitioner
from simulator.placement.shards import is_over_grpc_limit
from simulator.step.usage import Usages, is_replicated
from strategies.partitioners import Fixed, Partitioner, Ranges, Whole

_HEADER = """\
# A saved plan: every variable is pinned, so no strategy moves it.
# To plan again and stay near it, give this file to `--from` when you place with `balanced`.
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
        today_partitioner=None,
    )
    return replace(scenario, model=Model(variables, listed=variables), placement=settings)


def _pinned_variables(placement: Assignment) -> Iterator[VariableSpec]:
    """Today's split is kept only where it shows that the plan breaks a table's checkpoints, and
    for a hash table, which is saved in today's shards."""
    scenario, usages = placement.scenario, Usages(placement.scenario)
    recut = {each.name for each in placement.recut_tables}
    for first, shard in enumerate(placement.shards):
        if shard.index:
            continue
        today = today_partitioner(shard.variable, scenario)
        variable = replace(
            shard.variable,
            name=shard.variable_name,
            today_partitioner=today
            if shard.variable_name in recut or shard.variable.storage
            else None,
            saved_devices=(),
        )
        if is_replicated(scenario, variable):
            yield variable
            continue
        partitioner: Partitioner | None = None
        if shard.split and not shard.bytes:  # `fixed` refuses an empty axis
            partitioner = variable.partitioner or scenario.placement.partitioner or today
        elif shard.split and variable.lookup and shard.split.starts:
            partitioner = Ranges(shard.split.starts)
            variable = replace(variable, lookup=replace(variable.lookup, starts=()))
        elif shard.split:
            partitioner = Fixed(shard.count, shard.split.axis)
        elif (
            variable.partitioner == Whole()
            or variable.today_partitioner
            or is_over_grpc_limit(shard, usages)  # `auto` splits for gRPC, pinned or not
        ):
            partitioner = Whole()
        devices = tuple(task.device for task in placement.holders[first : first + shard.count])
        yield replace(variable, partitioner=partitioner, devices=devices)
