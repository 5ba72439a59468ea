"""The answer of `calibrate`: a transport, and each timed run beside its prediction."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from simulator.cluster.hardware import DEFAULT_CORES
from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.findings import calibration as findings
from simulator.findings.finding import Finding
from simulator.placement.placement import JSON_VERSION
from simulator.studies.dashboard import CORES, TRAFFIC, Panel, Reading
from simulator.studies.fitting import CLOSE_FIT
from simulator.studies.observed import Observation
from simulator.studies.suspects import ObservedHotPs
from simulator.studies.trial import NOISE, pace_s

_MAX_SLOWDOWN = 10
"""Of a run against the uncalibrated prediction. Past it, the config is in doubt too."""


class Alternative(NamedTuple):
    """Other settings, by the keys of `--set`, and the first run's predicted step under them."""

    settings: Mapping[str, str]
    step_s: float


@dataclass(frozen=True)
class TimedRun:
    """An observation beside a prediction of it. The times are of one worker's step."""

    observation: Observation
    result: Result
    hot: tuple[ObservedHotPs, ...] = ()
    """The ps that stand out on the dashboard."""
    stand_in: Mapping[str, object] = field(default_factory=dict)
    """The hardware settings in `result` that stand for load which the config does not explain."""
    as_described: TimedRun | None = None
    """The prediction without those."""

    @property
    def label(self) -> str:
        location = self.observation.location
        return f"line {location.line}" if location and location.line else str(location)

    @property
    def scenario(self) -> Scenario:
        return self.result.placement.scenario

    @property
    def measured_s(self) -> float:
        return self.observation.time.worker_step_s(self.scenario)

    @property
    def predicted_s(self) -> float:
        """A count of all workers' steps is compared with the predicted count."""
        is_count = self.observation.time.of == "job"
        return pace_s(self.result) if is_count else self.result.timing.step_s

    @property
    def residual(self) -> float:
        return self.predicted_s / self.measured_s - 1 if self.measured_s else math.inf

    @cached_property
    def panels(self) -> tuple[Panel, ...]:
        """One for each quantity that the dashboard showed."""
        seen, tasks = self.observation, self.scenario.cluster.ps
        rounds_per_s = self.result.timing.worker_steps_per_s / len(self.scenario.workers)
        return tuple(
            Panel(
                quantity,
                {n: shown[task.index] for n, task in enumerate(tasks) if task.index in shown},
                self.result.load_table,
                rounds_per_s * (1 + self.residual),
            )
            for quantity, shown in ((TRAFFIC, seen.traffic_bytes_per_s), (CORES, seen.cores))
            if shown
        )

    @property
    def readings(self) -> tuple[Reading, ...]:
        panels = (self.as_described or self).panels
        return tuple(reading for panel in panels for reading in panel.readings)

    @property
    def differs(self) -> bool:
        return any(reading.differs for reading in self.readings)

    @property
    def warnings(self) -> Iterator[Finding]:
        for task, quantity, seen, expected, differs in self.readings:
            quota = task.hardware.cores or DEFAULT_CORES
            if quantity == CORES and seen > quota * (1 + NOISE):
                yield findings.OverQuota(task.label, seen, quota, device=task.device)
            if differs:
                yield findings.PsDiffers(
                    task.label, self.label, quantity, seen, expected, device=task.device
                )


@dataclass(frozen=True, repr=False)
class Calibration:
    runs: tuple[TimedRun, ...]
    uncalibrated: tuple[TimedRun, ...]
    """The same runs, under the config's own transport."""
    fitted: str
    """The parameter that the runs say most about; two are joined by a plus."""
    doubt: Finding | None = None
    """Why the runs cannot fix that parameter."""
    alternatives: tuple[Alternative, ...] = ()
    """Those that would explain the runs with no change to the transport."""
    unused_columns: tuple[str, ...] = ()

    @property
    def determined(self) -> bool:
        """If not, the transport is the config's own."""
        return self.doubt is None

    @property
    def measured_step_s(self) -> float:
        """This, `before` and `after` are the first run's."""
        return self.runs[0].measured_s

    @property
    def before(self) -> Result:
        return self.uncalibrated[0].result

    @property
    def after(self) -> Result:
        return self.runs[0].result

    @property
    def transport(self) -> dict[str, object]:
        """The value of a config's `transport`."""
        spelled = self.after.placement.scenario.transport.to_dict()
        return {"name": spelled} if isinstance(spelled, str) else spelled

    @property
    def assumptions(self) -> tuple[str, ...]:
        own: list[Finding] = []
        time, scenario = self.runs[0].observation.time, self.runs[0].scenario
        if scenario.workload.is_async and (workers := len(scenario.workers)) > 1:
            own += [findings.StepsOfAllWorkers(time.seconds, workers)] * (time.of == "job")
            own += [findings.StepOfOneWorker()] * (time.of == "unstated")
        if self.determined and len(self.runs) == 1 and not self.runs[0].observation.cores:
            own.append(findings.OneRunFitsOneParameter())
        own += findings.UnusedRunColumns.if_any(self.unused_columns)
        return (*(finding.message for finding in own), *self.after.assumptions)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(self._warnings())

    def _warnings(self) -> Iterator[Finding]:
        for run in self.runs:
            yield from run.warnings
        if (rounding := max(run.observation.time.rounding for run in self.runs)) > NOISE:
            yield findings.RoundedStepTime(rounding)
        if self.doubt:
            yield self.doubt
            return
        if not all(run.scenario.workload.compute_s for run in self.runs):
            yield findings.NoCompute()
        if (residual := min(run.residual for run in self.uncalibrated)) < 1 / _MAX_SLOWDOWN - 1:
            yield findings.FarFromPrediction(1 / (1 + residual))
        worst = max(self.runs, key=lambda run: abs(run.residual))
        if worst.observation.cores or worst.stand_in:
            if abs(worst.residual) > 2 * NOISE:
                yield findings.LooseFitDashboard(worst.label, worst.residual)
        elif len(self.runs) == 1 and abs(worst.residual) > CLOSE_FIT:
            yield findings.LooseFit(self.after.timing.step_s)
        elif abs(worst.residual) > NOISE:
            yield findings.LooseFitRuns(worst.label, worst.residual)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim calibrate`."""
        runs = [
            {
                "ps": len(run.scenario.cluster.ps),
                "workers": len(run.scenario.workers),
                "settings": {key: str(value) for key, value in run.observation.settings.items()},
                "measured_step_s": run.measured_s,
                "uncalibrated_step_s": before.predicted_s,
                "calibrated_step_s": run.predicted_s,
                "residual": run.residual,
                "readings": [reading.to_dict() for reading in run.readings],
                "hot": [each.to_dict() for each in run.hot],
                "stand_in": dict(run.stand_in),
            }
            for run, before in zip(self.runs, self.uncalibrated, strict=True)
        ]
        return {
            "version": JSON_VERSION,
            "transport": self.transport,
            "fitted": self.fitted,
            "determined": self.determined,
            **{key: value for key, value in runs[0].items() if key.endswith("_step_s")},
            "runs": runs,
            "alternatives": [each._asdict() for each in self.alternatives],
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }

    def __repr__(self) -> str:
        verdict = f"fitted {self.fitted}" if self.determined else "not determined"
        return f"<Calibration, {verdict}: {self.transport}>"
