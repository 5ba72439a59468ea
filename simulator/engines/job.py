"""A whole job: how long it takes and what it costs, with its saves and its preemptions.

Each task is lost at random times, at a steady rate, even while it saves or restarts. What that
costs is what TensorFlow then does:

- A task that holds variables takes them with it, and a new chief restores over the ps's variables.
  So either sends the job back to its last checkpoint. So does any worker of an all-reduce.
- Any other async worker costs its share of the steps until it is back.
- A sync step waits while more workers are missing than there are backups, and loses nothing.

Every task writes its own variables, so the fullest decides a save. A coordinator or an all-reduce
stops for it. In a graph only the chief does, which to the others is a missing worker.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from simulator.cluster.cluster import Task
from simulator.config.scenario import Scenario
from simulator.findings import job as findings
from simulator.findings.finding import Finding
from simulator.model.shard import Shard
from simulator.placement.placement import Placement
from simulator.step.memory import slot_count

MAX_SLOWDOWN = 1000
"""A job that saves and preemptions make this many times longer is said never to finish."""
_MAX_EXPONENT = 200
_SEARCH_RATIO = 1.01
_MIN_GAIN = 0.01
"""Of the job's time: for less, no other interval is advised."""


class Renewal(NamedTuple):
    """A job that trains, saves, and after each fatal loss recovers and trains from its last save.

    The time to get through a stretch is Daly's ("A higher order estimate of the optimum checkpoint
    interval for restart dumps", 2006). Work is in seconds of the whole cluster at full speed.
    """

    losses_per_s: float
    recovery_s: float
    save_s: float
    pace: float
    """The mean share of its full speed at which the job trains, as workers come and go."""
    saving_pace: float
    """The same, during a save."""

    def stretch_s(self, seconds: float) -> float:
        """The mean time until so many seconds in a row have passed without a loss."""
        if not (rate := self.losses_per_s):
            return seconds
        recoveries = math.exp(min(rate * self.recovery_s, _MAX_EXPONENT))
        return recoveries * math.expm1(min(rate * seconds, _MAX_EXPONENT)) / rate

    def saved_work_s(self, gap_s: float) -> float:
        """What each checkpoint adds. Work done during the last save is in it unless it was lost."""
        survives = math.exp(-self.losses_per_s * (gap_s + self.save_s))
        return gap_s * self.pace + self.save_s * self.saving_pace * survives

    def duration_s(self, work_s: float, gap_s: float) -> float:
        """With `gap_s` of training between saves, and a last save at the end."""
        if self.pace < 1 / MAX_SLOWDOWN:
            return math.inf
        each_s = self.saved_work_s(gap_s := min(gap_s, work_s / self.pace))
        saves = max(math.ceil(work_s / each_s - 1e-9) - 1, 0)
        rest_s = (work_s - saves * each_s) / self.pace
        return saves * self.stretch_s(gap_s + self.save_s) + self.stretch_s(rest_s + self.save_s)

    def best_gap_s(self, least_s: float, most_s: float) -> float:
        count = math.ceil(math.log(max(most_s / least_s, 1), _SEARCH_RATIO))
        gaps = (most_s / _SEARCH_RATIO**n for n in range(count + 1))
        return min(gaps, key=lambda s: self.stretch_s(s + self.save_s) / self.saved_work_s(s))


