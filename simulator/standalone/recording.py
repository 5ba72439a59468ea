"""What the recorder saw of a program, and the file that holds it.

The file is a zip: `recording.json`, and two NumPy arrays of ids for each table.
"""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from typing import IO, Any, NamedTuple

from .program import np

RECORDING_VERSION = 1
RECORDING_ENTRY = "recording.json"


class RecordingError(Exception):
    """The program cannot be recorded. The message says why, and what to do."""


class GraphNode(NamedTuple):
    name: str
    op: str
    inputs: list[str]
    """Tensors as `node:index`, and then the nodes that it only waits for, as `^node`."""
    on_ps: bool


class Holder(NamedTuple):
    """What a variable's node holds: a shard of a recorded variable, or a slot of that shard."""

    variable: int
    shard: int
    is_slot: bool


@dataclass
class RecordedOptimizer:
    classes: list[str]
    """Its own first, and then its bases."""
    is_legacy: bool
    settings: dict[str, bool | float]


@dataclass
class RecordedVariable:
    """A whole variable, however it is split."""

    name: str
    dtype: str
    role: str
    trainable: bool
    shapes: list[list[int]] = field(default_factory=list)
    tasks: list[int] = field(default_factory=list)
    held_rows: list[int | None] = field(default_factory=list)
    """Of each shard: its shape, its ps, and the rows of its stand-in if it was too large."""
    axis: int | None = None
    """Of the split. None if no partitioner made shards of it."""
    partitioner: dict[str, int | str] | None = None
    is_pinned: bool = False
    beside: int | None = None
    slots: int = 0
    optimizer: int | None = None
    routing: str | None = None
    has_constraint: bool = False
    is_keras_3: bool = False
    is_resource: bool = True
    storage: str | None = None
    """Of a hash table, whose `shapes` have no rows."""
    keys: int = 0
    """In the checkpoint that the program restored."""
    init_size: int = 0
    is_restricted: bool = False
    has_fixed_cut: bool = False
    chief_reads: int = 0
    """By the program's own loop, for each function that it schedules."""

    @property
    def shape(self) -> list[int]:
        whole = list(self.shapes[0])
        if self.axis is not None:
            whole[self.axis] = sum(shape[self.axis] for shape in self.shapes)
        return whole


@dataclass
class RecordedIds:
    variable: int
    is_before_unique: bool
    """Whether the program then drops each batch's repeats, before it looks them up."""
    batches: list[Any]


@dataclass
class RecordedTimes:
    """For one step."""

    wall_s: float
    cpu_s: float
    """The worker's work with its input pipeline, less the updates."""
    input_wall_s: float
    input_cpu_s: float
    """The input pipeline alone, or the program's own work on a `feed_dict`."""
    update_cpu_s: float | None
    """The updates alone, where a large variable makes them long enough to time."""
    cores: int
    has_gpu: bool
    machine: str
    units_s: dict[str, float] = field(default_factory=dict)
    """From `unit_times.py`."""
    loop_cpu_s: float = 0.0
    """The program's own work between two functions that it schedules."""


@dataclass
class RecordedStep:
    nodes: list[GraphNode]
    """As TensorFlow placed and optimized them."""
    holders: dict[str, Holder]
    steps: int
    """How many steps `sizes` and `products` were counted over."""
    sizes: dict[str, list[int]]
    """The elements of each tensor that crosses or holds ids, each time that it was made."""
    dtypes: dict[str, str]
    products: dict[str, int]
    """The multiplications of each matrix product and convolution."""
    steps_per_execution: int
    examples: list[int]
    """In each batch that ids were read from; 0 where no input has a batch dimension."""
    tables: list[RecordedIds]
    ids_drift: bool
    """Whether the ids were still moving through a table when the reading stopped."""
    is_fed: bool
    times: RecordedTimes


@dataclass
class Recording:
    rules: str
    """`v1` for a graph, and `v2` for ParameterServerStrategy."""
    cluster: dict[str, list[str]]
    variables: list[RecordedVariable]
    """Those on a ps, in creation order."""
    optimizers: list[RecordedOptimizer]
    step: RecordedStep
    strategy: dict[str, int | str] = field(default_factory=dict)
    """The setter's `ps_strategy`, as a config names it."""
    partitioner: dict[str, int | str] | None = None
    """ParameterServerStrategy's."""
    is_sync: bool = False
    backup_workers: int = 0
    outside_variables: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What was seen that the analyser has a warning for."""
    version: int = RECORDING_VERSION


def write_recording(recording: Recording, file: IO[bytes]) -> None:
    tables = recording.step.tables
    listed = replace(recording.step, tables=[replace(each, batches=[]) for each in tables])
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORDING_ENTRY, json.dumps(asdict(replace(recording, step=listed))))
        for index, table in enumerate(tables):
            lengths = np.array([len(batch) for batch in table.batches], np.int64)
            for name, array in (("ids", np.concatenate(table.batches)), ("lengths", lengths)):
                with archive.open(f"{name}_{index}.npy", "w") as entry:
                    np.save(entry, array)
