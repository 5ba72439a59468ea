"""What a task runs on. What the user did not declare stays None."""

from __future__ import annotations

import math
import re
from dataclasses import MISSING, asdict, dataclass, replace

from simulator.cluster.device import DeviceSpec
from simulator.parsing.keys import (
    LABEL,
    RATE,
    SECONDS,
    ValueKind,
    key,
    plain_word,
    to_config,
    within,
)
from simulator.parsing.numbers import parse_integer, parse_number
from simulator.parsing.units import parse_bytes, parse_seconds

DEFAULT_CORES = 8
"""What a CPU time assumes of a task that declares none."""


def parse_cores(value: object) -> float:
    millicores = re.fullmatch(r"\s*([0-9]+)m\s*", str(value))  # as Kubernetes writes them
    return parse_number(millicores[1]) / 1000 if millicores else parse_number(value)


def _parse_slowdown(value: object) -> float:
    return parse_number(str(value).strip().rstrip("xX"))


def _parse_price(value: object) -> float:
    return parse_number(re.sub(r"[$€£¥₹]|/\s*h(r|our)?\s*$", "", str(value)))


def _parse_lifetime(value: object) -> float:
    return math.inf if plain_word(value) == "never" else parse_seconds(value)


PRICE = within(_parse_price, 0)
_LIFETIME = replace(
    within(_parse_lifetime, 1), write=lambda seconds: "never" if seconds == math.inf else seconds
)


def _memory(least_bytes: int) -> ValueKind:
    """A small size is written with its unit, since a bare one would be questioned."""
    kind = within(parse_bytes, least_bytes)
    return replace(kind, write=lambda size: size if size >= 1 << 20 else f"{size} B")


@dataclass(frozen=True, slots=True)
class Hardware:
    network_bytes_per_s: float | None = key(
        RATE, "The link's nominal rate in each direction, such as 10 Gbit/s.", name="network"
    )
    latency_s: float | None = key(SECONDS, "One-way delay, such as 50 us.", name="latency")
    memory_bytes: int | None = key(_memory(1), "The task's memory, such as 64 GiB.", name="memory")
    cores: float | None = key(
        within(parse_cores, 0.001, 100_000), "CPU cores. Tasks on one host share them."
    )
    slowdown: float | None = key(
        within(_parse_slowdown, 0.001, 1_000_000),
        "Multiplies a worker's compute time, or a ps's update time.",
    )
    host: str | None = key(LABEL, "Tasks on one host share its link. Overrules the address.")
    rack: str | None = key(LABEL, "One of `racks`. Traffic between racks crosses their uplinks.")
    price_per_hour: float | None = key(
        PRICE, "What one task costs for an hour, in any currency.", name="price"
    )
    reserved_bytes: int | None = key(
        _memory(0), "The runtime's part of `memory`, which variables may not use.", name="reserved"
    )
    accelerators: int | None = key(
        within(parse_integer, 1, 1024),
        "A worker's local replicas, whose gradients are summed before a push. Default 1.",
    )
    mean_lifetime_s: float | None = key(
        _LIFETIME,
        "The mean time until the task is preempted, such as 40 h. Default: never.",
        name="mean_lifetime",
    )

    def overlaid(self, other: Hardware) -> Hardware:
        """Field by field; `other` wins where it is set."""
        return replace(self, **{k: v for k, v in asdict(other).items() if v is not None})

    def to_dict(self) -> dict[str, object]:
        return to_config(self)


HardwareRules = tuple[tuple[DeviceSpec, Hardware], ...]
"""Hardware by device pattern. A pattern sets at most `job` and `task`; `default` sets neither."""


@dataclass(frozen=True, slots=True)
class Rack:
    uplink_bytes_per_s: float = key(
        RATE,
        "its rate to the other racks, in each direction, such as 40 Gbit/s.",
        name="uplink",
        default=MISSING,
    )
