"""What the actors are told: a placement's arrays, packed so that a step takes few messages.

These are plain values, so that an actor imports little more than NumPy and the kernels.
"""

from __future__ import annotations

from dataclasses import dataclass

from simulator.kernels.blocks import Array
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.kernels.pipeline_spec import Pipeline


@dataclass(frozen=True, slots=True)
class Part:
    """A shard, as `runs` stretches of its variable's elements in row-major order."""

    variable: int
    """The variable's position in the model; names may repeat."""
    shard: int
    name: str
    init: float | Array | None
    """One value for all, the whole variable's values, or None for random ones."""
    start: int
    runs: int
    run_length: int
    stride: int

    @property
    def size(self) -> int:
        return self.runs * self.run_length


@dataclass(frozen=True, slots=True)
class Buffer:
    """Dense shards of one dtype, end to end. It travels whole."""

    dtype: str
    trainable: bool
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


@dataclass(frozen=True, slots=True)
class Table:
    """A shard of a looked-up variable: one run of its part is one row."""

    dtype: str
    trainable: bool
    part: Part


@dataclass(frozen=True, slots=True)
class Bundle:
    """All that one task holds for one stage. A pull or a push is for one bundle."""

    device: str
    stage: int
    buffers: tuple[Buffer, ...]
    tables: tuple[Table, ...]
    slowdown: float
    own_worker: int | None
    """If the holder trains too, its index as a worker. Its use of the bundle is not traffic."""

    @property
    def contents(self) -> tuple[Buffer | Table, ...]:
        return (*self.buffers, *self.tables)


@dataclass(frozen=True, slots=True)
class Training:
    """What every actor needs to know of the run."""

    workers: int
    warmup: int
    total_steps: int
    """Of each worker, warm-up included."""
    sync: bool
    optimizer: OptimizerSpec
    gradient: str
    input: Pipeline
    seed: int
    scale: float

    def is_in_timeline(self, worker: int, step: int) -> bool:
        """The timeline is a sample, so that it does not grow with the run."""
        return worker < 32 and self.warmup - 3 <= step < self.warmup + 20


def shrunk(count: int, scale: float) -> int:
    """How many of `count` elements or rows a scaled run keeps: never none of some."""
    return max(round(count * scale), min(count, 1))
