"""What a strategy is asked: the shards that take a turn, the ps, and the splits open to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from simulator.cluster.topology import Topology
from simulator.config.scenario import Scenario
from simulator.model.shard import Shard, Split
from simulator.placement.auto import AutoSplits
from simulator.placement.constraints import Constraint, constrain, group_heads
from simulator.placement.moves import OldPlan
from simulator.placement.shards import busiest_shard, split_up
from simulator.rules.base import Scalar
from simulator.step.step import update_slowdown
from simulator.step.usage import Usage, Usages
from strategies.interface import Memory, PlanRequest, Server, StepEstimator, Variable

_MOST_ESTIMATE_EFFORT = 2_000_000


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
        scalars = scenario.rules.scalars(shards, scenario.workload.named_optimizer)
        return cls(scenario, shards, constraints, scalars)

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
        uses_ps = self.scenario.workload.architecture != "all_reduce"
        turns = [each.takes_turn for each in self.constraints]
        turns += [uses_ps and each.beside is None for each in self.scalars]
        has_ps = bool(self.scenario.cluster.ps)
        return tuple(index for index, takes_turn in enumerate(turns) if takes_turn and has_ps)

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.scenario.cluster, self.scenario.transport)

    @cached_property
    def _usages(self) -> Usages:
        return Usages(self.scenario)

    def request(self, old: OldPlan | None = None, auto: AutoSplits | None = None) -> PlanRequest:
        variables, seed = self.variables(old), self.scenario.placement.seed
        request = PlanRequest(variables, self._servers(), estimator=self._estimator, seed=seed)
        if auto is None:
            return request

        known: dict[Hashable, Usage] = {}

        def described(index: int, shard: Shard) -> Variable:
            # Unless ids are uneven, shards of one shape take the same, and a cut has two shapes.
            lookup = shard.variable.lookup
            is_even = not lookup or lookup.is_even(shard.variable.shape[0])
            key = index, shard.count, shard.shape if is_even else shard.index
            usage = known[key] = known.get(key) or self._usages.of(shard)
            if shard.index == 0:  # Adam's powers, if this variable has them, stay with it.
                own_bytes = self._usages.stored_bytes(auto.wholes[index])
                usage = _summed(usage, _storing(variables[index].stored_bytes - own_bytes))
            return _variable(shard, usage, None, shard.name, old)

        def shards(index: int, count: int) -> list[Variable]:
            cut = split_up(auto.wholes[index], auto.split(index, count))
            return [described(index, shard) for shard in cut]

        def busiest(index: int, count: int) -> Variable:
            return described(index, busiest_shard(auto.wholes[index], auto.split(index, count)))

        counts = auto.shard_counts()
        return replace(request, shard_counts=counts, shards=shards, busiest_shard=busiest)

    def variables(self, old: OldPlan | None = None) -> tuple[Variable, ...]:
        """Only what takes a turn is asked about. The rest is counted with its leader."""
        shards, constraints = self.shards, self.constraints
        server_of = {task.device: index for index, task in enumerate(self.scenario.cluster.ps)}
        usages, heads = self._usages_with_followers(), group_heads(constraints)
        labels = _group_labels(shards, heads)
        variables = []
        for index in self.asked:
            if index >= len(shards):
                scalar = self.scalars[index - len(shards)]
                sizes = (scalar.bytes,) * 3
                variable = Variable(
                    scalar.name, (), scalar.dtype, *sizes, 0, 0, 0, None, f"#{index}"
                )
            else:
                pins = (constraints[leader].pin for leader in constraints[index].leaders)
                pin = next(filter(None, pins), None)
                pinned = server_of.get(pin.device) if pin else None
                usage = _storing(0) if pin and pinned is None else usages[index]  # on a worker
                variable = _variable(shards[index], usage, pinned, labels[heads[index]], old)
            variables.append(variable)
        return tuple(variables)

    def _usages_with_followers(self) -> list[Usage]:
        usages = list(map(self._usages.of, self.shards))
        for scalar in self.scalars:
            if scalar.beside is not None:
                usages[scalar.beside] = _summed(usages[scalar.beside], _storing(scalar.bytes))
        for index, constraint in enumerate(self.constraints):
            if not constraint.takes_turn and (leader := constraint.leaders[0]) != index:
                usages[leader] = _summed(usages[leader], usages[index])
        return usages

    def _estimator(self) -> StepEstimator | None:
        from simulator.step.estimate import Estimator  # most strategies start without NumPy

        cluster = self.scenario.cluster
        if not any(task.host in cluster.link_bytes_per_s for task in cluster.ps):
            return None
        estimator = Estimator(self.scenario, self.topology)
        return estimator if estimator.effort <= _MOST_ESTIMATE_EFFORT else None

    def _servers(self) -> tuple[Server, ...]:
        topology, ps = self.topology, self.scenario.cluster.ps
        ps_on_host = Counter(task.host for task in ps)
        servers = []
        for index, task in enumerate(ps):
            rate = topology.links[topology.host_link[index]].capacity
            share, cores = rate and rate / ps_on_host[task.host], topology.cores[index].capacity
            slowdown = update_slowdown(task)
            servers.append(
                Server(index, share, task.usable_bytes, cores or 1, slowdown, task.index)
            )
        return tuple(servers)


def _storing(size_bytes: int) -> Usage:
    return Usage(Memory(size_bytes), 0, 0, 0, 0)


def _summed(a: Usage, b: Usage) -> Usage:
    return Usage(a.memory.plus(b.memory), *(x + y for x, y in zip(a[1:], b[1:], strict=True)))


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
    shard: Shard, usage: Usage, pinned: int | None, group: str, old: OldPlan | None
) -> Variable:
    return Variable(
        shard.name,
        shard.shape,
        shard.variable.dtype,
        shard.bytes,
        usage.memory.stored_bytes,
        usage.memory.needed_bytes,
        usage.traffic_bytes,
        usage.service_s,
        usage.update_s,
        pinned,
        group,
        old.home_of(shard) if old else None,
        old.count_of(shard) if old else 0,
        usage.memory,
        usage.sent_bytes,
        shard.position,
    )
