"""One row of a study: a placement, and what is known of its speed and its cost."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from simulator.config.scenario import Scenario
from simulator.engines.flow.prediction import Errors, Prediction
from simulator.engines.job import MAX_SLOWDOWN, WholeJob
from simulator.engines.result import Result
from simulator.findings.finding import Finding
from simulator.findings.studies import GainInSpeed, GainInTraffic
from simulator.parsing.errors import InputError
from simulator.placement.place import place
from simulator.placement.placement import Placement
from simulator.placement.shards import is_over_grpc_limit, message_bytes
from simulator.step.usage import Usages, is_replicated
from simulator.studies import costs
from strategies import Strategy

NOISE = 0.05
"""A smaller gain is not worth acting on: two runs of one real job can differ by as much."""
TIE = 0.01
MAX_LOCAL_LEAD = 2
"""A worker on a ps's host counts for at most this many times the median worker's steps."""
_SHARED_ERROR, _SHARED_ON_OTHER_CORES = 0.8, 0.4
"""The correlation of the hardware's errors in two predictions of one model. The first is a
judgement, and the second is from benchmarks/advice.py."""
_MAX_OWN_ERROR = 0.2
"""A wider range is for unchecked hardware, which is the same in both predictions."""
_UNEVEN_PACE = 1.25

Progress = Callable[[str], None]
"""Is told what a study is about to do, such as "Placing 3 of 16: 3 ps and 8 workers"."""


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
    def architecture(self) -> str:
        return self.placement.scenario.workload.architecture

    @property
    def fits(self) -> bool:
        return self.placement.fits

    @property
    def pieces(self) -> int:
        return len(self.placement.shards)

    @property
    def needed_bytes(self) -> int:
        """The fullest ps's weights and slots, and a gradient in flight from each worker."""
        return max(load.needed_bytes for load in costs.holders(self.placement))

    @property
    def peak_bytes(self) -> int:
        """The most that any ps holds at once."""
        return max(load.peak_bytes for load in costs.holders(self.placement))

    @cached_property
    def ps_request_bytes(self) -> int:
        return costs.ps_request_bytes(self.placement)

    @property
    def excess_bytes(self) -> int:
        """How far over its memory the worst task is."""
        return max(load.excess_bytes for load in self.placement.loads)

    @property
    def is_pinned(self) -> bool:
        return is_all_pinned(self.placement)

    @cached_property
    def is_over_grpc_limit(self) -> bool:
        return any(oversized_messages(self.placement))

    @property
    def traffic_bytes(self) -> int:
        """What the busiest ps sends and receives in one step of every worker."""
        return max(load.traffic_bytes for load in costs.holders(self.placement))

    @property
    def step_s(self) -> float | None:
        return self.predicted.timing.step_s if self.predicted else None

    @property
    def examples_per_s(self) -> float | None:
        return self.predicted.timing.examples_per_s if self.predicted else None

    @property
    def details(self) -> Prediction | None:
        return cast("Prediction", self.predicted.details) if self.predicted else None

    @cached_property
    def capped_workers(self) -> Mapping[str, float]:
        """The share of all steps that is not counted, by worker.

        A worker that is spared the network by a ps on its host can outrun all the others together.
        Its steps would then rank a cluster by how much it resembles one machine.
        """
        if not self.details:
            return {}
        shares = self.details.step_shares
        most = MAX_LOCAL_LEAD * statistics.median_low(shares.values())
        hosts = {load.task.host for load in self.placement.ps_loads if load.shards}
        local = [task.device for task in self.placement.scenario.workers if task.host in hosts]
        return {device: shares[device] - most for device in local if shares[device] > most}

    @property
    def uncounted_share(self) -> float:
        return sum(self.capped_workers.values())

    @property
    def job(self) -> WholeJob | None:
        return self.predicted.job if self.predicted else None

    @property
    def _kept_share(self) -> float:
        """Of the time, what saves and preemptions leave. Rows that never finish still rank."""
        return max(1 - self.job.lost_share, 1 / MAX_SLOWDOWN**2) if self.job else 1

    @cached_property
    def progress_per_s(self) -> float | None:
        """What rows are ranked by: examples a second over the whole job, or else worker-steps."""
        if not self.predicted:
            return None
        rate = self.examples_per_s or self.predicted.timing.worker_steps_per_s
        return rate * (1 - self.uncounted_share) * self._kept_share

    @cached_property
    def slowness(self) -> float:
        """What every study ranks by: the time for a unit of progress, or failing that, traffic."""
        return 1 / self.progress_per_s if self.progress_per_s else self.traffic_bytes / self.workers

    @property
    def pace_s(self) -> float | None:
        """The step that agrees with the ranking, also where workers run at different speeds."""
        return pace_s(self.predicted) / (1 - self.uncounted_share) if self.predicted else None

    @property
    def error(self) -> float:
        """How much slower than predicted it may well be, as a logarithm."""
        return -math.log(self.details.errors.around(1)[0]) if self.details else 0.0

    def speedup_range(self, baseline: Trial) -> tuple[float, float]:
        """Returns the likely range of its gain. Most of the hardware's error cancels."""
        ours, theirs = (row.details.errors if row.details else Errors() for row in (self, baseline))
        speedup = baseline.slowness / self.slowness if self.slowness else 1
        if self._sends_as(baseline):  # They differ as two runs of one job do.
            either = max(ours.faster, theirs.faster)
            ours, theirs = Errors(either, either, ours.common), Errors(common=theirs.common)
        elif speedup > 1:  # Its workers fall into step only where the slower row's would too.
            shared = max(theirs.slower**2 - theirs.faster**2, 0)
            least = min(ours.slower, ours.faster)
            ours = ours._replace(slower=math.sqrt(max(ours.slower**2 - shared, least**2)))
        shared = _SHARED_ERROR if self._cores == baseline._cores else _SHARED_ON_OTHER_CORES
        left = 2 * (1 - shared) * min(ours.common * theirs.common, _MAX_OWN_ERROR**2)
        common = math.sqrt(left + (ours.common - theirs.common) ** 2)
        less, more = (
            max(math.exp(math.hypot(common, *own)), 1 + NOISE)
            for own in ((ours.slower, theirs.faster), (ours.faster, theirs.slower))
        )
        return speedup / less, speedup * more

    @property
    def _cores(self) -> list[float]:
        """Of the tasks that declare them."""
        tasks = self.placement.scenario.cluster.tasks
        return [task.hardware.cores for task in tasks if task.hardware.cores]

    def _sends_as(self, other: Trial) -> bool:
        """Whether every link and uplink carries the same in each step, of the same workload."""
        ours, theirs = (
            (it.load_table.links, replace(it.scenario.workload, steps_per_execution=1))
            for it in (self.placement, other.placement)
        )
        return ours == theirs

    def beats(self, baseline: Trial) -> bool:
        """Says whether its gain is sure enough to advise."""
        return self.speedup_range(baseline)[0] > 1

    @property
    def cost_per_hour(self) -> float | None:
        return self.placement.scenario.cost_per_hour

    @property
    def cost_per_billion_examples(self) -> float | None:
        if self.cost_per_hour is None or not self.examples_per_s:
            return None
        if self.job and not self.job.duration_s:
            return None
        return self.cost_per_hour / 3600 / (self.examples_per_s * self._kept_share) * 1e9

    @property
    def relative_cost(self) -> float:
        """What rows with prices are ranked by: the cost of a unit of progress."""
        return (self.cost_per_hour or 0) * self.slowness

    @property
    def answer(self) -> Result | Placement:
        """What `placesim predict` gives for this row, or `placesim place` without link rates."""
        return self.predicted or self.placement

    def to_dict(self) -> dict[str, Any]:
        own = "label", "fits", "progress_per_s", "cost_per_hour", "cost_per_billion_examples"
        return {"job": None} | self.answer.to_dict() | {key: getattr(self, key) for key in own}


