"""The best choice of levers for an aim: a climb along their ladders, on short simulations.

Its budget counts work, never time, so that a config gives the same advice on every machine.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

from simulator.advice.levers import Choice, Levers, size_of
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.config.scenario import Scenario
from simulator.engines.flow.predict import predict
from simulator.parsing.errors import InputError
from simulator.placement.place import place
from simulator.placement.placement import Placement
from simulator.studies.sizing import Goal
from simulator.studies.trial import NOISE, TIE, Progress, Trial
from strategies import Strategy

MIN_WORTH = 0.1
"""What each change must add to the score: by default, 5% in speed or 10% of an hour's cost."""
_MIN_STEP = 0.02
_FAULT = 100
_WEIGHTS: dict[Goal | None, tuple[float, float]] = {
    None: (2, 1),  # the job's time, times its cost
    "fastest": (2, 0.3),
    "cheapest": (2.1, 2),
    "smallest": (0.2, 2),
}
"""Of the logarithms of the speed and of an hour's cost."""
_MAX_SLOWING = 1 + NOISE
_MAX_SIZE_WITHOUT_PRICES = 0.801
"""A ps may cost far less than a worker, so without prices a small cut is no sure saving."""
_MAX_BUSY_AFTER_A_CUT = 0.7
_LOOK_AHEAD = 2
_TRADED = ("ps", "workers", "ps_cores", "worker_cores", "chief_cores", "ps_memory")
_WORK, _MIN_TRIALS, _MAX_TRIALS = 400_000, 30, 160


def hourly(trial: Trial) -> float:
    """Its price, or without prices, the cores and memory that a price would follow."""
    scenario = trial.placement.scenario
    return trial.cost_per_hour or sum(
        size_of(t.hardware) for tasks in scenario.paid_tasks for t in tasks
    )


def tightness(trial: Trial) -> float:
    """The most that any task needs of its memory, as a share. A ps needs what `size` requests."""
    loads = [load for load in trial.placement.loads if load.task.hardware.memory_bytes]
    shares = [
        1 + load.excess_bytes / (load.task.hardware.memory_bytes or 1)
        for load in loads
        if load.excess_bytes
    ]
    held = (load.task for load in loads if load.task.job == "ps" and load.shards)
    least = min((task.hardware.memory_bytes or 0 for task in held), default=0)
    return max(*shares, trial.ps_request_bytes / least if least else 0, 0)


@dataclass(frozen=True)
class Aim:
    goal: Goal | None = None
    budget: float | None = None

    def over_budget(self, trial: Trial) -> float:
        return max(math.log(hourly(trial) / self.budget) - 1e-9, 0) if self.budget else 0

    def is_broken(self, trial: Trial) -> bool:
        """Whether any job that works is better, however slow or dear."""
        never_ends = bool(trial.job and not trial.job.duration_s)
        return (
            not trial.fits or trial.is_over_grpc_limit or never_ends or self.over_budget(trial) > 0
        )

    def faults(self, trial: Trial, today: Trial) -> float:
        """How far it is from a job that may be advised; 0 if it is one."""
        allowed = max(tightness(today), 1) if today.fits else 1
        over = [self.over_budget(trial), math.log(max(tightness(trial) / allowed, 1))]
        over += [0.01 * self.is_broken(trial), trial.is_over_grpc_limit]
        speed, cost = self._gains(trial, today)
        if self.goal in (None, "smallest") and not self.is_broken(today):
            over.append(-speed - math.log(_MAX_SLOWING))
            over.append((cost - speed - math.log(_MAX_SLOWING)) * (self.budget is None))
        if trial.details and _ps_cores(trial) < _ps_cores(today):
            busy = max(_ps_cpu(today), _MAX_BUSY_AFTER_A_CUT)
            over.append((_ps_cpu(trial) - busy) * (self.goal != "cheapest" and not self.budget))
        return sum(max(each, 0) for each in over)

    def score(self, trial: Trial, today: Trial) -> float:
        """0 for today's job, if it works."""
        (speed, cost), weights = self._gains(trial, today), _WEIGHTS[self.goal]
        faults = self.faults(trial, today)
        return weights[0] * speed - weights[1] * cost - _FAULT * (faults + (faults > 0))

    def is_worthwhile(self, trial: Trial, today: Trial) -> bool:
        """Says whether it is surely faster or surely cheaper, and serves the goal."""
        if self.faults(trial, today) or self.is_broken(today):
            return not self.faults(trial, today)
        speed, cost = self._gains(trial, today)
        least = trial.speedup_range(today)[0] * math.exp(speed) * trial.slowness / today.slowness
        most_cost = 1 if today.cost_per_hour else _MAX_SIZE_WITHOUT_PRICES
        # Tasks that add nothing to the speed are a sure saving, whatever the speed's own range.
        is_cheaper = math.exp(cost) <= min(least if abs(speed) > TIE else 1, most_cost)
        is_sure = least > 1 + TIE or (is_cheaper and self.goal != "fastest")
        return is_sure and self.score(trial, today) > MIN_WORTH

    @staticmethod
    def _gains(trial: Trial, today: Trial) -> tuple[float, float]:
        """As logarithms. Where a ranking leaves out a local worker's steps, the lesser gain."""
        uncounted = min((1 - today.uncounted_share) / (1 - trial.uncounted_share), 1)
        speedup = today.slowness / trial.slowness * uncounted
        return math.log(speedup), math.log(hourly(trial) / hourly(today))


