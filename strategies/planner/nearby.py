"""Staying near an old plan: move only what the balance needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from strategies.planner.improve import exchange
from strategies.planner.packing import Packing, fill
from strategies.planner.problem import Cutter, Piece

_AIM = 1.02
_ACCEPTED = 1.04
"""Both are factors on the time of a plan made from scratch."""


def stay_near(
    fresh: Packing, wholes: Sequence[Piece], cutter: Cutter, old_counts: Mapping[int, int]
) -> Packing:
    """A plan that moves little, and is nearly as good as `fresh`, which was made from scratch."""
    new_counts = fresh.counts
    kept_counts = {
        whole.owner: old_counts[whole.owner]
        if _can_keep(whole, old_counts.get(whole.owner, 0), fresh, cutter)
        else new_counts[whole.owner]
        for whole in wholes
        if whole.owner in cutter.counts
    }
    options = [kept_counts] + [new_counts] * any(new_counts[o] != n for o, n in kept_counts.items())
    for counts in options:
        packing = _from_homes(cutter.cut_all(wholes, counts), fresh, cutter.after(counts))
        if packing.reaches(fresh.longest * _ACCEPTED):
            return min(packing, fresh, key=moved_bytes) if counts is new_counts else packing
    return fresh


def _can_keep(whole: Piece, count: int, fresh: Packing, cutter: Cutter) -> bool:
    """Whether the old split is still allowed, and leaves no shard too much for every server."""
    if count < cutter.counts[whole.owner].start:
        return False
    limit = fresh.longest * _ACCEPTED if count > 1 else fresh.longest * _AIM
    return all(
        fresh.machines.could_hold(shard, limit)
        for shard in cutter.cut_all([whole], {whole.owner: count})
    )


def _from_homes(pieces: Sequence[Piece], fresh: Packing, cutter: Cutter) -> Packing:
    """Each server keeps what it has room for, heaviest to move first. The rest is placed anew."""
    packing, limit, homeless = Packing(fresh.machines), fresh.longest * _AIM, []
    times = fresh.machines.least_times(pieces)
    for piece, _ in sorted(zip(pieces, times, strict=True), key=_claim, reverse=True):
        if piece.pinned is not None:
            packing.add(piece, piece.pinned)
        elif piece.home is not None and _may_stay(packing, piece, piece.home, fresh):
            packing.add(piece, piece.home)
        else:
            homeless.append(piece)
    fill(packing, homeless, limit, cutter)
    exchange(packing, fresh.longest * _ACCEPTED)
    return packing


def _may_stay(packing: Packing, piece: Piece, home: int, fresh: Packing) -> bool:
    return packing.has_room(
        piece, home, fresh.longest * (_AIM if packing.times[home] else _ACCEPTED)
    )


def _claim(timed: tuple[Piece, float]) -> tuple[bool, int, float]:
    """Pins, then the bytes to move for the time that it frees (to a power of two), then size."""
    piece, time = timed
    bytes_per_time = piece.memory.stored_bytes / time if time else 2.0**1000
    return piece.pinned is not None, int(bytes_per_time * 1024).bit_length(), time


def moved_bytes(packing: Packing) -> int:
    placed = packing.placed
    return sum(
        piece.memory.stored_bytes for piece, server in placed if piece.home not in (None, server)
    )
