"""A transport under which `predict` gives a step time that the user measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from simulator.cluster.transport import IDEAL, LEAST_EFFICIENCY, MOST_DUPLEX_RATIO, Transport
from simulator.engines.flow.predict import predict
from simulator.engines.flow.prediction import Prediction
from simulator.engines.result import Result
from simulator.parsing.errors import InputError
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_seconds, parse_seconds
from simulator.placement.placement import JSON_VERSION, Placement

_CLOSE_ENOUGH = 5e-4
_LOOSE = 0.02
_MOST_REFINEMENTS = 24
_LEAST_CPU_COST = 1e-3
_MOST_COST = 1 / LEAST_EFFICIENCY
_LUCK = 0.9  # real async runs of one job differ by this much
_MOST_UNFAIRNESS = 1.0
_ENDLESS_BURST_BYTES = 1 << 40

_Fitted = Literal["links", "cpu", "sharing"]


@dataclass(frozen=True)
class Calibration:
    measured_step_s: float
    fitted: _Fitted
    """What one measurement was taken to say something about."""
    before: Result
    """The prediction under the config's own transport."""
    after: Result

    @property
    def transport(self) -> dict[str, object]:
        """The value of a config's `transport`."""
        spelled = self.after.placement.scenario.transport.to_dict()
        return {"name": spelled} if isinstance(spelled, str) else spelled

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return tuple(_warnings(self))

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim calibrate`."""
        return {
            "version": JSON_VERSION,
            "transport": self.transport,
            "fitted": self.fitted,
            "measured_step_s": self.measured_step_s,
            "uncalibrated_step_s": self.before.timing.step_s,
            "calibrated_step_s": self.after.timing.step_s,
            "assumptions": list(self.after.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }


class _Dial(NamedTuple):
    """Transports by one cost, from `least` up. A step time is close to linear in it."""

    fitted: _Fitted
    transport: Callable[[float], Transport]
    least: float


def calibrate(placement: Placement, step_time: float | str) -> Calibration:
    """Fit to a worker's mean step: seconds, or text such as "480 ms".

    Raises InputError if no transport could give that step on the declared hardware.
    """
    measured_s = parse_seconds(step_time)

    @cache
    def under(transport: Transport) -> Result:
        return predict(
            replace(placement, scenario=replace(placement.scenario, transport=transport))
        )

    before = under(placement.scenario.transport)
    dials = list(_dials(before))
    for dial in dials:
        if after := _fit(dial, under, measured_s):
            return Calibration(measured_s, dial.fitted, before, after)
    ends = [(dial.fitted, under(dial.transport(dial.least))) for dial in dials]
    fitted, fastest = min(ends, key=lambda end: end[1].timing.step_s)
    fastest_s, is_async = fastest.timing.step_s, placement.scenario.workload.mode == "async"
    if fitted == "sharing" and is_async and _LUCK * fastest_s < measured_s < fastest_s:
        return Calibration(measured_s, fitted, before, fastest)
    raise InputError(_why_no_fit(before, measured_s, fastest_s))


def _dials(before: Result) -> Iterator[_Dial]:
    """The likeliest cause first: the busier of links and CPUs. Then ever fewer overheads."""
    given, predicted = before.placement.scenario.transport, before.details
    assert isinstance(predicted, Prediction)
    busy = predicted.utilisation.values()
    if max(each.cpu for each in busy) > max(each.send + each.receive for each in busy):
        yield _Dial("cpu", partial(_with_cpu_cost, given), _LEAST_CPU_COST)
    yield _Dial("links", partial(_with_link_cost, given), 1)
    full_rate = _with_link_cost(given, 1)
    yield _Dial("cpu", partial(_with_cpu_cost, full_rate), _LEAST_CPU_COST)
    yield _Dial("links", partial(_with_link_cost, IDEAL), 1)
    if given.unfairness:
        yield _Dial("sharing", partial(_with_evenness, full_rate), 1)


def _rounded(figure: float) -> float:
    """What is printed is what was tried, so pasting it gives the same prediction."""
    return float(f"{figure:.4g}")


def _with_link_cost(transport: Transport, cost: float) -> Transport:
    return replace(transport, efficiency=_rounded(1 / cost))


def _with_cpu_cost(transport: Transport, cost: float) -> Transport:
    return replace(
        transport,
        request_s=_rounded(transport.request_s * cost),
        copy_bytes_per_s=_rounded(transport.copy_bytes_per_s / cost),
        update_bytes_per_s=_rounded(transport.update_bytes_per_s / cost),
    )


def _with_evenness(transport: Transport, evenness: float) -> Transport:
    """Under uneven shares some workers push while others pull, which shortens a step."""
    return replace(
        transport,
        unfairness=_rounded(_MOST_UNFAIRNESS / evenness),
        burst_bytes=_ENDLESS_BURST_BYTES,
        duplex_ratio=MOST_DUPLEX_RATIO,
    )


def _fit(dial: _Dial, under: Callable[[Transport], Result], measured_s: float) -> Result | None:
    """False position. Async steps are not smooth in the cost, so the best try is kept."""

    def excess_s(cost: float) -> float:
        return under(dial.transport(cost)).timing.step_s - measured_s

    low, high = dial.least, 1.0
    if excess_s(low) > _CLOSE_ENOUGH * measured_s:
        return None
    while excess_s(high) < -_CLOSE_ENOUGH * measured_s:
        if high == _MOST_COST:
            return None
        low, high = high, min(4 * high, _MOST_COST)
    best = min(high, low, key=lambda cost: abs(excess_s(cost)))
    for _ in range(_MOST_REFINEMENTS):
        if abs(excess_s(best)) <= _CLOSE_ENOUGH * measured_s:
            break
        share = excess_s(low) / (excess_s(low) - excess_s(high))
        cost = low + (high - low) * min(max(share, 0.1), 0.9)  # so that a bend cannot stall it
        low, high = (cost, high) if excess_s(cost) < 0 else (low, cost)
        best = min(best, cost, key=lambda each: abs(excess_s(each)))
    return under(dial.transport(best))


def _why_no_fit(before: Result, measured_s: float, fastest_s: float) -> str:
    start = f"No fit is physically possible: a step of {format_seconds(measured_s)}"
    if measured_s > fastest_s:
        return (
            f"{start} is too long for any link or CPU that works. Check its unit, and "
            "`workload.compute`."
        )
    if measured_s < (compute_s := before.timing.phases.compute_s):
        return (
            f"{start} is shorter than the compute in it, {format_seconds(compute_s)}. "
            "Check `workload.compute`, and give one worker's time for one step."
        )
    return (
        f"{start} is shorter than the {format_seconds(fastest_s)} that it takes with links at "
        "their full rate and no overhead. Check `network`, `latency`, `workload.compute`, "
        "`workload.schedule` and the placement, and that tables have a `lookup`."
    )


def _warnings(calibration: Calibration) -> Iterator[Notice]:
    after = calibration.after
    if not after.placement.scenario.workload.compute_s:
        yield Notice(
            "no_compute",
            "`workload.compute` is 0, so the whole step was put down to the transport. "
            "Time a step on one machine alone, and set it to that.",
        )
    if abs(after.timing.step_s / calibration.measured_step_s - 1) > _LOOSE:
        yield Notice(
            "loose_fit",
            f"The closest fit gives {format_seconds(after.timing.step_s)} a step. Whether workers "
            "fall in or out of step is partly chance: time a longer run, or a sync one.",
        )
