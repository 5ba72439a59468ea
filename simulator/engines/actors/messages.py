"""What travels between a worker and a task that holds variables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from simulator.kernels.blocks import Array

INLINE_BYTES = 2**20
"""The embedded Ray sends a smaller message in the call itself, not through its object store."""


def as_bytes(array: Array) -> Array:
    """A flat view. Ray would copy the dtypes that NumPy lacks, such as bfloat16, several times."""
    return array.reshape(-1).view(np.uint8)


class Payload(NamedTuple):
    arrays: list[Array]
    full_sizes: list[int]
    """The bytes that each array stands for: its own, unless the run is scaled."""

    @classmethod
    def of(cls, arrays: Iterable[Array], full_sizes: Iterable[int]) -> Payload:
        # Each view is a new object, so Ray cannot send one array in place of several workers'.
        return cls([as_bytes(array) for array in arrays], list(full_sizes))

    @property
    def moved_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)


class Pull(NamedTuple):
    worker: int
    bundle: int
    step: int
    rows: Payload
    """The rows wanted from each table."""


class Push(NamedTuple):
    worker: int
    bundle: int
    step: int
    gradients: Payload
    """For each trainable buffer, then for the rows last pulled from each trainable table."""


class Weights(NamedTuple):
    """The answer to a pull."""

    worker: int
    bundle: int
    buffers: Any
    """A Payload, or Ray's reference to one that several workers read."""
    rows: Payload


class Applied(NamedTuple):
    """The answer to a push. By the wall clock: when it was taken, and when it was applied."""

    worker: int
    bundle: int
    taken_s: float
    applied_s: float


Request = Pull | Push
Reply = Weights | Applied
