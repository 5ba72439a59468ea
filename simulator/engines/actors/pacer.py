"""The actor that holds a paced run to the declared links and cores, by the real clock.

Workers ask it to hold each operation, and go on when it replies. Links are shared out by the flow
model's own code.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from simulator.cluster.topology import NONE
from simulator.engines.actors.calls import Mailbox
from simulator.engines.actors.messages import HELD, Message, now_s
from simulator.engines.actors.program import StepProgram
from simulator.step.sharing import Lane, Sharing


class Hold(NamedTuple):
    """A request to be told when the declared hardware would have done an operation."""

    worker: int
    op: int
    step: int
    size_bytes: int
    """As counted in its message, at full size."""
    core_s: float
    trips: int


@dataclass(eq=False, slots=True)
class _Connection:
    """One worker's lane."""

    number: int
    lane: Lane
    has_links: bool
    cap_bytes_per_s: float
    queue: list[tuple[float, int, Hold]] = field(default_factory=list)
    """A heap, by place in the order of sending."""
    sending: tuple[int, Hold] | None = None
    earliest_s: float = 0.0
    """However fast the wire, what it is sending does not arrive before this."""
    free_s: float = -1.0
    step: int = -1
    weight: float = 1.0


class Pacer(Mailbox):
    """Its own times are the declared cluster's: real seconds since `load`, over the factor."""

    def load(self, program: StepProgram, sharing: Sharing) -> None:
        from simulator.engines.flow.live import LiveLinks  # only this actor needs the flow model

        self._program, self._sharing, self._links = program, sharing, LiveLinks(sharing)
        self._factor, self._origin_s, self._clock_s = program.clock_factor or 1, now_s(), 0.0
        self._random = np.random.default_rng([program.seed, 1])
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._event_numbers = count()
        self._cores_free_s = [0.0] * len(sharing.cores)
        self._pairs_free_s: dict[tuple[int, int], float] = {}
        self._turns: dict[int, tuple[int, float]] = {}
        """By worker and peer: when the cores that their connection can use have done its work."""
        self._once: dict[int, tuple[int, float]] = {}
        self._steps = [0] * len(program.workers)
        self._idle: dict[_Connection, None] = {}
        """Those that may have something to start."""
        self._lane_of = {op: n for n, lane in enumerate(sharing.lanes) for op in lane.ops}
        directions, _, caps = sharing.routes
        has_links = (directions != NONE).any(axis=-1).ravel().tolist()
        each = zip(sharing.lanes * len(program.workers), has_links, caps.ravel(), strict=True)
        self._connections = [_Connection(number, *values) for number, values in enumerate(each)]

    def take(self, client: int, requests: Sequence[Hold]) -> int:
        self.catch_up()
        for hold in requests:
            if hold.step > self._steps[hold.worker]:
                self._steps[hold.worker] = hold.step
                self._drop_late_transfers(hold.worker)
            begin = self._enqueue if hold.op in self._lane_of else self._work
            ready_s = self._clock_s + hold.trips * self._latency_s(hold)
            self._at(ready_s, partial(begin, client, hold))
        return len(requests)

    def catch_up(self) -> float | None:
        present_s = (now_s() - self._origin_s) / self._factor
        while (due_s := self._next_due_s()) <= present_s or self._clock_s < present_s:
            self._move_to(max(min(due_s, present_s), self._clock_s))
        return None if due_s == math.inf else max(self._real_s(due_s) - now_s(), 0)

    def _next_due_s(self) -> float:
        return min(self._events[0][0] if self._events else math.inf, self._links.first_end()[0])

    def _move_to(self, time_s: float) -> None:
        self._clock_s, (end_s, number) = time_s, self._links.first_end()
        if end_s <= time_s:
            self._sent(self._connections[number], self._connections[number].sending)
        while self._events and self._events[0][0] <= time_s:
            heapq.heappop(self._events)[2]()
        while self._idle:
            self._send_next(self._idle.popitem()[0])

    def _connections_of(self, worker: int) -> list[_Connection]:
        lanes = len(self._sharing.lanes)
        return self._connections[worker * lanes : (worker + 1) * lanes]

    def _enqueue(self, client: int, hold: Hold) -> None:
        connection = self._connections_of(hold.worker)[self._lane_of[hold.op]]
        ops = self._program.ops
        place: float = hold.op
        if ops[hold.op].shuffled:
            place = next(n for n in connection.lane.ops if ops[n].shuffled) + self._random.random()
        heapq.heappush(connection.queue, (place, client, hold))
        if not connection.sending:
            self._idle[connection] = None

    def _send_next(self, connection: _Connection) -> None:
        if not connection.queue:
            return
        _, client, hold = heapq.heappop(connection.queue)
        if connection.step != hold.step:
            connection.step = hold.step
            if self._turns.get(hold.worker, (-1, 0.0))[0] != hold.step:
                self._turns[hold.worker] = hold.step, self._random.normal()
            by_turn = connection.lane.turn_spread * self._turns[hold.worker][1]
            connection.weight = self._random.lognormal(by_turn, connection.lane.own_spread)
        connection.sending, clock_s = (client, hold), self._clock_s
        ends = {self._program.workers[hold.worker], self._peer_cores(hold)}
        copied_s = [self._book(cores, hold.core_s) for cores in ends if len(ends) > 1]
        op = self._program.ops[hold.op]
        if copied_s:
            pair = hold.worker, op.peer
            alone_s = max(self._pairs_free_s.get(pair, 0), clock_s) + hold.core_s / op.most_cores
            self._pairs_free_s[pair] = alone_s
            copied_s.append(alone_s)
        connection.earliest_s = max(copied_s, default=0)
        size_bytes = hold.size_bytes * (op.link_bytes / op.bytes if op.bytes else 1)
        if not connection.has_links:
            sent_s = clock_s + size_bytes / connection.cap_bytes_per_s
            self._at(sent_s, partial(self._sent, connection, connection.sending))
            return
        queued_s = self._links.start(connection.number, size_bytes, connection.weight, clock_s)
        if connection.free_s < clock_s:  # What follows at once is already through the queue.
            connection.earliest_s = max(connection.earliest_s, clock_s + queued_s)

    def _sent(self, connection: _Connection, sending: tuple[int, Hold] | None) -> None:
        if sending and sending is connection.sending:  # or else it was dropped
            arrived_s = max(self._clock_s, connection.earliest_s) + self._latency_s(sending[1])
            self._at(arrived_s, partial(self._release, *sending))
            self._stop(connection)
            self._idle[connection] = None

    def _stop(self, connection: _Connection) -> None:
        connection.sending, connection.free_s = None, self._clock_s
        if connection.has_links:
            self._links.stop(connection.number, self._clock_s)

    def _work(self, client: int, hold: Hold) -> None:
        """What happens once for all starts when the first worker asks, and ends for all at once."""
        op = self._program.ops[hold.op]
        step, done_s = self._once.get(hold.op, (-1, 0.0))
        if not op.quorum or hold.step > step:
            done_s = self._book(self._peer_cores(hold), hold.core_s)
            done_s = max(done_s, self._clock_s + hold.core_s / op.most_cores)
            self._once[hold.op] = hold.step, done_s
        self._at(max(done_s, self._clock_s), partial(self._release, client, hold))

    def _book(self, own: int, core_s: float) -> float:
        """Returns when these cores and their host's, which take jobs in turn, have done it."""
        done_s = self._clock_s
        for cores in (own, self._sharing.host_cores[own]):
            if cores != NONE and core_s:
                took_s = core_s / float(self._sharing.cores[cores])
                self._cores_free_s[cores] = max(self._cores_free_s[cores], self._clock_s) + took_s
                ahead_s = self._cores_free_s[cores] - self._sharing.lead_s[cores]
                at_top_s = self._clock_s + core_s / self._sharing.top_cores[cores]
                done_s = float(max(done_s, ahead_s, at_top_s))
        return done_s

    def _drop_late_transfers(self, worker: int) -> None:
        """A step ended without this worker."""
        for connection in self._connections_of(worker):
            while connection.queue:
                self._release(*connection.queue.pop()[1:])
            if connection.sending:
                self._release(*connection.sending)
                self._stop(connection)

    def _release(self, client: int, hold: Hold) -> None:
        due_s = self._real_s(self._clock_s)
        self._replies[client].append(Message(*hold[:3], HELD, times_s=(due_s,)))
        self._changed.notify_all()

    def _at(self, time_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (float(time_s), next(self._event_numbers), action))

    def _real_s(self, time_s: float) -> float:
        return self._origin_s + time_s * self._factor

    def _latency_s(self, hold: Hold) -> float:
        return float(self._sharing.peer_latency_s[hold.worker, self._column(hold)])

    def _peer_cores(self, hold: Hold) -> int:
        return int(self._sharing.peer_cores[hold.worker, self._column(hold)])

    def _column(self, hold: Hold) -> int:
        return self._sharing.column_of[self._program.ops[hold.op].peer]
