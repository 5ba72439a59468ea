"""What either engine takes, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from simulator.cluster.topology import NONE
from simulator.config.scenario import Job
from simulator.display import Displayed
from simulator.engines.flow.prediction import Prediction
from simulator.engines.job import WholeJob
from simulator.findings.finding import Finding
from simulator.findings.job import JobNeedsKey
from simulator.model.storage import Addons
from simulator.parsing.errors import InputError, some
from simulator.placement.placement import Placement
from simulator.step.load import LoadTable, imbalance
from simulator.step.step import SELF, Step


@dataclass(frozen=True, slots=True)
class Phases:
    """A worker's mean counted step, in parts that add up to it."""

    pull_s: float
    compute_s: float
    push_s: float
    wait_s: float


@dataclass(frozen=True, slots=True)
class Timing:
    step_s: float
    """A worker's mean counted step."""
    worker_steps_per_s: float
    """The whole cluster's rate while all workers are active."""
    examples_per_s: float | None
    total_s: float
    """From the first step's start to the last one's end, warm-up included."""
    phases: Phases
    limit: Finding | Callable[[], Finding] = field(compare=False, repr=False)
    """The bottleneck, or how to find it."""
    worker_steps_per_s_range: tuple[float, float] | None = None
    """After `predict`: the 90% prediction interval."""

    @property
    def bottleneck(self) -> Finding:
        return self.limit() if callable(self.limit) else self.limit

    def to_dict(self) -> dict[str, Any]:
        names = "step_s", "worker_steps_per_s", "examples_per_s", "total_s"
        untried: dict[str, Any] = {"relief": {}, "gain": None, "ties": []}
        return {name: getattr(self, name) for name in names} | {
            "phases": asdict(self.phases),
            "bottleneck": untried | self.bottleneck.to_dict(),
        }


class Span(NamedTuple):
    """What one task did for a while. Steps count from 0, and times from the first step's start."""

    device: str
    step: int
    phase: Literal["pull", "compute", "push", "wait", "update"]
    start_s: float
    end_s: float


class Details(Protocol):
    """What only one engine knows, and the JSON keys that it adds or replaces."""

    def task_entries(self, device: str) -> dict[str, Any]:
        """For a row of `tasks`. Every row gets the same keys."""

    def timing_entries(self) -> dict[str, Any]: ...

    def entries(self) -> dict[str, Any]:
        """For the top level."""


@dataclass(frozen=True, repr=False)
class Result(Displayed):
    engine: Literal["predict", "run"]
    placement: Placement
    timing: Timing
    details: Details
    timeline: tuple[Span, ...] = ()
    """Whole steps, some of them counted ones; a long or wide run keeps only a bounded sample."""
    engine_assumptions: tuple[Finding, ...] = ()
    engine_warnings: tuple[Finding, ...] = ()
    weights_sum: float | None = None
    """After `run`: the float64 sum of all variables, without slots."""
    value: Any = field(default=None, compare=False)
    """After `run_map`: the resulting array."""
    engine_load_table: LoadTable | None = field(default=None, compare=False)
    """If the engine found that some workers take more steps than others."""

    @property
    def load_table(self) -> LoadTable:
        return self.engine_load_table or self.placement.load_table

    @cached_property
    def job(self) -> WholeJob | None:
        """After `predict`, with `job.examples` and a batch size: the whole job's hours and cost."""
        examples, per_s = self.placement.scenario.job.examples, self.timing.examples_per_s
        if not (examples and per_s and isinstance(self.details, Prediction)):
            return None
        step_s, shares = self.timing.step_s, self.details.step_shares
        return WholeJob(self.placement, examples / per_s, step_s, shares)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Where the engine and the placement assume the same kind of thing, the engine's stands."""
        own = {finding.code for finding in self.engine_assumptions}
        others = (each for each in self.placement.assumed if each.code not in own)
        of_job = self.job.assumptions if self.job else ()
        return tuple(finding.message for finding in (*self.engine_assumptions, *others, *of_job))

    @property
    def warnings(self) -> tuple[Finding, ...]:
        of_job = tuple(self.job.warnings) if self.job else ()
        job = self.placement.scenario.job
        if self.engine == "predict" and not self.job and job != Job():
            of_job = (JobNeedsKey("workload.batch_size" if job.examples else "job.examples"),)
        return self.placement.warnings + self.engine_warnings + of_job

    @property
    def tasks(self) -> list[dict[str, Any]]:
        """The JSON's `tasks`: the plan's rows, with what the engine counted or predicted."""
        return [
            load.to_dict() | self.details.task_entries(load.task.device)
            for load in self.placement.loads
        ]

    @property
    def imbalance(self) -> dict[str, float]:
        ps_rows = self.tasks[: len(self.placement.ps_loads)]
        traffic = imbalance([row["sent_bytes"] + row["received_bytes"] for row in ps_rows])
        return self.placement.imbalance | {"traffic": traffic}

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim predict` and `placesim run`."""
        return self.placement.to_dict() | {
            "engine": self.engine,
            "tasks": self.tasks,
            "imbalance": self.imbalance,
            "hot": self.load_table.hot and self.load_table.hot.device,
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
            "timing": self.timing.to_dict() | self.details.timing_entries(),
            "job": self.job and self.job.to_dict(),
            "weights_sum": self.weights_sum,
            **self.details.entries(),
        }

    def __repr__(self) -> str:
        return f"<Result of {self.engine}: {self.timing.step_s:.3g} s a step, {self.placement!r}>"


def step_of(placement: Placement, most_stages: int | None = None) -> Step:
    if not isinstance(placement, Placement):
        raise InputError(
            f"An engine takes a placement, not a {type(placement).__name__}. "
            "Pass it simulator.place(scenario)."
        )
    return placement.step(most_stages)


def check_rates(step: Step) -> None:
    """Raises InputError if a transfer crosses a link that has no declared rate."""
    scenario = step.scenario
    of_addons = [each.name for each in scenario.model.variables if isinstance(each.storage, Addons)]
    if of_addons and scenario.rules.has_coordinator:
        raise InputError(
            f"Under ParameterServerStrategy, Addons keeps each step's rows of {some(of_addons)} on "
            "the chief, whose link then limits the job. placesim cannot time that. `place` still "
            "gives each ps's memory and traffic."
        )
    unrated = {n for n, link in enumerate(step.topology.links) if not link.capacity}
    if not unrated:
        return
    peers = step.peer_tasks(
        sorted({op.peer for op in step.templates[0].ops() if op.kind.is_transfer})
    )
    directions = step.topology.routes(peers, step.peer_tasks([SELF])).directions
    used = unrated & set((directions[directions != NONE] // 2).tolist())
    if lacking := sorted(task for link in used for task in step.topology.links[link].tasks):
        others = f" or {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
        has_any = step.scenario.cluster.link_bytes_per_s
        for_whom = f" for {step.tasks[lacking[0]].label}{others}" if has_any else ""
        raise InputError(
            f"A step time needs the link rate, and no `network` is declared{for_whom}. Add "
            "`hardware: {default: {network: 10 Gbit/s}}` to the config, or pass "
            "`--set hardware.default.network=10Gbit/s`, with your own rate."
        )


class RunError(RuntimeError):
    """A run that started, and failed."""

    def __init__(self, message: str, device: str | None = None, steps_done: int = 0) -> None:
        super().__init__(message)
        self.device = device
        """The task that died or hung, if it is known."""
        self.steps_done = steps_done
        """The worker-steps that had finished, warm-up included."""
