"""Scaling a transport's parameters until predicted steps match measured ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator.cluster.transport import IDEAL, MAX_DUPLEX_RATIO, MIN_EFFICIENCY, Transport
from simulator.studies.trial import NOISE

CLOSE_FIT = 0.02

_EXACT = 5e-4
_MIN_IMPROVEMENT = 0.01
_MAX_TRIES = 12
_MIN_FACTOR = 1e-3
MAX_FACTOR = 1 / MIN_EFFICIENCY
_CPU_LEEWAY = 1.1
"""A dashboard's mean and the step time may be of different minutes."""
_MAX_FACTOR_BESIDE_CPU = 20
"""Links that would have to be slower than this are not what the step waits for."""
_MAX_UNFAIRNESS = 1.0
_ENDLESS_BURST_BYTES = 1 << 40
_RELUCTANCE = {"links": 1.0, "cpu": 1.25, "connection": 1.5}
"""Weights on a parameter's change. Of two that explain the runs alike, the cheaper is fitted."""

Factors = Mapping[str, float]
"""By parameter, how many times as long it makes things take."""
Vector = NDArray[np.float64]


def scaled(transport: Transport, factors: Factors) -> Transport:
    """What is printed is what was tried, so pasting it gives the same prediction."""
    parameters: dict[str, Any] = {}
    if factor := factors.get("cpu"):
        slower = asdict(transport.slower_cpu(factor))
        parameters = {
            field: new for field, new in slower.items() if new != getattr(transport, field)
        }
        parameters.pop("connection_bytes_per_s", None)  # it is fitted apart
    if factor := factors.get("links"):
        parameters["efficiency"] = max(transport.efficiency / factor, MIN_EFFICIENCY)
    if factor := factors.get("connection"):
        parameters["connection_bytes_per_s"] = transport.connection_bytes_per_s / factor
    if factor := factors.get("sharing"):
        # Under uneven shares some workers push while others pull, which shortens a step.
        parameters |= {"efficiency": 1, "unfairness": _MAX_UNFAIRNESS / factor}
        transport = replace(
            transport, burst_bytes=_ENDLESS_BURST_BYTES, duplex_ratio=MAX_DUPLEX_RATIO
        )
    rounded: dict[str, Any] = {field: float(f"{value:.4g}") for field, value in parameters.items()}
    return replace(transport, **rounded)


