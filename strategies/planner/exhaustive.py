"""Branch and bound over a few pieces at a time, for what no single move or swap can reach.

A small problem is searched whole. In a larger one, the worst server and two others deal their
largest pieces again.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from strategies.planner.packing import Packing

_SMALL_PROBLEM_PIECES = 16
_SMALL_PROBLEM_EFFORT = 400_000
_DEALT_PIECES = 10
_EFFORT = 40_000
_LEAST_GAIN = 1e-3


def deal_again(packing: Packing, enough: float) -> None:
    """Until the packing fits and its busiest server takes `enough`, or the effort is spent."""
    free = [index for index, piece in enumerate(packing.pieces) if piece.pinned is None]
    if len(free) <= _SMALL_PROBLEM_PIECES:
        if packing.peak > enough or not packing.fits:
            _Deal(packing, free, range(len(packing.times)), _SMALL_PROBLEM_EFFORT).improve(enough)
        return
    effort, improved = _EFFORT, True
    while improved and packing.peak > enough and packing.fits:
        effort, improved = effort - len(free) // 4, False
        for indices, servers in _neighbourhoods(packing):
            deal = _Deal(packing, indices, servers, effort - 4 * len(indices))
            improved, effort = deal.improve(enough), deal.effort
            if improved or effort <= 0:
                break


def _neighbourhoods(packing: Packing) -> Iterator[tuple[list[int], tuple[int, ...]]]:
    *others, top = sorted(range(len(packing.times)), key=packing.times.__getitem__)
    held, times = packing.movable(), packing.machines.least_times(packing.pieces)
    for partners in combinations(others, min(2, len(others))):
        servers = (top, *partners)
        indices = (index for server in servers for index in held[server])
        yield heapq.nlargest(_DEALT_PIECES, indices, key=times.__getitem__), servers


class _Deal:
    """Every way to put some pieces on some servers, but those that cannot beat the best."""

    def __init__(
        self, packing: Packing, indices: Sequence[int], servers: Sequence[int], effort: int
    ) -> None:
        self.effort = effort
        self._packing, self._servers, machines = packing, servers, packing.machines
        times = machines.least_times(packing.pieces[index] for index in indices)
        self._indices = [index for _, index in sorted(zip(times, indices, strict=True))][::-1]
        self._pieces = [packing.pieces[index] for index in self._indices]
        self._piece_times = [[machines.time(piece, s) for s in servers] for piece in self._pieces]
        self._times = [packing.times[s] for s in servers]
        self._free = [machines.memory_bytes[s] - packing.used_bytes[s] for s in servers]
        self._unit_times = [machines.unit_times[s] for s in servers]
        self._to_beat = max(self._times) * (1 - _LEAST_GAIN) if packing.fits else math.inf
        self._chosen: list[int] = []
        self._best: list[int] = []
        for index, piece, piece_times in zip(
            self._indices, self._pieces, self._piece_times, strict=True
        ):
            slot = servers.index(packing.server_of[index])
            self._times[slot] -= piece_times[slot]
            self._free[slot] += piece.needed_bytes

    def improve(self, enough: float) -> bool:
        if min(self._free) >= 0:
            self._branch(max(self._times), enough)
        for index, slot in zip(self._indices, self._best, strict=False):
            self._packing.move(index, self._servers[slot])
        return bool(self._best)

    def _branch(self, peak: float, enough: float) -> None:
        depth, times, free = len(self._chosen), self._times, self._free
        if depth == len(self._pieces):
            self._best = self._chosen.copy()
            self._to_beat = peak * (1 - _LEAST_GAIN) if peak > enough else -math.inf
            return
        self.effort -= len(times)
        size_bytes, piece_times = self._pieces[depth].needed_bytes, self._piece_times[depth]
        # Servers that are alike and equally loaded need trying only once.
        options = {
            (times[slot] + piece_times[slot], free[slot], self._unit_times[slot]): slot
            for slot in range(len(times))
            if size_bytes <= free[slot] and times[slot] + piece_times[slot] < self._to_beat
        }
        for (time, free_bytes, _), slot in sorted(options.items()):
            if max(peak, time) >= self._to_beat or self.effort <= 0:
                return
            before = times[slot]
            times[slot], free[slot] = time, free_bytes - size_bytes
            self._chosen.append(slot)
            self._branch(max(peak, time), enough)
            self._chosen.pop()
            times[slot], free[slot] = before, free_bytes