@dataclass(frozen=True, slots=True)
class Failure:
    """A row that could not be placed."""

    label: str
    error: InputError

    @property
    def reason(self) -> str:
        return str(self.error.problems[0])

    def to_dict(self) -> dict[str, str]:
        return {"label": self.label, "reason": self.reason}


def pace_s(result: Result) -> float:
    """The time in which the job takes one step for each worker.

    That is a worker's mean step, unless async workers differ: the quick ones then take more steps.
    """
    scenario, timing = result.placement.scenario, result.timing
    shares = cast("Prediction", result.details).step_shares.values()
    if scenario.workload.is_async and max(shares) > _UNEVEN_PACE * min(shares):
        return len(scenario.workers) / timing.worker_steps_per_s
    return timing.step_s


def unit_of(row: Trial) -> str:
    return "examples" if row.examples_per_s else "worker-steps"


def gain_of(row: Trial, baseline: Trial) -> Finding:
    if not row.pace_s:
        return GainInTraffic(row.traffic_bytes, baseline.traffic_bytes, baseline.label)
    speedup = baseline.slowness / row.slowness
    return GainInSpeed(row.pace_s, speedup, row.speedup_range(baseline), baseline.label)


def has_link_rates(scenario: Scenario) -> bool:
    rates = scenario.cluster.link_bytes_per_s
    return all(task.host in rates for task in (*scenario.cluster.ps, *scenario.workers))


