"""The `transport` section."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from simulator.cluster.transport import GRPC, IDEAL, Transport
from simulator.config.schema.section import Section
from simulator.config.schema.values import one_of, within
from simulator.parsing.numbers import parse_number


class TransportSection(Section):
    shorthand = "name"

    name: Annotated[str, one_of(["grpc", "ideal"])] = Field(
        "grpc", description="The figures to start from."
    )
    efficiency: Annotated[float, within(parse_number, above=0, most=1)] | None = Field(
        None, description="The share of a link's nominal rate that carries payload."
    )

    def build(self) -> Transport:
        base = GRPC if self.name == "grpc" else IDEAL
        return replace(base, efficiency=self.efficiency or base.efficiency)
