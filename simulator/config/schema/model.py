"""The `model` section."""

from __future__ import annotations

from typing import Any

from pydantic import Field, SkipValidation

from simulator.config.schema.lookup import LookupEntry
from simulator.config.schema.placement import PartitionerEntry
from simulator.config.schema.section import Section
from simulator.config.schema.values import (
    Dimensions,
    Dtype,
    Number,
    Text,
    Texts,
    Truth,
)
from simulator.model.variable import Variable
from simulator.parsing.dtypes import is_float
from simulator.parsing.errors import Location


class OverrideEntry(Section):
    shape: Dimensions | None = Field(None, description="Such as [512, 256]; [] is a scalar.")
    dtype: Dtype | None = Field(None, description="Default float32.")
    trainable: Truth | None = Field(None, description="Default: true for floats only.")
    init: Number | None = Field(
        None, description="Every element's first value. Default: random, seeded by the name."
    )
    partitioner: PartitionerEntry | None = Field(None, description="How to split this variable.")
    device: Texts | None = Field(None, description="A pin: one device, or one for each shard.")
    colocate_with: Texts | None = Field(
        None, description="Earlier variables or shards that this one stays with."
    )
    lookup: LookupEntry | None = Field(
        None, description="Makes it an embedding table: only the rows looked up travel."
    )

    def changes(self, base: Variable | None) -> dict[str, Any]:
        """Variable's fields for the keys given. An empty value clears what can be cleared."""
        found: dict[str, Any] = {
            key: value
            for key in ("shape", "dtype", "trainable")
            if (value := getattr(self, key)) is not None
        }
        given = self.model_fields_set
        if self.dtype and not is_float(self.dtype):
            found.setdefault("trainable", False)
        if "init" in given:
            found["init"] = self.init
        if "partitioner" in given:
            found |= {"partitioner": self.partitioner and self.partitioner.build()}
            found |= {"saved_devices": ()}  # they belonged to the old shards
        if "device" in given:
            found["devices"] = self.device or ()
        if "colocate_with" in given:
            found["colocate_with"] = self.colocate_with or ()
        if "lookup" in given:
            found["lookup"] = self.lookup and self.lookup.over(base.lookup if base else None)
        return found


class VariableEntry(OverrideEntry):
    name: Text = Field(description="any text.")
    shape: Dimensions = Field(description="a list such as [512, 256], or [] for a scalar.")

    def build(self, location: Location | None) -> Variable:
        return Variable(self.name, location=location, **self.changes(None))


class ModelSection(Section):
    """Its entries are checked one by one, so that a bad one does not hide the others."""

    shorthand = "from"

    source: Text | None = Field(
        None, alias="from", description="A bundled model's name, or the path of a model file."
    )
    variables: SkipValidation[list[VariableEntry]] = Field(
        [], description="Created after those of `from`, in this order."
    )
    overrides: SkipValidation[dict[str, OverrideEntry]] = Field(
        {}, description="Fields for the variables whose names match a glob."
    )
