"""A whole config, and its JSON Schema."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from simulator.cluster.hardware import Hardware, Rack
from simulator.cluster.jobs import KNOWN_JOBS
from simulator.config.scenario import CONFIG_VERSION
from simulator.config.schema.model import ModelSection
from simulator.config.schema.placement import PlacementSection
from simulator.config.schema.section import Section, section_for
from simulator.config.schema.transport import TransportSection
from simulator.config.schema.workload import WorkloadSection

HardwareEntry = section_for(Hardware, "HardwareEntry")
RackEntry = section_for(Rack, "RackEntry", shorthand="uplink")

_TASKS = {
    "description": "A count, a list of host:port, or {index: address}.",
    "type": ["integer", "string", "array", "object"],
    "items": {"type": "string"},
    "additionalProperties": {"type": "string"},
}
_CLUSTER = {
    "type": ["object", "string"],
    "properties": {"from": {"type": "string"}, **dict.fromkeys(KNOWN_JOBS, _TASKS)},
    "additionalProperties": _TASKS,
}


class Config(Section):
    """A placesim config."""

    version: Annotated[int, WithJsonSchema({"const": CONFIG_VERSION})] = CONFIG_VERSION
    cluster: Annotated[Any, WithJsonSchema(_CLUSTER)] = Field(
        description="jobs such as {ps: 2, worker: 4}, or the path of a TF_CONFIG or TFJob file."
    )
    hardware: dict[str, HardwareEntry] = Field(  # type: ignore[valid-type]
        {}, description="`default`, then device patterns; the more specific wins, field by field."
    )
    racks: dict[str, RackEntry] = Field(  # type: ignore[valid-type]
        {}, description="By name. `rack` under `hardware` puts a task in one."
    )
    transport: TransportSection | None = Field(
        None, description="grpc (default), ideal, or figures fitted by `placesim calibrate`."
    )
    model: ModelSection = Field(
        description="a bundled model such as resnet50, a file's path, or a list of `variables`."
    )
    placement: PlacementSection | None = None
    workload: WorkloadSection | None = None  # type: ignore[valid-type]


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Config.model_json_schema(),
        "title": "placesim config",
    }
