"""The answer of `size`: one placement rule on clusters of several sizes, and which is enough."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from simulator.config.scenario import AS_SAVED
from simulator.findings import studies as findings
from simulator.findings.finding import Finding
from simulator.findings.job import FewerWorkersDo, WithinBudget
from simulator.findings.placement import RecutTable
from simulator.placement.cuts import recut_tables
from simulator.step.memory import IDLE_TASK_BYTES
from simulator.studies import costs
from simulator.studies.study import Study, limit_beyond_the_ps
from simulator.studies.trial import NOISE, Trial, gain_of, near_best
from strategies.partitioners import Auto

Goal = Literal["fastest", "cheapest", "smallest"]

_SAME = 0.001
_MAX_PS_CPU = 0.85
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


@dataclass(frozen=True, repr=False, kw_only=True)
class Sizing(Study):
    """The rows are by worker count, then by ps count. Any of `leaner` come last."""

    target_step_s: float | None = None
    goal: Goal | None = None
    budget: float | None = None
    leaner: Mapping[Trial, Trial] = field(default_factory=dict)
    """For some rows of the sweep, the fewest workers that are as fast on the same ps."""
    headroom = costs.HEADROOM

    @cached_property
    def _swept(self) -> tuple[Trial, ...]:
        return tuple(row for row in self.rows if row not in self.leaner.values())

    def _in_sweep(self, row: Trial) -> Trial:
        return next((full for full, lean in self.leaner.items() if lean is row), row)

    @cached_property
    def series(self) -> tuple[Series, ...]:
        groups = groupby(self._swept, key=lambda row: row.workers)
        return tuple(self._series(workers, tuple(rows)) for workers, rows in groups)

    def _series(self, workers: int, rows: tuple[Trial, ...]) -> Series:
        usable = [row for row in rows if row in self._usable]
        on_target = _smallest(filter(self.meets_target, usable))
        return Series(workers, rows, _smallest(usable), self._knee(rows), on_target)

    @cached_property
    def _usable(self) -> list[Trial]:
        """The rows that fit. If any do, only those within gRPC's limit and with room to spare."""
        rows = [row for row in self.rows if row.fits]
        rows = [row for row in rows if not row.is_over_grpc_limit] or rows
        return [row for row in rows if not short_memory_bytes(row)] or rows

    def _knee(self, rows: Iterable[Trial]) -> Trial | None:
        """The rows grow in one count. A knee needs a larger size that fits, and gains little."""
        usable = [row for row in rows if row in self._usable]
        enough = _smallest(near_best(usable, NOISE))
        return None if not usable or enough is usable[-1] else enough

    @cached_property
    def worker_knees(self) -> tuple[Trial, ...]:
        """For each ps count that has one, the fewest workers within 5% of the best throughput."""
        by_ps = groupby(sorted(self._swept, key=lambda row: row.ps), key=lambda row: row.ps)
        knees = (self._knee(rows) for _, rows in by_ps)
        return tuple(knee for knee in knees if knee and knee.predicted)

    def meets_target(self, row: Trial) -> bool:
        step_s, target_s = row.step_s, self.target_step_s
        return step_s is not None and target_s is not None and step_s <= target_s

    @cached_property
    def current(self) -> Trial | None:
        """The config's own size, if it is among those tried."""
        own = (
            len(self.scenario.cluster.ps) * self.scenario.workload.uses_ps,
            len(self.scenario.workers),
        )
        return next((row for row in self.rows if (row.ps, row.workers) == own), None)

    @cached_property
    def smallest_fit(self) -> Trial | None:
        if self.budget:  # each size spends all of it, so the one with the fewest ps is meant
            return min(self._usable_swept, key=lambda row: (row.ps, row.workers), default=None)
        return _smallest(self._usable_swept)

    @cached_property
    def best(self) -> Trial | None:
        """The smallest cluster that fits and is within 5% of the highest throughput."""
        return _smallest(near_best(self._usable_swept, NOISE))

    @property
    def _usable_swept(self) -> list[Trial]:
        return [row for row in self._usable if row in self._swept] or self._usable

    @property
    def knee(self) -> Trial | None:
        """The best row, unless more ps might still help; or, of one ps count, more workers."""
        levels_off = self.best and list(self._levels_off(self.best).values())
        return self.best if levels_off and levels_off[0] else None

    def _levels_off(self, row: Trial) -> dict[str, bool]:
        """Says, for each count that was swept, whether the gain from raising it was seen to end."""
        lines = {
            "ps": [each for each in self._swept if each.workers == row.workers],
            "workers": [each for each in self._swept if each.ps == row.ps],
        }
        return {axis: bool(self._knee(line)) for axis, line in lines.items() if len(line) > 1}

    @cached_property
    def recommended(self) -> Trial | None:
        """The row that best serves the goal, of those that fit and meet any target."""
        rows = self._eligible
        if self.goal == "fastest":
            return _smallest(near_best(rows, _SAME))
        if self.goal == "cheapest":
            return min(rows, key=lambda row: (row.relative_cost, row.slowness), default=None)
        if self.goal or self.target_step_s:
            return _smallest(rows)
        best, current = self.best, self.current
        if best and current and current in rows and not any(r.beats(current) for r in rows):
            choices = [current, best]  # more tasks need a gain that is sure
        else:
            choices = [best] if best else []
        return _smallest(self.leaner[r] if self.leaner.get(r) in rows else r for r in choices)

    @cached_property
    def _eligible(self) -> list[Trial]:
        if not self.target_step_s:
            return self._usable
        on_target = [row for row in self.rows if row.fits and self.meets_target(row)]
        return [row for row in on_target if row in self._usable] or on_target

    @property
    def shown(self) -> Trial:
        if self.fits and not self.recommended:  # the target is missed
            return min((row for row in self.rows if row.fits), key=lambda row: row.step_s or 0)
        return super().shown

    def _findings(self) -> Iterator[Finding]:
        row, flags = self.shown, _freeing_flags(self.shown)
        if not self.fits:
            yield findings.NothingFits(row.label, row.excess_bytes, row.ps > 0, flags)
        elif self.recommended:
            yield from self._why(row)
        else:
            levels_off = any(each.knee for each in self.series if row in each.rows)
            yield findings.TargetMissed(
                target_s=self.target_step_s or 0,
                label=row.label,
                step_s=row.step_s or 0,
                compute_s=self.scenario.workload.compute_s,
                more_ps=row.ps > 0 and not levels_off,
                flags=flags,
            )
        if self.too_few_shards:
            yield self.too_few_shards

    def _why(self, row: Trial) -> Iterator[Finding]:
        if self._one_machine:
            yield self._one_machine
        yield findings.UseSize(
            row.label, row.step_s, row is self.current, self.one_machine_is_faster
        )
        if self.goal or self.target_step_s:
            yield findings.MeetsGoal(self.goal, self.target_step_s)
        yield from self._fewer_workers()
        yield from self._risks(row)
        job, declared_bytes = "ps" if row.ps else "worker", short_memory_bytes(row)
        restart_bytes = max(load.restart_bytes for load in costs.holders(row.placement))
        yield findings.MemoryToRequest(
            job, row.ps_request_bytes, row.peak_bytes, restart_bytes, self.headroom, declared_bytes
        )
        if row.cost_per_hour is not None:
            per_billion = None if row.job else row.cost_per_billion_examples
            yield findings.CostOfSize(row.cost_per_hour, per_billion)
        if self.goal == "fastest" or not (self.goal or self.target_step_s):
            yield from self._neighbours(row)

    def _fewer_workers(self) -> Iterator[Finding]:
        for full, lean in self.leaner.items():
            saving = full.relative_cost and 1 - lean.relative_cost / full.relative_cost
            is_sync = not self.scenario.workload.is_async
            yield FewerWorkersDo(full.ps, lean.workers, full.workers, saving, is_sync)

    def _risks(self, row: Trial) -> Iterator[Finding]:
        rows = self._eligible
        if (target_s := self.target_step_s) and _slowest_s(row) > target_s:
            safer = _smallest(each for each in rows if _slowest_s(each) <= target_s)
            yield findings.TargetIsClose(_slowest_s(row), safer.label if safer else None)
        share, task = _fullest_cpu(row)
        if share > _MAX_PS_CPU:
            as_fast = (each for each in rows if each.slowness <= row.slowness * (1 + NOISE))
            roomier = _smallest(each for each in as_fast if _fullest_cpu(each)[0] <= _MAX_PS_CPU)
            yield findings.PsCpuIsFull(task, share, roomier.label if roomier else None)

    def _neighbours(self, row: Trial) -> Iterator[Finding]:
        fewer = _smallest(each for each in self._eligible if not row.beats(each))
        if fewer and fewer.slowness > row.slowness * (1 + NOISE):
            yield findings.FewerMayDo(fewer.label, 1 - row.slowness / fewer.slowness)
        row = self._in_sweep(row)
        levels_off = self._levels_off(row)
        rising = [axis for axis, is_level in levels_off.items() if not is_level]
        if (best := self.best) and row.slowness > best.slowness * (1 + NOISE):
            yield findings.UnsureGain(best.label, gain_of(best, row))
        elif rising:
            yield findings.MoreMayHelp(rising)
        elif levels_off:
            yield findings.NoLargerSizeGains()
            yield from self._other_limit()

    def _assumptions(self) -> Iterator[Finding]:
        if any(task.hardware.reserved_bytes is None for task in self.scenario.cluster.ps):
            yield findings.RuntimeNotDeclared(IDLE_TASK_BYTES)
        yield findings.NewTasksInherit()
        if self.budget is not None:
            yield WithinBudget(self.budget)
        yield from super()._assumptions()

    def _warnings(self) -> Iterator[Finding]:
        """A knee that the placement causes must not pass for one that the hardware does."""
        shown = self.shown
        workers = self._in_sweep(shown).workers
        larger = [row for row in self._swept if row.workers == workers and row.ps > shown.ps]
        uneven = (row for row in larger if row.placement.imbalance["traffic"] > _HOT)
        fixable = (row for row in uneven if row.is_pinned or _freeing_flags(row))
        row = max(fixable, key=lambda row: row.slowness, default=None)
        if row and not self.too_few_shards and not limit_beyond_the_ps(row):
            has_pins = row.is_pinned and row.placement.strategy != AS_SAVED
            imbalance = row.placement.imbalance["traffic"]
            yield findings.PlacementLimitsSize(row.ps, imbalance, has_pins, _freeing_flags(row))
        if not shown.placement.recut_tables:  # A shard count that follows the ps count is a recut.
            for name, today, planned in recut_tables(self.scenario, shown.placement.shards):
                yield RecutTable(name, today, planned, variable=name)
        yield from super()._warnings()

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim size`."""
        return {
            **self._common_entries(),
            "results": [
                row.to_dict()
                | {"ps_memory_bytes": row.needed_bytes, "ps_request_bytes": row.ps_request_bytes}
                for row in self.rows
            ],
            **self._indices(self, "current", "smallest_fit", "knee"),
            "series": [
                {"workers": each.workers} | self._indices(each, "smallest_fit", "knee", "on_target")
                for each in self.series
            ],
            "worker_knees": [self.index(row) for row in self.worker_knees],
            "target_step_s": self.target_step_s,
            "goal": self.goal,
            "budget": self.budget,
            "headroom": self.headroom,
        }

    def _indices(self, owner: Sizing | Series, *marks: str) -> dict[str, int | None]:
        return {mark: self.index(getattr(owner, mark)) for mark in marks}


def _smallest(rows: Iterable[Trial]) -> Trial | None:
    """Picks the fewest tasks, then the cheaper for the work, then the fewest workers."""
    return min(rows, key=lambda r: (r.ps + r.workers, r.relative_cost, r.workers), default=None)


def short_memory_bytes(row: Trial) -> int | None:
    """Returns the memory of the smallest task, if that is less than the memory to request."""
    declared = (load.task.hardware.memory_bytes for load in costs.holders(row.placement))
    return min((each for each in declared if each and each < row.ps_request_bytes), default=None)


def _slowest_s(row: Trial) -> float:
    """The step at the slow end of the likely range."""
    return (row.step_s or 0) * math.exp(row.error)


def _fullest_cpu(row: Trial) -> tuple[float, str]:
    """The largest share of the time that a ps's cores are busy, and whose they are."""
    if not (details := row.details):
        return 0, ""
    shares = [
        (details.utilisation[t.device].cpu, t.label) for t in row.placement.scenario.cluster.ps
    ]
    return max(shares, key=lambda each: each[0], default=(0, ""))


def _freeing_flags(row: Trial) -> list[str]:
    """Returns the flags that would give the planner a free hand."""
    partitioner = row.placement.scenario.placement.partitioner
    flags = {
        "--strategy balanced": not row.placement.minds_memory,
        "--set placement.partitioner=auto": partitioner not in (None, Auto()),
    }
    return [flag for flag, helps in flags.items() if helps and row.ps]
