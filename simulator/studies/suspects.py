"""Which variables could make a ps as hot as a dashboard shows it. Each cause is tried."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

from simulator.cluster.cluster import Task
from simulator.findings import dashboard as causes
from simulator.findings.finding import Finding
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.shard import Shard
from simulator.placement.placement import Placement
from simulator.studies.dashboard import CORES, Panel

_MAX_HOT = 3
_MAX_TRIED = 4
"""Of a ps's variables by load, and as many of its tables by size."""
_MAX_SHOWN = 4
_MAX_CAUSES = 3
"""For each variable."""
_MAX_TIMES = 1000.0
_MIN_QUOTA_SHARE = 0.9
_MIN_GROUP = 8
_SMALL_BYTES = 1 << 20
_MAX_MISS = math.log(1.6)
_RELUCTANCE = 0.05
"""A variable that must be e times as heavy is as unlikely as a miss of this much."""


class SuspectVariables(NamedTuple):
    variables: tuple[str, ...]
    share: float
    """Of the ps's predicted load."""
    times: float
    """How many times as heavy they would have to be on this ps."""
    cause: Finding | None = None
    """What would make them so. None if they need be no heavier."""
    miss: float = 0.0
    """The logarithm of the largest ratio of a reading to its prediction, under that cause."""
    shards: Mapping[str, Shard] = MappingProxyType({})
    """Those that the cause changes, by name."""

    def to_dict(self) -> dict[str, object]:
        return {
            "variables": list(self.variables),
            "share": self.share,
            "times": self.times,
            "cause": self.cause and self.cause.code,
            "message": self.cause and self.cause.message,
        }


@dataclass(frozen=True)
class ObservedHotPs:
    task: Task
    quantity: str
    observed: float
    expected: float
    """The prediction, with CPU costs at the level of the other ps."""
    is_heavy: bool
    """Whether it carries more than that."""
    was_predicted: bool
    """Whether the prediction has it as the busiest, too."""
    suspects: tuple[SuspectVariables, ...]
    """The likeliest first."""

    @property
    def at_quota(self) -> bool:
        quota = self.task.hardware.cores or math.inf
        return self.quantity == CORES and self.observed >= _MIN_QUOTA_SHARE * quota

    def to_dict(self) -> dict[str, object]:
        names = "quantity", "observed", "expected", "was_predicted", "at_quota"
        return {
            "device": self.task.device,
            **{name: getattr(self, name) for name in names},
            "suspects": [each.to_dict() for each in self.suspects],
        }


def with_shards(placement: Placement, changed: Mapping[str, Shard]) -> Placement:
    return replace(placement, shards=tuple(changed.get(it.name, it) for it in placement.shards))


def hot_ps(runs: Sequence[tuple[Placement, Sequence[Panel]]]) -> list[tuple[ObservedHotPs, ...]]:
    """Returns each run's. A variable whose ps is hot in several runs is the likelier."""
    found = [
        [
            _CauseSearch(placement, panels, it, n).result()
            for it in panels
            for n in it.hot[:_MAX_HOT]
        ]
        for placement, panels in runs
    ]
    seen = Counter(
        key
        for run in found
        for key in {each.variables for ps in run for each in ps.suspects if each.cause}
    )

    def ranked(ps: ObservedHotPs) -> ObservedHotPs:
        order = sorted(ps.suspects, key=lambda each: -seen[each.variables] * ps.is_heavy)
        names = list(dict.fromkeys(each.variables for each in order))[:_MAX_SHOWN]
        shown = ([each for each in order if each.variables == it][:_MAX_CAUSES] for it in names)
        return replace(ps, suspects=tuple(chain.from_iterable(shown)))

    return [tuple(map(ranked, run)) for run in found]


