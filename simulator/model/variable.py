"""A model's variable, as the user declared it."""

from __future__ import annotations

import math
from dataclasses import MISSING, dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.growth import GROWTH, Growth
from simulator.model.lookup import Lookup
from simulator.model.storage import STORAGE, Storage
from simulator.parsing.dtypes import ITEM_BYTES, is_float
from simulator.parsing.errors import Location
from simulator.parsing.keys import (
    COUNT,
    DTYPE,
    NUMBER,
    SHAPE,
    TEXT,
    TEXTS,
    TRUTH,
    key,
    one_of,
    to_config,
    within,
)
from simulator.parsing.limits import MAX_READS
from simulator.parsing.numbers import parse_integer, parse_number
from simulator.parsing.shapes import Shape
from strategies.partitioners import Partitioner

if TYPE_CHECKING:
    from simulator.model.keys import KeyCurve

_TIMES_A_STEP = within(parse_integer, 0, MAX_READS)


@dataclass(frozen=True, slots=True)
class VariableSpec:
    name: str = key(TEXT, "any text.", default=MISSING)
    shape: Shape = key(SHAPE, "a list such as [512, 256], or [] for a scalar.", default=MISSING)
    dtype: str = key(DTYPE, "The type of its elements.", default="float32")
    trainable: bool = key(TRUTH, "Default: true for floats only.", default=True)
    storage: Storage | None = key(
        STORAGE, "dense (default), or a hash table, whose rows are the keys that it holds today."
    )
    init_size: int = key(COUNT, "The keys that a tfra table makes room for at once.", default=0)
    initial_rows: int | None = key(
        _TIMES_A_STEP,
        "Rows of first values that go with each key of a hash table, in case it is new. "
        "Default: 1 for tfra.",
    )
    lookup: Lookup | None = key(None, "Makes it an embedding table: only its rows in use travel.")
    init: float | None = key(
        NUMBER, "Every element's first value. Default: random, seeded by the name."
    )
    partitioner: Partitioner | None = key(
        None, "How to split this variable. Default: `placement.partitioner`."
    )
    today_partitioner: Partitioner | None = key(
        None, "How the program splits it today. `balanced` may split it otherwise."
    )
    devices: tuple[str, ...] = key(
        TEXTS, "A pin: one device, or one for each shard.", name="device", default=()
    )
    saved_devices: tuple[str, ...] = key(
        TEXTS,
        "Where it is today: one device, or one for each shard. Naming a strategy drops these.",
        name="today_device",
        default=(),
    )
    colocate_with: tuple[str, ...] = key(
        TEXTS, "Earlier variables or shards that this one stays with.", default=()
    )
    reads: int | None = key(
        _TIMES_A_STEP, "How often a step pulls it whole. Default: 1, or 0 for a table."
    )
    writes: int | None = key(
        _TIMES_A_STEP,
        "How often a step pushes its gradient or, if it is not trained, a new value. "
        "Default: 1 if it is trainable, or else 0.",
    )
    used_at: float | None = key(
        within(parse_number, 0, below=1),
        "The share of the forward pass that is over when it is first needed, such as 0.25.",
    )
    scans: int = key(
        _TIMES_A_STEP,
        "How often a step reads all of it on its own ps, as a regularizer does.",
        default=0,
    )
    extra_ops: int = key(
        COUNT, "Ops on a shard's ps in each step, beyond its optimizer's usual ones.", default=0
    )
    extra_tensors: int = key(
        COUNT,
        "Small tensors that travel for a shard in each step, beside values, ids and gradients.",
        default=0,
    )
    chief_reads: int = key(
        _TIMES_A_STEP,
        "How often the coordinator reads it for each function that it hands out.",
        default=0,
    )
    optimizer: OptimizerSpec | None = key(
        None, "This variable's optimizer, in place of the workload's."
    )
    role: Literal["weight", "metric", "optimizer"] = key(
        one_of(["weight", "metric", "optimizer"]),
        "`optimizer` marks a counter or hyperparameter. If any is listed, none is added.",
        default="weight",
    )
    growth: Growth | None = key(GROWTH, "How fast its rows grow, such as 5%/month or 2M/month.")
    has_real_name: bool = key(
        TRUTH,
        "False if its file lost the name, so `export` matches it by shape.",
        name="real_name",
        default=True,
    )
    use_resource: bool = key(
        TRUTH,
        "False for TensorFlow 1's reference variables, which a save does not copy.",
        default=True,
    )
    saved_optimizer: OptimizerSpec | None = field(default=None, compare=False)
    """What the slots in the model's file suggest."""
    saved_as: tuple[str, ...] = field(default=(), compare=False)
    """The file's names for a hash table's values."""
    keys_today: int | None = None
    """Of a hash table, once `shape` has the keys at the end of the job."""
    location: Location | None = field(default=None, compare=False)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def row_bytes(self) -> int:
        """One slice along axis 0, which is what an id fetches."""
        return math.prod(self.shape[1:]) * ITEM_BYTES[self.dtype]

    @property
    def pulls(self) -> int:
        """`reads`, or its default."""
        if self.reads is not None:
            return self.reads
        return int(self.lookup is None or self.lookup.gather == "worker")

    @property
    def pushes(self) -> int:
        """`writes`, or its default."""
        return int(self.trainable) if self.writes is None else self.writes

    @property
    def key_curve(self) -> KeyCurve | None:
        """Of a hash table whose real ids are known."""
        if not (self.storage and self.lookup and self.lookup.summary):
            return None
        from simulator.model.keys import key_curve  # only real ids need NumPy

        return key_curve(self.lookup.summary)

    def keys_after(self, examples: float) -> int:
        curve = self.key_curve
        return curve.after(self.keys_today or 0, examples) if curve else self.keys_today or 0

    def keys_range(self, examples: float) -> tuple[int, int]:
        assert self.key_curve
        return self.key_curve.range_after(self.keys_today or 0, examples)

    def to_dict(self) -> dict[str, object]:
        shape = self.shape if self.keys_today is None else (self.keys_today, *self.shape[1:])
        today = self if shape == self.shape else replace(self, shape=shape)
        return to_config(today, trainable=trainable_by_default(self.dtype, self.role))


def trainable_by_default(dtype: str, role: str) -> bool:
    return is_float(dtype) and role == "weight"
