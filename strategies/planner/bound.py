"""Times that no placement can beat. docs/planning.md has the proofs. Memory is left out."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from strategies.planner.problem import Machines, Piece, UnitTimes, lowest

_MOST_TIMES = 500_000


def lower_bound(pieces: Sequence[Piece], machines: Machines) -> float:
    """For the busiest server, however these pieces are placed."""
    pinned, free = _pinned_times(pieces, machines), [p for p in pieces if p.pinned is None]
    if not free:
        return max(pinned)
    times = machines.least_times(free)
    largest = free[times.index(max(times))]
    return max(
        _spread(free, pinned, machines),
        min(time + machines.time(largest, server) for server, time in enumerate(pinned)),
        min(pinned) + _crowded(times, len(machines)),
    )


def even_level(pieces: Sequence[Piece], machines: Machines) -> float:
    """For the busiest server, even if every free piece could be cut at will and at no cost."""
    free = [piece for piece in pieces if piece.pinned is None]
    return _spread(free, _pinned_times(pieces, machines), machines, are_whole=False)


def _pinned_times(pieces: Sequence[Piece], machines: Machines) -> list[float]:
    times = [0.0] * len(machines)
    for piece in pieces:
        if piece.pinned is not None:
            times[piece.pinned] += machines.time(piece, piece.pinned)
    return times


def _spread(
    free: Sequence[Piece], pinned: Sequence[float], machines: Machines, are_whole: bool = True
) -> float:
    """The busiest server takes at least any weighted mean of the servers' times."""
    weights, works = _weigh(free, machines)
    pinned_work = sum(weight * time for weight, time in zip(weights, pinned, strict=True))
    bounds = [max(pinned), (pinned_work + sum(works)) / sum(weights)]
    if are_whole:  # k pieces reach at most k servers
        most_work = accumulate(sorted(works, reverse=True))
        most_weight = accumulate(sorted(weights, reverse=True))
        bounds += [work / weight for work, weight in zip(most_work, most_weight, strict=False)]
    return max(bounds)


def _weigh(free: Sequence[Piece], machines: Machines) -> tuple[list[float], list[float]]:
    """A weight for each server, and for each piece a weighted time that no server undercuts."""
    traffic, service = sum(p.traffic_bytes for p in free), sum(p.service_s for p in free)
    update = sum(p.update_s for p in free)
    # Any weights give a bound. The servers' speeds make it tight.
    weights = [1 / (a * traffic + b * service + c * update or 1) for a, b, c in machines.unit_times]
    weighted = zip(weights, machines.unit_times, strict=True)
    kinds = {UnitTimes(w * a, w * b, w * c) for w, (a, b, c) in weighted}
    if len(kinds) == 1 or len(kinds) * len(free) > _MOST_TIMES:
        return weights, lowest(kinds).times(free)
    return weights, list(map(min, *(unit.times(free) for unit in kinds)))


def _crowded(times: Sequence[float], num_servers: int) -> float:
    """Of the k * n + 1 largest pieces, one of n servers holds k + 1."""
    sums = [0.0, *accumulate(sorted(times, reverse=True))]
    lasts = range(0, len(times), num_servers)
    return max(sums[last + 1] - sums[last - k] for k, last in enumerate(lasts))