def best_cases(given: Transport) -> list[Transport]:
    """No real job is faster than it is under the best of these."""
    return [IDEAL, scaled(IDEAL, {"sharing": 1})] if given.unfairness else [IDEAL]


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
        for parameter in self._parameters():
            if singles and len(self.measured_s) == 1:  # so search only as far as it could win
                reach = math.sqrt(min(map(self._implausibility, singles))) / _RELUCTANCE[parameter]
                most = math.exp(min(reach, math.log(MAX_FACTOR)))
                singles.append({parameter: self._root(parameter, most)})
            else:
                singles.append(self.fit([parameter]))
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

    def best_near(self, cpu: float) -> Factors:
        """As `best`, where a dashboard has shown the factor for the CPUs."""
        shown = {"cpu": cpu}
        if self.worst(shown) <= CLOSE_FIT:
            return shown
        root = self.fit(["cpu"])["cpu"]
        near = {"cpu": min(max(root, cpu / _CPU_LEEWAY), cpu * _CPU_LEEWAY)}
        rest = replace(self, transport=scaled(self.transport, shown))
        others = [rest.fit([each]) for each in self._parameters() if each != "cpu"]
        pairs = [
            {**each, **shown}
            for each in others
            if max(each.values()) < _MAX_FACTOR_BESIDE_CPU and rest.fixes(each)
        ]
        return min([near, *pairs], key=self.worst) if self.worst(near) > CLOSE_FIT else near

    def fit(self, parameters: Sequence[str]) -> Factors:
        start = {parameter: self._root(parameter) for parameter in parameters}
        if len(self.measured_s) == 1:
            return start
        return self._refine(_halfway(start) if len(start) > 1 else start)

    def trimmed(self, factors: Factors) -> Transport:
        """Returns the fitted transport, less the changes to parameters that no run rests on."""
        fitted = kept = scaled(self.transport, factors)
        steps_s = np.array(self.steps_under(fitted))
        for field, given in asdict(self.transport).items() if "cpu" in factors else ():
            if getattr(fitted, field) != given:
                tried = replace(kept, **{field: given})
                if np.allclose(self.steps_under(tried), steps_s, rtol=2 * _EXACT, atol=0):
                    kept = tried
        return kept

    def fixes(self, factors: Factors) -> bool:
        """Says whether the runs tell each parameter from one 1.5 times as good, despite noise.

        Where there are two, what the other could make up for does not count.
        """
        factors = {"links": self._least("links")} if "sharing" in factors else factors
        effects = -self._effects(factors, 2 / 3)
        for column in range(len(factors)):
            own, others = effects[:, column], np.delete(effects, column, axis=1)
            if np.abs(own - others @ np.linalg.lstsq(others, own)[0]).max() <= NOISE:
                return False
        return True

    def _parameters(self) -> Iterator[str]:
        yield "links"
        if self.transport.uses_cores:
            yield "cpu"
        if self.transport.connection_bytes_per_s < math.inf:
            yield "connection"

    def _least(self, parameter: str) -> float:
        return {"links": self.transport.efficiency, "sharing": 1.0}.get(parameter, _MIN_FACTOR)

    def _implausibility(self, factors: Factors) -> float:
        """Takes errors of 2% and factors of e to be alike in how likely they are."""
        moves = sum((_RELUCTANCE[parameter] * math.log(f)) ** 2 for parameter, f in factors.items())
        return float(np.sum((self.errors(factors) / CLOSE_FIT) ** 2) + moves)

    def _effects(self, factors: Factors, times: float) -> Vector:
        """Returns how each run's error (a row) moves when one factor (a column) is multiplied."""
        moved = [self.errors({**factors, parameter: f * times}) for parameter, f in factors.items()]
        return np.column_stack(moved) - self.errors(factors)[:, None]

    def _root(self, parameter: str, most: float = MAX_FACTOR) -> float:
        """Finds where the mean error is 0. A step is nearly linear in a factor."""
        from scipy.optimize import brentq  # slow to import, and only a fit needs it

        tried: dict[float, float] = {}

        def excess(factor: float) -> float:
            tried[factor] = math.expm1(self.errors({parameter: factor}).mean())
            return tried[factor] if abs(tried[factor]) > _EXACT else 0.0

        end = most if excess(1.0) < 0 else max(self._least(parameter), 1 / most)
        if excess(1.0) and excess(1.0) * excess(end) < 0:
            brentq(excess, 1.0, end, rtol=_EXACT / 2, disp=False)
        # Async steps are not smooth in a factor, so the last try need not be the best.
        return min(tried, key=lambda factor: abs(tried[factor]))

    def _refine(self, start: Factors) -> Factors:
        """Returns the least-squares fit nearest to those factors."""
        from scipy.optimize import least_squares

        origin = np.array(list(start.values()))

        def moved(logs: Vector) -> Factors:
            return dict(zip(start, (origin * np.exp(logs)).tolist(), strict=True))

        def errors(logs: Vector) -> Vector:
            return self.errors(moved(logs))

        def slopes(logs: Vector) -> Vector:
            """A smaller difference would measure the simulation's chance."""
            return self._effects(moved(logs), 1.2) / math.log(1.2)

        found = least_squares(
            errors,
            np.zeros(len(start)),
            jac=slopes,
            bounds=(np.log([*map(self._least, start)] / origin), np.log(MAX_FACTOR / origin)),
            method="dogbox",
            ftol=_MIN_IMPROVEMENT,
            xtol=_EXACT,
            max_nfev=_MAX_TRIES,
        )
        return moved(found.x)


def _halfway(factors: Factors) -> Factors:
    """Each factor explained the runs alone, so together they start with part of the blame."""
    return {parameter: (1 + f) / 2 if f < 2 else 0.75 * f for parameter, f in factors.items()}
