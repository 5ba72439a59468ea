"""Which node runs which task, and which tasks share an actor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from simulator.cluster.cluster import Task
from simulator.engines.actors.nodes import Node

ACTOR_BYTES = 100 * 2**20
"""A process that has imported Ray and NumPy."""

_ACTORS_PER_CORE = 4
_ACTORS_ON_A_SMALL_MACHINE = 16
_MEMORY_SHARE_FOR_ACTORS = 0.25


@dataclass(frozen=True, slots=True)
class Seat:
    """One actor."""

    node: Node
    tasks: tuple[Task, ...]


@dataclass(frozen=True, slots=True)
class Seating:
    """A training task that holds variables has a seat of each kind, on one node."""

    servers: tuple[Seat, ...]
    workers: tuple[Seat, ...]

    @property
    def seats(self) -> tuple[Seat, ...]:
        return (*self.servers, *self.workers)

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(seat.node for seat in self.seats))

    @property
    def server_of_device(self) -> dict[str, int]:
        return {task.device: i for i, seat in enumerate(self.servers) for task in seat.tasks}


def seat(holders: Sequence[Task], trainers: Sequence[Task], nodes: Sequence[Node]) -> Seating:
    """An actor for each task, until a node would have more processes than it can carry."""
    node_of_host = _spread_hosts([*holders, *trainers], nodes)
    servers: list[Seat] = []
    workers: list[Seat] = []
    for node in nodes:
        holding = [task for task in holders if node_of_host[task.host] == node]
        training = [task for task in trainers if node_of_host[task.host] == node]
        most = _most_actors(node)
        server_count = min(len(holding), max(most // 2, most - len(training)))
        servers += _deal(holding, server_count, node)
        workers += _deal(training, min(len(training), most - server_count), node)
    return Seating(tuple(servers), tuple(workers))


def _spread_hosts(tasks: Sequence[Task], nodes: Sequence[Node]) -> dict[str, Node]:
    """Each declared host in turn goes whole to the node with the fewest tasks for its cores."""
    seated: Counter[Node] = Counter()
    node_of_host = {}
    for host, count in Counter(task.host for task in tasks).items():
        node_of_host[host] = node = min(nodes, key=lambda node: seated[node] / node.cores)
        seated[node] += count
    return node_of_host


def _most_actors(node: Node) -> int:
    by_cores = max(_ACTORS_ON_A_SMALL_MACHINE, _ACTORS_PER_CORE * node.cores)
    by_memory = int(node.memory_bytes * _MEMORY_SHARE_FOR_ACTORS / ACTOR_BYTES)
    return max(2, min(by_cores, by_memory))


def _deal(tasks: Sequence[Task], count: int, node: Node) -> list[Seat]:
    return [Seat(node, tuple(tasks[first::count])) for first in range(count)]
