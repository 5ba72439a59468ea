"""Searching with the estimate of the step itself: for each server's share, and by single moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, permutations

import numpy as np

from strategies.interface import StepEstimator
from strategies.planner.bound import even_level
from strategies.planner.packing import Floats, Packing
from strategies.planner.problem import Machines, Piece, UnitTimes, joined

_EFFORT = 2_000_000
"""Of each search, in the estimator's numbers."""
_MOST_ROUNDS = 16
_LEAST_GAIN = 1.001
_FIRST_STRIDES = np.array([1, 1 / 2, 1 / 4])
_LEAST_STRIDE = 1 / 200
_MOST_MOVED_PIECES = 24
_IDLE_SHARE = 1e-3
"""Of the busiest server's time, what one that should hold nothing is taken to have."""

_Move = tuple[tuple[int, int], ...]  # pieces by their index, each with its new server


class Refiner:
    def __init__(self, estimator: StepEstimator) -> None:
        self._estimator, self.error = estimator, estimator.error
        self.servers_are_alike = len(set(estimator.server_kinds)) == 1
        self._steps_s: dict[Packing, float] = {}

    def step_s(self, packing: Packing) -> float:
        """Of a finished packing."""
        if packing not in self._steps_s:
            work = self._work(packing.placed, len(packing.times))
            self._steps_s[packing] = float(self._estimator.step_s(work[None])[0])
        return self._steps_s[packing]

    def _work(self, placed: Sequence[tuple[Piece, int]], num_rows: int) -> Floats:
        """The sum of the pieces in each row."""
        each = self._estimator.work([v for piece, _ in placed for v in piece.variables])
        rows = np.array([row for piece, row in placed for _ in piece.variables], int)
        sums = [np.bincount(rows, column, num_rows) for column in each.T]
        return np.stack(sums, axis=1, dtype=float)

    def ideal(self, wholes: Sequence[Piece], machines: Machines) -> tuple[Machines, float]:
        """The step if free pieces could be cut at will, and machines that would be given those
        shares. A server's link and cores work at once, so the less busy counts for less there."""
        servers = len(machines)
        rows = [(each, servers if each.pinned is None else each.pinned) for each in wholes]
        pinned, (free,) = np.split(self._work(rows, servers + 1), [servers])
        pins = [(whole, whole.pinned) for whole in wholes if whole.pinned is not None]
        rest = joined([whole for whole in wholes if whole.pinned is None] or wholes)
        packing = Packing(machines, pins)
        if not (times := packing.times_of(rest)).all():
            return machines, 0
        shares = (even_level(wholes, machines) - np.array(packing.times)).clip(1e-12) / times
        keys = zip(self._estimator.server_kinds, packing.times, strict=True)
        kinds = np.unique(np.array(list(keys)), axis=0, return_inverse=True)[1].ravel()
        shares, step_s = self._best_shares(shares / shares.sum(), kinds, pinned, free)
        weighted = tuple(_weighted(each, rest) for each in machines.unit_times)
        packing = Packing(replace(machines, unit_times=weighted), pins)
        return levelled(packing.machines, packing.times + shares * packing.times_of(rest)), step_s

    def _best_shares(
        self, shares: Floats, kinds: Floats, pinned: Floats, free: Floats
    ) -> tuple[Floats, float]:
        """Hands part of one kind of server's share to others, in ever smaller strides."""

        def steps_s(tried: Floats) -> Floats:
            return self._estimator.step_s(pinned + tried[:, :, None] * free)

        best_s, strides = float(steps_s(shares[None])[0]), _FIRST_STRIDES
        most = _EFFORT // (self._estimator.effort * _MOST_ROUNDS * len(strides))
        ways = np.array(list(islice(_handovers(kinds), max(most, 2))))
        for _ in range(_MOST_ROUNDS if len(ways) else 0):
            given, takers = ways[:, 0] * shares, ways[:, 1] * (shares + _IDLE_SHARE / len(shares))
            taken = takers * (given.sum(axis=1) / takers.sum(axis=1))[:, None]
            tried = (shares + strides[:, None, None] * (taken - given)).reshape(-1, len(shares))
            found_s = steps_s(tried)
            if found_s.min() * _LEAST_GAIN < best_s:
                shares, best_s = tried[found_s.argmin()], float(found_s.min())
            elif (strides := strides / 8)[0] < _LEAST_STRIDE:
                break
        return shares, best_s

    def refined(self, start: Packing, machines: Machines) -> Packing:
        """After the moves and swaps of large pieces that gain the most, and keep it fitting."""
        packing, best_s = Packing(machines, start.placed), self.step_s(start)
        times = machines.least_times(packing.pieces)
        free = (index for index, piece in enumerate(packing.pieces) if piece.pinned is None)
        largest = sorted(free, key=lambda index: -times[index])[:_MOST_MOVED_PIECES]
        numbered = [(packing.pieces[index], row) for row, index in enumerate(largest)]
        work_of = dict(zip(largest, self._work(numbered, len(largest)), strict=True))
        work, plans = self._work(packing.placed, len(machines)), _EFFORT // self._estimator.effort
        most = plans // 4
        while plans > 0 and (moves := list(islice(_moves(packing, largest), most))):
            plans -= max(len(moves), 4 * most // _MOST_ROUNDS)
            tried = np.repeat(work[None], len(moves), axis=0)
            for each, move in zip(tried, moves, strict=True):
                for index, server in move:
                    each[packing.server_of[index]] -= work_of[index]
                    each[server] += work_of[index]
            tried[tried < work.max(axis=0) * 1e-12] = 0  # what rounding leaves of nothing
            found_s = self._estimator.step_s(tried)
            gaining = np.argsort(found_s, kind="stable")[: (found_s * _LEAST_GAIN < best_s).sum()]
            if (made := next((n for n in gaining if _make(packing, moves[n])), None)) is None:
                break
            work, best_s = tried[made], float(found_s[made])
        return packing


def levelled(machines: Machines, times: Sequence[float] | Floats) -> Machines:
    """Machines on which servers that take these times would all take the same."""
    longest = max(times) or 1.0
    return machines.slowed(float(longest / max(time, _IDLE_SHARE * longest)) for time in times)


def _weighted(unit: UnitTimes, piece: Piece) -> UnitTimes:
    link_s = unit.traffic * piece.traffic_bytes
    cores_s = unit.service * piece.service_s + unit.update * piece.update_s
    link, cores = (each / max(link_s, cores_s) for each in (link_s, cores_s))
    return UnitTimes(unit.traffic * link, unit.service * cores, unit.update * cores)


def _handovers(kinds: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Who gives and who takes: one kind of server and all others, and then two kinds."""
    masks = [kinds == kind for kind in range(kinds.max() + 1)]
    for mask in masks if len(masks) > 2 else ():
        yield from ((mask, ~mask), (~mask, mask))
    yield from permutations(masks, 2)


def _moves(packing: Packing, largest: Sequence[int]) -> Iterator[_Move]:
    """Those of the largest pieces first. Only the idlest servers are tried as targets."""
    idlest = sorted(range(len(packing.times)), key=packing.times.__getitem__)[:_MOST_MOVED_PIECES]
    server_of = packing.server_of
    for index in largest:
        yield from (((index, server),) for server in idlest if server != server_of[index])
    for a, b in combinations(largest, 2):
        if server_of[a] != server_of[b]:
            yield (a, server_of[b]), (b, server_of[a])


def _make(packing: Packing, move: _Move) -> bool:
    """Makes it, unless a server would overflow."""
    back = [(index, packing.server_of[index]) for index, _ in move]
    for index, server in move:
        packing.move(index, server)
    if packing.fits:
        return True
    for index, server in back:
        packing.move(index, server)
    return False
