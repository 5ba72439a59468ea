"""Walks arrays of one shape in blocks that stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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
