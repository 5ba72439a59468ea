"""What moves between two plans. A variable is the same one if its name, shape and dtype are."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.config.scenario import Scenario
from simulator.placement.assignment import Assignment
from simulator.placement.demand import Demands
from simulator.placement.shards import Shard, Split


@dataclass(frozen=True, slots=True)
class Moves:
    """Bytes count slots and the optimizer's scalars."""

    transfers: Mapping[tuple[str, str], int]
    """By the device that they leave and the device that they reach."""
    kept_bytes: int
    """What both plans store, be it moved or not."""
    added_bytes: int
    removed_bytes: int

    @property
    def bytes(self) -> int:
        return sum(self.transfers.values())

    @property
    def share(self) -> float:
        return self.bytes / self.kept_bytes if self.kept_bytes else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "bytes": self.bytes,
            "share": self.share,
            "added_bytes": self.added_bytes,
            "removed_bytes": self.removed_bytes,
            "transfers": [
                {"from": source, "to": target, "bytes": size_bytes}
                for (source, target), size_bytes in self.transfers.items()
            ],
        }


class OldPlan:
    """An earlier placement, looked up by the shards of a new one."""

    def __init__(self, placement: Assignment, scenario: Scenario, shards: Sequence[Shard]) -> None:
        self._placement = placement
        self._server_of = {task.device: i for i, task in enumerate(scenario.cluster.ps)}
        old = _first_shards(placement.shards)
        self._first_of = {
            shards[index].position: old[key]
            for key, index in _first_shards(shards).items()
            if key in old
        }

    def split_of(self, shard: Shard) -> Split | None:
        first = self._first_of.get(shard.position)
        return None if first is None else self._placement.shards[first].split

    def count_of(self, shard: Shard) -> int:
        """How many shards its variable had; 0 if it is new."""
        first = self._first_of.get(shard.position)
        return 0 if first is None else self._placement.shards[first].count

    def home_of(self, shard: Shard) -> int | None:
        """The ps that held the most of it, among those that are still there."""
        held: dict[int, int] = {}
        for index, elements in self.sources(shard):
            server = self._server_of.get(self._placement.holders[index].device)
            if server is not None:
                held[server] = held.get(server, 0) + elements
        return max(held, key=held.__getitem__, default=None)

    def sources(self, shard: Shard) -> Iterator[tuple[int, int]]:
        """The index of each old shard that it overlaps, and by how many elements."""
        first, shards = self._first_of.get(shard.position), self._placement.shards
        if first is None:
            return
        if _layout(shards[first]) == _layout(shard):
            yield first + shard.index, math.prod(shard.shape)
            return
        for index in _candidates(shards, first, shard):
            if elements := math.prod(map(_common, _extents(shards[index]), _extents(shard))):
                yield index, elements


def moves_between(old: Assignment, new: Assignment) -> Moves:
    old_plan = OldPlan(old, new.scenario, new.shards)
    old_demands, new_demands = Demands(old.scenario), Demands(new.scenario)
    flows: Counter[tuple[str, str]] = Counter()
    for shard, task in zip(new.shards, new.holders, strict=True):
        for index, elements in old_plan.sources(shard) if shard.bytes else ():
            # A slot that only one of the two optimizers has is added or removed, not moved.
            flows[old.holders[index].device, task.device] += min(
                demands.stored_bytes(each) * elements // math.prod(each.shape)
                for demands, each in ((old_demands, old.shards[index]), (new_demands, shard))
            )
    was_on = {scalar.name: task.device for scalar, task in old.scalars}
    for scalar, task in new.scalars:
        if scalar.name in was_on:
            flows[was_on[scalar.name], task.device] += scalar.bytes
    kept = sum(flows.values())
    added, removed = (_stored_bytes(each) - kept for each in (new, old))
    transfers = {(a, b): size_bytes for (a, b), size_bytes in flows.most_common() if a != b}
    return Moves(transfers, kept, added, removed)


def _stored_bytes(placement: Assignment) -> int:
    in_shards = sum(map(Demands(placement.scenario).stored_bytes, placement.shards))
    return in_shards + sum(scalar.bytes for scalar, _ in placement.scalars)


def _first_shards(shards: Sequence[Shard]) -> dict[tuple[object, int], int]:
    """By variable. Under v2 a name can repeat, so the nth of a name is matched with the nth."""
    seen: Counter[object] = Counter()
    firsts: dict[tuple[object, int], int] = {}
    for index, shard in enumerate(shards):
        if shard.index == 0:
            key = shard.variable_name, shard.variable.shape, shard.variable.dtype
            firsts[key, seen[key]] = index
            seen[key] += 1
    return firsts


def _is_interleaved(shard: Shard) -> bool:
    lookup = shard.variable.lookup
    return lookup is not None and lookup.routing == "mod" and shard.count > 1


def _layout(shard: Shard) -> tuple[Split | None, bool]:
    return shard.split, _is_interleaved(shard)


def _extents(shard: Shard) -> list[range]:
    """The indices that it holds on each axis. Under `mod`, every nth row."""
    extents = [range(at, at + n) for at, n in zip(shard.offset, shard.shape, strict=True)]
    if _is_interleaved(shard):
        extents[0] = range(shard.index, shard.variable.shape[0], shard.count)
    return extents


def _candidates(shards: Sequence[Shard], first: int, new: Shard) -> range:
    """The old shards of a variable, less those that plainly lie elsewhere."""
    old = shards[first]
    indices = range(first, first + old.count)
    if old.split is None or _is_interleaved(old) or _is_interleaved(new):
        return indices
    axis = old.split.axis
    start, stop = (
        bisect_right(indices, edge, key=lambda index: shards[index].offset[axis])
        for edge in (new.offset[axis], new.offset[axis] + new.shape[axis])
    )
    return indices[start - 1 : stop]


def _common(a: range, b: range) -> int:
    """How many numbers two ranges share, by the Chinese remainder theorem.

    >>> _common(range(1, 20, 4), range(3, 20, 6)), _common(range(0, 9, 2), range(1, 9, 2))
    (1, 0)
    """
    divisor, period = math.gcd(a.step, b.step), math.lcm(a.step, b.step)
    if (b.start - a.start) % divisor:
        return 0
    steps = (b.start - a.start) // divisor * pow(a.step // divisor, -1, b.step // divisor)
    start = max(a.start, b.start)
    return len(
        range(start + (a.start + steps * a.step - start) % period, min(a.stop, b.stop), period)
    )
