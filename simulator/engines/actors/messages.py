"""What travels between actors, and how each task's share of it is counted."""
# ruff: noqa: RUF012

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from simulator.kernels.blocks import Array

INLINE_BYTES = 2**20
"""The embedded Ray sends a smaller message in the call itself, not through its object store."""

REPLY, TIMER, HELD, PASSED = 0, -1, -2, -3
"""What an operation waits for, as a message's `slot`. The rounds of a ring count from 1."""

_BYTES_AS_COSTLY_AS_A_REQUEST = 2**18
_WALL_CLOCK_SHIFT_S = time.time() - time.perf_counter()


def now_s() -> float:
    """The wall clock, which a node's processes share, without the jumps that set it right."""
    return time.perf_counter() + _WALL_CLOCK_SHIFT_S


def as_bytes(array: Array) -> Array:
    """A flat view. Ray would copy the dtypes that NumPy lacks, such as bfloat16, several times."""
    return array.reshape(-1).view(np.uint8)


class Packed(NamedTuple):
    """One array as bytes, as many times as it travels."""

    copies: list[Array]
    full_bytes: int
    """What they stand for together: their own bytes, unless the run is scaled."""

    @classmethod
    def of(cls, array: Array, full_bytes: int, times: int = 1) -> Packed:
        # Each view is a new object, so Ray cannot send one array in place of several.
        return cls([as_bytes(array) for _ in range(times)], full_bytes * times)

    @property
    def moved_bytes(self) -> int:
        return sum(array.nbytes for array in self.copies)


Payload = dict[int, Packed]
"""By buffer."""


class Message(NamedTuple):
    """A request for one worker's operation, or the one reply to it."""

    worker: int
    op: int
    step: int
    slot: int = REPLY
    whole: Any = {}
    """A Payload, or Ray's reference to one that several workers read."""
    rows: Payload = {}
    ids: Payload = {}
    replicas: int = 0
    """How many accelerators' gradients it sums."""
    times_s: tuple[float, ...] = ()
    """When what it tells of happened, by `now_s`."""

    @property
    def packed(self) -> list[Packed]:
        return [*self.whole.values(), *self.rows.values(), *self.ids.values()]

    @property
    def full_bytes(self) -> int:
        return sum(each.full_bytes for each in self.packed)

    def reply(self, **contents: Any) -> Message:
        return Message(self.worker, self.op, self.step, self.slot, **contents)


@dataclass(slots=True)
class TaskTally:
    """One task's totals over the counted steps. Bytes are at full size, but for `moved_bytes`."""

    sent_bytes: int = 0
    received_bytes: int = 0
    network_sent_bytes: int = 0
    network_received_bytes: int = 0
    moved_bytes: int = 0
    """Sent and received together, as they really travelled."""
    requests: int = 0
    cpu_s: float = 0.0
    slowed_s: float = 0.0
    """What a ps's `slowdown` added to its updates."""
    staleness: Counter[int] = field(default_factory=Counter)
    """Gradients, by how many updates were applied between their pull and their push."""

    def __add__(self, other: TaskTally) -> TaskTally:
        return TaskTally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


class Meter:
    """Counts the load of each task inside the actor that does its work, after the warm-up."""

    def __init__(self, hosts: Sequence[str], warmup: int) -> None:
        self._hosts, self._warmup = hosts, warmup
        self._tallies: defaultdict[int, TaskTally] = defaultdict(TaskTally)
        self._first_cpu_s: float | None = None

    def tally(self, task: int, step: int) -> TaskTally:
        if step < self._warmup:
            return TaskTally()
        if self._first_cpu_s is None:
            self._first_cpu_s = time.process_time()
        return self._tallies[task]

    def count(
        self,
        task: int,
        peer: int,
        step: int,
        sent: Iterable[Packed] = (),
        received: Iterable[Packed] = (),
        requests: int = 1,
    ) -> None:
        """A task's use of its own variables is not traffic."""
        if task == peer:
            return
        tally, crosses = self.tally(task, step), self._hosts[task] != self._hosts[peer]
        tally.requests += requests
        for packed in sent:
            tally.sent_bytes += packed.full_bytes
            tally.network_sent_bytes += crosses * packed.full_bytes
            tally.moved_bytes += packed.moved_bytes
        for packed in received:
            tally.received_bytes += packed.full_bytes
            tally.network_received_bytes += crosses * packed.full_bytes
            tally.moved_bytes += packed.moved_bytes

    @contextmanager
    def working(self, task: int, step: int) -> Iterator[TaskTally]:
        """Charge the task for this thread's CPU time inside."""
        tally, started_s = self.tally(task, step), time.thread_time()
        yield tally
        tally.cpu_s += time.thread_time() - started_s

    def close(self) -> dict[int, TaskTally]:
        """The tallies, with the rest of the process's CPU time shared out by what each task moved.

        That rest is Ray's own, for copying and calling, partly on threads that serve every task.
        """
        if self._first_cpu_s is not None:
            tallies = self._tallies.values()
            rest_s = time.process_time() - self._first_cpu_s - sum(t.cpu_s for t in tallies)
            loads = [t.moved_bytes + t.requests * _BYTES_AS_COSTLY_AS_A_REQUEST for t in tallies]
            total = sum(loads) or 1
            for tally, load in zip(tallies, loads, strict=True):
                tally.cpu_s += max(rest_s, 0) * load / total
        return dict(self._tallies)


def add_up(tallies_by_actor: Iterable[Mapping[int, TaskTally]]) -> dict[int, TaskTally]:
    """A worker that holds variables has a tally in two actors."""
    totals: dict[int, TaskTally] = {}
    for tallies in tallies_by_actor:
        for task, tally in tallies.items():
            totals[task] = totals.get(task, TaskTally()) + tally
    return totals
