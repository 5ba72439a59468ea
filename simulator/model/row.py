"""One line of the variable table: a variable, a shard, a slot, or an optimizer's scalar."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.shapes import Shape

Role = Literal["variable", "shard", "slot", "optimizer"]


class Row(NamedTuple):
    name: str
    role: Role
    of: str | None
    """A shard's variable, or a slot's variable or shard."""
    shape: Shape
    offset: Shape
    dtype: str
    device: str | None
    groups: tuple[str, ...]

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "role": self.role,
            "of": self.of,
            "shape": list(self.shape),
            "offset": list(self.offset),
            "dtype": self.dtype,
            "bytes": self.bytes,
            "device": self.device,
            "groups": list(self.groups),
        }
