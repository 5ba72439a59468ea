"""A whole config: its sections, where each key belongs, and its JSON Schema."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, SkipValidation, WrapValidator

from simulator.cluster.hardware import Hardware, Rack
from simulator.cluster.jobs import KNOWN_JOBS
from simulator.cluster.transport import GRPC, PRESETS, Transport
from simulator.config.scenario import Checkpoint, Job, Model, PlacementSettings
from simulator.config.schema.entries import (
    OptimizerEntry,
    PartitionerEntry,
    PipelineEntries,
    StrategyEntry,
)
from simulator.config.schema.lookup import LookupEntry
from simulator.config.schema.section import Declared, Section, section_for
from simulator.config.workload import Workload
from simulator.model.variable import VariableSpec
from simulator.parsing.keys import keys_of

_IN_A_VARIABLE: dict[str, Any] = {
    "partitioner": PartitionerEntry,
    "today_partitioner": PartitionerEntry,
    "lookup": LookupEntry,
    "optimizer": OptimizerEntry,
}
# Typed as Any, because a type checker cannot take a class made by a call for an annotation.
HardwareEntry: Any = section_for(Hardware, "HardwareEntry")
RackEntry: Any = section_for(Rack, "RackEntry", shorthand="uplink")
TransportSection: Any = section_for(
    Transport, "TransportSection", shorthand="name", only_changes=True
)
VariableEntry: Any = section_for(VariableSpec, "VariableEntry", **_IN_A_VARIABLE)
OverrideEntry: Any = section_for(
    VariableSpec, "OverrideEntry", only_changes=True, without=["name"], **_IN_A_VARIABLE
)
# Its entries are checked one by one, so that a bad one does not hide the others.
ModelSection: Any = section_for(
    Model,
    "ModelSection",
    shorthand="from",
    variables=SkipValidation[list[VariableEntry]],
    overrides=SkipValidation[dict[str, OverrideEntry]],
)
PlacementSection: Any = section_for(
    PlacementSettings,
    "PlacementSection",
    strategy=StrategyEntry,
    partitioner=PartitionerEntry,
    today_partitioner=PartitionerEntry,
)
WorkloadSection: Any = section_for(
    Workload, "WorkloadSection", optimizer=OptimizerEntry, input=PipelineEntries
)
CheckpointEntry: Any = section_for(Checkpoint, "CheckpointEntry")
JobSection: Any = section_for(Job, "JobSection", checkpoint=CheckpointEntry)

_LATER = WrapValidator(lambda raw, _: raw)
"""Each part is checked by itself, so that a mistake in one does not hide those of another."""
_Jobs = dict[str, int | str | list[str] | dict[str, str | int]]


class Config(Section):
    """A placesim config."""

    version: Annotated[Literal[1], _LATER] = 1
    cluster: Annotated[_Jobs | str, _LATER] = Field(
        description="jobs such as {ps: 2, worker: 4}, or the path of a TF_CONFIG or TFJob file."
    )
    hardware: Annotated[dict[str, HardwareEntry], _LATER] = Field(
        {}, description="`default`, then device patterns; the more specific wins, field by field."
    )
    racks: Annotated[dict[str, RackEntry], _LATER] = Field(
        {}, description="The racks, by name. `rack` under `hardware` puts a task in one."
    )
    transport: Annotated[TransportSection | None, _LATER] = Field(
        None, description="grpc (default), ideal, or parameters fitted by `placesim calibrate`."
    )
    model: Annotated[ModelSection, _LATER] = Field(
        description="a bundled model such as resnet50, a file's path, or a list of `variables`."
    )
    placement: Annotated[PlacementSection | None, _LATER] = None
    workload: Annotated[WorkloadSection | None, _LATER] = None
    job: Annotated[JobSection | None, _LATER] = None


def transport_of(section: Declared[Transport]) -> Transport:
    """A preset with the parameters given. An empty value is the preset's."""
    keys = keys_of(Transport)
    given = {keys[name].field: each for name, each in section.given().items() if each is not None}
    return replace(PRESETS[given.get("name", GRPC.name)], **given)


def placement_of(section: Declared[PlacementSettings]) -> PlacementSettings:
    changes = section.changes()
    if strategy := changes.get("strategy"):
        changes |= {"strategy": strategy.name, "seed": strategy.seed}
    return PlacementSettings(**changes)


def job_of(section: Declared[Job]) -> Job:
    changes = section.changes()
    checkpoint = changes.get("checkpoint")
    return Job(**changes | {"checkpoint": checkpoint and checkpoint.build()})


@cache
def key_homes() -> Mapping[str, tuple[str, ...]]:
    """Where each key may stand, as a message says it."""
    places = {
        "at the top level": Config.model_fields,
        "under `cluster`": KNOWN_JOBS,
        "under `hardware.default`": HardwareEntry.model_fields,
        "under a rack in `racks`": RackEntry.model_fields,
        "under `transport`": TransportSection.model_fields,
        "under `model`": ModelSection.model_fields,
        "in a variable": VariableEntry.model_fields,
        "in a variable's `lookup`": LookupEntry.model_fields,
        "under `placement`": PlacementSection.model_fields,
        "under `placement.strategy`": StrategyEntry.model_fields,
        "in a `partitioner`": PartitionerEntry.model_fields,
        "under `workload`": WorkloadSection.model_fields,
        "under `job`": JobSection.model_fields,
        "under `job.checkpoint`": CheckpointEntry.model_fields,
        "in an `optimizer`": OptimizerEntry.model_fields,
    }
    homes: dict[str, tuple[str, ...]] = {}
    for place, keys in places.items():
        for key in keys:
            homes[key] = (*homes.get(key, ()), place)
    del homes["name"]  # it stands in too many places for any to be a hint
    return homes


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Config.model_json_schema(),
        "title": "placesim config",
    }
