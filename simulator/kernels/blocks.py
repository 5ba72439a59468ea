"""Walks arrays of one shape in blocks that stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CACHE_LINE_BYTES = 64
_HALF_FLOATS = (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16))


def arithmetic_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 for the 16-bit floats, in which a CPU cannot compute."""
    return np.dtype(np.float32) if dtype in _HALF_FLOATS else dtype


def widened(array: Array) -> Array:
    """The array in its arithmetic dtype."""
    return array.astype(arithmetic_dtype(array.dtype), copy=False)


def scratch(length: int, dtype: np.dtype[Any]) -> Array:
    """An empty block that starts on a cache line, so that no vector store straddles two."""
    raw = np.empty(length * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(length, dtype, raw, -raw.ctypes.data % _CACHE_LINE_BYTES)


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
