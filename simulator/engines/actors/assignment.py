"""Fitting a run onto the nodes: which tasks share an actor, where, and at what scale."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from simulator.cluster.cluster import Task
from simulator.engines.actors.messages import INLINE_BYTES
from simulator.engines.result import RunError
from simulator.kernels.pipeline_spec import elements_by_stage
from simulator.model.lookup import ID_BYTES
from simulator.model.shard import Shard
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.errors import InputError
from simulator.parsing.units import format_bytes
from simulator.step.memory import slot_count
from simulator.step.step import SELF, Step
from simulator.step.usage import Traffic

_ACTOR_BYTES = 100 * 2**20
"""A process that has imported Ray and NumPy."""

_ACTORS_PER_CORE = 4
_ACTORS_ON_A_SMALL_MACHINE = 16
_MEMORY_SHARE_FOR_ACTORS = 0.25
USABLE_SHARE = 0.8
# A run that is scaled anyway is no truer for filling the machine, and starts more slowly.
_SHARE_WHEN_SCALED = 0.5
_MESSAGE_SLACK = 1.25  # a message is freed a little after it is read
_COPIES_IN_A_DRAW = 8
_COPIES_IN_A_RING = 3  # as made, as summed in chunks, and as put together


@dataclass(frozen=True, slots=True)
class Node:
    """A machine that a run may use, and the room on it."""

    id: str
    address: str
    port: int
    """Where its raylet listens."""
    cores: int
    memory_bytes: int
    """Free for the run: its processes, its arrays and its messages."""
    store_bytes: int
    """The most of that which can be messages, in Ray's object store."""

    @property
    def name(self) -> str:
        """Two nodes can have one address."""
        return f"{self.address} ({self.id[:8]})"


@dataclass(frozen=True, slots=True)
class ActorSpec:
    node: Node
    tasks: tuple[Task, ...]


@dataclass(frozen=True, slots=True)
class ActorAssignment:
    """A training task that holds variables has an actor of each kind, on one node."""

    servers: tuple[ActorSpec, ...]
    workers: tuple[ActorSpec, ...]

    @property
    def actors(self) -> tuple[ActorSpec, ...]:
        return (*self.servers, *self.workers)

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(actor.node for actor in self.actors))


