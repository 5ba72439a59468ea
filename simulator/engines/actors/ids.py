"""The ids that a worker looks up. They depend on the whole table, never on how it is split."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simulator.kernels.blocks import Array
from simulator.model.lookup import Lookup


@dataclass(frozen=True, slots=True)
class Draw:
    """A looked-up variable, by its position in the model."""

    variable: int
    lookup: Lookup
    rows: int
    shards: int

    def ids(self, seed: int, worker: int, step: int) -> Array:
        random = np.random.default_rng([seed % 2**64, worker, step, self.variable])
        if self.lookup.zipf:
            ids = zipf_ids(random, self.lookup.ids, self.rows, self.lookup.zipf)
        else:
            ids = random.integers(self.rows, size=self.lookup.ids)
        return np.unique(ids) if self.lookup.dedup else ids

    def rows_by_shard(self, seed: int, worker: int, step: int) -> list[Array]:
        """Each shard's rows for one step, in the order that they were drawn."""
        ids = self.ids(seed, worker, step)
        if self.shards == 1:
            return [ids]
        shards, rows = self.lookup.route(ids, self.rows, self.shards)
        # NumPy sorts 16-bit keys by radix, several times faster.
        order = np.argsort(shards.astype(np.min_scalar_type(self.shards)), kind="stable")
        return np.split(rows[order], np.cumsum(np.bincount(shards, minlength=self.shards))[:-1])


def zipf_ids(random: np.random.Generator, count: int, rows: int, exponent: float) -> Array:
    """Ids with P(k) proportional to 1 / (k + 1) ** exponent, without a table of the rows.

    This is rejection-inversion (Hörmann and Derflinger, 1996): draw from the curve
    x ** -exponent, round to a rank, and keep as much of each rank's area as is its due.
    """
    rise = 1 - exponent

    def area_up_to(x: Array | float) -> Array:
        return np.asarray(np.expm1(rise * np.log(x)) / rise if rise else np.log(x))

    kept = np.empty(0, np.int64)
    while (missing := count - len(kept)) > 0:
        areas = random.uniform(area_up_to(1.5) - 1, area_up_to(rows + 0.5), missing * 9 // 8 + 8)
        with np.errstate(divide="ignore"):
            logs = np.log1p(rise * areas) / rise if rise else areas
        ranks = np.clip(np.rint(np.exp(logs)), 1, rows)
        due = areas >= area_up_to(ranks + 0.5) - ranks**-exponent
        kept = np.concatenate([kept, ranks[due][:missing].astype(np.int64) - 1])
    return kept
