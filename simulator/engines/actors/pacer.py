"""The actor that holds a paced run to the declared links and cores, by the real clock.

Workers ask it to hold each transfer, and go on when it replies. It reads the topology and the
transport's figures, and shares no code with the flow model, so that each checks the other.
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

from simulator.cluster.topology import NONE, Topology
from simulator.cluster.transport import Transport
from simulator.engines.actors.calls import Mailbox
from simulator.engines.actors.messages import HELD, Message, now_s
from simulator.engines.actors.program import StepProgram
from simulator.kernels.blocks import Array
from simulator.step.step import COORDINATOR, NEXT, SELF, Kind

_UNLIMITED_BYTES_PER_S = 1e18
_SAME = 1 + 1e-9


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
    """One worker's transfers of one kind with one peer. They travel one at a time."""

    number: int
    peer: int
    latency_s: float
    queue: list[tuple[float, int, Hold]] = field(default_factory=list)
    """A heap, by place in the order of sending."""
    sending: tuple[int, Hold] | None = None
    copied_s: float = 0.0
    step: int = -1


class Pacer(Mailbox):
    """Its own times are the declared cluster's: real seconds since `load`, over the factor."""

    def load(self, program: StepProgram, topology: Topology, transport: Transport) -> None:
        self._program, self._topology, self._transport = program, topology, transport
        self._factor, self._origin_s, self._clock_s = program.clock_factor or 1, now_s(), 0.0
        self._random = np.random.default_rng([program.seed, 1])
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._event_numbers = count()
        self._cores_free_s = [0.0] * len(topology.cores)
        self._once: dict[int, tuple[int, float]] = {}
        self._steps = [0] * len(program.workers)
        self._idle: dict[_Connection, None] = {}
        """Those that may have something to start."""
        lanes = {(op.peer, op.kind): None for op in program.ops if op.kind.is_transfer}
        self._connections: dict[tuple[int, int, Kind], _Connection] = {}
        ends: list[tuple[int, int]] = []
        for worker, task in enumerate(program.workers):
            for peer, kind in lanes:
                other = self._task_of(worker, peer)
                connection = _Connection(len(ends), other, self._latency_s(task, other))
                self._connections[worker, peer, kind] = connection
                ends.append((other, task) if kind == Kind.PULL else (task, other))
        self._by_number = list(self._connections.values())
        self._links = SharedLinks(topology, transport, ends)

    def take(self, client: int, requests: Sequence[Hold]) -> int:
        self.catch_up()
        for hold in requests:
            if hold.step > self._steps[hold.worker]:
                self._steps[hold.worker] = hold.step
                self._drop_late_transfers(hold.worker)
            op, task = self._program.ops[hold.op], self._program.workers[hold.worker]
            latency_s = hold.trips and self._latency_s(task, self._task_of(hold.worker, op.peer))
            begin = self._enqueue if op.kind.is_transfer else self._work
            self._at(self._clock_s + hold.trips * latency_s, partial(begin, client, hold))
        return len(requests)

    def catch_up(self) -> float | None:
        present_s = (now_s() - self._origin_s) / self._factor
        while (due_s := self._next_due_s()) <= present_s or self._clock_s < present_s:
            self._move_to(min(due_s, present_s))
        return None if due_s == math.inf else max(self._real_s(due_s) - now_s(), 0)

    def _next_due_s(self) -> float:
        event_s = self._events[0][0] if self._events else math.inf
        return min(event_s, self._clock_s + self._links.until_one_ends_s())

    def _move_to(self, time_s: float) -> None:
        elapsed_s, self._clock_s = time_s - self._clock_s, time_s
        for number in self._links.carry(elapsed_s):
            connection = self._by_number[number]
            assert connection.sending
            arrived_s = max(time_s, connection.copied_s) + connection.latency_s
            self._at(arrived_s, partial(self._release, *connection.sending))
            connection.sending, self._idle[connection] = None, None
        while self._events and self._events[0][0] <= time_s:
            heapq.heappop(self._events)[2]()
        while self._idle:
            self._send_next(self._idle.popitem()[0])

    def _enqueue(self, client: int, hold: Hold) -> None:
        op = self._program.ops[hold.op]
        waits_for_ids = self._program.ops[op.waits_for[0]].kind == Kind.IDS
        is_shuffled = self._transport.shuffled_pulls and op.kind == Kind.PULL and not waits_for_ids
        connection = self._connections[hold.worker, op.peer, op.kind]
        place = -self._random.random() if is_shuffled else hold.op
        heapq.heappush(connection.queue, (place, client, hold))
        if not connection.sending:
            self._idle[connection] = None

    def _send_next(self, connection: _Connection) -> None:
        if not connection.queue:
            self._links.stop(connection.number)
            return
        weight = None
        if connection.step != (step := connection.queue[0][2].step):
            spread = self._spread([hold for _, _, hold in connection.queue])
            connection.step, weight = step, math.exp(spread * self._random.standard_normal())
        _, client, hold = heapq.heappop(connection.queue)
        connection.sending, task = (client, hold), self._program.workers[hold.worker]
        ends = () if task == connection.peer else (task, connection.peer)
        connection.copied_s = max((self._book_cores(end, hold.core_s) for end in ends), default=0)
        op = self._program.ops[hold.op]
        overhead = op.link_bytes / op.bytes if op.bytes else 1
        self._links.start(connection.number, hold.size_bytes * overhead, weight)

    def _spread(self, holds: Sequence[Hold]) -> float:
        """Of the logarithm of a share. Workers compete for a ps, and one sender takes turns."""
        if self._program.ops[holds[0].op].kind in (Kind.IDS, Kind.PUSH):
            return self._transport.unfairness
        size_bytes = max(sum(hold.size_bytes for hold in holds), 1)
        return min(math.sqrt(self._transport.burst_bytes / size_bytes), self._transport.unfairness)

    def _work(self, client: int, hold: Hold) -> None:
        """What happens once for all starts when the first worker asks, and ends for all at once."""
        op = self._program.ops[hold.op]
        step, done_s = self._once.get(hold.op, (-1, 0.0))
        if not op.quorum or hold.step > step:
            if op.peer == COORDINATOR:
                done_s = self._book([len(self._topology.cores) - 1], hold.core_s)
            else:
                done_s = self._book_cores(self._task_of(hold.worker, op.peer), hold.core_s)
            if op.kind == Kind.WORK:  # which only one core can do
                done_s = max(done_s, self._clock_s + hold.core_s)
            self._once[hold.op] = hold.step, done_s
        self._at(max(done_s, self._clock_s), partial(self._release, client, hold))

    def _book_cores(self, task: int, core_s: float) -> float:
        return self._book([task, self._topology.host_cores[task]], core_s)

    def _book(self, resources: Sequence[int], core_s: float) -> float:
        """Returns when each of these sets of cores, which take jobs in turn, has done the work."""
        done_s = self._clock_s
        for cores in resources:
            if cores != NONE and core_s:
                took_s = core_s / (self._topology.cores[cores].capacity or 1)
                self._cores_free_s[cores] = max(self._cores_free_s[cores], self._clock_s) + took_s
                done_s = max(done_s, self._cores_free_s[cores])
        return done_s

    def _drop_late_transfers(self, worker: int) -> None:
        """A step ended without this worker."""
        each = len(self._by_number) // len(self._program.workers)
        for connection in self._by_number[worker * each : (worker + 1) * each]:
            for _, client, hold in connection.queue:
                self._release(client, hold)
            if connection.sending:
                self._release(*connection.sending)
                self._links.stop(connection.number)
            connection.queue, connection.sending = [], None

    def _release(self, client: int, hold: Hold) -> None:
        due_s = self._real_s(self._clock_s)
        self._replies[client].append(Message(*hold[:3], HELD, times_s=(due_s,)))
        self._changed.notify_all()

    def _at(self, time_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (time_s, next(self._event_numbers), action))

    def _real_s(self, time_s: float) -> float:
        return self._origin_s + time_s * self._factor

    def _latency_s(self, task: int, other: int) -> float:
        return self._topology.route(task, other).latency_s

    def _task_of(self, worker: int, peer: int) -> int:
        workers = self._program.workers
        return {SELF: workers[worker], NEXT: workers[(worker + 1) % len(workers)]}.get(peer, peer)


