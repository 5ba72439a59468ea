"""Static load: what each task stores, and what it sends and receives in a step."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from simulator.cluster.cluster import Task
from simulator.config.scenario import Scenario
from simulator.placement.demand import Demands
from simulator.placement.optimizer_state import Scalar
from simulator.placement.shards import Shard


@dataclass(frozen=True, slots=True)
class TaskLoad:
    """Traffic is the expected payload for one step of every worker."""

    task: Task
    shards: tuple[Shard, ...]
    stored_bytes: int
    needed_bytes: int
    """`stored_bytes`, and the gradients in flight from all workers."""
    sent_bytes: int
    received_bytes: int

    @property
    def traffic_bytes(self) -> int:
        return self.sent_bytes + self.received_bytes

    @property
    def excess_bytes(self) -> int:
        """How far it is over its declared memory."""
        memory_bytes = self.task.hardware.memory_bytes
        return max(0, self.needed_bytes - memory_bytes) if memory_bytes else 0

    def to_dict(self) -> dict[str, object]:
        return {
            "device": self.task.device,
            "host": self.task.host,
            "stored_bytes": self.stored_bytes,
            "needed_bytes": self.needed_bytes,
            "memory_bytes": self.task.hardware.memory_bytes,
            "sent_bytes": self.sent_bytes,
            "received_bytes": self.received_bytes,
        }


def task_loads(
    scenario: Scenario,
    placed: Iterable[tuple[Shard, Task]],
    scalars: Iterable[tuple[Scalar, Task]],
) -> tuple[TaskLoad, ...]:
    """One for each of the cluster's tasks. A worker's use of its own variables moves nothing."""
    held: dict[str, list[Shard]] = defaultdict(list)
    for shard, task in placed:
        held[task.device].append(shard)
    scalar_bytes: Counter[str] = Counter()
    for scalar, task in scalars:
        scalar_bytes[task.device] += scalar.bytes
    demands, workers = Demands(scenario), {task.device for task in scenario.workers}
    all_out, all_in = _one_workers_share([shard for each in held.values() for shard in each])

    def load(task: Task) -> TaskLoad:
        shards, trains = held.get(task.device, []), task.device in workers
        own_out, own_in = _one_workers_share(shards)
        clients = len(workers) - trains
        stored = sum(map(demands.stored_bytes, shards)) + scalar_bytes[task.device]
        in_flight = len(workers) * sum(shard.push_bytes for shard in shards)
        sent = clients * own_out + trains * (all_in - own_in)
        received = clients * own_in + trains * (all_out - own_out)
        return TaskLoad(
            task, tuple(shards), stored, stored + round(in_flight), round(sent), round(received)
        )

    return tuple(map(load, scenario.cluster.tasks))


def _one_workers_share(shards: Sequence[Shard]) -> tuple[float, float]:
    """The bytes out of and into the holder of these shards, for one step of one worker."""
    return (
        sum(shard.pull_bytes for shard in shards),
        sum(shard.push_bytes + shard.id_bytes for shard in shards),
    )


def imbalance(loads: Sequence[float]) -> float:
    """The busiest over the mean; 1 when there is no load."""
    return max(loads) * len(loads) / sum(loads) if any(loads) else 1.0