def oversized_messages(placement: Placement) -> Iterator[tuple[int, float]]:
    """Yields the index of each shard that gRPC cannot carry, and the bytes of its message."""
    scenario, usages = placement.scenario, Usages(placement.scenario)
    for index, shard in enumerate(placement.shards):
        if is_over_grpc_limit(shard, usages) and not is_replicated(scenario, shard.variable):
            yield index, message_bytes(shard, usages)


def is_all_pinned(placement: Placement) -> bool:
    """Says whether pins, and colocation with what is pinned, leave a strategy no choice."""
    scenario, constraints = placement.scenario, placement.constraints
    pins = [
        constraints[constraint.leaders[0]].pin
        for shard, constraint in zip(placement.shards, constraints, strict=True)
        if not is_replicated(scenario, shard.variable)
    ]
    return bool(scenario.cluster.ps and pins) and all(pins)


def trial_of(label: str, placement: Placement, *, predicts: bool) -> Trial:
    if not predicts:
        return Trial(label, placement, None)
    from simulator.engines.flow.predict import predict  # loads Numba

    return Trial(label, placement, predict(placement))


def attempt(
    label: str, scenario: Scenario, strategy: str | Strategy | None, *, predicts: bool
) -> Trial | Failure:
    try:
        return trial_of(label, place(scenario, strategy), predicts=predicts)
    except InputError as error:
        return Failure(label, error)


def sort_out(outcomes: Sequence[Trial | Failure]) -> tuple[tuple[Trial, ...], tuple[Failure, ...]]:
    """With no row at all there is no study, so the first failure is raised."""
    rows = tuple(each for each in outcomes if isinstance(each, Trial))
    failures = tuple(each for each in outcomes if isinstance(each, Failure))
    if not rows:
        raise failures[0].error
    return rows, failures


def near_best(rows: Sequence[Trial], margin: float) -> list[Trial]:
    """Returns the rows within that share of the fastest."""
    least = min((row.slowness for row in rows), default=0)
    return [row for row in rows if row.slowness <= least * (1 + margin)]


def counted(labels: Collection[str], progress: Progress | None, doing: str) -> Iterator[str]:
    """Yields the labels, and announces each before it is worked on."""
    for number, label in enumerate(labels, 1):
        if progress:
            progress(f"{doing} {number:,} of {len(labels):,}: {label}")
        yield label
