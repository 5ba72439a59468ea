"""The `transport` section: a preset, and the figures that differ from it."""

from __future__ import annotations

from dataclasses import replace

from simulator.cluster.transport import GRPC, PRESETS, Transport
from simulator.config.schema.section import section_for
from simulator.parsing.keys import keys_of

_Figures = section_for(Transport, "TransportFigures", shorthand="name", only_changes=True)


class TransportSection(_Figures):  # type: ignore[misc, valid-type]
    def build(self) -> Transport:
        keys = keys_of(Transport)  # An empty value is the preset's, not the field's default.
        given = {keys[name].field: each for name, each in self.given().items() if each is not None}
        return replace(PRESETS[given.get("name", GRPC.name)], **given)
