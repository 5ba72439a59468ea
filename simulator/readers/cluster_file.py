"""What a cluster file holds."""

from __future__ import annotations

from dataclasses import dataclass

from simulator.cluster.hardware import HardwareRules
from simulator.cluster.jobs import Jobs


@dataclass(frozen=True)
class ClusterFile:
    format: str
    jobs: Jobs
    hardware: HardwareRules = ()
    assumptions: tuple[str, ...] = ()
