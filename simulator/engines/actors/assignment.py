"""Which node runs which task, and which tasks share an actor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from simulator.cluster.cluster import Task

ACTOR_BYTES = 100 * 2**20
"""A process that has imported Ray and NumPy."""

_ACTORS_PER_CORE = 4
_ACTORS_ON_A_SMALL_MACHINE = 16
_MEMORY_SHARE_FOR_ACTORS = 0.25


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
class Assignment:
    """A training task that holds variables has an actor of each kind, on one node."""

    servers: tuple[ActorSpec, ...]
    workers: tuple[ActorSpec, ...]

    @property
    def actors(self) -> tuple[ActorSpec, ...]:
        return (*self.servers, *self.workers)

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(actor.node for actor in self.actors))


def assign(holders: Sequence[Task], trainers: Sequence[Task], nodes: Sequence[Node]) -> Assignment:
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
    return Assignment(tuple(servers), tuple(workers))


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
    by_memory = int(node.memory_bytes * _MEMORY_SHARE_FOR_ACTORS / ACTOR_BYTES)
    return max(2, min(by_cores, by_memory))


def _share_out(tasks: Sequence[Task], count: int, node: Node) -> list[ActorSpec]:
    return [ActorSpec(node, tuple(tasks[first::count])) for first in range(count)]
