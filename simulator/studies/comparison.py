"""The answer of `compare`: placements of one scenario side by side, and which to use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simulator.findings.finding import Finding
from simulator.findings.placement import IdlePs, UnsplitVariable
from simulator.findings.studies import (
    CurrentSettingFails,
    GainInMemory,
    IfYouMustDistribute,
    KeepSetting,
    NothingFits,
    SettingFault,
    UnsureGain,
    UseSetting,
)
from simulator.placement.cuts import rows_follow_count
from simulator.studies.architectures import architecture_findings
from simulator.studies.changes import ProgramChange, program_changes
from simulator.studies.study import Study
from simulator.studies.trial import NOISE, TIE, Trial, gain_of, near_best
from strategies.partitioners import Auto, MinSize, Whole

_NOTABLE_PIECES = 1.1
_NOTABLE_MEMORY = 1.25
"""A plan that asks for this many times the memory of one as fast is the worse plan."""
_MEASURED_KEYS = ("tasks", "imbalance", "timing", "weights_sum", "scale", "assumptions", "warnings")


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Study):
    """The rows are in the order tried: the config's own setting first, other architectures last."""

    current: Trial | None
    """The config's own setting, and the baseline for speed-ups; None if it cannot be placed."""

    @cached_property
    def candidates(self) -> tuple[Trial, ...]:
        own = self.scenario.workload.architecture
        return tuple(row for row in self.rows if row.architecture == own)

    @property
    def architectures(self) -> dict[str, Trial]:
        """A row for each, if others were asked for. The config's own has its recommended row."""
        others = [row for row in self.rows if row not in self.candidates]
        return {row.architecture: row for row in (self.shown, *others)} if others else {}

    @cached_property
    def best(self) -> Trial | None:
        """The fastest row that fits. Ties go to much less memory, then to far fewer pieces."""
        fitting = [row for row in self.candidates if row.fits]
        tied = near_best([row for row in fitting if not row.is_over_grpc_limit] or fitting, TIE)
        least_bytes = min((row.ps_request_bytes for row in tied), default=0)
        lean = [row for row in tied if row.ps_request_bytes < least_bytes * _NOTABLE_MEMORY]
        fewest = min((row.pieces for row in lean), default=0)
        simple = [row for row in lean if row.pieces <= fewest * _NOTABLE_PIECES]

        def rank(row: Trial) -> tuple[bool, int, float]:
            """A plan that was searched for is a safer choice than a rule that happens to match."""
            return not row.placement.minds_memory, row.pieces, row.slowness

        return min(simple, key=rank, default=None)

    @cached_property
    def recommended(self) -> Trial | None:
        """The best row, or the current one if it works and the gain is not sure."""
        best, current = self.best, self.current
        if best is None or current is None or self._fault_of_current():
            return best
        is_as_lean = current.ps_request_bytes < best.ps_request_bytes * _NOTABLE_MEMORY
        return current if is_as_lean and not best.beats(current) else best

    @cached_property
    def changes(self) -> tuple[ProgramChange, ...]:
        """What a change to the program would add to the recommended row."""
        return program_changes(self.shown)

    def speedup(self, row: Trial) -> float | None:
        """Returns the row's predicted progress over the current row's."""
        baseline = self.current and self.current.progress_per_s
        return row.progress_per_s / baseline if baseline and row.progress_per_s else None

    def speedup_range(self, row: Trial) -> list[float] | None:
        if not (self.current and self.speedup(row)):
            return None
        return [1.0, 1.0] if row is self.current else list(row.speedup_range(self.current))

    def measured_speedup(self, row: Trial) -> float | None:
        baseline = self.current and self.current.measured
        if not baseline or not row.measured:
            return None
        return row.measured.timing.worker_steps_per_s / baseline.timing.worker_steps_per_s

    def _findings(self) -> Iterator[Finding]:
        verdict, *others = self.advice
        if self._one_machine and self._one_machine.is_faster:
            yield self._one_machine
            verdict = IfYouMustDistribute(verdict)
        yield from (verdict, *others)
        if self.recommended is self.current and not self.too_few_shards:
            yield from self._other_limit()
        if self._one_machine and not self._one_machine.is_faster:
            yield self._one_machine
        yield from architecture_findings(list(self.architectures.values()))

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """Those that say to split or to plan are answered by the rows, which tried both."""
        answered = UnsplitVariable | IdlePs
        return tuple(each for each in super().warnings if not isinstance(each, answered))

    @property
    def advice(self) -> Iterator[Finding]:
        """Which setting to use, and why."""
        row, best, current = self.recommended, self.best, self.current
        if not (row and best):
            yield NothingFits(self.shown.label, self.shown.excess_bytes, self.shown.ps > 0)
        elif row is not current:
            old, new = self.scenario.placement, row.placement.scenario.placement
            is_lost = old.partitioner == new.today_partitioner != old.today_partitioner
            keeps_today = is_lost and any(map(rows_follow_count, self.scenario.model.variables))
            reason = self._why_change(row)
            yield UseSetting(row.placement.strategy, _partitioner_of(row), reason, keeps_today)
        elif not self.too_few_shards:
            yield self._keep(row)
            if row.slowness > best.slowness * (1 + NOISE):
                yield UnsureGain(best.label, gain_of(best, row))
        if self.too_few_shards:
            yield self.too_few_shards

    def _why_change(self, row: Trial) -> Finding:
        if fault := self._fault_of_current():
            return CurrentSettingFails(fault)
        assert self.current
        if row.beats(self.current):
            return gain_of(row, self.current)
        return GainInMemory(row.peak_bytes, self.current.peak_bytes, self.current.label)

    def _fault_of_current(self) -> SettingFault | None:
        if self.current is None:
            return "not_placed"
        if not self.current.fits:
            return "out_of_memory"
        if self.current.is_over_grpc_limit and self.best and not self.best.is_over_grpc_limit:
            return "grpc_limit"
        return None

    def _keep(self, row: Trial) -> Finding:
        if row.architecture == "all_reduce" or not row.ps:
            return KeepSetting(row.label, "all_reduce" if row.architecture != "ps" else "no_ps")
        if all(each.is_pinned for each in self.candidates):
            return KeepSetting(row.label, "pinned")
        return KeepSetting(row.label, "speed" if row.predicted else "traffic")

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim compare`."""
        return {
            **self._common_entries(),
            "results": [self._result(row) for row in self.rows],
            "current": self.index(self.current),
            "changes": [change.to_dict() for change in self.changes],
            "best": self.index(self.best),
            "architectures": {name: self.index(row) for name, row in self.architectures.items()},
        }

    def _result(self, row: Trial) -> dict[str, Any]:
        measured = None
        if row.measured:
            run = row.measured.to_dict()
            measured = {key: run[key] for key in _MEASURED_KEYS}
            measured["speedup"] = self.measured_speedup(row)
        return row.to_dict() | {
            "architecture": row.architecture,
            "is_estimate": row.architecture == "hybrid",
            "speedup": self.speedup(row),
            "speedup_range": self.speedup_range(row),
            "measured": measured,
        }


def _partitioner_of(row: Trial) -> str | None:
    """As a config spells it. None where the program's own shards stay."""
    own, used = row.placement.scenario.placement.partitioner, row.placement.partitioner
    if isinstance(own, MinSize):
        return f"{{name: {own.name}, max_shards: {own.max_shards}}}"
    return used if own or used in (Auto.name, Whole.name) else None
