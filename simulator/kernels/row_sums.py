"""Adds up the rows of a sparse gradient that name the same row of a table."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from simulator.kernels.blocks import Array


def gather(array: Array, rows: Array) -> Array:
    """A copy of some rows."""
    # take is the faster, but it first copies the whole of an array that is not contiguous.
    return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]


def row_sums(
    rows: Array, values: Array, dtype: np.dtype[Any], block_length: int
) -> Iterator[tuple[Array, Array]]:
    """The distinct rows in ascending order, with their sums, about `block_length` values at a time.

    >>> rows, values = np.array([4, 1, 4]), np.array([1.0, 2.0, 8.0])
    >>> [(r.tolist(), s.tolist()) for r, s in row_sums(rows, values, values.dtype, 100)]
    [([1, 4], [2.0, 9.0])]
    """
    if values.size == 0:
        return
    # With each position packed below its row, a plain sort, which is vectorised, is a stable one.
    bits = len(rows).bit_length()
    keys = np.sort(rows << bits | np.arange(len(rows)))
    ordered, positions = keys >> bits, keys & (1 << bits) - 1
    is_first = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    edges = np.append(np.flatnonzero(is_first), len(rows))
    step = math.ceil(block_length / values[0].size)
    for first in range(0, len(edges) - 1, step):
        some = edges[first : first + step + 1]
        sums = np.ascontiguousarray(gather(values, positions[some[:-1]]), dtype)
        part = slice(some[0], some[-1])
        if part.stop - part.start > len(sums):
            repeats = ~is_first[part]
            targets = np.cumsum(is_first[part])[repeats] - 1
            _add_rows(sums, targets, values, positions[part][repeats], step)
        yield ordered[some[:-1]], sums


def _add_rows(sums: Array, targets: Array, values: Array, positions: Array, step: int) -> None:
    """`sums[targets] += values[positions]`, where a target may repeat."""
    # add.at has a fast loop only for flat indices; by rows it is as slow as add.reduceat.
    columns = np.arange(sums[0].size)
    for first in range(0, len(targets), step):
        part = slice(first, first + step)
        flat_targets = targets[part, np.newaxis] * len(columns) + columns
        addends = gather(values, positions[part]).astype(sums.dtype, copy=False)
        np.add.at(sums.reshape(-1), flat_targets.reshape(-1), addends.reshape(-1))
