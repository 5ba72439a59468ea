"""Scaling a transport's figures until predicted steps match measured ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator.cluster.transport import LEAST_EFFICIENCY, MOST_DUPLEX_RATIO, Transport
from simulator.studies.trial import NOISE

CLOSE_FIT = 0.02

_EXACT = 5e-4
_MOST_REFINEMENTS = 24
_MOST_NEWTON_STEPS = 6
_LEAST_FACTOR = 1e-3
MOST_FACTOR = 1 / LEAST_EFFICIENCY
_MOST_UNFAIRNESS = 1.0
_ENDLESS_BURST_BYTES = 1 << 40
_RELUCTANCE = {"links": 1.0, "cpu": 1.25, "connection": 1.5}
"""Of two figures that explain the runs alike, the one that moves less, weighted so, is blamed."""

Factors = Mapping[str, float]
"""By figure, how many times as long it makes things take."""
Vector = NDArray[np.float64]


def scaled(transport: Transport, factors: Factors) -> Transport:
    """What is printed is what was tried, so pasting it gives the same prediction."""
    figures: dict[str, Any] = {}
    if factor := factors.get("cpu"):
        slower = asdict(transport.slower_cpu(factor))
        figures = {field: new for field, new in slower.items() if new != getattr(transport, field)}
        figures.pop("connection_bytes_per_s", None)  # it is fitted apart
    if factor := factors.get("links"):
        figures["efficiency"] = max(transport.efficiency / factor, LEAST_EFFICIENCY)
    if factor := factors.get("connection"):
        figures["connection_bytes_per_s"] = transport.connection_bytes_per_s / factor
    if factor := factors.get("sharing"):
        # Under uneven shares some workers push while others pull, which shortens a step.
        figures |= {"efficiency": 1, "unfairness": _MOST_UNFAIRNESS / factor}
        transport = replace(
            transport, burst_bytes=_ENDLESS_BURST_BYTES, duplex_ratio=MOST_DUPLEX_RATIO
        )
    rounded: dict[str, Any] = {field: float(f"{value:.4g}") for field, value in figures.items()}
    return replace(transport, **rounded)


@dataclass(frozen=True)
class Fitter:
    transport: Transport
    """The config's, which the factors scale."""
    measured_s: Sequence[float]
    steps_under: Callable[[Transport], Sequence[float]]
    """Predicts each run's step. It is asked the same often, so it should keep its answers."""

    def errors(self, factors: Factors) -> Vector:
        """Returns, for each run, the logarithm of the predicted step over the measured."""
        steps_s = np.maximum(self.steps_under(scaled(self.transport, factors)), 1e-12)
        errors: Vector = np.log(steps_s / np.array(self.measured_s))
        return errors

    def worst(self, factors: Factors) -> float:
        return float(np.abs(self.errors(factors)).max())

    def best(self) -> Factors:
        """Returns the fewest and smallest changes that explain the runs, or come closest."""
        singles: list[Factors] = []
        for figure in self._figures():
            if singles and len(self.measured_s) == 1:  # so search only as far as it could win
                reach = math.sqrt(min(map(self._implausibility, singles))) / _RELUCTANCE[figure]
                most = math.exp(min(reach, math.log(MOST_FACTOR)))
                singles.append({figure: self._root(figure, most)})
            else:
                singles.append(self.fit([figure]))
        best = min(singles, key=self._implausibility)
        if len(self.measured_s) > 1 and self.worst(best) > CLOSE_FIT:
            pairs = [self._refine(_halfway(a | b)) for a, b in combinations(map(dict, singles), 2)]
            better = [p for p in pairs if self.worst(p) < self.worst(best) / 2 and self.fixes(p)]
            best = min(better, key=self._implausibility, default=best)
        if (
            self.transport.unfairness
            and self.errors(best).min() > CLOSE_FIT
            and self.fixes({"sharing": 1})
        ):
            uneven = self.fit(["sharing"])
            best = uneven if self.worst(uneven) < self.worst(best) - CLOSE_FIT / 2 else best
        return best

    def fit(self, figures: Sequence[str]) -> Factors:
        start = {figure: self._root(figure) for figure in figures}
        if len(self.measured_s) == 1:
            return start
        return self._refine(_halfway(start) if len(start) > 1 else start)

    def trimmed(self, factors: Factors) -> Transport:
        """Returns the fitted transport, less the changes to figures that no run rests on."""
        fitted = kept = scaled(self.transport, factors)
        steps_s = np.array(self.steps_under(fitted))
        for field, given in asdict(self.transport).items() if "cpu" in factors else ():
            if getattr(fitted, field) != given:
                tried = replace(kept, **{field: given})
                if np.allclose(self.steps_under(tried), steps_s, rtol=2 * _EXACT, atol=0):
                    kept = tried
        return kept

    def fixes(self, factors: Factors) -> bool:
        """Says whether the runs would tell each figure from one 1.5 times as good, despite noise.

        Where there are two, what the other could make up for does not count.
        """
        factors = {"links": self._least("links")} if "sharing" in factors else factors
        effects = -self._effects(factors, 2 / 3)
        for column in range(len(factors)):
            own, others = effects[:, column], np.delete(effects, column, axis=1)
            if np.abs(own - others @ np.linalg.lstsq(others, own)[0]).max() <= NOISE:
                return False
        return True

    def _figures(self) -> Iterator[str]:
        yield "links"
        if self.transport.uses_cores:
            yield "cpu"
        if self.transport.connection_bytes_per_s < math.inf:
            yield "connection"

    def _least(self, figure: str) -> float:
        return {"links": self.transport.efficiency, "sharing": 1.0}.get(figure, _LEAST_FACTOR)

    def _implausibility(self, factors: Factors) -> float:
        """Takes errors of 2% and factors of e to be alike in how likely they are."""
        moves = sum((_RELUCTANCE[figure] * math.log(f)) ** 2 for figure, f in factors.items())
        return float(np.sum((self.errors(factors) / CLOSE_FIT) ** 2) + moves)

    def _effects(self, factors: Factors, times: float) -> Vector:
        """Returns how each run's error (a row) moves when one factor (a column) is multiplied."""
        moved = [self.errors({**factors, figure: f * times}) for figure, f in factors.items()]
        return np.column_stack(moved) - self.errors(factors)[:, None]

    def _root(self, figure: str, most: float = MOST_FACTOR) -> float:
        """Finds where the mean error is 0 by false position, as a step is near linear in a factor.

        Async steps are not smooth in it, so the best try is kept.
        """

        def excess(factor: float) -> float:
            return math.expm1(self.errors({figure: factor}).mean())

        low, high = max(self._least(figure), 1 / most), 1.0
        while excess(high) < -_EXACT and high < most:
            low, high = high, min(4 * high, most)
        if excess(high) <= _EXACT or excess(low) >= -_EXACT:
            return min(high, low, key=lambda factor: abs(excess(factor)))
        best = high
        for _ in range(_MOST_REFINEMENTS):
            share = excess(low) / (excess(low) - excess(high))
            factor = low + (high - low) * min(max(share, 0.1), 0.9)  # or a bend could stall it
            low, high = (factor, high) if excess(factor) < 0 else (low, factor)
            best = min(best, factor, key=lambda each: abs(excess(each)))
            if abs(excess(best)) <= _EXACT:
                break
        return best

    def _refine(self, factors: Factors) -> Factors:
        """Takes Gauss-Newton steps towards the least squares, while they help."""

        def squares(each: Factors) -> float:
            return float(np.sum(self.errors(each) ** 2))

        for _ in range(_MOST_NEWTON_STEPS):
            slopes = self._effects(factors, 1.2) / math.log(1.2)
            moves = np.clip(np.linalg.lstsq(slopes, -self.errors(factors))[0], -1.5, 1.5)
            if self.worst(factors) <= _EXACT or np.abs(moves).max() <= _EXACT:
                break
            tries = (self._moved(factors, moves * share) for share in (1, 0.5, 0.25))
            if not (better := next((t for t in tries if squares(t) < squares(factors)), None)):
                break
            factors = better
        return factors

    def _moved(self, factors: Factors, logs: Vector) -> Factors:
        return {
            figure: min(max(factor * math.exp(log), self._least(figure)), MOST_FACTOR)
            for (figure, factor), log in zip(factors.items(), logs, strict=True)
        }


def _halfway(factors: Factors) -> Factors:
    """Each factor explained the runs alone, so together they start with part of the blame."""
    return {figure: (1 + f) / 2 if f < 2 else 0.75 * f for figure, f in factors.items()}