@dataclass(frozen=True, repr=False)
class WholeJob:
    """Times and costs are means. They are None for a job that never finishes."""

    placement: Placement
    training_s: float
    """The time for all of its examples, with no save and no preemption."""
    step_s: float
    step_shares: Mapping[str, float]
    """By device, each worker's share of the steps."""
    lifetimes_s: Mapping[str, float] = field(default_factory=dict)
    """By job, in place of the declared ones."""

    @property
    def duration_s(self) -> float | None:
        return self._finite(self._mean_s)

    @property
    def cost(self) -> float | None:
        """Every task is paid for from start to end. None without prices, too."""
        hourly, duration_s = self._scenario.cost_per_hour, self.duration_s
        return None if hourly is None or duration_s is None else hourly * duration_s / 3600

    @property
    def lost_share(self) -> float:
        """Of the time, to saves and preemptions."""
        return max(1 - self.training_s / self.duration_s, 0.0) if self.duration_s else 1.0

    @property
    def checkpoint_s(self) -> float | None:
        """One save, or one restore."""
        checkpoint = self._scenario.job.checkpoint
        return self._fullest[0] / checkpoint.bytes_per_s if checkpoint else None

    @cached_property
    def best_checkpoint_every_s(self) -> float | None:
        """None unless it saves, and can lose a task that undoes work."""
        renewal = self._renewal
        if not (self.checkpoint_s and renewal.losses_per_s and renewal.pace >= 1 / MAX_SLOWDOWN):
            return None
        return renewal.best_gap_s(self.step_s, self.training_s / renewal.pace) + self._timed_save_s

    @property
    def break_even_discounts(self) -> dict[str, float]:
        """For the ps and the workers, if they can be preempted and have prices."""
        jobs = {task.job for task in self._paid if self._lifetime_s(task) < math.inf}
        found = {job: self.break_even_discount(job) for job in ("ps", "worker") if job in jobs}
        return {job: discount for job, discount in found.items() if discount is not None}

    def break_even_discount(self, job: str, mean_lifetime_s: float | None = None) -> float | None:
        """How far below the regular price that job's preemptible tasks must be, to pay.

        Its `price` is taken for the preemptible one; or for the regular one, if a lifetime is
        given here. At 1 or more, no discount is enough. None without prices.
        """
        hourly = self._scenario.cost_per_hour
        own = sum(task.hardware.price_per_hour or 0 for task in self._paid if task.job == job)
        regular = replace(self, lifetimes_s={job: math.inf})
        if not (hourly and own and regular.duration_s):
            return None
        risky = replace(self, lifetimes_s={job: mean_lifetime_s}) if mean_lifetime_s else self
        if not risky.duration_s:
            return 1.0
        longer = max(risky.duration_s / regular.duration_s, 1)
        if mean_lifetime_s:
            return hourly * (1 - 1 / longer) / own
        return 1 - own / (own + hourly * (longer - 1))

    @property
    def _scenario(self) -> Scenario:
        return self.placement.scenario

    @property
    def _paid(self) -> list[Task]:
        return [task for tasks in self._scenario.paid_tasks for task in tasks]

    @cached_property
    def _fullest(self) -> tuple[int, Task]:
        sizes = (
            (sum(_saved_bytes(self._scenario, shard) for shard in load.shards), load.task)
            for load in self.placement.loads
        )
        return max(sizes, key=lambda each: each[0])

    @cached_property
    def _chief(self) -> Task | None:
        """The task that saves and restores. A graph with no chief leaves that to worker 0."""
        scenario = self._scenario
        named = [task for task in self._paid if task.job in ("chief", "master")]
        return next(iter(named or scenario.workers[: scenario.rules.builds_graph]), None)

    @cached_property
    def _fatal(self) -> list[Task]:
        """The tasks whose loss undoes work. A session needs even a ps that holds nothing."""
        uses_ps = self._scenario.workload.uses_ps
        return [
            load.task
            for load in self.placement.loads
            if load.shards
            or load.task is self._chief
            or (uses_ps and load.task.job == "ps")
            or (self._scenario.workload.replicates and load.task.device in self.step_shares)
        ]

    def _lifetime_s(self, task: Task) -> float:
        return self.lifetimes_s.get(task.job) or task.hardware.mean_lifetime_s or math.inf

    @cached_property
    def _renewal(self) -> Renewal:
        scenario, save_s = self._scenario, self.checkpoint_s or 0.0
        restart_s, fatal = scenario.job.restart_s or 0.0, {task.device for task in self._fatal}
        up = {
            task.device: 1
            if task.device in fatal
            else math.exp(-restart_s / self._lifetime_s(task))
            for task in scenario.workers
        }
        saving_pace = 0.0
        if self._chief and self._chief.device in up and not scenario.workload.replicates:
            saving_pace = self._pace(up | {self._chief.device: 0})
        losses_per_s = sum(1 / self._lifetime_s(task) for task in self._fatal)
        return Renewal(losses_per_s, restart_s + save_s, save_s, self._pace(up), saving_pace)

    def _pace(self, up: Mapping[str, float]) -> float:
        """`up` is the chance that each worker is at work, by device."""
        workload = self._scenario.workload
        if workload.is_async:
            return 1 - sum(self.step_shares[device] * (1 - up[device]) for device in up)
        missing = [1.0] + [0.0] * workload.backup_workers  # the chance that so many are
        for chance in up.values():
            if chance < 1:
                fewer = zip(missing, [0.0, *missing], strict=False)
                missing = [same * chance + before * (1 - chance) for same, before in fewer]
        return sum(missing)

    @property
    def _timed_save_s(self) -> float:
        """A graph's `save_checkpoints_secs` runs during a save. An epoch's steps do not."""
        return (self.checkpoint_s or 0.0) * self._scenario.rules.builds_graph

    def _mean_with(self, every_s: float) -> float:
        gap_s = max(every_s - self._timed_save_s, self.step_s)
        return self._renewal.duration_s(self.training_s, gap_s)

    @cached_property
    def _mean_s(self) -> float:
        checkpoint = self._scenario.job.checkpoint
        return self._mean_with(checkpoint.every_s if checkpoint else math.inf)

    def _finite(self, duration_s: float) -> float | None:
        most_s = MAX_SLOWDOWN * (self.training_s + (self.checkpoint_s or 0))
        return duration_s if duration_s <= most_s else None

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Its hours and cost first, then where the time goes and what to do about that."""
        return tuple(self._findings())

    def _findings(self) -> Iterator[Finding]:
        job, renewal = self._scenario.job, self._renewal
        if self.duration_s:
            unpriced = {t.job: t for t in self._paid if t.hardware.price_per_hour is None}
            totals = self.duration_s, self.cost, self.lost_share
            yield findings.JobTakes(job.examples or 0, *totals, tuple(unpriced))
        else:
            yield self._never_finishes()
        if job.checkpoint and self.checkpoint_s:
            size_bytes, task = self._fullest
            stops = renewal.saving_pace == 0
            yield findings.SaveTakes(self.checkpoint_s, task.label, size_bytes, stops)
        if renewal.losses_per_s:
            at_risk = [task.label for task in self._fatal if self._lifetime_s(task) < math.inf]
            yield findings.WorkIsUndone(at_risk, 1 / renewal.losses_per_s, bool(job.checkpoint))
        best_s = self.best_checkpoint_every_s
        if job.checkpoint and best_s and (then_s := self._finite(self._mean_with(best_s))):
            gains = then_s < self._mean_s * (1 - _MIN_GAIN)
            yield findings.BestInterval(best_s, job.checkpoint.every_s, then_s if gains else None)
        for name, discount in self.break_even_discounts.items():
            yield findings.PreemptiblePays(name, discount)

    def _never_finishes(self) -> Finding:
        if self._renewal.pace < 1 / MAX_SLOWDOWN:
            return findings.NeverFinishes("workers")
        if not self._scenario.job.checkpoint:
            return findings.NeverFinishes("no_checkpoint")
        can_be_tuned = self._finite(self._mean_with(self.best_checkpoint_every_s or math.inf))
        return findings.NeverFinishes("interval" if can_be_tuned else "losses")

    @property
    def warnings(self) -> Iterator[Finding]:
        checkpoint = self._scenario.job.checkpoint
        if not self.duration_s:
            yield self._never_finishes()
        if checkpoint and checkpoint.every_s <= self._timed_save_s:
            yield findings.AlwaysSaving(self._timed_save_s, checkpoint.every_s)

    @property
    def assumptions(self) -> Iterator[Finding]:
        job = self._scenario.job
        yield findings.SavesAreSharded() if job.checkpoint else findings.NoSaves()
        if any(self._lifetime_s(task) < math.inf for task in self._paid):
            yield findings.LossesAreRandom(job.restart_s is not None)

    def to_dict(self) -> dict[str, Any]:
        keys = "duration_s", "cost", "checkpoint_s", "lost_share", "best_checkpoint_every_s"
        return {key: getattr(self, key) for key in (*keys, "training_s", "break_even_discounts")}

    def __repr__(self) -> str:
        return f"<WholeJob: {self.findings[0]}>"


def _saved_bytes(scenario: Scenario, shard: Shard) -> int:
    """Its values and slots. A hash table's empty buckets are not saved, but its keys are."""
    table = shard.variable
    key_bytes = shard.shape[0] * table.lookup.id_bytes if table.storage and table.lookup else 0
    return (shard.bytes + key_bytes) * (1 + slot_count(scenario, table))
