"""The problem: put pieces on machines, within their memory, so that the busiest finishes first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from strategies.interface import Server, Variable


class Piece(NamedTuple):
    """What must stay on one server: a variable, one shard of it, or a colocation group."""

    traffic_bytes: float
    service_s: float
    update_s: float
    needed_bytes: int
    stored_bytes: int
    pinned: int | None
    home: int | None
    """Its server in an earlier plan."""
    owner: int
    """The index of its variable, or of its group's first."""
    part: int = 0


class UnitTimes(NamedTuple):
    """A server's time for one unit of each kind of work."""

    traffic: float
    service: float
    update: float

    def times(self, pieces: Iterable[Piece]) -> list[float]:
        traffic, service, update = self
        return [
            p.traffic_bytes * traffic + p.service_s * service + p.update_s * update for p in pieces
        ]


@dataclass(frozen=True, slots=True)
class Machines:
    """The servers by their speed. Time is in seconds, or in bytes when no link has a rate."""

    unit_times: tuple[UnitTimes, ...]
    memory_bytes: tuple[float, ...]

    @classmethod
    def of(cls, servers: Sequence[Server]) -> Machines:
        """A server without a rate is taken to be as fast as the fastest that has one."""
        memory = tuple(math.inf if s.memory_bytes is None else s.memory_bytes for s in servers)
        fastest = max(server.bytes_per_s or 0 for server in servers)
        if not fastest:
            return cls((UnitTimes(1.0, 0.0, 0.0),) * len(servers), memory)
        unit_times = (
            UnitTimes(1 / (s.bytes_per_s or fastest), 1 / s.cores, s.slowdown / s.cores)
            for s in servers
        )
        return cls(tuple(unit_times), memory)

    def __len__(self) -> int:
        return len(self.unit_times)

    def time(self, piece: Piece, server: int) -> float:
        traffic, service, update = self.unit_times[server]
        return piece.traffic_bytes * traffic + piece.service_s * service + piece.update_s * update

    def least_times(self, pieces: Iterable[Piece]) -> list[float]:
        """No server takes less for a piece."""
        return lowest(self.unit_times).times(pieces)

    def with_memory_times(self, factor: float) -> Machines:
        return Machines(self.unit_times, tuple(each * factor for each in self.memory_bytes))


def lowest(unit_times: Iterable[UnitTimes]) -> UnitTimes:
    """The best link with the best CPU."""
    return UnitTimes(*map(min, zip(*unit_times, strict=True)))


def piece_of(v: Variable, owner: int, part: int = 0) -> Piece:
    work = v.traffic_bytes, v.service_s, v.update_s
    return Piece(*work, v.needed_bytes, v.stored_bytes, v.pinned, v.previous, owner, part)


def pieces_of(variables: Sequence[Variable]) -> list[Piece]:
    """One for each colocation group, in creation order."""
    groups: dict[str, Piece] = {}
    for index, v in enumerate(variables):
        piece = piece_of(v, index)
        groups[v.group] = _joined(groups[v.group], piece) if v.group in groups else piece
    return list(groups.values())


def _joined(first: Piece, other: Piece) -> Piece:
    return Piece(
        first.traffic_bytes + other.traffic_bytes,
        first.service_s + other.service_s,
        first.update_s + other.update_s,
        first.needed_bytes + other.needed_bytes,
        first.stored_bytes + other.stored_bytes,
        other.pinned if first.pinned is None else first.pinned,
        other.home if first.home is None else first.home,
        first.owner,
    )
