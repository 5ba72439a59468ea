"""What the planner may split, and into what. The rules for that are the caller's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from strategies.planner.problem import Piece


@dataclass(frozen=True, slots=True)
class Cutter:
    counts: Mapping[int, range]
    """By owner, the shard counts that a variable may have. One that is not here stays whole."""
    cut: Callable[[int, int], Sequence[Piece]]
    """An owner's shards, in order, for a count above 1."""

    def cut_all(self, wholes: Sequence[Piece], counts: Mapping[int, int]) -> list[Piece]:
        pieces: list[Piece] = []
        for whole in wholes:
            count = counts.get(whole.owner, 1)
            pieces += self.cut(whole.owner, count) if count > 1 else (whole,)
        return pieces

    def ways(self, owner: int, least: int) -> Iterator[Sequence[Piece]]:
        """Cuts into `least` shards or more. Past the first few, counts grow by a sixth."""
        allowed = self.counts.get(owner, range(0))
        count = first = max(least, allowed.start)
        while count in allowed:
            yield self.cut(owner, count)
            count += 1 + (count - first) // 6

    def after(self, counts: Mapping[int, int]) -> Cutter:
        """For what `cut_all` returns: a shard cannot be cut again."""
        whole = {owner: each for owner, each in self.counts.items() if counts.get(owner, 1) == 1}
        return Cutter(whole, self.cut)
