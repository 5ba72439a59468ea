"""What a task runs on. What the user did not declare stays None."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from simulator.cluster.device import DeviceSpec

DEFAULT_CORES = 8
"""What a CPU time assumes of a task that declares none."""


@dataclass(frozen=True, slots=True)
class Hardware:
    network_bytes_per_s: float | None = None
    """The link's nominal rate in each direction, headers included."""
    latency_s: float | None = None
    memory_bytes: int | None = None
    cores: float | None = None
    slowdown: float | None = None
    host: str | None = None

    def overlaid(self, other: Hardware) -> Hardware:
        """Field by field; `other` wins where it is set."""
        return replace(self, **{k: v for k, v in asdict(other).items() if v is not None})

    def to_dict(self) -> dict[str, object]:
        """As a config spells it."""
        rate = self.network_bytes_per_s
        entries = {
            "network": None if rate is None else f"{rate * 8 / 1e9:.15g} Gbit/s",
            "latency": self.latency_s,
            "memory": self.memory_bytes,
            "cores": self.cores,
            "slowdown": self.slowdown,
            "host": self.host,
        }
        return {key: value for key, value in entries.items() if value is not None}


HardwareRules = tuple[tuple[DeviceSpec, Hardware], ...]
"""Hardware by device pattern. A pattern sets at most `job` and `task`; `default` sets neither."""
