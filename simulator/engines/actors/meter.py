"""Load, counted for each task inside the process that does its work."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields

from simulator.engines.actors.messages import Payload

_BYTES_AS_COSTLY_AS_A_REQUEST = 2**18


@dataclass(slots=True)
class Tally:
    """One task's totals over the counted steps. Sent and received bytes are at full size."""

    sent_bytes: int = 0
    received_bytes: int = 0
    moved_bytes: int = 0
    """Sent and received together, as they really travelled."""
    requests: int = 0
    cpu_s: float = 0.0
    slowed_s: float = 0.0
    """What a ps's `slowdown` added to its updates."""
    waiting_s: float = 0.0
    staleness: Counter[int] = field(default_factory=Counter)
    """Gradients, by how many updates were applied between their pull and their push."""

    def count_request(self, sent: Sequence[Payload] = (), received: Sequence[Payload] = ()) -> None:
        self.requests += 1
        for payload in sent:
            self.sent_bytes += sum(payload.full_sizes)
            self.moved_bytes += payload.moved_bytes
        for payload in received:
            self.received_bytes += sum(payload.full_sizes)
            self.moved_bytes += payload.moved_bytes

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


class Meter:
    """The tallies of the tasks in one actor. Warm-up steps are not counted."""

    def __init__(self, warmup: int) -> None:
        self._warmup = warmup
        self._tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self._first_cpu_s: float | None = None

    def tally(self, device: str, step: int) -> Tally:
        if step < self._warmup:
            return Tally()
        if self._first_cpu_s is None:
            self._first_cpu_s = time.process_time()
        return self._tallies[device]

    @contextmanager
    def working(self, device: str, step: int) -> Iterator[Tally]:
        """Charge the task for this thread's CPU time inside."""
        tally, started_s = self.tally(device, step), time.thread_time()
        yield tally
        tally.cpu_s += time.thread_time() - started_s

    def close(self) -> dict[str, Tally]:
        """The tallies, with the rest of the process's CPU time shared out by what each task moved.

        That rest is Ray's own, for copying and calling, partly on threads that serve every task.
        """
        if self._first_cpu_s is not None:
            tallies = self._tallies.values()
            rest_s = time.process_time() - self._first_cpu_s - sum(t.cpu_s for t in tallies)
            costs = [t.moved_bytes + t.requests * _BYTES_AS_COSTLY_AS_A_REQUEST for t in tallies]
            total = sum(costs) or 1
            for tally, cost in zip(tallies, costs, strict=True):
                tally.cpu_s += max(rest_s, 0) * cost / total
        return dict(self._tallies)


def add_up(tallies_by_actor: Iterable[Mapping[str, Tally]]) -> dict[str, Tally]:
    """A worker that holds variables has a tally in two actors."""
    totals: dict[str, Tally] = {}
    for tallies in tallies_by_actor:
        for device, tally in tallies.items():
            totals[device] = totals.get(device, Tally()) + tally
    return totals
