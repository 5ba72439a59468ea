"""A shard's array: which elements of its variable it holds, and their first values.

A first value depends on its variable and its place there, never on how that is split.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simulator.engines.actors.program import Part
from simulator.kernels.blocks import Array

Region = tuple[range, ...]
"""A range along each axis."""

_PERIOD = 65_537  # a prime, so that neither rows nor shards repeat each other
_SPREAD = 0.05
_ELEMENTS_AT_ONCE = 1 << 20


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


def fill(out: Array, part: Part) -> None:
    """Write the part's first values to a flat array, which may have room for only some of them."""
    if not out.size:
        return
    init = 0 if part.init is None and out.dtype.kind in "biu" else part.init
    if isinstance(init, int | float):
        out[:] = np.asarray(init).astype(out.dtype)
        return
    cycle = _cycle(part).astype(out.dtype)
    whole_runs, rest = divmod(out.size, part.run_length)
    _copy_runs(out[: out.size - rest].reshape(whole_runs, part.run_length), cycle, part, 0)
    _copy_runs(out[out.size - rest :].reshape(1, rest), cycle, part, whole_runs)


def _cycle(part: Part) -> Array:
    """The values that the variable repeats, as far as this part reaches into them."""
    if part.init is not None:
        return np.ravel(part.init)
    reach = part.start + (part.runs - 1) * part.stride + part.run_length
    random = np.random.default_rng(zlib.crc32(part.name.encode(errors="surrogatepass")))
    return random.uniform(-_SPREAD, _SPREAD, min(reach, _PERIOD))


def _copy_runs(out: Array, cycle: Array, part: Part, first_run: int) -> None:
    period = len(cycle)
    twice = np.tile(cycle, 2)
    for column in range(0, out.shape[1] if len(out) else 0, period):
        columns = out[:, column : column + period]
        windows = sliding_window_view(twice, columns.shape[1])
        runs_at_once = _ELEMENTS_AT_ONCE // columns.shape[1] + 1
        for run in range(0, len(out), runs_at_once):
            block = columns[run : run + runs_at_once]
            runs = first_run + run + np.arange(len(block))
            block[:] = windows[(part.start + runs * part.stride) % period]
