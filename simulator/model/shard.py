"""A slice of a variable: the unit that gets placed."""

from __future__ import annotations

from dataclasses import dataclass

from simulator.model.variable import VariableSpec
from simulator.parsing.shapes import Shape


@dataclass(frozen=True, slots=True)
class Split:
    """An even split, the only kind that stock TensorFlow runs correctly."""

    count: int
    axis: int


@dataclass(frozen=True, slots=True)
class Shard:
    """A slice of a variable, or all of it."""

    name: str
    variable: VariableSpec
    variable_name: str
    """The variable's name in the graph, which differs from the declared one if that repeats."""
    position: int
    """Its variable's place in creation order."""
    split: Split | None
    index: int
    shape: Shape
    offset: Shape
    bytes: int

    @property
    def count(self) -> int:
        """How many shards its variable has."""
        return self.split.count if self.split else 1

    @property
    def overhead_bytes(self) -> int:
        lookup = self.variable.lookup
        return self.shape[0] * lookup.row_overhead_bytes if lookup else 0

    def mean_rows(self, unique: bool, replicas: int = 1) -> float:
        """How many of a step's ids fall in it, for so many accelerators together."""
        lookup, num_rows = self.variable.lookup, self.variable.shape[0]
        assert lookup
        by_shard = lookup.expected_rows(num_rows, self.count, unique=unique, replicas=replicas)
        return by_shard[self.index]

    @property
    def rows_fetched(self) -> float | None:  # MOVED to Usages.traffic
        return self.variable.lookup and self.mean_rows(self.variable.lookup.unique_pull)

    @property
    def id_bytes(self) -> float:  # MOVED
        return 8 * (self.rows_fetched or 0)

    @property
    def pull_bytes(self) -> float:  # MOVED
        rows = self.rows_fetched
        return self.bytes if rows is None else rows * self.variable.row_bytes

    @property
    def push_bytes(self) -> float:  # MOVED
        return self.pull_bytes if self.variable.trainable else 0

    @property
    def traffic_bytes(self) -> float:  # MOVED
        return self.id_bytes + self.pull_bytes + self.push_bytes
