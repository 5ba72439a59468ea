"""What each task stores, and what it sends and receives in a step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from simulator.cluster.cluster import Task
from simulator.model.shard import Shard
from simulator.rules.base import Scalar
from simulator.step.load import LoadTable
from simulator.step.step import SELF
from strategies.interface import Memory


@dataclass(frozen=True, slots=True)
class TaskLoad:
    """Traffic is the expected payload for one step of every worker."""

    task: Task
    shards: tuple[Shard, ...]
    stored_bytes: int
    needed_bytes: int
    """`stored_bytes`, and the gradients in flight from all workers."""
    peak_bytes: int
    """`needed_bytes`, or more while an initializer or an optimizer makes temporaries."""
    sent_bytes: int
    received_bytes: int
    network_sent_bytes: int
    """Less what stays on its host."""
    network_received_bytes: int

    @property
    def traffic_bytes(self) -> int:
        return self.sent_bytes + self.received_bytes

    @property
    def excess_bytes(self) -> int:
        """How far its peak is over what it may use."""
        usable_bytes = self.task.usable_bytes
        return 0 if usable_bytes is None else max(0, self.peak_bytes - usable_bytes)

    def to_dict(self) -> dict[str, object]:
        return {
            "device": self.task.device,
            "host": self.task.host,
            "stored_bytes": self.stored_bytes,
            "needed_bytes": self.needed_bytes,
            "peak_bytes": self.peak_bytes,
            "memory_bytes": self.task.hardware.memory_bytes,
            "sent_bytes": self.sent_bytes,
            "received_bytes": self.received_bytes,
            "network_sent_bytes": self.network_sent_bytes,
            "network_received_bytes": self.network_received_bytes,
        }


def loads_of(table: LoadTable, scalars: Iterable[tuple[Scalar, Task]]) -> tuple[TaskLoad, ...]:
    """One for each of the cluster's tasks."""
    step, workers = table.step, set(table.step.workers)
    all_reduces = step.scenario.workload.architecture == "all_reduce"
    scalar_bytes: Counter[str] = Counter()
    for scalar, task in scalars:
        for holder in step.scenario.workers if all_reduces else (task,):
            scalar_bytes[holder.device] += scalar.bytes
    held = [tuple(step.shards[index] for index in indices) for indices in step.held]
    memories = [reduce(Memory.plus, map(step.usages.memory, shards), Memory()) for shards in held]
    loads = []
    for index, task in enumerate(step.tasks):
        shards, memory = held[index], memories[index].plus(Memory(scalar_bytes[task.device]))
        if index in workers:
            shards, memory = shards + held[SELF], memory.plus(memories[SELF])
        sizes = memory.stored_bytes, memory.needed_bytes, memory.peak_bytes
        volumes = map(round, (*table.traffic[index], *table.network_traffic[index]))
        loads.append(TaskLoad(task, shards, *sizes, *volumes))
    return tuple(loads)
