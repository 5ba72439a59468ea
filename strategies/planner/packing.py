"""A placement while it is being made: the one thing in the planner that changes in place."""

from __future__ import annotations

from collections import Counter

from strategies.planner.problem import Machines, Piece


class Packing:
    def __init__(self, machines: Machines) -> None:
        self.machines = machines
        self.pieces: list[Piece] = []
        self.server_of: list[int] = []
        self.times = [0.0] * len(machines)
        self.used_bytes = [0] * len(machines)

    @property
    def peak(self) -> float:
        """The busiest server's time."""
        return max(self.times)

    @property
    def fullness(self) -> float:
        """The largest share of its memory that a server needs; over 1 does not fit."""
        pairs = zip(self.used_bytes, self.machines.memory_bytes, strict=True)
        return max(used / memory for used, memory in pairs)

    @property
    def fits(self) -> bool:
        return self.fullness <= 1

    @property
    def counts(self) -> Counter[int]:
        """How many pieces each owner is in."""
        return Counter(piece.owner for piece in self.pieces)

    def reaches(self, time_limit: float) -> bool:
        return self.peak <= time_limit and self.fits

    def has_room(self, piece: Piece, server: int, time_limit: float) -> bool:
        return (
            self.times[server] + self.machines.time(piece, server) <= time_limit
            and self.used_bytes[server] + piece.needed_bytes <= self.machines.memory_bytes[server]
        )

    def add(self, piece: Piece, server: int) -> None:
        self.pieces.append(piece)
        self.server_of.append(server)
        self.times[server] += self.machines.time(piece, server)
        self.used_bytes[server] += piece.needed_bytes

    def move(self, index: int, server: int) -> None:
        piece, source = self.pieces[index], self.server_of[index]
        self.server_of[index] = server
        self.times[source] -= self.machines.time(piece, source)
        self.times[server] += self.machines.time(piece, server)
        self.used_bytes[source] -= piece.needed_bytes
        self.used_bytes[server] += piece.needed_bytes

    def scratch(self) -> Packing:
        """The same loads without their pieces, to try additions on."""
        copy = Packing(self.machines)
        copy.times, copy.used_bytes = self.times.copy(), self.used_bytes.copy()
        return copy

    def movable(self) -> list[list[int]]:
        """For each server, the indices of its pieces that are not pinned."""
        held: list[list[int]] = [[] for _ in self.times]
        for index, (piece, server) in enumerate(zip(self.pieces, self.server_of, strict=True)):
            if piece.pinned is None:
                held[server].append(index)
        return held
