"""What only the flow model knows of a result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from simulator.engines.result import Cause


class Utilisation(NamedTuple):
    """The shares of the time that a task's cores, and its host's link each way, are in full use."""

    send: float = 0.0
    receive: float = 0.0
    cpu: float = 0.0


@dataclass(frozen=True, slots=True)
class Prediction:
    utilisation: Mapping[str, Utilisation]
    """By device."""
    step_shares: Mapping[str, float]
    """By device, each worker's share of the steps while all are active."""
    causes: tuple[Cause, ...]
    """The variables behind the bottleneck, the largest first."""
    worker_steps_per_s_range: tuple[float, float]
    """Nine real runs in ten should lie in it: it has both chance and the model's error."""
    speedup_over_one_machine: float | None
    """Against one worker that only computes; None if no compute time is given."""
    is_approximate: bool

    def task_entries(self, device: str) -> dict[str, Any]:
        return {"utilisation": self.utilisation[device]._asdict()}

    def timing_entries(self) -> dict[str, Any]:
        return {
            "worker_steps_per_s_range": list(self.worker_steps_per_s_range),
            "speedup_over_one_machine": self.speedup_over_one_machine,
            "bottleneck_variables": [cause._asdict() for cause in self.causes],
            "approximate": self.is_approximate,
        }

    def entries(self) -> dict[str, Any]:
        return {}
