"""Uninitialised arrays that are quick to write: aligned and, when large, recycled."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from simulator.kernels.blocks import Array

CACHE_LINE_BYTES = 64
_HUGE_PAGE_BYTES = 2 << 20
# malloc recycles smaller arrays itself. A larger one gets new pages from the kernel each time, and
# zeroing those is a third of a cheap map's time.
_LEAST_RECYCLED_BYTES = 32 << 20
_MOST_RECYCLED_BYTES = 128 << 20

_last_freed: deque[Array] = deque(maxlen=1)

# glibc returns spare heap to the kernel beyond twice the largest array freed so far. Until one this
# large has been, a kernel's temporaries are paged in anew for every block, at five times the cost.
np.empty(8 << 20, np.uint8)


def scratch(length: int, dtype: np.dtype[Any]) -> Array:
    """A block that starts on a cache line, so that no vector store straddles two."""
    return _aligned_bytes(length * dtype.itemsize, CACHE_LINE_BYTES).view(dtype)


def result_like(operand: Array, dtype: np.dtype[Any]) -> Array:
    """An array with the operand's shape and order, in memory that nothing else refers to."""
    size_bytes = operand.size * dtype.itemsize
    if size_bytes < _LEAST_RECYCLED_BYTES or not operand.flags.c_contiguous:
        return np.empty_like(operand, dtype, subok=False)
    return np.asarray(_Lease(_large_bytes(size_bytes))).view(dtype).reshape(operand.shape)


class _Lease:
    """The base of a result and of its every view, so it dies only when the last of them has."""

    def __init__(self, memory: Array) -> None:
        self.__array_interface__ = memory.__array_interface__
        self._memory = memory
        self._keep = _last_freed.append if memory.size <= _MOST_RECYCLED_BYTES else None

    def __del__(self) -> None:
        if self._keep:
            self._keep(self._memory)


def _large_bytes(size_bytes: int) -> Array:
    with suppress(IndexError):
        if (freed := _last_freed.pop()).size == size_bytes:
            return freed
    return _aligned_bytes(size_bytes, _HUGE_PAGE_BYTES)


def _aligned_bytes(size_bytes: int, alignment: int) -> Array:
    raw = np.empty(size_bytes + alignment, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + size_bytes]
