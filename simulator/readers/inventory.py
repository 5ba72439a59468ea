"""What a file holds: a model's tensors and the variables among them, or a cluster's jobs."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from simulator.cluster.hardware import HardwareRules
from simulator.cluster.jobs import Jobs
from simulator.findings.finding import Finding
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.lookup import Lookup
from simulator.model.row import Role, Row
from simulator.model.storage import Storage
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES, is_float
from simulator.parsing.errors import Location, Problem
from simulator.parsing.shapes import Shape

WHAT_IS_READ = (
    "Give a TensorFlow checkpoint, its listing, a SavedModel or a graph; a .keras, .h5, "
    ".safetensors, .onnx or .pt file; or a CSV with `name` and `shape` columns. To get one, call "
    '`model.save("model.keras")` in your program, or use the `capture` command on it.'
)
NOT_READ = f"is not a kind of model file that placesim reads. {WHAT_IS_READ}"
_NOT_LEARNED = re.compile(
    r"(?:^|[./])(?:moving_(?:mean|variance|stddev)|running_(?:mean|var)|inv_freq|masked_bias"
    r"|num_batches_tracked|global_step)(?:_\d+)?(?::0)?$"
)
_ATTENTION_MASK = re.compile(r"(?:attn|attention)\.bias$")


@dataclass(frozen=True, slots=True)
class StoredTensor:
    """One entry of a file."""

    name: str
    shape: Shape
    dtype: str
    trainable: bool | None = None
    """None where the file does not say; an Inventory's tensors all have an answer."""
    role: Role = "variable"
    of: str | None = None
    """The variable of a shard; the variable or shard of a slot, where it can be told."""
    offset: Shape | None = None
    device: str | None = None
    groups: tuple[str, ...] = ()
    lookup: Lookup | None = None
    optimizer: OptimizerSpec | None = None
    """As a sheet states it."""
    saved_optimizer: OptimizerSpec | None = None
    """As the file's slots or settings suggest it."""
    use_resource: bool = True
    storage: Storage | None = None
    saved_as: str = ""
    """The file's name for a hash table's values."""
    has_real_name: bool = True
    """Whether the program calls it by this name."""
    location: Location | None = field(default=None, compare=False)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def is_optimizer_state(self) -> bool:
        return self.role in ("slot", "optimizer")

    def to_dict(self) -> dict[str, object]:
        offset = self.offset or (0,) * len(self.shape)
        groups = self.groups or (f"loc:@{self.name}",)
        row = Row(
            self.name, self.role, self.of, self.shape, offset, self.dtype, self.device, groups
        )
        optimizer = self.optimizer or self.saved_optimizer
        suggestion = {"optimizer": optimizer.to_dict()} if optimizer else {}
        storage = {"storage": self.storage.name} if self.storage else {}
        return row.to_dict() | {"trainable": self.trainable, **suggestion, **storage}


@dataclass(frozen=True)
class Contents:
    """What the reader of one format found."""

    format: str
    tensors: Sequence[StoredTensor]
    in_creation_order: bool
    assumed: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()
    is_keras_3: bool = False
    optimizer: OptimizerSpec | None = None
    """One for every trainable variable, such as a Keras model was compiled with."""


@dataclass(frozen=True)
class Inventory:
    format: str
    variables: tuple[VariableSpec, ...]
    """The model's own, whole: no slots, no optimizer state, and shards joined."""
    tensors: tuple[StoredTensor, ...]
    in_creation_order: bool
    assumed: tuple[Finding, ...]
    warnings: tuple[Finding, ...]

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(each.message for each in self.assumed)


@dataclass(frozen=True)
class ClusterFile:
    format: str
    jobs: Jobs
    hardware: HardwareRules = ()
    assumed: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    uncounted: Mapping[str, Problem] = field(default_factory=dict)
    """The jobs whose size the file leaves open."""

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(each.message for each in self.assumed)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def natural_order(text: str) -> list[str]:
    """A sort key that puts `layer_2` before `layer_10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def is_trainable(tensor: StoredTensor) -> bool:
    """What the file says; or else true of floats, but for running statistics and masks."""
    if tensor.trainable is not None:
        return tensor.trainable
    is_mask = len(tensor.shape) == 4 and _ATTENTION_MASK.search(tensor.name)
    return is_float(tensor.dtype) and not is_mask and not _NOT_LEARNED.search(tensor.name)
