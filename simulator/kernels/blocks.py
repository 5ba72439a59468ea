"""Memory for the kernels: blocks that stay in the processor's cache, and arrays quick to write."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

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


def array_dtype(name: str) -> np.dtype[Any]:
    """A string is stood in for by the 8 bytes that it is counted as."""
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes  # noqa: F401  (adds these to NumPy, which takes each actor a second)
    return np.dtype("uint64" if name == "string" else name)


def arithmetic_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 for the narrower floats, in which a CPU cannot compute."""
    return np.dtype(np.float32) if dtype.itemsize < 4 else dtype


def widened(array: Array) -> Array:
    """The array in its arithmetic dtype."""
    return array.astype(arithmetic_dtype(array.dtype), copy=False)


def blocks(
    arrays: Sequence[Array],
    modes: Sequence[str],
    dtypes: Sequence[np.dtype[Any]],
    length: int,
    span: tuple[int, int] | None = None,
) -> Iterator[tuple[Array, ...]]:
    """Matching flat blocks of two or more arrays, as `dtypes`, of at most `length` elements.

    A mode is "readonly", "writeonly" or "readwrite". A block is a view where the layout and dtype
    allow, and a copy that is written back where they do not. `span` picks a part of the walk.
    """
    flags: Any = ["external_loop", "buffered", "delay_bufalloc", "ranged", "zerosize_ok"]
    operand_flags: Any = [[mode, "aligned"] for mode in modes]
    walk: Any = np.nditer(arrays, flags, operand_flags, dtypes, casting="unsafe", buffersize=length)
    with walk:
        walk.iterrange = span or (0, walk.itersize)
        yield from walk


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
