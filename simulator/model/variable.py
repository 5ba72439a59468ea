"""A model's variable, as the user declared it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from simulator.model.lookup import Lookup
from simulator.parsing.dtypes import ITEM_BYTES, is_float
from simulator.parsing.errors import Location
from simulator.parsing.shapes import Shape
from strategies.partitioners import Partitioner


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    shape: Shape
    dtype: str = "float32"
    trainable: bool = True
    lookup: Lookup | None = None
    init: float | None = None
    """Every element's first value; None is random, seeded by the name."""
    partitioner: Partitioner | None = None
    """None leaves it to `placement.partitioner`."""
    devices: tuple[str, ...] = ()
    """The user's pins: one device for all shards, or one for each."""
    saved_devices: tuple[str, ...] = ()
    """Likewise, where a graph file has it today. Naming a strategy drops these."""
    colocate_with: tuple[str, ...] = ()
    """Names of earlier variables or shards."""
    location: Location | None = field(default=None, compare=False)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def row_bytes(self) -> int:
        """One slice along axis 0, which is what an id fetches."""
        return math.prod(self.shape[1:]) * ITEM_BYTES[self.dtype]

    def to_dict(self) -> dict[str, object]:
        """As a config spells it, less the defaults."""
        entries = {
            "name": self.name,
            "shape": list(self.shape),
            "dtype": None if self.dtype == "float32" else self.dtype,
            "trainable": None if self.trainable == is_float(self.dtype) else self.trainable,
            "init": self.init,
            "partitioner": self.partitioner and self.partitioner.to_dict(),
            "device": _one_or_list(self.devices),
            "colocate_with": _one_or_list(self.colocate_with),
            "lookup": self.lookup and self.lookup.to_dict(),
        }
        return {key: value for key, value in entries.items() if value is not None}


def _one_or_list(texts: tuple[str, ...]) -> str | list[str] | None:
    return texts[0] if len(texts) == 1 else list(texts) or None
