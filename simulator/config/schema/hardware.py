"""An entry of the `hardware` section."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import Field

from simulator.cluster.hardware import Hardware
from simulator.config.schema.section import Section
from simulator.config.schema.values import PositiveBytes, Rate, Seconds, Text, within
from simulator.parsing.numbers import parse_number


def _parse_cores(value: object) -> float:
    millicores = re.fullmatch(r"\s*([0-9]+)m\s*", str(value))  # as Kubernetes writes them
    return parse_number(millicores[1]) / 1000 if millicores else parse_number(value)


def _parse_slowdown(value: object) -> float:
    return parse_number(str(value).strip().rstrip("xX"))


class HardwareEntry(Section):
    network: Rate | None = Field(
        None, description="The link's rate in each direction, such as 10 Gbit/s."
    )
    latency: Seconds | None = Field(None, description="One-way delay, such as 50 us.")
    memory: PositiveBytes | None = Field(None, description="The task's memory, such as 64 GiB.")
    cores: Annotated[float, within(_parse_cores, 0.001, 100_000)] | None = Field(
        None, description="CPU cores that the task may use."
    )
    slowdown: Annotated[float, within(_parse_slowdown, 0.001, 1_000_000)] | None = Field(
        None, description="Multiplies a worker's compute time, or a ps's update time."
    )
    host: Text | None = Field(
        None, description="Tasks on one host share its link. Overrules the address."
    )

    def build(self) -> Hardware:
        host = self.host.strip().lower() if self.host else None
        return Hardware(self.network, self.latency, self.memory, self.cores, self.slowdown, host)