def assign(
    holders: Sequence[Task], trainers: Sequence[Task], nodes: Sequence[Node]
) -> ActorAssignment:
    """Each task gets an actor, until a node would have more processes than it can carry."""
    node_of_host = _spread_hosts([*holders, *trainers], nodes)
    servers: list[ActorSpec] = []
    workers: list[ActorSpec] = []
    for node in nodes:
        holding = [task for task in holders if node_of_host[task.host] == node]
        training = [task for task in trainers if node_of_host[task.host] == node]
        most = _most_actors(node)
        server_count = min(len(holding), max(most // 2, most - len(training)))
        servers += _share_out(holding, server_count, node)
        workers += _share_out(training, min(len(training), most - server_count), node)
    return ActorAssignment(tuple(servers), tuple(workers))


def _spread_hosts(tasks: Sequence[Task], nodes: Sequence[Node]) -> dict[str, Node]:
    """Each declared host in turn goes whole to the node with the fewest tasks for its cores."""
    assigned: Counter[Node] = Counter()
    node_of_host = {}
    for host, count in Counter(task.host for task in tasks).items():
        node_of_host[host] = node = min(nodes, key=lambda node: assigned[node] / node.cores)
        assigned[node] += count
    return node_of_host


def _most_actors(node: Node) -> int:
    by_cores = max(_ACTORS_ON_A_SMALL_MACHINE, _ACTORS_PER_CORE * node.cores)
    by_memory = int(node.memory_bytes * _MEMORY_SHARE_FOR_ACTORS / _ACTOR_BYTES)
    return max(2, min(by_cores, by_memory))


def _share_out(tasks: Sequence[Task], count: int, node: Node) -> list[ActorSpec]:
    return [ActorSpec(node, tuple(tasks[first::count])) for first in range(count)]


@dataclass(frozen=True, slots=True)
class Need:
    """One node's. Arrays and messages shrink with the scale, and the rest does not."""

    node: Node
    fixed_bytes: float
    array_bytes: float
    message_bytes: float

    @property
    def total_bytes(self) -> float:
        return self.fixed_bytes + self.array_bytes + self.message_bytes

    def largest_scale(self, memory_share: float = USABLE_SHARE) -> float:
        spare_bytes = self.node.memory_bytes * USABLE_SHARE - self.fixed_bytes
        by_memory = spare_bytes / max(self.array_bytes + self.message_bytes, 1)
        by_store = self.node.store_bytes / max(self.message_bytes, 1)
        return min(by_memory * memory_share / USABLE_SHARE, by_store)

    def __str__(self) -> str:
        if self.total_bytes <= self.node.memory_bytes * USABLE_SHARE:
            return (
                f"messages need about {format_bytes(self.message_bytes)} on {self.node.name}, "
                f"and Ray's object store (/dev/shm) holds {format_bytes(self.node.store_bytes)}"
            )
        return (
            f"the run needs about {format_bytes(self.total_bytes)} on {self.node.name}, "
            f"which has {format_bytes(self.node.memory_bytes)} free"
        )


def tightest_need(step: Step, assignment: ActorAssignment, copies_kept: int = 0) -> Need:
    """That of the node with the least room. `copies_kept` are of the final weights."""
    needs = (_need(step, assignment, node, copies_kept) for node in assignment.nodes)
    return min(needs, key=Need.largest_scale)


def choose_scale(need: Need, asked: float | None) -> float:
    """1 if the run fits, or the scale asked for; never one that would exhaust a node."""
    largest = need.largest_scale()
    if largest <= 0:
        raise RunError(
            f"The run's processes, ids and inputs need about {format_bytes(need.fixed_bytes)} at "
            f"any scale, and {need.node.name} has {format_bytes(need.node.memory_bytes)} free. "
            "Free some memory, or use the `predict` command."
        )
    if asked is None:
        return 1.0 if largest >= 1 else _rounded_down(need.largest_scale(_SHARE_WHEN_SCALED))
    if asked > largest:
        raise InputError(
            f"A scale of {asked:g} does not fit: at full size {need}. "
            f"Use {_rounded_down(largest):g}, or leave the scale out to have one chosen."
        )
    return asked


def _rounded_down(scale: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that it seldom moves with the free memory.

    >>> [_rounded_down(scale) for scale in (0.99, 0.3, 0.1, 0.012)]
    [0.5, 0.2, 0.1, 0.01]
    """
    exponent = math.floor(math.log10(scale))
    candidates = (float(f"{digit}e{exponent}") for digit in (5, 2))
    return next((each for each in candidates if each <= scale), float(f"1e{exponent}"))


def _need(step: Step, assignment: ActorAssignment, node: Node, copies_kept: int) -> Need:
    holders = {task for spec in assignment.servers if spec.node == node for task in spec.tasks}
    workers_here = sum(len(spec.tasks) for spec in assignment.workers if spec.node == node)
    accelerators, workload = max(step.usages.worker_kinds), step.scenario.workload
    makes_gradients = workload.gradient != "x" or accelerators > 1 or workload.wire_dtype
    arrays = messages = 0.0
    whole_pulls: Counter[tuple[int, int]] = Counter()
    for shard, holder in zip(step.shards, step.holders, strict=True):
        traffic = step.usages.traffic(shard, accelerators)
        is_here = holder != SELF and step.tasks[holder] in holders
        clients = len(step.workers) if is_here else workers_here
        copies = workers_here if holder == SELF else is_here
        arrays += copies * _held_bytes(step, shard, traffic) + copies_kept * shard.bytes
        gradient_copies = _COPIES_IN_A_RING if holder == SELF else bool(makes_gradients)
        arrays += gradient_copies * workers_here * traffic.push_bytes
        if traffic.id_tensors:
            messages += clients * traffic.bytes
        else:
            messages += clients * traffic.push_bytes
            whole_pulls[holder, clients] += round(traffic.pull_bytes)
    for (_, clients), size_bytes in whole_pulls.items():
        shares_a_snapshot = step.quorum > 1 and size_bytes >= INLINE_BYTES
        messages += size_bytes * (min(clients, 2) if shares_a_snapshot else clients)
    actors = sum(spec.node == node for spec in assignment.actors)
    fixed = actors * _ACTOR_BYTES + workers_here * _unscaled_worker_bytes(step, accelerators)
    return Need(node, fixed, arrays, messages * _MESSAGE_SLACK)


def _held_bytes(step: Step, shard: Shard, traffic: Traffic) -> float:
    """A shard with its slots, and the room in which its gradients are summed."""
    variable, gradients = shard.variable, step.quorum or 1
    stored = shard.bytes * (1 + slot_count(step.scenario, variable))
    if not variable.trainable:
        return stored
    if step.usages.access(variable).pushes_rows:
        # Its rows as gathered for each worker, then their gradients joined and sorted.
        return stored + (len(step.workers) + 2 * gradients) * traffic.bytes
    widening = max(1, ITEM_BYTES["float32"] / ITEM_BYTES[variable.dtype])
    return stored + (gradients > 1) * shard.bytes * widening


def _unscaled_worker_bytes(step: Step, accelerators: int) -> float:
    """Its ids as they are drawn, its input pipeline's buffers, and its record of each step."""
    lookups = [variable.lookup for variable in step.scenario.model.variables]
    ids = [lookup.ids * accelerators for lookup in lookups if lookup]
    values = sum(ids) * 2 + _COPIES_IN_A_DRAW * max(ids, default=0) / len(step.workers)
    pipeline = step.scenario.workload.pipeline
    for stage, elements in zip(pipeline, elements_by_stage(pipeline), strict=True):
        ahead = int(stage.argument) if stage.kind == "prefetch" else 0
        values += elements.values * min(max(ahead, 1), elements.count)
    return (values + 24 * step.total_steps) * ID_BYTES
