"""Branch and bound over a few pieces at a time, for what no single move or swap can reach."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from strategies.interface import Memory
from strategies.planner.packing import Packing
from strategies.planner.problem import Piece, total_memory

_SMALL_PROBLEM_PIECES = 16
_SMALL_PROBLEM_EFFORT = 200_000
_DEALT_PIECES = 10
_DEAL_EFFORT = 40_000
_LEAST_DEAL_GAIN = 1e-3
_OVERFULL_TIME = 1e200
"""Times its fullness, the time that a server over its memory counts as taking."""


def deal_again(packing: Packing, enough: float) -> None:
    """Until the packing fits and its busiest server takes `enough`, or the effort is spent.

    A small problem is searched whole. In a larger one, the worst server and two others deal their
    largest pieces again.
    """
    if packing.reaches(enough):
        return
    free = [index for index, piece in enumerate(packing.pieces) if piece.pinned is None]
    if len(free) <= _SMALL_PROBLEM_PIECES:
        _Deal(packing, free, range(len(packing.times)), _SMALL_PROBLEM_EFFORT).improve(enough)
        return
    effort, improved = _DEAL_EFFORT, True
    while improved and effort > 0 and not packing.reaches(enough):
        effort, improved = effort - len(free) // 4, False
        for indices, servers in _neighbourhoods(packing):
            deal = _Deal(packing, indices, servers, effort - 8 * len(indices))
            improved, effort = deal.improve(enough), deal.effort
            if improved or effort <= 0:
                break


def _neighbourhoods(packing: Packing) -> Iterator[tuple[list[int], tuple[int, ...]]]:
    loads = packing.times if packing.fits else packing.peak_bytes / packing.memory_bytes
    *others, top = sorted(range(len(loads)), key=loads.__getitem__)
    held, sizes = packing.movable(), _sizes(packing, packing.pieces)
    for partners in combinations(others, min(2, len(others))):
        servers = (top, *partners)
        indices = (index for server in servers for index in held[server])
        yield heapq.nlargest(_DEALT_PIECES, indices, key=sizes.__getitem__), servers


def _sizes(packing: Packing, pieces: Sequence[Piece]) -> Sequence[float]:
    """In what matters now: memory until the packing fits, and then time."""
    if packing.fits:
        return packing.machines.least_times(pieces)
    return [piece.memory.peak_bytes for piece in pieces]


class _Deal:
    """Every way to put some pieces on some servers, but those that cannot beat the best."""

    def __init__(
        self, packing: Packing, indices: Sequence[int], servers: Sequence[int], effort: int
    ) -> None:
        self.effort = effort
        self._packing, self._servers, machines = packing, servers, packing.machines
        sizes = _sizes(packing, [packing.pieces[index] for index in indices])
        self._indices = [index for _, index in sorted(zip(sizes, indices, strict=True))][::-1]
        self._pieces = [packing.pieces[index] for index in self._indices]
        self._piece_times = [[machines.time(piece, s) for s in servers] for piece in self._pieces]
        self._kinds = [(machines.unit_times[s], machines.memory_bytes[s]) for s in servers]
        self._times = [packing.times[s] for s in servers]
        self._memories = [packing.memories[s] for s in servers]
        self._to_beat = self._worst() * (1 - _LEAST_DEAL_GAIN)
        self._chosen: list[int] = []
        self._best: list[int] = []
        for index, times in zip(self._indices, self._piece_times, strict=True):
            slot = servers.index(packing.server_of[index])
            self._times[slot] -= times[slot]
        for slot, server in enumerate(servers):
            if machines.memory_bytes[server] < math.inf:
                rest = [index for index in packing.held_by(server) if index not in indices]
                self._memories[slot] = total_memory(packing.pieces[index] for index in rest)
                self.effort -= len(rest)
            else:
                self._memories[slot] = Memory()

    def _worst(self) -> float:
        return max(map(self._level, range(len(self._times)), self._times, self._memories))

    def _level(self, slot: int, time: float, memory: Memory) -> float:
        fullness = memory.peak_bytes / self._kinds[slot][1]
        return time if fullness <= 1 else fullness * _OVERFULL_TIME

    def improve(self, enough: float) -> bool:
        self._branch(self._worst(), enough)
        for index, slot in zip(self._indices, self._best, strict=False):
            if self._packing.server_of[index] != self._servers[slot]:
                self._packing.move(index, self._servers[slot])
        return bool(self._best)

    def _branch(self, worst: float, enough: float) -> None:
        depth, times, memories = len(self._chosen), self._times, self._memories
        if depth == len(self._pieces):
            if worst < self._to_beat:
                self._best = self._chosen.copy()
                self._to_beat = worst * (1 - _LEAST_DEAL_GAIN) if worst > enough else -math.inf
            return
        self.effort -= len(times)
        options = {}  # Servers that are alike and equally loaded need trying only once.
        for slot, more in enumerate(self._piece_times[depth]):
            if (level := (time := times[slot] + more)) < self._to_beat:
                memory, kind = memories[slot], self._kinds[slot]
                if kind[1] < math.inf:
                    memory = memory.plus(self._pieces[depth].memory)
                    level = self._level(slot, time, memory)
                    self.effort -= 1
                options[level, time, memory, kind] = slot
        for (level, time, memory, _), slot in sorted(options.items()):
            if max(worst, level) >= self._to_beat or self.effort <= 0:
                return
            before = times[slot], memories[slot]
            times[slot], memories[slot] = time, memory
            self._chosen.append(slot)
            self._branch(max(worst, level), enough)
            self._chosen.pop()
            times[slot], memories[slot] = before
