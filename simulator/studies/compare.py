"""Every strategy on one scenario, with and without splitting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from simulator.config.scenario import Scenario
from simulator.placement.choice import choose_strategy
from simulator.placement.names import UniqueNames
from simulator.studies.comparison import Comparison
from simulator.studies.trial import Progress, Trial, attempt, counted, has_link_rates, sort_out
from strategies import Strategy
from strategies.partitioners import Auto, MinSize, Partitioner, Whole
from strategies.registry import BUILT_IN, strategy_names


class _Entry(NamedTuple):
    name: str
    strategy: str | Strategy
    partitioner: Partitioner

    @property
    def label(self) -> str:
        is_whole = self.partitioner == Whole()
        return self.name if is_whole else f"{self.name} + {self.partitioner.name}"

    def applied_to(self, scenario: Scenario) -> Scenario:
        if self.partitioner == _partitioner_of(scenario, self.name):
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
    has_current = rows[0] is outcomes[0]
    if measure:
        rows = _measured(rows, progress)
    return Comparison(scenario, rows, rows[0] if has_current else None, failures)


def _partitioner_of(scenario: Scenario, strategy_name: str) -> Partitioner:
    return scenario.placement.partitioner or (Auto() if strategy_name == "balanced" else Whole())


def _entries(scenario: Scenario, extra: Iterable[str | Strategy]) -> dict[str, _Entry]:
    """By label, starting with the config's own."""
    name = choose_strategy(scenario, None).name
    current = _Entry(name, name, _partitioner_of(scenario, name))
    splitter = MinSize(max_shards=max(1, len(scenario.cluster.ps)))
    others = {}
    for name, strategy in _contenders(scenario, extra):
        for partitioner in (Whole(), splitter, *[Auto()] * (name == "balanced")):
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


def _measured(rows: tuple[Trial, ...], progress: Progress | None) -> tuple[Trial, ...]:
    from simulator.engines.actors.run import run

    fitting = {row.label: row.placement for row in rows if row.fits}
    results, scale = {}, None
    for label in counted(fitting, progress, "Running"):
        results[label] = run(fitting[label], scale=scale)
        # Rows can be compared only if a model too large for this machine shrinks alike in all.
        scale = results[label].details.entries()["scale"]
    return tuple(replace(row, measured=results.get(row.label)) for row in rows)
