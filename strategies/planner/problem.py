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
    needed_bytes: int
    stored_bytes: int
    pinned: int | None
    home: int | None
    """Its server in an earlier plan."""
    owner: int
    """The index of its variable, or of its group's first."""
    part: int = 0


@dataclass(frozen=True, slots=True)
class Machines:
    """The servers as prices. Time is in seconds, or in bytes when no link has a rate."""

    per_byte: tuple[float, ...]
    per_service_s: tuple[float, ...]
    memory_bytes: tuple[float, ...]

    @classmethod
    def of(cls, servers: Sequence[Server]) -> Machines:
        """A server without a rate is taken to be as fast as the fastest that has one."""
        memory = tuple(math.inf if s.memory_bytes is None else s.memory_bytes for s in servers)
        fastest = max(server.bytes_per_s or 0 for server in servers)
        if not fastest:
            return cls((1.0,) * len(servers), (0.0,) * len(servers), memory)
        return cls(
            tuple(1 / (server.bytes_per_s or fastest) for server in servers),
            tuple(1 / server.service_speed for server in servers),
            memory,
        )

    def __len__(self) -> int:
        return len(self.per_byte)

    def time(self, piece: Piece, server: int) -> float:
        return (
            piece.traffic_bytes * self.per_byte[server]
            + piece.service_s * self.per_service_s[server]
        )

    def least_times(self, pieces: Iterable[Piece]) -> list[float]:
        """At the best link and the best CPU: no server takes less for a piece."""
        per_byte, per_service_s = min(self.per_byte), min(self.per_service_s)
        return [p.traffic_bytes * per_byte + p.service_s * per_service_s for p in pieces]

    def with_memory_times(self, factor: float) -> Machines:
        memory = tuple(each * factor for each in self.memory_bytes)
        return Machines(self.per_byte, self.per_service_s, memory)


def pieces_of(
    variables: Sequence[Variable], homes: Sequence[int | None] | None = None
) -> list[Piece]:
    """One for each colocation group, in creation order."""
    groups: dict[str, Piece] = {}
    for index, v in enumerate(variables):
        home = homes[index] if homes else None
        piece = Piece(
            v.traffic_bytes, v.service_s, v.needed_bytes, v.stored_bytes, v.pinned, home, index
        )
        groups[v.group] = _joined(groups[v.group], piece) if v.group in groups else piece
    return list(groups.values())


def _joined(first: Piece, other: Piece) -> Piece:
    return Piece(
        first.traffic_bytes + other.traffic_bytes,
        first.service_s + other.service_s,
        first.needed_bytes + other.needed_bytes,
        first.stored_bytes + other.stored_bytes,
        other.pinned if first.pinned is None else first.pinned,
        other.home if first.home is None else first.home,
        first.owner,
    )