class SharedLinks:
    """Connections on the topology's links, which they share max-min fairly by their weights."""

    def __init__(
        self, topology: Topology, transport: Transport, ends: Sequence[tuple[int, int]]
    ) -> None:
        routes = topology.routes(*np.array(ends, int).reshape(-1, 2).T)
        rates = np.repeat([link.capacity or math.inf for link in topology.links], 2)
        self._capacities = np.append(rates, math.inf)  # the last stands for no link
        self._directions = routes.directions % len(self._capacities)
        self._ceilings = np.minimum(routes.ceiling_bytes_per_s, _UNLIMITED_BYTES_PER_S)
        self._host_links = np.flatnonzero([link.kind == "link" for link in topology.links])
        self._duplex_ratio = transport.duplex_ratio
        self._weights, self._rates = np.ones(len(ends)), np.zeros(len(ends))
        self._left_bytes, self._is_open = np.zeros(len(ends)), np.zeros(len(ends), bool)
        self._is_shared_out = True

    def start(self, connection: int, size_bytes: float, weight: float | None = None) -> None:
        self._is_shared_out &= bool(self._is_open[connection]) and weight is None
        self._is_open[connection], self._left_bytes[connection] = True, size_bytes
        if weight:
            self._weights[connection] = weight

    def stop(self, connection: int) -> None:
        self._is_shared_out &= not self._is_open[connection]
        self._is_open[connection] = False

    def until_one_ends_s(self) -> float:
        sending = self._sending()
        return float((self._left_bytes[sending] / self._rates[sending]).min(initial=math.inf))

    def carry(self, elapsed_s: float) -> list[int]:
        """Returns the connections that have sent all. Each must then be started or stopped."""
        sending = self._sending()
        self._left_bytes[sending] -= self._rates[sending] * elapsed_s
        # Less than a nanosecond's worth is left only by rounding.
        return list(sending[self._left_bytes[sending] < self._rates[sending] * 1e-9])

    def _sending(self) -> Array:
        sending = np.flatnonzero(self._is_open)
        if not self._is_shared_out:
            self._share_out(sending)
            self._is_shared_out = True
        return sending

    def _share_out(self, sending: Array) -> None:
        """Senders that fill a host's link delay the acknowledgements of what the host sends."""
        most = np.full(len(self._capacities), math.inf)
        levels = self._fill(sending, most)
        senders = np.bincount(self._directions[sending].ravel(), minlength=len(most))
        inwards = 2 * self._host_links + 1
        crowded = inwards[senders[inwards] > 1]
        most[crowded - 1] = self._duplex_ratio * levels[crowded]
        if (most < levels)[senders > 0].any():
            self._fill(sending, most)

    def _fill(self, rising: Array, most: Array) -> Array:
        """Raise all rates together, each until its own ceiling or one of its links stops it.

        A level is a rate over a weight. Returns that at which each direction filled; `most` has a
        level that each may not pass.
        """
        spare, filled_at = self._capacities.copy(), np.full(len(most), math.inf)
        while len(rising):
            directions, weights = self._directions[rising], self._weights[rising]
            claims = np.bincount(directions.ravel(), weights.repeat(directions.shape[1]), len(most))
            levels = np.divide(spare, claims, out=np.full(len(most), math.inf), where=claims > 0)
            own = np.minimum(levels, most)[directions].min(axis=1)
            own = np.minimum(own, self._ceilings[rising] / weights)
            level = own.min()
            filled_at[levels <= level * _SAME] = level
            stops = own <= level * _SAME
            self._rates[rising[stops]] = rates = weights[stops] * level
            np.subtract.at(spare, directions[stops], rates[:, None])
            rising = rising[~stops]
        return filled_at
