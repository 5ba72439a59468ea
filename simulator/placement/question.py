"""What a strategy is asked, and the checking of its answer."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import strategies
from simulator.cluster.cluster import Task
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.config.scenario import Scenario
from simulator.parsing.errors import InputError, quoted
from simulator.placement.constraints import Constraint, group_heads
from simulator.placement.demand import Demand, Demands
from simulator.placement.optimizer_state import Scalar
from simulator.placement.shards import Shard


@dataclass(frozen=True, slots=True)
class Question:
    variables: tuple[strategies.Variable, ...]
    servers: tuple[strategies.Server, ...]
    asked: tuple[int, ...]
    """For each variable, the index of its shard; scalars are numbered after the last shard."""


def pose(
    scenario: Scenario,
    shards: Sequence[Shard],
    constraints: Sequence[Constraint],
    scalars: Sequence[Scalar],
) -> Question:
    """Only what takes a turn is asked about. The rest is counted with its leader."""
    server_of = {task.device: index for index, task in enumerate(scenario.cluster.ps)}
    demands = _demands(scenario, shards, constraints, scalars)
    heads = group_heads(constraints)
    labels = _group_labels(shards, heads)
    variables = []
    for index, (shard, constraint) in enumerate(zip(shards, constraints, strict=True)):
        if constraint.takes_turn:
            pin = next(filter(None, (constraints[each].pin for each in constraint.leaders)), None)
            pinned = server_of.get(pin.device) if pin else None
            demand = Demand() if pin and pinned is None else demands[index]  # held by a worker
            described = shard.name, shard.shape, shard.variable.dtype, shard.bytes
            variables.append(_variable(*described, demand, pinned, labels[heads[index]]))
    for index, scalar in enumerate(scalars, len(shards)):
        if scalar.beside is None:
            described = scalar.name, (), scalar.dtype, scalar.bytes
            variables.append(_variable(*described, Demand(scalar.bytes), None, f"#{index}"))
    return Question(tuple(variables), servers_of(scenario), asked_about(constraints, scalars))


def asked_about(constraints: Sequence[Constraint], scalars: Sequence[Scalar]) -> tuple[int, ...]:
    turns = [each.takes_turn for each in constraints] + [each.beside is None for each in scalars]
    return tuple(index for index, takes_turn in enumerate(turns) if takes_turn)


def _demands(
    scenario: Scenario,
    shards: Sequence[Shard],
    constraints: Sequence[Constraint],
    scalars: Sequence[Scalar],
) -> list[Demand]:
    demands = list(map(Demands(scenario).of, shards))
    for scalar in scalars:
        if scalar.beside is not None:
            demands[scalar.beside] = demands[scalar.beside].plus(Demand(scalar.bytes))
    for index, constraint in enumerate(constraints):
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
    name: str,
    shape: tuple[int, ...],
    dtype: str,
    size_bytes: int,
    demand: Demand,
    pinned: int | None,
    group: str,
) -> strategies.Variable:
    return strategies.Variable(
        name,
        shape,
        dtype,
        size_bytes,
        demand.stored_bytes,
        demand.needed_bytes,
        demand.traffic_bytes,
        demand.service_s,
        demand.update_s,
        pinned,
        group,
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


def checked_answer(answer: object, question: Question, strategy_name: str) -> list[int]:
    """One server index for each variable, or an error that says what the strategy got wrong."""
    who, num_servers = f"The strategy {quoted(strategy_name)}", len(question.servers)
    rule = f"Return one index from 0 to {num_servers - 1} for each variable."
    if isinstance(answer, str | dict | set) or not hasattr(answer, "__iter__"):
        raise InputError(f"{who} returned {quoted(answer)}, not a list. {rule}")
    values = list(answer)
    if len(values) != len(question.variables):
        raise InputError(
            f"{who} gave {len(values):,} answers for {len(question.variables):,} variables. {rule}"
        )
    for value, variable in zip(values, question.variables, strict=True):
        if not hasattr(value, "__index__") or not 0 <= value < num_servers:
            raise InputError(f"{who} sent {quoted(variable.name)} to {quoted(value)}. {rule}")
    return list(map(operator.index, values))
