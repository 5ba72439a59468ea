"""Every strategy on one scenario, with and without splitting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from simulator.config.scenario import AS_SAVED, Scenario
from simulator.placement.choice import choose_strategy
from simulator.placement.names import UniqueNames
from simulator.studies.comparison import Comparison, partitioner_of
from simulator.studies.measuring import measured
from simulator.studies.trial import (
    Failure,
    Progress,
    Trial,
    attempt,
    counted,
    has_link_rates,
    sort_out,
)
from strategies import Strategy
from strategies.partitioners import Auto, MinSize, Partitioner, Whole
from strategies.registry import BUILT_IN, strategy_names


class _Entry(NamedTuple):
    name: str
    strategy: str | Strategy
    partitioner: Partitioner

    @property
    def label(self) -> str:
        """A bare `balanced` would be taken for its default, which splits."""
        is_plain = self.partitioner == Whole() and self.name != "balanced"
        return self.name if is_plain else f"{self.name} + {self.partitioner.name}"

    def applied_to(self, scenario: Scenario) -> Scenario:
        if self.partitioner == partitioner_of(scenario, self.name):
            return scenario
        return replace(
            scenario, placement=replace(scenario.placement, partitioner=self.partitioner)
        )


def compare(
    scenario: Scenario,
    strategies: Iterable[str | Strategy] | str | Strategy = (),
    *,
    measure: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Place and predict the config's own setting, each known strategy, and `strategies` too.

    Those are functions or "file.py:function". `measure` also runs each row that fits on Ray.
    """
    extra = [strategies] if isinstance(strategies, str) or callable(strategies) else strategies
    entries, predicts = _entries(scenario, extra), has_link_rates(scenario)
    outcomes = []
    for label in counted(entries, progress, "Placing"):
        entry = entries[label]
        outcomes.append(
            attempt(label, entry.applied_to(scenario), entry.strategy, predicts=predicts)
        )
    rows, failures = sort_out(outcomes)
    _check_each_strategy_ran(entries.values(), outcomes)
    has_current = rows[0] is outcomes[0]
    if measure:
        rows = measured(rows, progress)
    return Comparison(scenario, rows, rows[0] if has_current else None, failures)


def _entries(scenario: Scenario, extra: Iterable[str | Strategy]) -> dict[str, _Entry]:
    """By label, starting with the config's own."""
    name = choose_strategy(scenario, None).name
    current = _Entry(name, name, partitioner_of(scenario, name))
    usual: tuple[Partitioner, ...] = (Whole(), MinSize(max_shards=len(scenario.cluster.ps) or 1))
    with_auto: tuple[Partitioner, ...] = (Auto(), *usual)
    others = {}
    for name, strategy in _contenders(scenario, extra):
        for partitioner in with_auto if name == "balanced" else usual:
            if (entry := _Entry(name, strategy, partitioner)) != current:
                others[entry.label] = entry
    return {current.label + " (config's)" * (current.label in others): current, **others}


def _contenders(
    scenario: Scenario, extra: Iterable[str | Strategy]
) -> Iterator[tuple[str, str | Strategy]]:
    """Each once, under a name of its own: two lambdas are `<lambda>` and `<lambda>_1`."""
    known, names = strategy_names(), UniqueNames()
    seen: list[str | Strategy] = [*known, *BUILT_IN.values()]
    for name in known:
        yield names.take(name), name
    for strategy in extra:
        name = choose_strategy(scenario, strategy).name
        is_a_name = isinstance(strategy, str) and ".py" not in strategy
        if (given := name if is_a_name else strategy) not in seen:
            seen.append(given)
            yield names.take(name), given


def _check_each_strategy_ran(entries: Iterable[_Entry], outcomes: list[Trial | Failure]) -> None:
    """A strategy that the user added and that places nothing is bad input, not a row that lost."""
    known, tried = {*strategy_names(), AS_SAVED}, list(zip(entries, outcomes, strict=True))
    placed = {entry.name for entry, outcome in tried if isinstance(outcome, Trial)}
    for entry, outcome in tried:
        if isinstance(outcome, Failure) and entry.name not in known | placed:
            raise outcome.error
