"""The best placement found for pieces that are already cut."""

from __future__ import annotations

import math
from collections.abc import Sequence

from strategies.planner.bound import lower_bound
from strategies.planner.exchange import even_memory, lower_fullness, lower_peak
from strategies.planner.exhaustive import deal_again
from strategies.planner.fill import fill
from strategies.planner.packing import Packing
from strategies.planner.problem import Machines, Piece, UnitTimes

_WORTH_AN_EXCHANGE = 1.0005
_WORTH_A_SEARCH = 1.002
_MEMORY_TOLERANCE = 0.05
_ROUNDING = 1 + 1e-12


def draft(pieces: Sequence[Piece], machines: Machines, enough: float) -> Packing:
    """Quick, and mostly good enough."""
    packing = Packing(machines)
    fill(packing, pieces, enough)
    repair(packing, enough)
    return packing


def repair(packing: Packing, enough: float) -> None:
    """First memory, then time."""
    if not packing.fits:
        lower_fullness(packing)
    lower_peak(packing, enough)


def solve(pieces: Sequence[Piece], machines: Machines) -> Packing:
    bound = lower_bound(pieces, machines)
    roomier = machines.with_memory_times(least_fullness(pieces, machines))
    return polish(draft(pieces, roomier, bound * _WORTH_A_SEARCH), bound)


def polish(packing: Packing, bound: float) -> Packing:
    """If nothing fits, the least overflow that was found stands in for the memory."""
    lower_peak(packing, bound * _WORTH_AN_EXCHANGE)
    deal_again(packing, bound * _WORTH_A_SEARCH)
    if not packing.fits:
        _deal_for_memory(packing)
        overflow = max(1, packing.fullness * _ROUNDING)
        packing.machines = packing.machines.with_memory_times(overflow)
        lower_peak(packing, bound * _WORTH_AN_EXCHANGE)
    even_memory(packing, packing.peak * _ROUNDING, _MEMORY_TOLERANCE)
    return packing


def _deal_for_memory(packing: Packing) -> None:
    """The search for time, on a twin in which a server's time is its fullness."""
    memory = packing.machines.memory_bytes
    twin = Packing(
        Machines(tuple(UnitTimes(1 / m, 0, 0) for m in memory), (math.inf,) * len(memory))
    )
    for piece, server in zip(packing.pieces, packing.server_of, strict=True):
        twin.add(piece._replace(traffic_bytes=piece.needed_bytes), server)
    deal_again(twin, 1)
    for index, server in enumerate(twin.server_of):
        packing.move(index, server)


def least_fullness(pieces: Sequence[Piece], machines: Machines) -> float:
    """A share of its memory that some server must need, or 1 if that is more."""
    sizes, memory = [piece.needed_bytes for piece in pieces], machines.memory_bytes
    return max(1, sum(sizes) / sum(memory), max(sizes, default=0) / max(memory))
