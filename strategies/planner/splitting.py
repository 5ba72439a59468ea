"""Choosing shard counts together with the placement: as few pieces as reach the balance."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from strategies.planner.bound import even_level, lower_bound
from strategies.planner.cutting import Cutter
from strategies.planner.exhaustive import deal_again
from strategies.planner.fill import fewest_shards, fill
from strategies.planner.packing import Packing
from strategies.planner.problem import Machines, Piece
from strategies.planner.solve import draft, least_fullness, polish, repair
from strategies.planner.spreading import spread_plans

BALANCED = 1.004
"""Within this factor of an even share, more pieces are not worth having."""

_MEMORY_MARGIN = 1.002
_MOST_LIMITS_TRIED = 7
_OVERFLOWS_TRIED = (1.01, 1.02, 1.04, 1.08, 1.16, 1.32)
# A large model gets fewer attempts: each of these is the pieces placed over all of them.
_EFFORT_ON_LIMITS = 50_000
_EFFORT_ON_OVERFLOW = 1_000
_EFFORT_ON_FEWER_PIECES = 4_000
_TRIES_FOR_FEWER_PIECES = range(8, 65)


def split_and_solve(wholes: Sequence[Piece], machines: Machines, cutter: Cutter) -> Packing:
    required = {owner: counts.start for owner, counts in cutter.counts.items() if counts.start > 1}
    pieces = cutter.cut_all(wholes, required)
    rigid = [piece for piece in pieces if len(cutter.counts.get(piece.owner, ())) < 2]
    machines = _with_enough_memory(machines, pieces, rigid)
    target = BALANCED * max(even_level(pieces, machines), lower_bound(rigid, machines))
    best = _Search(wholes, machines, cutter).best(target)
    # What finds no room is hardly cut, so aiming a little higher can overflow far less.
    for overflow in _OVERFLOWS_TRIED[: _EFFORT_ON_OVERFLOW // len(wholes)]:
        if best.fullness <= overflow:
            break
        roomier = _Search(wholes, machines.with_memory_times(overflow), cutter).best(target)
        best = roomier if roomier.fits else best
    return polish(best, lower_bound(best.pieces, machines))


def _with_enough_memory(
    machines: Machines, pieces: Sequence[Piece], rigid: Sequence[Piece]
) -> Machines:
    """When nothing can fit, plan for the least memory that could."""
    overall = sum(piece.needed_bytes for piece in pieces) / sum(machines.memory_bytes)
    evenly = overall * _MEMORY_MARGIN if overall > 1 else 1
    return machines.with_memory_times(max(evenly, least_fullness(rigid, machines)))


def _choose(packings: Sequence[Packing], target: float) -> tuple[Packing, float]:
    """The one with the fewest pieces among the good enough, and the time that is good enough."""
    fitting = [each for each in packings if each.fits]
    fitting = fitting or [min(packings, key=lambda each: each.fullness)]
    if (fastest := min(each.peak for each in fitting)) > target:
        target = fastest * BALANCED
    good = [each for each in fitting if each.peak <= target]
    return min(good, key=lambda each: (len(each.pieces), each.peak)), target


def _by_grain(pieces: Sequence[Piece], machines: Machines, cutter: Cutter) -> list[list[Piece]]:
    """Pins first, and last what can be cut finest, since that can fill the last gaps."""
    groups: dict[float, list[Piece]] = defaultdict(list)
    for piece, time in zip(pieces, machines.least_times(pieces), strict=True):
        finest = time / cutter.counts.get(piece.owner, (1,))[-1]
        grain = math.frexp(finest)[1] if finest else -math.inf
        groups[grain if piece.pinned is None else math.inf].append(piece)
    return [groups[grain] for grain in sorted(groups, reverse=True)]


class _Search:
    def __init__(self, wholes: Sequence[Piece], machines: Machines, cutter: Cutter) -> None:
        self._wholes, self._machines, self._cutter = wholes, machines, cutter
        self._first_times = machines.unit_times[0].times(wholes)

    def best(self, target: float) -> Packing:
        best = self.with_counts(self.least_counts(target), target)
        if not best.reaches(target) and lower_bound(best.pieces, self._machines) <= target:
            deal_again(best, target)
        if best.reaches(target):
            return best
        tried = [best, *self.attempts(best, target)]
        if not any(each.reaches(target) for each in tried):
            tried += spread_plans(self._wholes, self._machines, self._cutter, target)
        return self.with_fewer_pieces(*_choose(tried, target))

    def with_counts(self, counts: dict[int, int], time_limit: float) -> Packing:
        return draft(self._cutter.cut_all(self._wholes, counts), self._machines, time_limit)

    def least_counts(self, time_limit: float) -> dict[int, int]:
        """For the variables that would need splitting even with the servers to themselves."""
        empty, counts = Packing(self._machines), {}
        servers = range(len(self._machines))
        first_bytes = self._machines.memory_bytes[0]
        for whole, time in zip(self._wholes, self._first_times, strict=True):
            allowed = self._cutter.counts.get(whole.owner)
            suits_the_first = time <= time_limit and whole.needed_bytes <= first_bytes
            if not allowed or (suits_the_first and 1 in allowed):
                continue
            if 1 not in allowed or not any(empty.has_room(whole, s, time_limit) for s in servers):
                counts[whole.owner] = self._count_alone(whole, time_limit) or allowed.start
        return counts

    def _count_alone(self, whole: Piece, time_limit: float) -> int:
        empty = Packing(self._machines)
        if shards := fewest_shards(empty, whole, time_limit, self._cutter):
            return len(shards)
        is_too_big = whole.needed_bytes > max(self._machines.memory_bytes)
        return len(fewest_shards(empty, whole, math.inf, self._cutter)) if is_too_big else 0

    def attempts(self, best: Packing, target: float) -> Iterator[Packing]:
        """Cut what overflows a time limit: the target, then by bisection the least that works."""
        low, high, limit = target, best.peak if best.fits else math.inf, target
        for _ in range(max(2, min(_MOST_LIMITS_TRIED, _EFFORT_ON_LIMITS // len(self._wholes)))):
            for packing in self._ways_to_reach(limit, is_thorough=limit == target):
                yield packing
                high = min(high, packing.peak) if packing.fits else high
                if packing.reaches(limit):
                    break
            else:
                low = limit
            if high <= low * BALANCED:
                return
            limit = math.sqrt(low * high) if high < math.inf else low * 2

    def _ways_to_reach(self, time_limit: float, is_thorough: bool) -> Iterator[Packing]:
        """Each is likelier to reach the limit than the last, and tends to take more pieces."""
        least, allowed = self.least_counts(time_limit), self._cutter.counts
        required = {owner: count for owner, count in least.items() if 1 not in allowed[owner]}
        yield self._cutting_overflow(required, time_limit, coarse_first=False)
        if is_thorough and len(self._wholes) <= _EFFORT_ON_LIMITS:
            yield self._cutting_overflow(required, time_limit, coarse_first=True)
            # The fewest shards can leave many gaps that are too small for anything else.
            for whole in self._largest(1):
                spread = max(len(self._machines), least.get(whole.owner, 1))
                if spread in allowed[whole.owner]:
                    counts = required | {whole.owner: spread}
                    yield self._cutting_overflow(counts, time_limit, coarse_first=True)

    def _cutting_overflow(
        self, counts: dict[int, int], time_limit: float, coarse_first: bool
    ) -> Packing:
        cutter, packing = self._cutter.after(counts), Packing(self._machines)
        pieces = self._cutter.cut_all(self._wholes, counts)
        for group in _by_grain(pieces, self._machines, cutter) if coarse_first else [pieces]:
            fill(packing, group, time_limit, cutter)
        repair(packing, time_limit)
        return packing

    def with_fewer_pieces(self, best: Packing, target: float) -> Packing:
        """Try simpler plans than cutting the overflow gave, for as long as one holds."""
        tries = min(_EFFORT_ON_FEWER_PIECES // len(best.pieces), _TRIES_FOR_FEWER_PIECES[-1])
        if tries not in _TRIES_FOR_FEWER_PIECES:
            return best  # among so many pieces, a few more do not matter
        least = self.least_counts(target)
        simpler = self._simpler_counts(best, least)
        for _ in range(tries):
            if (counts := next(simpler, None)) is None:
                break
            pieces = self._cutter.cut_all(self._wholes, counts)
            if lower_bound(pieces, self._machines) > target:
                continue
            if (packing := draft(pieces, self._machines, target)).reaches(target):
                best, simpler = packing, self._simpler_counts(packing, least)
        return best

    def _simpler_counts(self, best: Packing, least: dict[int, int]) -> Iterator[dict[int, int]]:
        """One more shard than the least for a large variable; then one split undone or eased."""
        counts = {owner: count for owner, count in best.counts.items() if count > 1}
        spare = sum(count - least.get(owner, 1) for owner, count in counts.items())
        for more in range(1, min(spare, 4)):
            for whole in self._largest(3):
                count = least.get(whole.owner, 1) + more
                if count in self._cutter.counts[whole.owner]:
                    yield least | {whole.owner: count}
        for owner in sorted(counts, key=counts.__getitem__, reverse=True):
            count, floor = counts[owner], least.get(owner, 1)
            for fewer in sorted({floor, (floor + count) // 2, count - 1}):
                if floor <= fewer < count:
                    yield counts | {owner: fewer}

    def _largest(self, how_many: int) -> list[Piece]:
        """Of those that may be split, the largest of each size."""
        wholes = [whole for whole in self._wholes if whole.owner in self._cutter.counts]
        by_time = dict(zip(self._machines.least_times(wholes), wholes, strict=True))
        return [by_time[time] for time in sorted(by_time, reverse=True)[:how_many]]
