"""One row of a study: a placement, and what is known of its speed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.parsing.errors import InputError
from simulator.parsing.notice import Notice
from simulator.placement.place import place
from simulator.placement.placement import Placement
from strategies import Strategy

NOISE = 0.05
"""A smaller gain is not worth acting on: two runs of one real job can differ by as much."""

ADD_A_LINK_RATE = "Add `--set hardware.default.network=10Gbit/s`, with your own rate."
_NO_LINK_RATE = Notice(
    "no_link_rate",
    "A link rate is not declared, so no step time is predicted, and rows are ranked by the "
    f"busiest ps's traffic. {ADD_A_LINK_RATE}",
)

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
    def excess_bytes(self) -> int:
        """On the task that is furthest over its memory."""
        return max(load.excess_bytes for load in self.placement.loads)

    @property
    def is_pinned(self) -> bool:
        """Whether pins, and colocation with what is pinned, left the strategy no choice."""
        constraints = self.placement.constraints
        return all(constraints[each.leaders[0]].pin for each in constraints)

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

    @property
    def answer(self) -> Result | Placement:
        """What `placesim predict` gives for this row, or `placesim place` without link rates."""
        return self.predicted or self.placement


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


def has_link_rates(scenario: Scenario) -> bool:
    rates = scenario.cluster.link_bytes_per_s
    return all(task.host in rates for task in (*scenario.cluster.ps, *scenario.workers))


def attempt(
    label: str, scenario: Scenario, strategy: str | Strategy | None, *, predicts: bool
) -> Trial | Failure:
    try:
        placement = place(scenario, strategy)
        if not predicts:
            return Trial(label, placement, None)
        from simulator.engines.flow.predict import predict  # loads Numba

        return Trial(label, placement, predict(placement))
    except InputError as error:
        return Failure(label, error)


def sort_out(outcomes: Sequence[Trial | Failure]) -> tuple[tuple[Trial, ...], tuple[Failure, ...]]:
    """With no row at all there is no study, so the first failure is raised."""
    rows = tuple(each for each in outcomes if isinstance(each, Trial))
    failures = tuple(each for each in outcomes if isinstance(each, Failure))
    if not rows:
        raise failures[0].error
    return rows, failures


def counted(labels: Collection[str], progress: Progress | None, doing: str) -> Iterator[str]:
    """The labels, each announced before it is worked on."""
    for number, label in enumerate(labels, 1):
        if progress:
            progress(f"{doing} {number:,} of {len(labels):,}: {label}")
        yield label


def study_warnings(shown: Trial, failures: Sequence[Failure]) -> tuple[Notice, ...]:
    """Of a study, and of the one row that it points to. Each row has its own too."""
    return (
        *(() if shown.predicted else (_NO_LINK_RATE,)),
        *(failure.warning for failure in failures),
        *shown.answer.warnings,
    )
