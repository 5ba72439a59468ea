"""What the wire and the ps's CPU really achieve."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass


@dataclass(frozen=True, slots=True)
class Transport:
    name: str
    efficiency: float
    """The share of a link's nominal rate that carries payload."""
    request_s: float
    """One core's time to serve one request, whatever its size."""
    update_bytes_per_s: float
    """How fast one core rewrites weights and slots."""

    def payload_bytes_per_s(self, link_bytes_per_s: float) -> float:
        return link_bytes_per_s * self.efficiency

    def service_s(self, *, requests: float, wire_bytes: float, updated_bytes: float) -> float:
        """One core's time on a ps to serve requests, move their bytes and apply updates."""
        return requests * self.request_s + updated_bytes / self.update_bytes_per_s

    def to_dict(self) -> str | dict[str, object]:
        """As a config spells it."""
        return self.name if self in (IDEAL, GRPC) else asdict(self)


IDEAL = Transport("ideal", efficiency=1.0, request_s=0.0, update_bytes_per_s=math.inf)
GRPC = Transport("grpc", efficiency=1448 / 1514, request_s=1e-4, update_bytes_per_s=5e9)
