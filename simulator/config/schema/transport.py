"""The `transport` section."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from simulator.cluster.transport import (
    FIGURE_OF_KEY,
    LEAST_EFFICIENCY,
    MOST_DUPLEX_RATIO,
    PRESETS,
    Transport,
)
from simulator.config.schema.section import Section
from simulator.config.schema.values import Bytes, Rate, Seconds, one_of, within
from simulator.parsing.numbers import parse_number


class TransportSection(Section):
    shorthand = "name"

    name: Annotated[str, one_of(PRESETS)] = Field("grpc", description="The figures to start from.")
    efficiency: Annotated[float, within(parse_number, LEAST_EFFICIENCY, 1)] | None = Field(
        None, description="The share of a link's nominal rate that carries payload."
    )
    request_time: Seconds | None = Field(
        None, description="One core's time, at each end, for one request, such as 100 us."
    )
    copy_rate: Rate | None = Field(
        None, description="How fast one core sends or receives payload, such as 1 GB/s."
    )
    update_rate: Rate | None = Field(
        None, description="How fast one core rewrites weights and slots, such as 5 GB/s."
    )
    unfairness: Annotated[float, within(parse_number, 0, 2)] | None = Field(
        None, description="The spread of competing senders' shares of a link; 0 is even."
    )
    burst: Bytes | None = Field(
        None, description="The size of the turns that one sender's connections take."
    )
    duplex_ratio: Annotated[float, within(parse_number, 1, MOST_DUPLEX_RATIO)] | None = Field(
        None,
        description="The most that a connection out of a host outruns one into its full link.",
    )

    def build(self) -> Transport:
        given = {figure: getattr(self, key) for key, figure in FIGURE_OF_KEY.items()}
        return replace(PRESETS[self.name], **{k: v for k, v in given.items() if v is not None})
