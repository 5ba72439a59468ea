"""What to change about a job: the best changes together, simpler ones, and edits to the program.

Short simulations guide the search. Each action is then placed and predicted from its own `--set`
keys, just as `predict` would do it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from simulator.advice.actions import Action, Advice
from simulator.advice.diagnosis import diagnosis
from simulator.advice.doubts import ASSUMED_LINK, LINK_KEY, Doubts
from simulator.advice.levers import Choice, Levers, Settings, hardware_settings
from simulator.advice.search import MIN_WORTH, Aim, Climber
from simulator.config.scenario import Scenario
from simulator.findings import actions as findings
from simulator.findings.commands import flags_for
from simulator.findings.finding import Finding
from simulator.parsing.errors import InputError
from simulator.placement.place import place
from simulator.studies.one_machine import one_machine
from simulator.studies.size import check_aims
from simulator.studies.sizing import Goal
from simulator.studies.trial import Progress, Trial, has_link_rates, trial_of, unit_of
from strategies import Strategy

MAX_ACTIONS = 4
_MAX_SIMPLER = 2
_MIN_GAIN_OF_AN_EDIT = 1.25
_DWARFING_GAIN = 4
"""An edit to the model's code goes first only if it gains this much beyond all else."""
_SPOT_DISCOUNT, _SPOT_LIFETIME_S = 0.6, 24 * 3600
"""Google's least discount for a spot machine, and the most that its preemptible ones last."""
_MIN_SCALING = 1.5
_TRIALS_FOR_A_FOLLOW_UP = 20


def advise(
    scenario: Scenario,
    *,
    goal: Goal | None = None,
    budget: float | None = None,
    strategy: str | Strategy | None = None,
    progress: Progress | None = None,
) -> Advice:
    """Say how the job does today, and which changes are worth making, the best first.

    By default the job gets faster or cheaper, and neither slower nor dearer. `goal` is "fastest",
    "cheapest", or "smallest" at today's speed. `budget` is the most that an hour may cost. Only
    "fastest" and a budget add workers. `strategy` is today's, if the config does not name it.
    """
    placement, given = place(scenario, strategy), {}
    if placement.is_built_in and strategy is not None:
        given, strategy = {"placement.strategy": placement.strategy}, None
    if not has_link_rates(scenario):
        given[LINK_KEY] = ASSUMED_LINK
    if given:
        placement = place(scenario.vary(given), strategy)
    check_aims(placement.scenario, None, goal, budget)
    today = trial_of("today", placement, predicts=True)
    levers = Levers(today, may_add_workers=goal == "fastest" or budget is not None)
    return _Adviser(Climber(levers, Aim(goal, budget), strategy, progress), given).advice()


