"""Which elements of its variable a shard holds, as a range along each axis."""

from __future__ import annotations

import math
from collections.abc import Iterable
from types import EllipsisType
from typing import Any

import numpy as np

from simulator.kernels.blocks import Array

Region = tuple[range, ...]


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(map(len, region))


def overlap(first: Region, second: Region) -> Region:
    """The elements in both. Ranges have steps because `mod` routing interleaves rows.

    >>> [list(axis) for axis in overlap((range(1, 20, 2),), (range(0, 18, 3),))]
    [[3, 9, 15]]
    """
    return tuple(map(_common, first, second))


def within(inner: Region, outer: Region) -> tuple[slice | EllipsisType, ...]:
    """Where an array that holds `outer` has the elements of `inner`.

    >>> within((range(3, 18, 6),), (range(1, 20, 2),))
    (slice(1, 10, 3), Ellipsis)
    """
    slices = []
    for part, whole in zip(inner, outer, strict=True):
        start, step = (part.start - whole.start) // whole.step, part.step // whole.step
        slices.append(slice(start, start + len(part) * step, step))
    return (*slices, ...)  # so that even a scalar gives a view


def assemble(
    shape: tuple[int, ...], dtype: np.dtype[Any], pieces: Iterable[tuple[Region, Array]]
) -> Array:
    """A whole array, from the bytes of regions that tile it."""
    whole, everything = np.empty(shape, dtype), tuple(map(range, shape))
    for region, values in pieces:
        whole[within(region, everything)] = values.view(dtype).reshape(shape_of(region))
    return whole


def _common(first: range, second: range) -> range:
    step = math.lcm(first.step, second.step)
    skipped = max(0, -((first.start - second.start) // first.step))
    candidates = first[skipped : skipped + step // first.step]
    start = next((index for index in candidates if index in second), first.stop)
    return range(start, min(first.stop, second.stop), step)
