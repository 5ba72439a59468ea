"""One row of a study: a placement, and what is known of its speed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simulator.engines.result import Result
from simulator.parsing.errors import InputError
from simulator.parsing.notice import Notice
from simulator.placement.placement import Placement

NOISE = 0.05
"""A smaller gain is not worth acting on: two runs of one real job can differ by as much."""

NO_LINK_RATE = Notice(
    "no_link_rate",
    "No link rate is declared, so no step time is predicted, and rows are ranked by the busiest "
    "ps's traffic. Add `--set hardware.default.network=10Gbit/s`, with your own rate.",
)

Progress = Callable[[str], None]
"""Is told what a study is about to do, such as "3 of 16: 3 ps and 8 workers"."""


@dataclass(frozen=True, eq=False)
class Trial:
    label: str
    """What sets it apart from the study's other rows."""
    placement: Placement
    predicted: Result | None
    """None when no link rate is declared."""
    measured: Result | None = None
    """A run on Ray, if one was asked for."""

    @property
    def ps(self) -> int:
        return len(self.placement.ps_loads)

    @property
    def workers(self) -> int:
        return len(self.placement.scenario.workers)

    @property
    def fits(self) -> bool:
        return self.placement.fits

    @property
    def pieces(self) -> int:
        return len(self.placement.shards)

    @property
    def needed_bytes(self) -> int:
        """On the fullest ps: weights, slots, and a gradient in flight from each worker."""
        return max(load.needed_bytes for load in self.placement.ps_loads or self.placement.loads)

    @property
    def traffic_bytes(self) -> int:
        """On the busiest ps, in one step of every worker."""
        return self.placement.hot.traffic_bytes

    @property
    def step_s(self) -> float | None:
        return self.predicted.timing.step_s if self.predicted else None

    @property
    def cost(self) -> float:
        """What rows are ranked by: the predicted step, or without one the busiest ps's traffic."""
        return self.traffic_bytes if self.step_s is None else self.step_s

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim predict`, or of `placesim place` when nothing is predicted."""
        return (self.predicted or self.placement).to_dict()


@dataclass(frozen=True, slots=True)
class Failure:
    """A row that could not be placed."""

    label: str
    error: InputError

    @property
    def reason(self) -> str:
        return str(self.error.problems[0])

    @property
    def warning(self) -> Notice:
        return Notice("not_placed", f"{self.label} cannot be placed: {self.reason}")

    def to_dict(self) -> dict[str, str]:
        return {"label": self.label, "reason": self.reason}
