"""A first placement: largest piece first, onto the emptiest server with room (Graham, 1969).

A piece that finds no room is cut into the fewest shards that do.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence

from strategies.planner.cutting import Cutter
from strategies.planner.packing import Packing
from strategies.planner.problem import Piece

_SERVER_VISITS = 200_000


def fill(
    packing: Packing, pieces: Sequence[Piece], time_limit: float, cutter: Cutter | None = None
) -> None:
    """Add all the pieces. The time limit gives way first, then memory."""
    for piece in pieces:
        if piece.pinned is not None:
            packing.add(piece, piece.pinned)
    free = [piece for piece in pieces if piece.pinned is None]
    filler = _Filler(packing, time_limit, len(free) * len(packing.machines) // _SERVER_VISITS)
    for piece, is_bulky in _largest_first(free, packing, time_limit):
        if filler.add(piece, is_bulky):
            continue
        # Once the limit is missed, more shards would not bring it back.
        is_on_time = filler.time_limit == time_limit
        if not (cutter and is_on_time and _add_shards(packing, piece, time_limit, cutter)):
            _add_late(packing, piece, cutter)
            filler.time_limit = max(filler.time_limit, packing.peak)


def _largest_first(
    pieces: Sequence[Piece], packing: Packing, time_limit: float
) -> list[tuple[Piece, bool]]:
    """Each with whether it is bulky: a larger share of a server's memory than of its time."""
    machines = packing.machines
    declared = [each for each in machines.memory_bytes if each < math.inf]
    time_per_byte = time_limit * len(declared) / sum(declared) if declared else 0
    times = machines.least_times(pieces)
    # Of equals the smallest goes first, which leaves the large tables to be cut.
    keys = [
        (-max(time, piece.needed_bytes * time_per_byte), piece.needed_bytes)
        for time, piece in zip(times, pieces, strict=True)
    ]
    order = sorted(range(len(pieces)), key=keys.__getitem__)
    return [(pieces[index], -keys[index][0] > times[index]) for index in order]


class _Filler:
    """Keeps the servers in two queues: by time, and for bulky pieces by free memory."""

    def __init__(self, packing: Packing, time_limit: float, patience: int = 0) -> None:
        """A server without room is left out of its queue for `patience` further pieces."""
        self.time_limit = time_limit
        self._packing, self._patience = packing, patience
        self._queues: list[list[tuple[float, float, int]]] = [[], []]
        self._left_out = [list(range(len(packing.times))) for _ in self._queues]
        self._refill_at = [0, 0]

    def add(self, piece: Piece, is_bulky: bool) -> bool:
        """False if no server has room."""
        packing, queue = self._packing, self._queues[is_bulky]
        is_due = len(packing.pieces) >= self._refill_at[is_bulky]
        if is_due and (left_out := self._left_out[is_bulky]):
            while left_out:
                heapq.heappush(queue, self._entry(left_out.pop(), is_bulky))
            self._refill_at[is_bulky] = len(packing.pieces) + self._patience
        while queue:
            server = queue[0][2]
            if queue[0] != (entry := self._entry(server, is_bulky)):
                heapq.heapreplace(queue, entry)  # it was given something meanwhile
            elif packing.has_room(piece, server, self.time_limit):
                packing.add(piece, server)
                heapq.heapreplace(queue, self._entry(server, is_bulky))
                return True
            else:
                self._left_out[is_bulky].append(heapq.heappop(queue)[2])
        self._refill_at[is_bulky] = 0
        return not is_due and self.add(piece, is_bulky)

    def _entry(self, server: int, is_bulky: bool) -> tuple[float, float, int]:
        packing = self._packing
        time, used = packing.times[server], packing.used_bytes[server]
        if is_bulky:
            return used - packing.machines.memory_bytes[server], time, server
        return time, used, server


def _add_late(packing: Packing, piece: Piece, cutter: Cutter | None) -> None:
    """Where it finishes first; if memory forbids that, in shards, or where it overflows least."""
    machines, servers = packing.machines, range(len(packing.times))
    if roomy := [server for server in servers if packing.has_room(piece, server, math.inf)]:
        packing.add(piece, min(roomy, key=lambda s: packing.times[s] + machines.time(piece, s)))
    elif not (cutter and _add_shards(packing, piece, math.inf, cutter)):
        needs = [used + piece.needed_bytes for used in packing.used_bytes]
        packing.add(piece, min(servers, key=lambda s: needs[s] / machines.memory_bytes[s]))


def _add_shards(packing: Packing, piece: Piece, time_limit: float, cutter: Cutter) -> bool:
    shards = fewest_shards(packing, piece, time_limit, cutter)
    for shard, server in shards:
        packing.add(shard, server)
    return bool(shards)


def fewest_shards(
    packing: Packing, piece: Piece, time_limit: float, cutter: Cutter
) -> list[tuple[Piece, int]]:
    """The coarsest cut whose shards all find room, with their servers; empty if there is none."""
    shares = [_share_with_room(packing, piece, s, time_limit) for s in range(len(packing.times))]
    if sum(shares) < 1:
        return []
    for shards in cutter.ways(piece.owner, max(2, math.ceil(1 / max(shares)))):
        trial = packing.scratch()
        filler = _Filler(trial, time_limit)
        if all(filler.add(shard, is_bulky=time_limit == math.inf) for shard in shards):
            return list(zip(trial.pieces, trial.server_of, strict=True))
    return []


def _share_with_room(packing: Packing, piece: Piece, server: int, time_limit: float) -> float:
    """How much of the piece the server could still take."""
    machines = packing.machines
    free_time = time_limit - packing.times[server]
    free_bytes = machines.memory_bytes[server] - packing.used_bytes[server]
    by_time = free_time / time if (time := machines.time(piece, server)) else 1
    return max(0, min(1, by_time, free_bytes / max(piece.needed_bytes, 1)))
