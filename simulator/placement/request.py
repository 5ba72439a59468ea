"""What a strategy is asked: the shards that take a turn, the ps, and the splits open to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import strategies
from simulator.cluster.cluster import Task
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.config.scenario import Scenario
from simulator.placement.auto import AutoSplits
from simulator.placement.constraints import Constraint, constrain, group_heads
from simulator.placement.demand import Demand, Demands
from simulator.placement.moves import OldPlan
from simulator.placement.optimizer_state import Scalar, scalars
from simulator.placement.shards import Shard, Split, split_up


@dataclass(frozen=True)
class ShardedModel:
    """The model in its shards, ready to be placed."""

    scenario: Scenario
    shards: tuple[Shard, ...]
    constraints: tuple[Constraint, ...]
    scalars: tuple[Scalar, ...]

    @classmethod
    def of(cls, scenario: Scenario, shards: tuple[Shard, ...], keep_saved: bool) -> ShardedModel:
        constraints = tuple(constrain(scenario, shards, keep_saved))
        return cls(scenario, shards, constraints, scalars(scenario, shards))

    def split_further(self, splits: Mapping[int, Split], keep_saved: bool) -> ShardedModel:
        """`splits` is by variable position. Most variables stay whole, and are not made again."""
        shards: list[Shard] = []
        for shard in self.shards:
            split = splits.get(shard.position)
            shards += split_up(shard, split) if split else (shard,)
        return self.of(self.scenario, tuple(shards), keep_saved)

    @cached_property
    def asked(self) -> tuple[int, ...]:
        """The index of each shard that takes a turn; scalars are numbered after the last shard."""
        turns = [each.takes_turn for each in self.constraints]
        turns += [each.beside is None for each in self.scalars]
        return tuple(index for index, takes_turn in enumerate(turns) if takes_turn)

    def request(
        self, old: OldPlan | None = None, auto: AutoSplits | None = None
    ) -> strategies.PlanRequest:
        """Only what takes a turn is asked about. The rest is counted with its leader."""
        variables, servers = self._variables(old), servers_of(self.scenario)
        if auto is None:
            return strategies.PlanRequest(variables, servers)
        demands = Demands(self.scenario)

        def shards_of(index: int, count: int) -> list[strategies.Variable]:
            whole = auto.wholes[index]
            first, *rest = split_up(whole, auto.split(index, count))
            # Adam's powers, if they are counted with this variable, stay with its first shard.
            beside = Demand(variables[index].stored_bytes - demands.stored_bytes(whole))
            return [
                _variable(first, demands.of(first).plus(beside), None, first.name, old),
                *(_variable(shard, demands.of(shard), None, shard.name, old) for shard in rest),
            ]

        return strategies.PlanRequest(variables, servers, auto.shard_counts(), shards_of)

    def _variables(self, old: OldPlan | None) -> tuple[strategies.Variable, ...]:
        shards, constraints = self.shards, self.constraints
        server_of = {task.device: index for index, task in enumerate(self.scenario.cluster.ps)}
        demands, heads = self._demands(), group_heads(constraints)
        labels = _group_labels(shards, heads)
        variables = []
        for index, (shard, constraint) in enumerate(zip(shards, constraints, strict=True)):
            if constraint.takes_turn:
                pin = next(filter(None, (constraints[i].pin for i in constraint.leaders)), None)
                pinned = server_of.get(pin.device) if pin else None
                demand = Demand() if pin and pinned is None else demands[index]  # held by a worker
                variables.append(_variable(shard, demand, pinned, labels[heads[index]], old))
        for index, scalar in enumerate(self.scalars, len(shards)):
            if scalar.beside is None:
                sizes = (scalar.bytes,) * 3
                variables.append(
                    strategies.Variable(
                        scalar.name, (), scalar.dtype, *sizes, 0, 0, 0, None, f"#{index}"
                    )
                )
        return tuple(variables)

    def _demands(self) -> list[Demand]:
        demands = list(map(Demands(self.scenario).of, self.shards))
        for scalar in self.scalars:
            if scalar.beside is not None:
                demands[scalar.beside] = demands[scalar.beside].plus(Demand(scalar.bytes))
        for index, constraint in enumerate(self.constraints):
            if not constraint.takes_turn and (leader := constraint.leaders[0]) != index:
                demands[leader] = demands[leader].plus(demands[index])
        return demands


def _group_labels(shards: Sequence[Shard], heads: Sequence[int]) -> dict[int, str]:
    """A group is called after its first member. Under v2 names can repeat, and labels must not."""
    labels: dict[int, str] = {}
    taken: set[str] = set()
    for head in dict.fromkeys(heads):
        name = shards[head].name
        labels[head] = f"{name}#{head}" if name in taken else name
        taken.add(name)
    return labels


def _variable(
    shard: Shard, demand: Demand, pinned: int | None, group: str, old: OldPlan | None
) -> strategies.Variable:
    return strategies.Variable(
        shard.name,
        shard.shape,
        shard.variable.dtype,
        shard.bytes,
        demand.stored_bytes,
        demand.needed_bytes,
        demand.traffic_bytes,
        demand.service_s,
        demand.update_s,
        pinned,
        group,
        old.home_of(shard) if old else None,
        old.count_of(shard) if old else 0,
    )


def servers_of(scenario: Scenario) -> tuple[strategies.Server, ...]:
    cluster = scenario.cluster
    ps_on_host = Counter(task.host for task in cluster.ps)

    def server(index: int, task: Task) -> strategies.Server:
        link = cluster.link_bytes_per_s.get(task.host)
        rate = link and scenario.transport.payload_bytes_per_s(link) / ps_on_host[task.host]
        memory_bytes, cores = task.hardware.memory_bytes, task.hardware.cores or DEFAULT_CORES
        return strategies.Server(index, rate, memory_bytes, cores, task.slowdown, task.index)

    return tuple(server(index, task) for index, task in enumerate(cluster.ps))
