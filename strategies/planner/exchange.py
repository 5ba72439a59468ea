"""Local search: relieve the most loaded server by moving a piece off it, or swapping one."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from strategies.planner.packing import Packing
from strategies.planner.problem import Piece

# Effort is counted and not timed, so that every machine finds the same plan.
_EFFORT = 30_000
_EFFORT_PER_PIECE = 2
_LEAST_GAIN = 1e-6
_NOTHING = Piece(0, 0, 0, 0, 0, None, None, -1)
_Offer = tuple[float, int | None, Piece]  # a piece's load, its index, and itself


def lower_peak(packing: Packing, enough: float) -> None:
    """Until the busiest server takes `enough`. No server is pushed over its memory."""
    if packing.peak > enough:
        machines = packing.machines
        _Search(packing, machines.time, math.inf, machines.memory_bytes).descend(enough)


def lower_fullness(packing: Packing) -> None:
    """Until every server fits, however slow that makes it."""
    memory = packing.machines.memory_bytes
    unlimited = [math.inf] * len(memory)
    _Search(packing, lambda p, s: p.needed_bytes / memory[s], math.inf, unlimited).descend(1)


def even_memory(packing: Packing, time_limit: float, tolerance: float) -> None:
    """Spread what is stored, as far as that leaves every server within the time limit."""
    memory, used = packing.machines.memory_bytes, packing.used_bytes
    sizes = memory if max(memory) < math.inf else [1.0] * len(memory)
    largest = max(piece.needed_bytes for piece in packing.pieces)
    enough = max(sum(used) / sum(sizes), largest / max(sizes)) * (1 + tolerance)
    if any(each > enough * size for each, size in zip(used, sizes, strict=True)):
        _Search(packing, lambda p, s: p.needed_bytes / sizes[s], time_limit, memory).descend(enough)


class _Search:
    """Lowers the peak of one kind of load, within limits on time and memory."""

    def __init__(
        self,
        packing: Packing,
        load_of: Callable[[Piece, int], float],
        time_limit: float,
        memory_bytes: Sequence[float],
    ) -> None:
        self._packing, self._load_of = packing, load_of
        self._time_limit, self._memory_bytes = time_limit, memory_bytes
        self._held = packing.movable()
        self._offers: dict[int, list[_Offer]] = {}
        self._effort = _EFFORT + _EFFORT_PER_PIECE * len(packing.pieces)
        self._loads = [0.0] * len(self._held)
        for piece, server in zip(packing.pieces, packing.server_of, strict=True):
            self._loads[server] += load_of(piece, server)

    def descend(self, enough: float) -> None:
        while max(self._loads) > enough:
            *others, top = sorted(range(len(self._loads)), key=self._loads.__getitem__)
            if not any(self._effort > 0 and self._relieve(top, other) for other in others):
                return

    def _relieve(self, top: int, other: int) -> bool:
        """Make the exchange that leaves the higher of the two lowest, if any lowers it."""
        best_peak, best = self._loads[top] * (1 - _LEAST_GAIN), None
        for given in self._offers_of(top)[1:]:
            for peak, taken in self._answers(top, other, given, best_peak):
                if peak < best_peak:
                    best_peak, best = peak, (given[1], taken)
        if best:
            self._move(best[0], top, other)
            self._move(best[1], other, top)
        return best is not None

    def _answers(
        self, top: int, other: int, given: _Offer, to_beat: float
    ) -> Iterator[tuple[float, int | None]]:
        """What `other` can give back: the nearest on each side of what would level the two."""
        offers, piece = self._offers_of(other), given[2]
        lighter = self._loads[top] - given[0]
        heavier = self._loads[other] + self._load_of(piece, other)
        middle = bisect_left(offers, ((heavier - lighter) / 2,))
        for side in (range(middle, len(offers)), range(middle - 1, -1, -1)):
            for position in side:
                self._effort -= 1
                load, index, back = offers[position]
                peak = max(lighter + self._load_of(back, top), heavier - load)
                if peak >= to_beat:
                    break
                if self._allows(other, piece, back) and self._allows(top, back, piece):
                    yield peak, index
                    break

    def _allows(self, server: int, arriving: Piece, leaving: Piece) -> bool:
        packing, time = self._packing, self._packing.machines.time
        more_bytes = arriving.needed_bytes - leaving.needed_bytes
        if more_bytes > 0 and packing.used_bytes[server] + more_bytes > self._memory_bytes[server]:
            return False
        more_time = time(arriving, server) - time(leaving, server)
        return packing.times[server] + more_time <= self._time_limit

    def _offers_of(self, server: int) -> list[_Offer]:
        """Nothing, then one piece of each kind that the server holds, lightest first."""
        if server not in self._offers:
            pieces = self._packing.pieces
            kinds = {pieces[index][:4]: index for index in self._held[server]}.values()
            offers = sorted((self._load_of(pieces[i], server), i, pieces[i]) for i in kinds)
            self._offers[server] = [(0.0, None, _NOTHING), *offers]
            self._effort -= len(self._held[server]) // 4
        return self._offers[server]

    def _move(self, index: int | None, source: int, target: int) -> None:
        if index is None:
            return
        self._packing.move(index, target)
        self._held[source].remove(index)
        self._held[target].append(index)
        for server, sign in ((source, -1), (target, 1)):
            self._loads[server] += sign * self._load_of(self._packing.pieces[index], server)
            self._offers.pop(server, None)
