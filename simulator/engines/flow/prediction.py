"""What only the flow model knows of a result."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simulator.findings.limits import Cause, Limit


class Utilisation(NamedTuple):
    """The shares of the time that a task's cores, and its host's link each way, are in full use."""

    send: float = 0.0
    receive: float = 0.0
    cpu: float = 0.0


class Errors(NamedTuple):
    """Spreads of the logarithm of a rate, each of which holds nine runs in ten."""

    slower: float = 0.0
    faster: float = 0.0
    """Those two are from chance and from how links are shared, so they are one job's own."""
    common: float = 0.0
    """Either way, from hardware that another prediction for the same cluster has too."""

    def around(self, rate: float) -> tuple[float, float]:
        less, more = (math.exp(math.hypot(own, self.common)) for own in self[:2])
        return rate / less, rate * more


@dataclass(frozen=True, slots=True)
class Prediction:
    utilisation: Mapping[str, Utilisation]
    """By device."""
    step_shares: Mapping[str, float]
    """By device, each worker's share of the steps while all are active."""
    bottleneck: Callable[[], Limit] = field(compare=False, repr=False)
    worker_steps_per_s_range: tuple[float, float]
    """The 90% prediction interval, from both chance and the model's error."""
    speedup_over_one_machine: float | None
    """Against one worker that only computes; None if no compute time is given."""
    is_approximate: bool
    errors: Errors

    @property
    def causes(self) -> Sequence[Cause]:
        """The variables behind the bottleneck, the largest first."""
        return self.bottleneck().causes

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