class _CauseSearch:
    def __init__(self, placement: Placement, panels: Sequence[Panel], panel: Panel, ps: int):
        self._placement, self._panels, self._panel, self._ps = placement, panels, panel, ps
        table = placement.load_table
        load = table.cores[ps] if panel.quantity == CORES else table.link_of(ps)
        parts = table.parts(load.resource)
        self._shards: dict[str, list[Shard]] = {}
        self._shares: dict[str, float] = {}
        for index in table.step.held[ps]:
            name = (shard := table.step.shards[index]).variable_name
            self._shards.setdefault(name, []).append(shard)
            self._shares[name] = self._shares.get(name, 0) + parts.get(index, 0)
        self._by_load = sorted(
            filter(self._shares.get, self._shares), key=lambda n: -self._shares[n]
        )

    def result(self) -> ObservedHotPs:
        panel, ps = self._panel, self._ps
        suspects = [SuspectVariables((name,), self._shares[name], 1.0) for name in self._by_load]
        if is_heavy := ps in panel.heavy:
            suspects = sorted(self._tried(), key=_unlikeliness)
        others = [each for n, each in enumerate(panel.predicted) if n != ps]
        was_predicted = panel.predicted[ps] > 1.01 * max(others, default=0)
        task, figures = (
            self._placement.scenario.cluster.ps[ps],
            (panel.observed[ps], panel.expected(ps)),
        )
        return ObservedHotPs(
            task, panel.quantity, *figures, is_heavy, was_predicted, tuple(suspects)
        )

    def _tried(self) -> Iterator[SuspectVariables]:
        tables = [name for name in self._by_load if self._shards[name][0].variable.lookup]
        tables.sort(key=lambda name: -sum(each.bytes for each in self._shards[name]))
        for name in dict.fromkeys(self._by_load[:_MAX_TRIED] + tables[:_MAX_TRIED]):
            found = [
                self._suspect([name], cause, self._miss(shards))._replace(shards=shards)
                for cause, shards in (self._of_table(name) if name in tables else ())
            ]
            close = [each for each in found if each.miss <= _MAX_MISS]
            if close or name in self._by_load[:_MAX_TRIED]:
                yield from close or [self._unexplained([name], name in tables)]
        small = [n for n in self._by_load if max(s.bytes for s in self._shards[n]) < _SMALL_BYTES]
        if len(small) >= _MIN_GROUP and self._panel.quantity == CORES:
            yield self._suspect(small, causes.ManySmallVariables(), 0.0)

    def _unexplained(self, names: list[str], is_table: bool) -> SuspectVariables:
        is_cpu = self._panel.quantity == CORES
        cause = causes.CostlierUpdate() if is_cpu else causes.SentMoreOften()
        found = self._suspect(names, cause, _MAX_MISS / (1 if is_table else 2))
        own = () if is_table else self._shards[names[0]]
        larger = {each.name: replace(each, bytes=round(each.bytes * found.times)) for each in own}
        return found._replace(shards=larger)

    def _suspect(self, names: list[str], cause: Finding, miss: float) -> SuspectVariables:
        share = sum(self._shares[name] for name in names)
        excess = self._panel.observed[self._ps] / self._panel.expected(self._ps) - 1
        return SuspectVariables(tuple(names), share, 1 + excess / share, cause, miss)

    def _of_table(self, name: str) -> Iterator[tuple[Finding, dict[str, Shard]]]:
        """Yields each cause, and the table's shards as they would be under it."""
        scenario, own = self._placement.scenario, self._shards[name]
        every = [each for each in self._placement.shards if each.variable_name == name]
        variable, lookup = own[0].variable, own[0].variable.lookup
        assert lookup

        def changed(shards: Sequence[Shard], **fields: Any) -> dict[str, Shard]:
            new = replace(variable, **fields)
            return {each.name: replace(each, variable=new) for each in shards}

        def with_ids(shards: Sequence[Shard], times: float) -> dict[str, Shard]:
            return changed(shards, lookup=replace(lookup, ids=max(1, round(lookup.ids * times))))

        def skewed(times: float) -> dict[str, Shard]:
            return with_ids(every, (1 - times * share) / (1 - share)) | with_ids(own, times)

        share = sum(s.mean_rows(False) for s in own) / sum(s.mean_rows(False) for s in every)
        if 0 < share < 1 - 1e-9:
            times = self._solved(skewed, 1 / share)
            yield causes.SkewedIds(share * times, share), skewed(times)
        if len(own) * len(scenario.cluster.ps) > len(every) or share > 1.5 * len(own) / len(every):
            times = self._solved(lambda times: with_ids(every, times), _MAX_TIMES)
            yield causes.MoreIds(round(lookup.ids * times), lookup.ids), with_ids(every, times)
        if variable.trainable and not variable.storage:
            if not scenario.optimizer_of(variable).rewrites_whole_table:
                yield causes.TableRewritten(), changed(every, optimizer=OptimizerSpec("adam"))
                yield causes.TableScanned(), changed(every, scans=variable.scans + 1)
            if lookup.gradient == "sparse":
                dense = replace(lookup, gradient="dense")
                yield causes.DenseGradient(), changed(every, lookup=dense)
            if lookup.gather == "ps":
                yield causes.TablePulled(), changed(every, lookup=replace(lookup, gather="worker"))

    def _under(self, shards: dict[str, Shard]) -> list[Panel]:
        table = with_shards(self._placement, shards).load_table
        return [replace(panel, table=table) for panel in self._panels]

    def _gap(self, panel: Panel, ps: int) -> float:
        """Returns the logarithm of a reading over its prediction, with small ones held up."""
        level = panel.level_without([self._ps])
        floor = max(0.1 * max(panel.observed.values()), 1e-30)
        return math.log(max(panel.observed[ps], floor) / max(level * panel.predicted[ps], floor))

    def _miss(self, shards: dict[str, Shard]) -> float:
        panels = self._under(shards)
        own = panels[self._panels.index(self._panel)]
        if self._gap(own, self._ps) > self._gap(self._panel, self._ps) / 2:
            return math.inf  # it explains too little
        # Another heavy ps has causes of its own.
        return max(
            abs(self._gap(new, n))
            for new, old in zip(panels, self._panels, strict=True)
            for n in new.observed
            if n == self._ps or n not in old.heavy
        )

    def _solved(self, shards_at: Callable[[float], dict[str, Shard]], most: float) -> float:
        """Returns the factor, from 1 to `most`, at which the ps is as loaded as it was seen."""
        from scipy.optimize import brentq

        @cache
        def gap(logarithm: float) -> float:
            panels = self._under(shards_at(math.exp(logarithm)))
            return self._gap(panels[self._panels.index(self._panel)], self._ps)

        if gap(0.0) <= 0 or gap(math.log(most)) >= 0:
            return most if gap(0.0) > 0 else 1.0
        return math.exp(brentq(gap, 0.0, math.log(most), xtol=0.01))


def _unlikeliness(suspect: SuspectVariables) -> float:
    return suspect.miss + _RELUCTANCE * math.log(suspect.times)
