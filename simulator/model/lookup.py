"""Embedding lookups: where an id goes, and how many rows each shard can expect to serve."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, TypeVar

from strategies.partitioners import shard_start

ID_BYTES = 8
Ids = TypeVar("Ids", int, Any)  # one id, or a NumPy array of them


@dataclass(frozen=True, slots=True)
class Lookup:
    """Each worker-step draws `ids` rows, with P(k) proportional to 1 / (k + 1) ** zipf."""

    ids: int
    zipf: float = 0.0
    routing: Literal["div", "mod"] = "div"
    dedup: bool = False
    row_overhead_bytes: int = 0
    """What a hash table keeps for each row beside its values."""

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

    def expected_rows(self, num_rows: int, num_shards: int) -> tuple[float, ...]:
        """The mean number of rows that one worker-step fetches from each shard."""
        return _expected_rows(self, num_rows, num_shards)

    def to_dict(self) -> dict[str, object]:
        return {
            "ids": self.ids,
            "zipf": self.zipf,
            "routing": self.routing,
            "dedup": self.dedup,
            "row_overhead": self.row_overhead_bytes,
        }


@lru_cache(maxsize=4096)
def _expected_rows(lookup: Lookup, num_rows: int, num_shards: int) -> tuple[float, ...]:
    if num_shards == 1 and not lookup.dedup:
        return (float(lookup.ids),)
    edges = [shard_start(num_rows, num_shards, shard) for shard in range(num_shards + 1)]
    if lookup.zipf and num_rows > 1:
        from simulator.model.zipf import expected_rows  # only skewed ids need NumPy

        interleaved = lookup.routing == "mod"
        return expected_rows(lookup.ids, lookup.zipf, lookup.dedup, edges, interleaved)
    if not lookup.dedup:
        return tuple(lookup.ids * (stop - start) / num_rows for start, stop in pairwise(edges))
    drawn = -math.expm1(lookup.ids * math.log1p(-1 / num_rows)) if num_rows > 1 else 1.0
    return tuple(drawn * (stop - start) for start, stop in pairwise(edges))
