"""The answer of `size`: one placement rule on clusters of several sizes, and which is enough."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from simulator.config.scenario import AS_SAVED, Scenario
from simulator.display import Displayed
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_bytes_up, format_seconds
from simulator.placement.placement import JSON_VERSION
from simulator.studies.trial import NOISE, Failure, Trial, study_warnings

_ASSUMPTIONS = (
    "Memory is weights, slots and one gradient from each worker, with no headroom: add room for "
    "TensorFlow itself, its receive buffers and checkpoints.",
    "A task that the config lacks gets a host of its own, and its job's hardware, or else that of "
    "the job's weakest task.",
)
_HOT = 1.5
"""A ps with this many times its even share is a fault of the placement, not of the cluster."""


@dataclass(frozen=True)
class Series:
    """The rows of one worker count, by ps count."""

    workers: int
    rows: tuple[Trial, ...]
    smallest_fit: Trial | None
    knee: Trial | None
    """The fewest ps within 5% of the best; None if that is the most tried, or nothing fits."""
    on_target: Trial | None
    """The fewest ps that fit and meet the target step time."""


@dataclass(frozen=True, repr=False)
class Sizing(Displayed):
    scenario: Scenario
    rows: tuple[Trial, ...]
    """By worker count, then by ps count. Never empty."""
    target_step_s: float | None = None
    failures: tuple[Failure, ...] = ()

    @cached_property
    def series(self) -> tuple[Series, ...]:
        groups = groupby(self.rows, key=lambda row: row.workers)
        return tuple(self._series(workers, tuple(rows)) for workers, rows in groups)

    def _series(self, workers: int, rows: tuple[Trial, ...]) -> Series:
        fitting = [row for row in rows if row.fits]
        on_target = _smallest(filter(self.meets_target, fitting))
        return Series(workers, rows, _smallest(fitting), _knee(rows), on_target)

    @cached_property
    def worker_knees(self) -> tuple[Trial, ...]:
        """For each ps count that has one, the fewest workers within 5% of the best throughput."""
        by_ps = groupby(sorted(self.rows, key=lambda row: row.ps), key=lambda row: row.ps)
        knees = (_knee(tuple(rows)) for _, rows in by_ps)
        return tuple(knee for knee in knees if knee and knee.predicted)

    def meets_target(self, row: Trial) -> bool:
        step_s, target_s = row.step_s, self.target_step_s
        return step_s is not None and target_s is not None and step_s <= target_s

    @property
    def fits(self) -> bool:
        """Whether any size does."""
        return self.smallest_fit is not None

    @property
    def current(self) -> Trial | None:
        """The config's own size, if it is among those tried."""
        own = len(self.scenario.cluster.ps), len(self.scenario.workers)
        return next((row for row in self.rows if (row.ps, row.workers) == own), None)

    @property
    def smallest_fit(self) -> Trial | None:
        return _smallest(row for row in self.rows if row.fits)

    @cached_property
    def best(self) -> Trial | None:
        """The smallest cluster that fits and is within 5% of the highest throughput."""
        return _smallest_near_best([row for row in self.rows if row.fits])

    @property
    def knee(self) -> Trial | None:
        """The best row, unless more ps might still help; or, of one ps count, more workers."""
        levels_off = self.best and list(self._levels_off(self.best).values())
        return self.best if levels_off and levels_off[0] else None

    def _levels_off(self, row: Trial) -> dict[str, bool]:
        """For each count that was swept, whether the gain from raising it was seen to end."""
        lines = {
            "ps": [each for each in self.rows if each.workers == row.workers],
            "workers": [each for each in self.rows if each.ps == row.ps],
        }
        return {axis: _knee(line) is not None for axis, line in lines.items() if len(line) > 1}

    @property
    def recommended(self) -> Trial | None:
        """The smallest cluster that meets the target; without a target, the best row."""
        if self.target_step_s is None:
            return self.best
        return _smallest(each.on_target for each in self.series if each.on_target)

    @property
    def recommendation(self) -> str:
        if not self.fits:
            nearest = self._shown
            return (
                f"No size fits: the nearest, {nearest.label}, is "
                f"{format_bytes_up(nearest.excess_bytes)} over on its fullest ps. "
                f"Add memory or ps{_or_balanced(nearest)}."
            )
        if (row := self.recommended) is None:
            return self._target_missed()
        step = f"a predicted step of {format_seconds(row.step_s)}, and " if row.step_s else ""
        memory = f"{format_bytes_up(row.needed_bytes)} for each ps before headroom"
        return f"Use {row.label}: {step}{memory}. {self._why(row)}".rstrip()

    def _why(self, row: Trial) -> str:
        if self.target_step_s:
            return f"It is the smallest tried that meets {format_seconds(self.target_step_s)}."
        levels_off = self._levels_off(row)
        if rising := [axis for axis, is_level in levels_off.items() if not is_level]:
            return f"More {' or '.join(rising)} may still help."
        sizes = "size tried" if all(each.fits for each in self.rows) else "size that fits"
        gain = "gains" if row.predicted else "lowers the busiest ps's traffic by"
        return f"No larger {sizes} {gain} more than {NOISE:.0%}." if levels_off else ""

    def _target_missed(self) -> str:
        assert self.target_step_s
        fastest = min((row for row in self.rows if row.fits), key=lambda row: row.cost)
        if self.scenario.workload.compute_s >= self.target_step_s:
            mend = f"Compute alone takes {format_seconds(self.scenario.workload.compute_s)}."
        else:
            more_ps = not any(each.knee for each in self.series if fastest in each.rows)
            mend = f"Try {'more ps, ' * more_ps}faster links{_or_balanced(fastest)}."
        return (
            f"No size tried meets {format_seconds(self.target_step_s)}: the fastest, "
            f"{fastest.label}, takes {format_seconds(fastest.cost)}. {mend}"
        )

    @property
    def _shown(self) -> Trial:
        return self.recommended or self.best or min(self.rows, key=lambda row: row.excess_bytes)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return _ASSUMPTIONS + self._shown.answer.assumptions

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return (*self._hot_at_larger_sizes(), *study_warnings(self._shown, self.failures))

    def _hot_at_larger_sizes(self) -> Iterator[Notice]:
        """A knee that the placement causes must not pass for one that the hardware does."""
        shown = self._shown
        larger = [row for row in self.rows if row.workers == shown.workers and row.ps > shown.ps]
        row = max(filter(_is_held_back, larger), key=lambda row: row.cost, default=None)
        if row and (row.is_pinned or row.placement.strategy != "balanced"):
            is_config = row.is_pinned and row.placement.strategy != AS_SAVED
            yield Notice(
                "placement_limits_size",
                f"It is the placement that holds back larger sizes: of {row.ps:,} ps, the busiest "
                f"carries {row.placement.imbalance['traffic']:.2f} times its even share. "
                + ("Remove the pins." if is_config else "Try `--strategy balanced`."),
            )

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim size`. Rows are referred to by their index in `results`."""
        return {
            "version": JSON_VERSION,
            "results": [
                row.answer.to_dict() | {"fits": row.fits, "ps_memory_bytes": row.needed_bytes}
                for row in self.rows
            ],
            **self._indices(self, "current", "smallest_fit", "knee", "recommended"),
            "series": [
                {"workers": each.workers} | self._indices(each, "smallest_fit", "knee", "on_target")
                for each in self.series
            ],
            "worker_knees": [self.rows.index(row) for row in self.worker_knees],
            "target_step_s": self.target_step_s,
            "recommendation": self.recommendation,
            "failures": [failure.to_dict() for failure in self.failures],
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }

    def _indices(self, owner: Sizing | Series, *marks: str) -> dict[str, int | None]:
        rows = {mark: getattr(owner, mark) for mark in marks}
        return {mark: row and self.rows.index(row) for mark, row in rows.items()}

    def __repr__(self) -> str:
        return f"<Sizing of {len(self.rows)} clusters. {self.recommendation}>"


def _smallest(rows: Iterable[Trial]) -> Trial | None:
    """The fewest tasks, then the fewest workers, which are the dearer kind."""
    return min(rows, key=lambda row: (row.ps + row.workers, row.workers), default=None)


def _smallest_near_best(rows: list[Trial]) -> Trial | None:
    def cost_of_a_worker_step(row: Trial) -> float:
        if row.predicted:
            return 1 / row.predicted.timing.worker_steps_per_s
        return row.traffic_bytes / row.workers

    least = min(map(cost_of_a_worker_step, rows), default=0)
    return _smallest(row for row in rows if cost_of_a_worker_step(row) <= least * (1 + NOISE))


def _knee(rows: Iterable[Trial]) -> Trial | None:
    """Of rows that grow in one count. A knee needs a larger size that fits, and gains little."""
    fitting = [row for row in rows if row.fits]
    enough = _smallest_near_best(fitting)
    return None if not fitting or enough is fitting[-1] else enough


def _is_held_back(row: Trial) -> bool:
    if row.predicted and not str(row.predicted.timing.bottleneck.device).startswith("/job:ps/"):
        return False
    return row.placement.imbalance["traffic"] > _HOT


def _or_balanced(row: Trial) -> str:
    return "" if row.placement.strategy == "balanced" else ", or `--strategy balanced`"
