"""Embedding lookups: which ids a step draws, where each goes, and what each shard then serves."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from strategies.partitioners import shard_start

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ID_BYTES = 8
Ids = TypeVar("Ids", int, Any)  # one id, or a NumPy array of them


@dataclass(frozen=True, slots=True)
class Lookup:
    """How a table is read. `zipf` and `hashed` say which ids; `routing` says where each goes."""

    ids: int
    """In one step of one accelerator, over all of the table's uses."""
    zipf: float = 0.0
    """P(k) is proportional to 1 / (k + 1) ** zipf."""
    routing: Literal["div", "mod"] = "div"
    dedup: bool | Literal["pull", "push"] = False
    """The directions in which a repeated id travels only once."""
    row_overhead_bytes: int = 0
    """What a hash table keeps for each row beside its values."""
    hashed: bool = False
    gather: Literal["ps", "worker"] = "ps"
    """Where the rows are picked out. For a worker to do it, it pulls the whole table."""
    gradient: Literal["sparse", "dense"] = "sparse"
    id_bytes: int = ID_BYTES
    uses: int = 1
    """How many separate lookups share the step's `ids`. Each is a message of its own."""

    @property
    def unique_pull(self) -> bool:
        return self.dedup in (True, "pull")

    @property
    def unique_push(self) -> bool:
        return self.dedup in (True, "push")

    def route(self, ids: Ids, num_rows: int, num_shards: int) -> tuple[Ids, Ids]:
        """The shard of each id and its row there, as `tf.nn.embedding_lookup` computes them.

        >>> Lookup(1, routing="div").route(7, 13, 5), Lookup(1, routing="mod").route(7, 13, 5)
        ((2, 1), (2, 1))
        >>> Lookup(1, routing="div").route(12, 13, 5), Lookup(1, routing="mod").route(12, 13, 5)
        ((4, 1), (2, 2))
        """
        if self.routing == "mod":
            return ids % num_shards, ids // num_shards
        base, leftover = divmod(num_rows, num_shards)
        # Arithmetic in place of a branch, so that one id and an array take the same path.
        in_long_shard = ids < leftover * (base + 1)
        skipped = leftover - leftover * in_long_shard
        shard, row = divmod(ids - skipped, base + in_long_shard)
        return shard, row

    def expected_rows(
        self, num_rows: int, num_shards: int, *, unique: bool | None = None, replicas: int = 1
    ) -> tuple[float, ...]:
        """The mean number of a step's ids that fall in each shard.

        `unique` counts a repeated id once, and is by default as in the pull. `replicas` pools the
        ids of that many accelerators or workers before they are counted.
        """
        unique = self.unique_pull if unique is None else unique
        return _expected_rows(self, num_rows, num_shards, unique, self.ids * replicas)

    def draw(
        self, random: np.random.Generator, num_rows: int, num_shards: int = 1, replicas: int = 1
    ) -> NDArray[np.int64]:
        """One step's `ids * replicas` ids, with their repeats, in no order.

        Over many steps they average to `expected_rows`, with or without `np.unique`.
        """
        from simulator.model import zipf

        count = self.ids * replicas
        if not self.zipf:
            return random.integers(num_rows, size=count)
        ids = zipf.draw(random, count, num_rows, self.zipf)
        return zipf.scatter(random, ids, num_rows) if self.hashed else ids

    def to_dict(self) -> dict[str, object]:
        return {
            "ids": self.ids,
            "zipf": self.zipf,
            "routing": self.routing,
            "dedup": self.dedup,
            "row_overhead": self.row_overhead_bytes,
        }


@lru_cache(maxsize=4096)
def _expected_rows(
    lookup: Lookup, num_rows: int, num_shards: int, unique: bool, ids: int
) -> tuple[float, ...]:
    if num_shards == 1 and not unique:
        return (float(ids),)
    edges = [shard_start(num_rows, num_shards, shard) for shard in range(num_shards + 1)]
    if lookup.hashed and num_shards > 1:
        (total,) = _expected_rows(lookup, num_rows, 1, unique, ids)
        return tuple(total * (stop - start) / num_rows for start, stop in pairwise(edges))
    if lookup.zipf and num_rows > 1:
        from simulator.model.zipf import expected_rows  # only skewed ids need NumPy

        return expected_rows(ids, lookup.zipf, unique, edges, lookup.routing == "mod")
    if not unique:
        return tuple(ids * (stop - start) / num_rows for start, stop in pairwise(edges))
    drawn = -math.expm1(ids * math.log1p(-1 / num_rows)) if num_rows > 1 else 1.0
    return tuple(drawn * (stop - start) for start, stop in pairwise(edges))
