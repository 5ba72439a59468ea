"""The answer of `compare`: placements of one scenario side by side, and which to use."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simulator.config.scenario import Scenario
from simulator.display import Displayed
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_bytes, format_bytes_up, format_seconds
from simulator.placement.placement import JSON_VERSION
from simulator.studies.trial import NOISE, Failure, Trial, study_warnings
from strategies.partitioners import Auto, MinSize, Partitioner, Whole

_TIE = 0.01
_MEASURED_KEYS = ("tasks", "imbalance", "timing", "weights_sum", "scale", "assumptions", "warnings")


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    scenario: Scenario
    rows: tuple[Trial, ...]
    """In the order tried, which starts with the config's own setting. Never empty."""
    current: Trial | None
    """The config's own setting, and the baseline for speed-ups; None if it cannot be placed."""
    failures: tuple[Failure, ...] = ()

    @property
    def fits(self) -> bool:
        """Whether any row does."""
        return self.best is not None

    @cached_property
    def best(self) -> Trial | None:
        """The fastest row that fits; of those within 1% of it, the one with the fewest pieces."""
        fitting = [row for row in self.rows if row.fits]
        usable = [row for row in fitting if not _over_grpc_limit(row)] or fitting
        least = min((row.cost for row in usable), default=0)
        tied = [row for row in usable if row.cost <= least * (1 + _TIE)]
        return min(tied, key=lambda row: (row.pieces, row.cost), default=None)

    @cached_property
    def recommended(self) -> Trial | None:
        """The best row, or the current one if it works and the gain would be within noise."""
        best, current = self.best, self.current
        if best is None or current is None or self._fault_of_current():
            return best
        return current if current.cost <= best.cost * (1 + NOISE) else best

    def speedup(self, row: Trial) -> float | None:
        """The current row's predicted step over this row's."""
        baseline_s = self.current and self.current.step_s
        return baseline_s / row.step_s if baseline_s and row.step_s else None

    def measured_speedup(self, row: Trial) -> float | None:
        baseline = self.current and self.current.measured
        if not baseline or not row.measured:
            return None
        return baseline.timing.step_s / row.measured.timing.step_s

    @property
    def recommendation(self) -> str:
        row, current = self.recommended, self.current
        if row is None:
            nearest = self._shown
            return (
                f"Nothing fits: the nearest, {nearest.label}, is "
                f"{format_bytes_up(nearest.excess_bytes)} over on its fullest ps. "
                "Add memory, or find how many ps would do with `placesim size`."
            )
        if row is current:
            return f"Keep {row.label}: {self._why_keep(row)}."
        if current is None or self._fault_of_current():
            return f"Use {_setting(row)}: the current setting {self._fault_of_current()}."
        return f"Use {_setting(row)}: {_gain(row, current)}."

    def _fault_of_current(self) -> str | None:
        if self.current is None:
            return "cannot be placed"
        if not self.current.fits:
            return "does not fit in memory"
        if _over_grpc_limit(self.current) and self.best and not _over_grpc_limit(self.best):
            return "sends a message over gRPC's limit"
        return None

    def _why_keep(self, row: Trial) -> str:
        if row.ps and all(each.is_pinned for each in self.rows):
            return "every variable is pinned, so no strategy can move one"
        gain = "is predicted to be faster" if row.predicted else "lowers the busiest ps's traffic"
        others = "nothing else" if all(each.fits for each in self.rows) else "nothing that fits"
        return f"{others} {gain} by more than {NOISE:.0%}"

    @property
    def _shown(self) -> Trial:
        return self.recommended or min(self.rows, key=lambda row: row.excess_bytes)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return self._shown.answer.assumptions

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return study_warnings(self._shown, self.failures)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim compare`. Rows are referred to by their index in `results`."""
        marked = {"current": self.current, "best": self.best, "recommended": self.recommended}
        return {
            "version": JSON_VERSION,
            "results": [self._result(row) for row in self.rows],
            **{key: row and self.rows.index(row) for key, row in marked.items()},
            "recommendation": self.recommendation,
            "failures": [failure.to_dict() for failure in self.failures],
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }

    def _result(self, row: Trial) -> dict[str, Any]:
        measured = None
        if row.measured:
            run = row.measured.to_dict()
            measured = {key: run[key] for key in _MEASURED_KEYS}
            measured["speedup"] = self.measured_speedup(row)
        own = {"label": row.label, "fits": row.fits, "speedup": self.speedup(row)}
        own["measured"] = measured
        return row.answer.to_dict() | own

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.rows)} placements. {self.recommendation}>"


def partitioner_of(scenario: Scenario, strategy_name: str) -> Partitioner:
    """The config's, or else the one that this strategy gets by default."""
    return scenario.placement.partitioner or (Auto() if strategy_name == "balanced" else Whole())


def _over_grpc_limit(row: Trial) -> bool:
    return any(warning.code == "grpc_limit" for warning in row.placement.warnings)


def _setting(row: Trial) -> str:
    """A row as the user would write it in the config."""
    strategy = row.placement.strategy
    partitioner = partitioner_of(row.placement.scenario, strategy)
    spelled = partitioner.name
    if isinstance(partitioner, MinSize):
        spelled = f"{{name: min_size, max_shards: {partitioner.max_shards}}}"
    return f"{strategy} with `partitioner: {spelled}`"


def _gain(row: Trial, current: Trial) -> str:
    if row.step_s and current.step_s:
        return (
            f"a predicted step of {format_seconds(row.step_s)}, "
            f"{current.step_s / row.step_s:.2f} times as fast as {current.label}"
        )
    return (
        f"its busiest ps carries {format_bytes(row.traffic_bytes)} a step, against "
        f"{format_bytes(current.traffic_bytes)} under {current.label}"
    )
