"""The `model` section."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, SkipValidation

from simulator.config.schema.lookup import LookupEntry
from simulator.config.schema.placement import PartitionerEntry
from simulator.config.schema.section import Declared, Section, section_for
from simulator.config.schema.workload import OptimizerEntry
from simulator.model.variable import VariableSpec, trainable_by_default
from simulator.parsing.keys import TEXT

_SECTIONS: dict[str, Any] = {
    "partitioner": PartitionerEntry,
    "lookup": LookupEntry,
    "optimizer": OptimizerEntry,
}
VariableEntry = section_for(VariableSpec, "VariableEntry", **_SECTIONS)
OverrideEntry = section_for(
    VariableSpec, "OverrideEntry", only_changes=True, without=["name"], **_SECTIONS
)


def variable_changes(entry: Declared[VariableSpec], base: VariableSpec | None) -> dict[str, Any]:
    """The fields that an entry sets, in a new variable or over `base`."""
    found = entry.changes()
    for name in ("shape", "dtype", "trainable"):  # these cannot be cleared
        if getattr(entry, name) is None:
            found.pop(name, None)
    if not trainable_by_default(found.get("dtype", "float32"), found.get("role", "weight")):
        found.setdefault("trainable", False)
    if "partitioner" in found:
        found["saved_devices"] = ()  # they belonged to the old shards
    if found.get("lookup"):
        found["lookup"] = found["lookup"].over(base.lookup if base else None)
    return found


class ModelSection(Section):
    """Its entries are checked one by one, so that a bad one does not hide the others."""

    shorthand = "from"

    source: Annotated[str, TEXT] | None = Field(
        None, alias="from", description="A bundled model's name, or the path of a model file."
    )
    variables: SkipValidation[list[VariableEntry]] = Field(  # type: ignore[valid-type]
        [], description="Created after those of `from`, in this order."
    )
    overrides: SkipValidation[dict[str, OverrideEntry]] = Field(  # type: ignore[valid-type]
        {}, description="Fields for the variables whose names match a glob."
    )
