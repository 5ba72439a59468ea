"""What a model file holds: every tensor as it is stored, and the model's variables among them."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from simulator.model.lookup import Lookup
from simulator.model.row import Role, Row
from simulator.model.variable import Variable
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.errors import Location, quoted
from simulator.parsing.notice import Notice
from simulator.parsing.shapes import Shape

_MOST_NAMES_SHOWN = 4


@dataclass(frozen=True, slots=True)
class Tensor:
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
    location: Location | None = field(default=None, compare=False)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def is_optimizer_state(self) -> bool:
        return self.role in ("slot", "optimizer")

    def to_dict(self) -> dict[str, object]:
        offset, groups = (
            self.offset or (0,) * len(self.shape),
            self.groups or (f"loc:@{self.name}",),
        )
        row = Row(
            self.name, self.role, self.of, self.shape, offset, self.dtype, self.device, groups
        )
        return row.to_dict() | {"trainable": self.trainable}


@dataclass(frozen=True)
class Contents:
    """What the reader of one format found."""

    format: str
    tensors: Sequence[Tensor]
    in_creation_order: bool
    assumptions: Sequence[str] = ()
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True)
class Inventory:
    format: str
    variables: tuple[Variable, ...]
    """The model's own, whole: no slots, no optimizer state, and shards joined."""
    tensors: tuple[Tensor, ...]
    in_creation_order: bool
    assumptions: tuple[str, ...]
    warnings: tuple[Notice, ...]


def some(names: Sequence[str]) -> str:
    """Names for a sentence.

    >>> some(["a", "b", "c", "d", "e", "f"])
    "'a', 'b', 'c', 'd' and 2 more"
    """
    shown = ", ".join(map(quoted, names[:_MOST_NAMES_SHOWN]))
    hidden = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def remark(opening: str, names: Sequence[str]) -> list[str]:
    """A sentence that lists the names, or none if there are none."""
    return [f"{opening}: {some(names)}."] if names else []


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def natural_order(text: str) -> list[str]:
    """A sort key that puts `layer_2` before `layer_10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
