"""The assumptions that could change the advice. Where one can be varied, it is tried."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from simulator.advice.actions import Action
from simulator.advice.levers import GIB_PER_CORE, Settings
from simulator.advice.memory import memory_doubts
from simulator.advice.search import tightness
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.engines.flow.predict import predict
from simulator.findings import actions as findings
from simulator.findings.commands import flags_for
from simulator.findings.finding import Finding
from simulator.findings.ids import MeanLookupTraffic, Row0IsHottest
from simulator.findings.placement import MemoryNotDeclared
from simulator.findings.prediction import NoComputeTime
from simulator.findings.studies import NewTasksInherit
from simulator.placement.placement import Placement
from simulator.studies.trial import Trial

LINK_KEY, ASSUMED_LINK = "hardware.default.network", "10Gbit/s"
_OTHER_LINKS = {"at 1 Gbit/s": "1Gbit/s", "at 100": "100Gbit/s"}
_MAX_HIDDEN_MEMORY = 4
"""An optimizer that was not declared takes up to so many times the memory."""
_FEW_CORES, _LONG_LATENCY = 2, "0.5ms"


@dataclass(frozen=True)
class Doubts:
    today: Trial
    actions: list[Action]
    assumes_link: bool

    def __iter__(self) -> Iterator[Finding]:
        scenario = self.today.placement.scenario
        workload, tasks = scenario.workload, scenario.paid_tasks[0]
        cases: dict[str, Settings]
        if self.assumes_link:
            cases = {case: {LINK_KEY: rate} for case, rate in _OTHER_LINKS.items()}
            fix = f"Give yours, like `{flags_for({LINK_KEY: '25Gbit/s'})}`."
            assumed = "The links are 10 Gbit/s"
            yield self._tried(assumed, cases, fix) or findings.Doubt(assumed, (), False, fix)
        yield from self.today.job.warnings if self.today.job else ()
        yield from (*scenario.model.warnings, *scenario.cluster.warnings)
        if not workload.compute_s:
            yield NoComputeTime()
        tried = []
        if all(task.hardware.cores is None for task in tasks) and scenario.transport.uses_cores:
            cases = {f"with {_FEW_CORES}": {"hardware.default.cores": _FEW_CORES}}
            fix = "Declare `cores` under `hardware`."
            tried.append(self._tried(f"Each task has {DEFAULT_CORES} cores", cases, fix))
        if workload.timed_on:
            cases = {
                "at twice that time": {"workload.compute": workload.compute_s * 2},
                "at half": {"workload.compute": workload.compute_s / 2},
            }
            assumed, fix = "Workers compute as fast as the capture did", "See `workload.compute`."
            tried.append(self._tried(assumed, cases, fix))
        if all(task.hardware.latency_s is None for task in tasks):
            cases = {"at 0.5 ms": {"hardware.default.latency": _LONG_LATENCY}}
            tried.append(self._tried("Links have no delay", cases, "Declare their `latency`."))
        yield from filter(None, tried)
        yield from dict.fromkeys(self._of_actions())

    def _tried(self, assumed: str, cases: Mapping[str, Settings], fix: str) -> Finding | None:
        """Names the cases that take the first action's gain out of its range. With no action,
        those that take today's speed out of its own."""
        today, first = self.today, self.actions[0] if self.actions else None
        low, high = (first.trial if first else today).speedup_range(today)
        gains = []
        for case, settings in cases.items():
            gain = _rate_ratio(first.trial if first else today, settings)
            if first:
                gain *= today.slowness / first.trial.slowness / _rate_ratio(today, settings)
            gains += [(case, gain)] * (not low <= gain <= high)
        return findings.Doubt(assumed, gains, bool(first), fix) if gains else None

    def _of_actions(self) -> Iterator[Finding]:
        today = self.today.placement
        for action in self.actions:
            codes, new = set(action.code.split("+")), action.trial.placement
            if "steps_per_execution" in codes and not today.scenario.workload.timed_on:
                yield from [findings.KerasFitAssumed()] * _is_one_step(today)
            if any(code.endswith(("_cores", "_memory")) for code in codes):
                yield from [findings.PriceFollowsSize(GIB_PER_CORE)] * bool(action.cost_ratio)
            if len(new.ps_loads) < len(today.ps_loads) or not today.fits:
                yield from (each for each in new.assumed if isinstance(each, MemoryNotDeclared))
                if tightness(action.trial) * _MAX_HIDDEN_MEMORY > 1:
                    yield from memory_doubts(new)
            if codes & {"placement", "dedup"}:
                yield from filter(_guesses_ids, new.assumed)
            racks = (part.rack for part in action.parts if isinstance(part, findings.MoveToRack))
            yield from map(findings.RackHasRoom, racks)
            if len(new.loads) > len(today.loads) and _has_own_hardware(today):
                yield NewTasksInherit()
        if self.actions and self.today.predicted:
            codes = {each.code for each in self.today.predicted.engine_assumptions}
            if "unchecked" in codes:
                yield findings.TimeARun()


def _is_one_step(placement: Placement) -> bool:
    return placement.scenario.workload.steps_per_execution == 1


def _guesses_ids(finding: Finding) -> bool:
    is_uniform = isinstance(finding, MeanLookupTraffic) and finding.uniform_tables > 0
    return is_uniform or isinstance(finding, Row0IsHottest)


def _has_own_hardware(placement: Placement) -> bool:
    cluster = placement.scenario.cluster
    is_shared = len({task.host for task in cluster.tasks}) < len(cluster.tasks)
    return is_shared or any(pattern.task is not None for pattern, _ in cluster.hardware)


def _rate_ratio(trial: Trial, settings: Settings) -> float:
    """Of the same placement with these settings, over without them."""
    placement = trial.placement
    other = placement.seated(placement.scenario.vary(settings)) or placement
    rates = [predict(each, quick=True).timing.worker_steps_per_s for each in (other, placement)]
    return rates[0] / rates[1]
