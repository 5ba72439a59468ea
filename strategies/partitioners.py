"""How many shards a variable gets, by the rules of TensorFlow's three partitioners."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class _Named:
    name: ClassVar[str]

    def to_dict(self) -> dict[str, object]:
        """As a config spells it."""
        return {"name": self.name} | {k: v for k, v in asdict(self).items() if v is not None}


@dataclass(frozen=True, slots=True)
class Fixed(_Named):
    """`fixed_size_partitioner` and `FixedShardsPartitioner`."""

    name: ClassVar[str] = "fixed"
    num_shards: int
    axis: int = 0

    def count(self, length: int, total_bytes: int) -> int:
        return min(self.num_shards, length)


@dataclass(frozen=True, slots=True)
class MinSize(_Named):
    """`min_max_variable_partitioner` and `MinSizePartitioner`."""

    name: ClassVar[str] = "min_size"
    min_shard_bytes: int = 256 << 10
    max_shards: int = 1
    axis: int = 0

    def count(self, length: int, total_bytes: int) -> int:
        return max(1, min(length, self.max_shards, -(-total_bytes // self.min_shard_bytes)))


@dataclass(frozen=True, slots=True)
class MaxSize(_Named):
    """`variable_axis_size_partitioner` and `MaxSizePartitioner`."""

    name: ClassVar[str] = "max_size"
    max_shard_bytes: int
    max_shards: int | None = None
    axis: int = 0

    def count(self, length: int, total_bytes: int) -> int:
        if total_bytes == 0:
            return 0  # TensorFlow divides by zero here
        slices_per_shard = max(1, self.max_shard_bytes // (total_bytes // length))
        return min(-(-length // slices_per_shard), self.max_shards or length)


@dataclass(frozen=True, slots=True)
class Whole(_Named):
    """No splitting."""

    name: ClassVar[str] = "none"


@dataclass(frozen=True, slots=True)
class Auto(_Named):
    """The planner chooses each variable's shard count and axis."""

    name: ClassVar[str] = "auto"


Splitter = Fixed | MinSize | MaxSize
Partitioner = Splitter | Whole | Auto


def shard_start(length: int, num_shards: int, shard: int) -> int:
    """Where a shard begins in the even split, whose first shards take one leftover slice each.

    >>> [shard_start(13, 5, shard) for shard in range(6)]
    [0, 3, 6, 9, 11, 13]
    """
    base, leftover = divmod(length, num_shards)
    return shard * base + min(shard, leftover)
