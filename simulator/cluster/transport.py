"""What the wire and the tasks' CPUs really achieve. docs/predict.md gives each figure's source."""

from __future__ import annotations

import math
from dataclasses import dataclass

LEAST_EFFICIENCY = 1e-6
MOST_DUPLEX_RATIO = 1_000_000


@dataclass(frozen=True, slots=True)
class Transport:
    name: str
    """The preset that the figures started from. `grpc` also has TensorFlow's control messages,
    and its arbitrary order of pulls."""
    efficiency: float = 1.0
    """The share of a link's nominal rate that carries payload."""
    request_s: float = 0.0
    """One core's time, at each end, for one request of any size."""
    copy_bytes_per_s: float = math.inf
    """How fast one core, at each end, moves payload between tensors and the network."""
    update_bytes_per_s: float = math.inf
    """How fast one core rewrites weights and slots."""
    unfairness: float = 0.0
    """The standard deviation of the logarithm of a sender's share, where senders compete."""
    burst_bytes: int = 0
    """One sender's connections take turns of this size, so their shares even out with length."""
    duplex_ratio: float = math.inf
    """While a host's link is full inwards, acknowledgements queue there. A connection out of the
    host then runs at most this many times as fast as one into it."""

    def payload_bytes_per_s(self, link_bytes_per_s: float) -> float:
        return link_bytes_per_s * self.efficiency

    def service_s(self, *, requests: float, wire_bytes: float, updated_bytes: float) -> float:
        """One core's time on a ps to serve requests, move their bytes and apply updates."""
        return (
            requests * self.request_s
            + wire_bytes / self.copy_bytes_per_s
            + updated_bytes / self.update_bytes_per_s
        )

    def to_dict(self) -> str | dict[str, object]:
        """As a config spells it: the preset, and the figures that differ from it."""
        changed = {
            key: f"{value / 1e9:.15g} GB/s" if figure.endswith("bytes_per_s") else value
            for key, figure in FIGURE_OF_KEY.items()
            if (value := getattr(self, figure)) != getattr(PRESETS[self.name], figure)
        }
        return {"name": self.name, **changed} if changed else self.name


FIGURE_OF_KEY = {
    "efficiency": "efficiency",
    "request_time": "request_s",
    "copy_rate": "copy_bytes_per_s",
    "update_rate": "update_bytes_per_s",
    "unfairness": "unfairness",
    "burst": "burst_bytes",
    "duplex_ratio": "duplex_ratio",
}

IDEAL = Transport("ideal")
GRPC = Transport(
    "grpc",
    efficiency=0.952,
    request_s=1e-4,
    copy_bytes_per_s=1e9,
    update_bytes_per_s=5e9,
    unfairness=0.5,
    burst_bytes=128 << 10,
    duplex_ratio=1.0,
)
PRESETS = {preset.name: preset for preset in (GRPC, IDEAL)}