@dataclass(frozen=True)
class _Adviser:
    search: Climber
    given: Settings
    """What describes today's job, beyond its config."""

    @property
    def today(self) -> Trial:
        return self.search.levers.today

    def advice(self) -> Advice:
        first = self._first
        actions = [action for _, action in self._ranked[:1]]
        further = [*self._edits, *self._preemptible(actions[0] if actions else None)]
        if self._edits and self._dwarfs(self._edits[0], actions):
            edit = further.pop(0)
            actions = [self._action(self._with_edits[0]) or edit, *actions]
            further = []
        simpler = [action for _, action in self._ranked[1:]][: MAX_ACTIONS - len(actions)]
        actions += simpler[: max(MAX_ACTIONS - len(actions) - len(further), 1)]
        actions = [*actions, *further][:MAX_ACTIONS]
        return Advice(
            baseline=self.today,
            state=tuple(self._state()),
            actions=tuple(actions),
            remarks=tuple(self._remarks(first, actions)),
            doubts=tuple(Doubts(self.today, actions, LINK_KEY in self.given)),
        )

    @cached_property
    def _ranked(self) -> list[tuple[Choice, Action]]:
        """The best job that needs no edit to the model, and the best that change one thing."""
        search, unchanged = self.search, self.search.levers.unchanged
        best, singles = search.best(), []
        search.allow(_TRIALS_FOR_A_FOLLOW_UP)
        for lever in search.levers.ladders:
            single = search.pruned(search.climb(unchanged, [lever]))
            if (trial := search.trial(single)) and search.aim.is_worthwhile(trial, search.today):
                singles += [single] * (
                    single != unchanged and not _is_like(single, best, unchanged)
                )
        singles.sort(key=lambda each: -search.score(each))
        found = [(each, self._action(each)) for each in [best, *singles[:_MAX_SIMPLER]]]
        kept = [(choice, action) for choice, action in found if action]
        return sorted(kept, key=lambda each: -search.aim.score(each[1].trial, self.today))

    @property
    def _first(self) -> Choice:
        return self._ranked[0][0] if self._ranked else self.search.levers.unchanged

    @cached_property
    def _with_edits(self) -> list[Choice]:
        """The edits that train the same, together; then each of those that train otherwise."""
        search, first = self.search, self._first
        search.allow(_TRIALS_FOR_A_FOLLOW_UP)
        edits, exact, others = search.levers.edits, first, []
        alone = {code: first._replace(edits=(code,)) for code in edits}
        for code in sorted(edits, key=lambda code: -search.score(alone[code])):
            more = exact._replace(edits=(*exact.edits, code))
            if not edits[code].advice.trains_the_same:
                others += [alone[code]] * self._adds(alone[code], first)
            elif self._adds(alone[code], first) and self._adds(more, exact):
                exact = more
        found = [*[exact] * (exact != first), *others]
        return sorted(found, key=lambda each: -search.score(each))

    def _adds(self, more: Choice, less: Choice) -> bool:
        better, worse = self.search.trial(more), self.search.trial(less)
        return bool(better and worse and _repays_an_edit(better, worse))

    @cached_property
    def _edits(self) -> list[Action]:
        base = self._ranked[0][1].trial if self._ranked else self.today
        found = []
        for choice in self._with_edits[:2]:
            action = self._action(choice)
            if action and _repays_an_edit(action.trial, base):
                parts = action.parts[: len(choice.edits)]
                if self._ranked:
                    action = replace(action, parts=parts, how=_how(parts), extends_first=True)
                found.append(action)
        return found

    def _dwarfs(self, edit: Action, actions: list[Action]) -> bool:
        return bool(actions) and edit.speedup > _DWARFING_GAIN * actions[0].speedup

    def _action(self, choice: Choice) -> Action | None:
        """None unless the full prediction bears the search out."""
        search, levers = self.search, self.search.levers
        if choice == levers.unchanged:
            return None
        settings = levers.settings(choice)
        try:
            placement = search.place(levers.scenario.vary(settings), choice)
        except InputError:
            return None
        trial = trial_of("", placement, predicts=True)
        if not (levers.can_run(placement) and search.aim.is_worthwhile(trial, self.today)):
            return None
        parts = levers.parts(choice, self.given)
        steps = [*parts]
        if choice.edits:  # Its plan is for the edited program.
            steps = [each for each in parts if not isinstance(each, findings.Replan)]
        elif placement.minds_memory and not choice.balanced and _moves(trial, self.today):
            steps.append(findings.Replan(levers.export_command(choice, self.given)))
        return Action(parts, self.given | settings, _how(steps), trial, self.today, self._fixes)

    @property
    def _fixes(self) -> str | None:
        today = self.today
        faults = {
            "fits in memory": not today.fits,
            "stays within gRPC's limit": today.is_over_grpc_limit,
            "finishes": today.job and not today.job.duration_s,
            "is within the budget": self.search.aim.over_budget(today),
        }
        return next((fix for fix, is_needed in faults.items() if is_needed), None)

    def _preemptible(self, first: Action | None) -> Iterator[Action]:
        """The kind of machine for the workers and for the ps, where the other kind pays."""
        base = first.trial if first else self.today
        scenario, job = base.placement.scenario, base.job
        if not (job and job.cost and scenario.job.checkpoint) or self.search.aim.goal == "fastest":
            return
        parts: list[findings.ActionPart] = []
        settings: Settings = {}
        for name in ("worker", "ps"):
            is_regular = name not in job.break_even_discounts
            lifetime_s = _SPOT_LIFETIME_S if is_regular else None
            needed = job.break_even_discount(name, lifetime_s)
            # The discount is a guess, so the gain must hold at half of it, or at a far larger one.
            if needed is None or not (
                needed < _SPOT_DISCOUNT / 2 if is_regular else needed > (1 + _SPOT_DISCOUNT) / 2
            ):
                continue
            factor = 1 - _SPOT_DISCOUNT if is_regular else 1 / (1 - _SPOT_DISCOUNT)
            new = {
                task: {
                    "mean_lifetime": "24 h" if is_regular else "never",
                    "price": float(f"{(task.hardware.price_per_hour or 0) * factor:.4g}"),
                }
                for task in scenario.cluster.job(name)
            }
            settings |= hardware_settings(scenario.cluster, new)
            parts.append(
                findings.Preempt(name, is_regular, _SPOT_DISCOUNT, _SPOT_LIFETIME_S, needed)
            )
        if not parts:
            return
        placement = self.search.place(scenario.vary(settings), self._first)
        trial, aim = trial_of("", placement, predicts=True), self.search.aim
        if trial.relative_cost < base.relative_cost * (1 - MIN_WORTH) and not aim.is_broken(trial):
            settings = dict(first.set if first else self.given) | settings
            yield Action(parts, settings, _how(parts), trial, self.today, self._fixes, bool(first))

    def _state(self) -> Iterator[Finding]:
        today, result = self.today, self.today.predicted
        assert result and today.pace_s
        rate = today.examples_per_s or result.timing.worker_steps_per_s
        yield findings.Today(today.pace_s, rate, unit_of(today), today.cost_per_hour)
        if (aim := self.search.aim).budget and aim.over_budget(today):
            yield findings.OverBudget(aim.budget)
        yield from today.job.findings[:1] if today.job else ()
        if not today.fits:
            yield diagnosis(result)
        elif today.is_over_grpc_limit:
            yield from [each for each in today.placement.warnings if each.code == "grpc_limit"][:1]
        else:
            yield result.timing.bottleneck

    def _remarks(self, first: Choice, actions: list[Action]) -> Iterator[Finding]:
        today, search = self.today, self.search
        alone = one_machine(actions[0].trial if actions else today)
        if not actions:
            is_over = search.aim.over_budget(today)
            yield findings.NoAction("budget" if is_over else "none" if today.fits else "memory")
        if alone and alone.is_faster:
            yield findings.OneMachineIsFaster(alone.alone_per_s, alone.unit, alone.model_bytes)
        elif search.aim == Aim() and first.workers == today.workers:
            search.allow(2)
            base, more = (
                search.trial(first),
                search.trial(first._replace(workers=2 * first.workers)),
            )
            if base and more and more.fits and base.slowness > _MIN_SCALING * more.slowness:
                gain = base.slowness / more.slowness
                yield findings.MoreWorkersGain(more.workers, gain, first != search.levers.unchanged)
        workload = today.placement.scenario.workload
        lacking: Settings = {}
        if not today.placement.scenario.job.examples and workload.batch_size:
            lacking["job.examples"] = "2B"
        if today.cost_per_hour is None:
            lacking["hardware.default.price"] = 0.4
        if lacking and actions:
            yield findings.AskForHours(flags_for(lacking))


def _repays_an_edit(edited: Trial, base: Trial) -> bool:
    is_faster = edited.beats(base) and base.slowness > _MIN_GAIN_OF_AN_EDIT * edited.slowness
    return is_faster or edited.fits > base.fits


def _is_like(one: Choice, other: Choice, unchanged: Choice) -> bool:
    """Whether they change the same levers."""
    return all((a == c) == (b == c) for a, b, c in zip(one, other, unchanged, strict=True))


def _moves(new: Trial, old: Trial) -> bool:
    def pieces(trial: Trial) -> list[object]:
        pairs = zip(trial.placement.shards, trial.placement.holders, strict=True)
        return [trial.ps, *((shard.name, shard.shape, task.device) for shard, task in pairs)]

    return pieces(new) != pieces(old)


def _how(parts: Sequence[findings.ActionPart]) -> str:
    is_edit = any(isinstance(each, findings.EditProgram) for each in parts)
    return " ".join(each.message for each in [*parts, *[findings.CaptureAgain()] * is_edit])
