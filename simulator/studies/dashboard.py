"""A dashboard's readings beside the prediction: which ps stand out, and the level of the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import median, median_low
from typing import NamedTuple

from simulator.cluster.cluster import Task
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.step.load import LoadTable

CORES, TRAFFIC = "cores", "traffic_bytes_per_s"
_TOLERANCES = {TRAFFIC: 0.2, CORES: 0.4}
"""Of the predicted load. Headers add 5% to traffic, and a dashboard averages over pauses."""
_SMALL = 0.25
"""A ps is judged as if it had at least this much of the busiest one's load."""
_MIN_HOT_RATIO = 1.25
_MIN_EXCESS = 1.1
_MIN_SHARE_FOR_A_LEVEL = 0.05
"""Of the predicted CPU use. A ps with less shows mostly what it uses when idle."""


class Reading(NamedTuple):
    """What a dashboard showed of one ps, and what is predicted at the measured pace."""

    task: Task
    quantity: str
    """traffic_bytes_per_s or cores."""
    observed: float
    predicted: float
    differs: bool

    def to_dict(self) -> dict[str, object]:
        return {"device": self.task.device, **dict(zip(self._fields[1:], self[1:], strict=True))}


def ps_loads(table: LoadTable, quantity: str) -> list[float]:
    """Returns each ps's bytes, or seconds of a core, in one step of every worker."""
    positions = range(len(table.step.scenario.cluster.ps))
    if quantity == TRAFFIC:
        return [table.network_traffic[n].bytes for n in positions]
    cores = [table.cores[n] for n in positions]
    return [each.busy_s * (each.resource.capacity or DEFAULT_CORES) for each in cores]


@dataclass(frozen=True)
class Panel:
    """One quantity in one run. Both mappings are by a ps's position."""

    quantity: str
    observed: Mapping[int, float]
    table: LoadTable
    rounds_per_s: float
    """The measured rate of one step of every worker."""

    @cached_property
    def predicted(self) -> list[float]:
        return [each * self.rounds_per_s for each in ps_loads(self.table, self.quantity)]

    def level_without(self, hot: list[int]) -> float:
        """Returns observed over predicted, for the other ps. Bytes have no unit cost to fit."""
        rest = [n for n in self.observed if n not in hot]
        predicted = sum(self.predicted[n] for n in rest)
        if self.quantity == TRAFFIC or not (predicted or hot):
            return 1.0
        seen = sum(self.observed[n] for n in rest)
        if hot and not (seen and predicted > _MIN_SHARE_FOR_A_LEVEL * max(self.predicted)):
            return self.level_without([])
        return seen / predicted or 1.0

    @cached_property
    def hot(self) -> list[int]:
        """The busiest ps, if it stands out, and any other that is well above its prediction."""
        seen = self.observed
        busiest, *others = sorted(seen, key=lambda n: -seen[n])
        ratios = {n: seen[n] / max(self.predicted[n], 1e-30) for n in seen}
        usual = 1.0 if self.quantity == TRAFFIC else median_low(ratios.values())
        stands_out = others and seen[busiest] > _MIN_HOT_RATIO * median(seen[n] for n in others)
        return [
            n
            for n in (busiest, *others)
            if (n == busiest and stands_out)
            or (ratios[n] > usual * (1 + self._tolerance) and seen[n] >= _SMALL * seen[busiest])
        ]

    @cached_property
    def heavy(self) -> list[int]:
        """Those of `hot` that carry more than the prediction accounts for."""
        level = self.level_without(self.hot)
        least = _MIN_EXCESS if self.quantity == CORES else 1 + self._tolerance
        return [n for n in self.hot if self.observed[n] > least * level * self.predicted[n]]

    @cached_property
    def level(self) -> float:
        return self.level_without(self.heavy)

    def expected(self, position: int) -> float:
        return self.level * self.predicted[position]

    @property
    def readings(self) -> Iterator[Reading]:
        # Of two ps that are out of proportion, either may be the odd one.
        level = self.level if len(self.observed) > 2 else self.level_without([])
        for n, seen in sorted(self.observed.items()):
            allowed = self._tolerance * max(self.predicted[n], _SMALL * max(self.predicted))
            differs = abs(seen / level - self.predicted[n]) > allowed
            yield Reading(self.table.step.tasks[n], self.quantity, seen, self.predicted[n], differs)

    @property
    def _tolerance(self) -> float:
        return _TOLERANCES[self.quantity]
