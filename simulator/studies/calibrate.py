"""A transport under which `predict` gives the step times that the user measured."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import geometric_mean
from typing import Any

from simulator.cluster.cluster import Task
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import DEFAULT_CORES, Hardware
from simulator.cluster.transport import Transport
from simulator.config.scenario import AS_SAVED, Scenario
from simulator.engines.flow.predict import predict
from simulator.findings.calibration import (
    NotDeterminedByOneRun,
    NotDeterminedHidden,
    NotDeterminedReadings,
    SettingsExplain,
    StepOfOneWorker,
)
from simulator.findings.finding import Finding
from simulator.parsing.errors import InputError, Location, Problem, located, quoted
from simulator.parsing.units import format_seconds
from simulator.placement.place import place
from simulator.placement.placement import Placement
from simulator.studies.calibration import Alternative, Calibration, TimedRun
from simulator.studies.counts import resized
from simulator.studies.dashboard import CORES, ps_loads
from simulator.studies.fitting import MAX_FACTOR, Factors, Fitter, best_cases, scaled
from simulator.studies.observed import Observation, Observed, read_observed
from simulator.studies.step_time import parse_step_time
from simulator.studies.suspects import ObservedHotPs, hot_ps, with_shards
from simulator.studies.trial import NOISE, TIE
from strategies import BUILT_IN, Strategy

_ASYNC_NOISE = 0.10
"""Real async runs of one job differ by this much."""
_COMPUTE_NOISE = 0.10
"""So does compute that was timed alone, from the same compute in a cluster."""
_SMALL_MOVE = 1.25
"""A miss that noise would explain may move a parameter by no more than this factor."""
_MIN_MISS_TO_ASK = 1.5
_MIN_MISS_OF_A_NUMBER = 100
"""A number from Python is seconds, unless it is this many times the prediction."""
_Fit = tuple[list[TimedRun], Factors, Finding | None]
"""The runs under the fitted transport, what was fitted, and why that is not used, if not."""


@dataclass(frozen=True)
class _Run:
    """An observation, and the job that it was of."""

    observation: Observation
    placement: Placement
    strategy: str | Strategy | None
    """None if the job cannot be placed again."""
    stand_in: Mapping[str, object] = field(default_factory=dict)
    _known: dict[tuple[Transport, bool], TimedRun] = field(default_factory=dict)

    def under(self, transport: Transport, replan: bool = False) -> TimedRun:
        if (transport, replan) not in self._known:
            scenario = replace(self.placement.scenario, transport=transport)
            self._known[transport, replan] = self.on(scenario, self.strategy if replan else None)
        return self._known[transport, replan]

    def on(self, scenario: Scenario, strategy: str | Strategy | None) -> TimedRun:
        """With no strategy, the placement stays as it is."""
        placed = (
            place(scenario, strategy) if strategy else replace(self.placement, scenario=scenario)
        )
        return TimedRun(self.observation, predict(placed))

    @property
    def before(self) -> TimedRun:
        return self.under(self.placement.scenario.transport)

    @property
    def noise(self) -> float:
        return _ASYNC_NOISE if self.placement.scenario.workload.is_async else NOISE


def calibrate(
    placement: Placement,
    step_time: float | str | None = None,
    *,
    observed: Observed | None = None,
    strategy: str | Strategy | None = None,
) -> Calibration:
    """Fit to one step time, or to several timed runs.

    `step_time` is what TensorFlow printed ("12ms/step", "global_step/sec: 40", or their whole
    lines), or one worker's mean step (seconds, or text such as "480 ms").
    `strategy` is needed only if it is your own, and the runs are on other clusters.
    Raises InputError if no transport could give a step on the declared hardware.
    """
    runs, unused_columns = _runs(placement, step_time, observed, strategy)
    _check_whose_step(runs)
    for run in runs:
        _check_is_possible(run)
    before = tuple(run.before for run in runs)
    needs_explaining = any(run.differs or abs(run.residual) > NOISE for run in before)
    others = tuple(_alternatives(runs)) if needs_explaining else ()
    hot = hot_ps([(run.placement, run.before.panels) for run in runs])
    heavy = [ps for each in hot for ps in each if ps.is_heavy]
    differs = any(run.differs for run in before)
    is_misplaced = differs and (not heavy or (others and not any(ps.was_predicted for ps in heavy)))
    given = placement.scenario.transport
    has_level = given.uses_cores and any(run.observation.cores for run in runs)
    if (has_level or heavy) and not is_misplaced:
        after, factors, doubt = _fit_to_dashboard(runs, given, hot)
    else:
        after, factors, doubt = _fit_to_times(runs, given)
    after = [replace(run, hot=each) for run, each in zip(after, hot, strict=True)]
    return Calibration(
        tuple(after), before, "+".join(factors), doubt, others, tuple(unused_columns)
    )


def _fit_to_dashboard(
    runs: Sequence[_Run], given: Transport, hot: Sequence[Sequence[ObservedHotPs]]
) -> _Fit:
    """The ps that are as predicted give the CPU costs."""
    panels = [each for run in runs for each in run.before.panels if each.quantity == CORES]
    levels = [each.level for each in panels if any(each.predicted)]
    cpu = geometric_mean(levels) if levels else None
    shown = scaled(given, {"cpu": cpu or 1})
    loaded = [
        min(_as_shown(run, each), key=lambda it: abs(it.under(shown).residual))
        for run, each in zip(runs, hot, strict=True)
    ]
    fitter = _fitter(loaded, given, replan=False)
    factors = fitter.best_near(cpu) if cpu else fitter.best()
    doubt = None if cpu else _hidden(loaded, fitter, factors)
    transport = given if doubt else scaled(given, factors)
    after = [
        replace(it.under(transport), stand_in=it.stand_in, as_described=run.under(transport))
        for run, it in zip(runs, loaded, strict=True)
    ]
    return after, factors, doubt


def _as_shown(run: _Run, hot: Sequence[ObservedHotPs]) -> Iterator[_Run]:
    """Yields the job with the load that its config does not explain.

    Extra traffic loads the workers too, so it takes its likeliest cause. Extra CPU time may be
    spread over many ops, as with fewer cores, or be in a few updates.
    """
    heavy = [each for each in hot if each.is_heavy and each.suspects]
    carrying = {ps.task: ps.suspects[0].shards for ps in heavy if ps.quantity != CORES}
    if changed := {name: it for shards in carrying.values() for name, it in shards.items()}:
        run = _Run(run.observation, with_shards(run.placement, changed), run.strategy)
    cores, updates = {}, {}
    for ps in (each for each in heavy if each.task not in carrying):
        task, times = ps.task, ps.observed / ps.expected
        cores[task] = (task.hardware.cores or DEFAULT_CORES) / times
        slower = _with_hardware(run, "slowdown", {task: 2 * task.slowdown})
        position = run.placement.scenario.cluster.ps.index(task)
        old, new = (ps_loads(it.placement.load_table, CORES)[position] for it in (run, slower))
        if new > old:
            updates[task] = task.slowdown * (1 + (times - 1) * old / (new - old))
    yield _with_hardware(run, "cores", cores) if cores else run
    if updates and len(updates) == len(cores):
        yield _with_hardware(run, "slowdown", updates)


def _with_hardware(run: _Run, key: str, values: Mapping[Task, float]) -> _Run:
    scenario, rules, stand_in = run.placement.scenario, [], {}
    for task, exact in values.items():
        fields: dict[str, Any] = {key: float(f"{exact:.3g}")}
        rules.append((DeviceSpec.from_string(task.device), Hardware(**fields)))
        stand_in[f"hardware.{task.device}.{key}"] = fields[key]
    cluster = replace(scenario.cluster, hardware=(*scenario.cluster.hardware, *rules))
    placement = replace(run.placement, scenario=replace(scenario, cluster=cluster))
    return _Run(run.observation, placement, run.strategy, stand_in)


def _fit_to_times(runs: Sequence[_Run], given: Transport) -> _Fit:
    fitter = _fitter(runs, given, replan=False)
    factors = fitter.best()
    after = [run.before for run in runs]
    if (doubt := _doubt(runs, fitter, factors)) is None:
        # The planner splits for the transport that it is given, so pasting may change the plan.
        pasted = _fitter(runs, given, replan=True)
        if pasted.worst(factors) > fitter.worst(factors) + TIE / 4:
            factors = min(factors, pasted.fit(list(factors)), key=pasted.worst)
        transport = pasted.trimmed(factors)
        after = [run.under(transport, replan=True) for run in runs]
    return after, factors, doubt


def _runs(
    placement: Placement,
    step_time: float | str | None,
    observed: Observed | None,
    strategy: str | Strategy | None,
) -> tuple[list[_Run], list[str]]:
    if not isinstance(placement, Placement):
        raise InputError(
            f"Calibrating takes a placement, not a {type(placement).__name__}. "
            "Pass it simulator.place(scenario)."
        )
    if step_time is None and observed is None:
        raise InputError("There is nothing to fit. Give `--step-time`, or `--observed runs.csv`.")
    is_repeatable = placement.is_built_in or placement.strategy == AS_SAVED
    strategy = strategy or (placement.strategy if is_repeatable else None)
    runs = []
    if step_time is not None:
        own = None if placement.moved else strategy  # a plan near an old one cannot be made again
        with located(where := Location("--step-time")):
            runs.append(_Run(Observation(parse_step_time(step_time), where), placement, own))
    observations, unused_columns = ([], []) if observed is None else read_observed(observed)
    problems: list[Problem] = []
    for observation in observations:
        with located(observation.location, problems):
            runs.append(_observed_run(observation, placement, strategy))
    if problems:
        raise InputError(problems)
    workloads = [each for run in runs if (each := run.placement.scenario.workload).compute_s]
    if len({w.batch_size for w in workloads}) > 1 == len({w.compute_s for w in workloads}):
        raise InputError(
            "The runs' batch sizes differ, but not their `compute`. "
            "Add the `workload.batch_size` that `compute` was timed at to the config."
        )
    return runs, unused_columns


def _observed_run(seen: Observation, base: Placement, strategy: str | Strategy | None) -> _Run:
    scenario = base.scenario
    num_ps = len(scenario.cluster.ps) if seen.ps is None else seen.ps
    if seen.workers == 0:
        raise InputError("a run needs a worker. Write 1 or more.")
    scenario = resized(scenario, num_ps, seen.workers or len(scenario.workers))
    scenario = scenario.vary(seen.settings) if seen.settings else scenario
    if any(key.lower().startswith("placement.strategy") for key in seen.settings):
        strategy = scenario.placement.strategy
    if strategy is None:
        raise InputError(
            f"each run needs a placement of its own. Pass your `{base.strategy}` as `strategy=`."
        )
    indices = {task.index for task in scenario.cluster.ps}
    if absent := sorted({*seen.traffic_bytes_per_s, *seen.cores} - indices):
        raise InputError(f"this run has no ps {absent[0]}. Leave its cells empty; ps count from 0.")
    run = _Run(seen, place(scenario, strategy), strategy)
    run.under(scenario.transport)  # so that a missing link rate is told with its line
    return run


def _fitter(runs: Sequence[_Run], given: Transport, *, replan: bool) -> Fitter:
    def steps_under(transport: Transport) -> list[float]:
        return [run.under(transport, replan).predicted_s for run in runs]

    return Fitter(given, [run.before.measured_s for run in runs], steps_under)


def _doubt(runs: Sequence[_Run], fitter: Fitter, factors: Factors) -> Finding | None:
    """Returns why the runs cannot fix those parameters, if they cannot."""
    if any(run.before.differs for run in runs):
        return NotDeterminedReadings()
    if len(runs) == 1 and fitter.worst(factors) > runs[0].noise:
        return NotDeterminedByOneRun()
    return _hidden(runs, fitter, factors)


def _hidden(runs: Sequence[_Run], fitter: Fitter, factors: Factors) -> Finding | None:
    first, timings = runs[0].before, [run.before.result.timing for run in runs]
    noise = NOISE + _COMPUTE_NOISE * timings[0].phases.compute_s / first.measured_s
    is_large = any(abs(math.log(factor)) > math.log(_SMALL_MOVE) for factor in factors.values())
    if (len(runs) == 1 and is_large and abs(first.residual) <= noise) or not fitter.fixes(factors):
        compute_share = min(each.phases.compute_s / each.step_s for each in timings)
        return NotDeterminedHidden(next(iter(factors)), compute_share)
    return None


def _check_whose_step(runs: Sequence[_Run]) -> None:
    unstated = [run for run in runs if run.observation.time.of == "unstated"]
    if unstated and all(map(_likelier_spellings, unstated)):
        run, time = unstated[0], unstated[0].observation.time
        printed = "` or `".join(_likelier_spellings(run))
        raise InputError(
            f"is {quoted(time.text or time.seconds)} one worker's step, or did TensorFlow print it "
            f"for the whole job? A worker's step is predicted to take "
            f"{format_seconds(run.before.predicted_s)}, which suggests the whole job. Write "
            f"`{printed}` if so, and `{time.spelled_for_a_worker}` if not.",
            run.observation.location,
        )


def _likelier_spellings(run: _Run) -> list[str]:
    """Returns what TensorFlow may have printed, if that is far closer to the prediction."""
    time = run.observation.time

    def miss(text: str) -> float:
        seen = replace(run.observation, time=parse_step_time(text))
        return abs(math.log1p(replace(run.before, observation=seen).residual))

    if not (spellings := time.spellings_for_the_job):
        return []
    own = miss(time.spelled_for_a_worker)
    is_seconds = not time.text and own < math.log(_MIN_MISS_OF_A_NUMBER)
    spellings = spellings[:1] if is_seconds else spellings
    return [each for each in spellings if own > max(math.log(_MIN_MISS_TO_ASK), 2 * miss(each))]


def _check_is_possible(run: _Run) -> None:
    before, given = run.before, run.placement.scenario.transport
    if before.residual < -run.noise:
        slowest = scaled(given, {"links": MAX_FACTOR, "cpu": MAX_FACTOR})
        if run.under(slowest).residual >= -run.noise:
            return
        why = "is too long for any link or CPU that works. Check its unit, and `workload.compute`."
    else:
        cases = map(run.under, (given, *best_cases(given)))
        if any(each.predicted_s * (1 - run.noise) <= each.measured_s for each in cases):
            return
        timing = before.result.timing
        compute_s = before.predicted_s * timing.phases.compute_s / timing.step_s
        if before.measured_s <= compute_s * (1 - run.noise):
            why = f"is shorter than the compute in it, {format_seconds(compute_s)}. "
            why += "Check `workload.compute`."
        else:
            fastest_s = min(run.under(each).predicted_s for each in (given, *best_cases(given)))
            why = (
                f"is shorter than the {format_seconds(fastest_s)} that it takes with links at "
                f"their full rate and no overhead. {_what_would_explain(run)}"
            )
        if run.observation.time.of == "unstated" and before.scenario.workload.is_async:
            why += f" {StepOfOneWorker()}"
    message = f"No fit is physically possible: a step of {format_seconds(before.measured_s)} {why}"
    raise InputError(message, run.observation.location)


def _what_would_explain(run: _Run) -> Finding:
    """Picks the settings that match with the fewest changes; failing that, a quicker one."""
    tried = [(settings, it) for settings, (it,) in _other_settings([run], max_changes=3)]
    tried.sort(key=lambda each: (len(each[0]), abs(each[1].residual)))
    close = [each for each in tried if abs(each[1].residual) <= run.noise]
    found = close or [each for each in tried if each[1].residual < 0]
    fewest = [(keys, it.predicted_s) for keys, it in found if len(keys) == len(found[0][0])]
    return SettingsExplain(fewest, bool(close))


def _alternatives(runs: Sequence[_Run]) -> Iterator[Alternative]:
    """Where a dashboard contradicts the placement, matching it is enough: links may be slow too."""
    any_time = any(run.before.differs for run in runs)
    for settings, tried in _other_settings(runs, max_changes=1):
        if all(not it.differs and (any_time or abs(it.residual) <= NOISE) for it in tried):
            yield Alternative(settings, tried[0].predicted_s)


def _other_settings(
    runs: Sequence[_Run], max_changes: int
) -> Iterator[tuple[dict[str, str], list[TimedRun]]]:
    """Predicts the runs under the other schedule, the other mode and the other strategies."""
    first = runs[0].placement
    workload = first.scenario.workload
    options = {
        "workload.schedule": {"phased", "overlapped"} - {workload.schedule},
        "workload.mode": {"sync", "async"} - {workload.mode},
        "placement.strategy": set(BUILT_IN) - {first.strategy},
    }
    for choice in product(*(["", *sorted(values)] for values in options.values())):
        settings = {key: value for key, value in zip(options, choice, strict=True) if value}
        if 0 < len(settings) <= max_changes:
            strategy = settings.get("placement.strategy")
            with suppress(InputError):  # such as async with backup workers
                varied = ((run, run.placement.scenario.vary(settings)) for run in runs)
                yield (
                    settings,
                    [run.on(scenario, strategy or run.strategy) for run, scenario in varied],
                )