def _ps_cores(trial: Trial) -> float:
    return sum(task.hardware.cores or DEFAULT_CORES for task in trial.placement.scenario.cluster.ps)


def _ps_cpu(trial: Trial) -> float:
    tasks, details = trial.placement.scenario.cluster.ps, trial.details
    return max(details.utilisation[task.device].cpu for task in tasks) if details and tasks else 0


class Climber:
    def __init__(
        self, levers: Levers, aim: Aim, strategy: str | Strategy | None, progress: Progress | None
    ) -> None:
        """`strategy` is today's, if the config cannot name it."""
        self.levers, self.aim, self._strategy, self._progress = levers, aim, strategy, progress
        self._trials: dict[Choice, Trial | None] = {}
        self._edited: dict[tuple[str, ...], Scenario] = {(): levers.scenario}
        today = levers.today
        self._plans = {self._plan_key(levers.unchanged): today.placement}
        size = (today.pieces + today.ps) * today.workers
        self._left = min(max(_WORK // size, _MIN_TRIALS), _MAX_TRIALS)
        self.today = self.trial(levers.unchanged) or today

    def allow(self, trials: int) -> None:
        self._left = max(self._left, trials)

    def trial(self, choice: Choice) -> Trial | None:
        """None if it cannot run, or the budget is spent."""
        if choice not in self._trials:
            if self._left <= 0:
                return None
            try:
                self._trials[choice] = self._tried(choice)
            except InputError:
                self._trials[choice] = None
        return self._trials[choice]

    def score(self, choice: Choice) -> float:
        trial = self.trial(choice)
        return self.aim.score(trial, self.today) if trial else -math.inf

    def best(self) -> Choice:
        """More ps may gain only under a plan, so the climb starts from one too."""
        ladders, start = self.levers.ladders, self.levers.unchanged
        planned = start._replace(balanced="balanced" in ladders)
        first, second = sorted([planned, start], key=lambda each: -self.score(each))
        peaks = [self.climb(each, ladders.keys() - {"balanced"}) for each in (first, second)]
        peak = self._traded(
            max(peaks, key=lambda each: self.score(each) - MIN_WORTH * each.balanced)
        )
        self.allow(_MIN_TRIALS // 2)
        return self.pruned(peak)

    def climb(self, choice: Choice, levers: Collection[str]) -> Choice:
        """Takes the lever whose next step gains most, as far as it gains, until none does."""
        while True:
            steps = [
                (self._walked(choice, lever, way, most=1), lever, way)
                for lever in self.levers.ladders
                if lever in levers
                for way in (1, -1)
            ]
            best = max(steps, key=lambda each: self.score(each[0]), default=None)
            if not best or best[0] == choice:
                return choice
            choice = self._walked(*best)

    def _walked(self, choice: Choice, lever: str, way: int, most: float = math.inf) -> Choice:
        """A count's gain is uneven, so a walk looks past one that gains nothing."""
        reach, misses = _LOOK_AHEAD if lever in ("ps", "workers") else 1, 0
        for other in self._along(choice, lever, way):
            if self._may_gain(other, choice, lever) and self._gains(other, choice):
                choice, misses, most = other, 0, most - 1
            elif (misses := misses + 1) >= reach:
                break
            if most <= 0:
                break
        return choice

    def _gains(self, other: Choice, choice: Choice) -> bool:
        return self.score(other) > self.score(choice) + _MIN_STEP

    def _may_gain(self, other: Choice, choice: Choice, lever: str) -> bool:
        """Spares the simulation of more memory for a job that has enough."""
        is_more = lever.endswith("_memory") and getattr(other, lever) > getattr(choice, lever)
        return not (is_more and (trial := self.trial(choice)) and tightness(trial) <= 1)

    def _along(self, choice: Choice, lever: str, way: int) -> list[Choice]:
        ladder = self.levers.ladders[lever][::way]
        rest = ladder[ladder.index(getattr(choice, lever)) + 1 :]
        return [choice.changed(lever, value) for value in rest]

    def _traded(self, choice: Choice) -> Choice:
        """Where two resources tie, or a budget binds, only a step of two levers at once gains."""
        while better := next((it for it in self._pairs(choice) if self._gains(it, choice)), None):
            choice = self.climb(better, self.levers.ladders)
        return choice

    def _pairs(self, choice: Choice) -> Iterator[Choice]:
        levers = [lever for lever in _TRADED if lever in self.levers.ladders]
        for (one, two), ways in product(combinations(levers, 2), product((1, -1), repeat=2)):
            if two == "ps_memory" and (one != "ps" or ways[0] == ways[1]):
                continue
            for half in self._along(choice, one, ways[0])[:1]:
                yield from self._along(half, two, ways[1])[:1]

    def pruned(self, choice: Choice) -> Choice:
        """Undoes each change that is not worth its trouble, and shortens the others."""
        today = self.levers.unchanged
        for lever in reversed(list(self.levers.ladders)):
            old, new = getattr(today, lever), getattr(choice, lever)
            if old == new:
                continue
            if self.score(undone := choice.changed(lever, old)) > self.score(choice) - MIN_WORTH:
                choice = undone
                continue
            peak = choice
            for nearer in self._along(peak, lever, 1 if new < old else -1):
                if getattr(nearer, lever) == old or not self._is_as_good(nearer, peak, lever):
                    break
                choice = nearer
        return choice

    def _is_as_good(self, nearer: Choice, peak: Choice, lever: str) -> bool:
        """Room in a rack has no price, so each further move needs a gain that is sure."""
        if lever == "moved" and (less := self.trial(nearer)) and (more := self.trial(peak)):
            return not more.beats(less)
        return self.score(nearer) > self.score(peak) - MIN_WORTH / 2

    def place(self, scenario: Scenario, choice: Choice, **options: None) -> Placement:
        return place(scenario, None if choice.balanced else self._strategy, **options)

    def _tried(self, choice: Choice) -> Trial | None:
        levers = self.levers
        if choice.edits not in self._edited:  # A change to the model reads its file again.
            settings = levers.settings(levers.unchanged._replace(edits=choice.edits))
            self._edited[choice.edits] = levers.scenario.vary(settings)
        scenario = self._edited[choice.edits].vary(levers.settings(choice._replace(edits=())))
        self._left -= 1
        if self._progress:
            self._progress(f"Trying change {len(self._trials) + 1:,}")
        if (plan := self._plans.get(key := self._plan_key(choice))) is None:
            plan = self._plans[key] = self.place(scenario, choice, simulate=None)
        placement = plan.seated(scenario)
        if not (placement and levers.can_run(placement)):
            return None
        return Trial("", placement, predict(placement, quick=True))

    @staticmethod
    def _plan_key(choice: Choice) -> Hashable:
        """Planning takes longer than a short simulation, and other levers barely move a plan.

        Less memory keeps the plan, so that a luckier one cannot pass for the cut's own gain.
        """
        return (
            choice.balanced,
            choice.ps,
            choice.spread,
            choice.moved,
            max(choice.ps_memory, 1),
            choice.edits,
        )
