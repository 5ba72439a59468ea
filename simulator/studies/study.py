"""What `compare` and `size` share: rows, the one to use, and what no row can show."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from simulator.config.scenario import Scenario
from simulator.display import Displayed
from simulator.findings.finding import Finding
from simulator.findings.studies import (
    JobsWithoutPrice,
    LocalWorker,
    NoLinkRate,
    NoPrice,
    NotPlaced,
    OneMachine,
    TooFewShards,
    UseSize,
)
from simulator.model.variable import VariableSpec
from simulator.placement.cuts import rows_follow_count
from simulator.placement.placement import JSON_VERSION, Placement
from simulator.step.usage import Usages
from simulator.studies.one_machine import one_machine
from simulator.studies.trial import MAX_LOCAL_LEAD, NOISE, Failure, Trial, attempt, gain_of
from strategies import Strategy
from strategies.partitioners import Fixed, Splitter


@dataclass(frozen=True, repr=False, kw_only=True)
class Study(Displayed, ABC):
    scenario: Scenario
    rows: tuple[Trial, ...]
    """Never empty."""
    failures: tuple[Failure, ...] = ()
    too_few_shards: Finding | None = None
    """What more shards would gain, where a variable's own partitioner leaves ps idle."""

    @property
    @abstractmethod
    def best(self) -> Trial | None:
        """None if no row fits."""

    @property
    @abstractmethod
    def recommended(self) -> Trial | None: ...

    @abstractmethod
    def _findings(self) -> Iterator[Finding]: ...

    @property
    def candidates(self) -> tuple[Trial, ...]:
        """The rows that need no change to the program, of which one is recommended."""
        return self.rows

    @property
    def fits(self) -> bool:
        """Whether any candidate does."""
        return self.best is not None

    @property
    def shown(self) -> Trial:
        """The row that the recommendation speaks of."""
        return self.recommended or self.best or min(self.candidates, key=lambda r: r.excess_bytes)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The recommendation, a sentence at a time."""
        job = self.shown.job if self.fits else None
        own = tuple(self._findings())
        at = next((n + 1 for n, each in enumerate(own) if isinstance(each, UseSize)), len(own))
        return (*own[:at], *(job.findings[:1] if job else ()), *own[at:])

    @property
    def recommendation(self) -> str:
        return " ".join(finding.message for finding in self.findings)

    @property
    def one_machine_is_faster(self) -> bool:
        return bool(self._one_machine and self._one_machine.is_faster)

    @cached_property
    def _one_machine(self) -> OneMachine | None:
        """None if some row is clearly faster than one worker alone, or none can hold the model."""
        fitting = [row for row in self.candidates if row.fits]
        row = min(fitting, key=lambda each: each.slowness, default=None)
        return one_machine(row) if row else None

    def _other_limit(self) -> Iterator[Finding]:
        if self.shown.fits and (limit := limit_beyond_the_ps(self.shown)):
            yield limit

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The study's, and those of the row that it points to. Each row has its own too."""
        return (*self._warnings(), *self.shown.answer.warnings)

    def _warnings(self) -> Iterator[Finding]:
        if not self.shown.predicted:
            yield NoLinkRate()
        for failure in self.failures:
            yield NotPlaced(failure.label, failure.reason)
        yield from self._local_worker()
        tasks, _ = self.shown.placement.scenario.paid_tasks
        unpriced = [task for task in tasks if task.hardware.price_per_hour is None]
        if 0 < len(unpriced) < len(tasks):
            yield NoPrice(unpriced[0].label, device=unpriced[0].device)

    def _local_worker(self) -> Iterator[Finding]:
        worst = max(self.rows, key=lambda row: row.uncounted_share)
        row = self.shown if self.shown.uncounted_share > NOISE else worst
        if row.uncounted_share > NOISE and row.details:
            tasks = [row.placement.scenario.cluster.by_device[d] for d in row.capped_workers]
            yield LocalWorker(
                label=row.label,
                task=tasks[0].label,
                num_tasks=len(tasks),
                share=sum(row.details.step_shares[task.device] for task in tasks),
                max_lead=MAX_LOCAL_LEAD,
                device=tasks[0].device,
            )

    @property
    def assumptions(self) -> tuple[str, ...]:
        own = tuple(finding.message for finding in self._assumptions())
        return own + self.shown.answer.assumptions

    def _assumptions(self) -> Iterator[Finding]:
        _, others = self.shown.placement.scenario.paid_tasks
        free = sorted({task.job for task in others if task.hardware.price_per_hour is None})
        if self.shown.cost_per_hour is not None:
            yield from JobsWithoutPrice.if_any(free)

    def index(self, row: Trial | None) -> int | None:
        """Returns how the JSON refers to a row: by its position in `results`."""
        return self.rows.index(row) if row else None

    def _common_entries(self) -> dict[str, Any]:
        return {
            "version": JSON_VERSION,
            "recommended": self.index(self.recommended),
            "recommendation": self.recommendation,
            "one_machine_is_faster": self.one_machine_is_faster,
            "failures": [failure.to_dict() for failure in self.failures],
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.rows)} rows. {self.recommendation}>"


def limit_beyond_the_ps(row: Trial) -> Finding | None:
    """Returns the bottleneck if it is no ps. Finding it takes several simulations."""
    limit = row.predicted.timing.bottleneck if row.predicted else None
    return None if limit is None or str(limit.device).startswith("/job:ps/") else limit


def with_more_shards(placement: Placement) -> dict[int, VariableSpec]:
    """By position, the heaviest first: with a shard on every ps, what its own partitioner keeps
    on too few."""
    usages, num_ps = Usages(placement.scenario), len(placement.ps_loads)
    share_bytes = sum(load.traffic_bytes for load in placement.ps_loads) / max(num_ps, 1)
    heavy = [
        shard
        for shard in placement.shards
        if isinstance(shard.variable.partitioner, Splitter) and not shard.variable.devices
        if shard.count < num_ps and usages.of(shard).traffic_bytes > share_bytes * (1 + NOISE)
    ]
    heavy.sort(key=lambda shard: -usages.of(shard).traffic_bytes)
    return {
        s.position: replace(s.variable, partitioner=Fixed(num_ps, s.split.axis if s.split else 0))
        for s in heavy
    }


def try_more_shards(row: Trial, strategy: str | Strategy | None, baseline: Trial) -> Finding | None:
    placement = row.placement
    if not (edited := with_more_shards(placement)):
        return None
    first = next(each for each in placement.shards if each.position == next(iter(edited)))
    finer = placement.scenario.with_variables(edited)
    tried = attempt(row.label, finer, strategy, predicts=row.predicted is not None)
    if isinstance(tried, Failure) or not tried.beats(baseline):
        return None
    return TooFewShards(
        name=first.variable_name,
        num_others=len(edited) - 1,
        num_shards=first.count,
        num_ps=row.ps,
        num_idle=sum(not load.shards for load in placement.ps_loads),
        breaks_checkpoints=any(map(rows_follow_count, edited.values())),
        gain=gain_of(tried, baseline),
        variable=first.variable_name,
    )
