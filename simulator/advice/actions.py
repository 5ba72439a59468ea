"""The answer of `advise`: today's job, and the changes worth making."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.display import Displayed
from simulator.engines.result import Result
from simulator.findings.actions import ActionPart, EditProgram, Gain, Replan, joined
from simulator.findings.finding import Finding
from simulator.placement.placement import JSON_VERSION
from simulator.studies.trial import Trial

_VERB = re.compile(r"(give \w+ \w+ |\w+ )")
"""What an order shares with the next one of its kind, and need not repeat."""


@dataclass(frozen=True, repr=False)
class Action:
    """A changed job. Its figures are against today's, so those of two actions do not multiply."""

    parts: Sequence[ActionPart]
    set: Mapping[str, Any]
    """The `--set` keys and values that describe it."""
    how: str
    trial: Trial
    baseline: Trial
    fixes: str | None = None
    extends_first: bool = False
    """Whether it is the first action and more. `parts` then has only the more."""

    @property
    def code(self) -> str:
        return "+".join(dict.fromkeys(map(_code, self.parts)))

    @property
    def what(self) -> str:
        parts = sorted(self.parts, key=lambda part: not isinstance(part, EditProgram | Replan))
        orders = [_VERB.split(part.what, maxsplit=1)[1:] for part in parts]
        verbs = ["", *(verb for verb, _ in orders)]
        said = joined([verb * (verb != verbs[n]) + rest for n, (verb, rest) in enumerate(orders)])
        return (
            f"Do the first, and also {said}" if self.extends_first else said[0].upper() + said[1:]
        )

    @property
    def summary(self) -> str:
        return f"{self.what}: {self.gain}."

    @property
    def speedup(self) -> float:
        """Of the whole job if it has a length, and otherwise of its steps."""
        if durations_s := self._both("duration_s"):
            return durations_s[0] / durations_s[1]
        return _rate(self.trial) / _rate(self.baseline)

    @property
    def speedup_range(self) -> tuple[float, float]:
        ranked = self.baseline.slowness / self.trial.slowness
        low, high = self.trial.speedup_range(self.baseline)
        return low / ranked * self.speedup, high / ranked * self.speedup

    @property
    def cost_ratio(self) -> float | None:
        """For the same work; None without prices."""
        old, new = self.baseline.cost_per_hour, self.trial.cost_per_hour
        return new / old / self.speedup if old and new is not None else None

    @property
    def gain(self) -> Gain:
        old, new = pair = self.baseline, self.trial
        tasks = [sum(map(len, each.placement.scenario.paid_tasks)) for each in pair]
        has_steps = old.workers == new.workers
        return Gain(
            speedup=self.speedup,
            speedup_range=self.speedup_range,
            steps_s=(old.pace_s, new.pace_s) if has_steps and old.pace_s and new.pace_s else None,
            durations_s=self._both("duration_s"),
            costs=self._both("cost"),
            cost_ratio=self.cost_ratio,
            tasks=(tasks[0], tasks[1]),
            fixes=self.fixes,
        )

    def _both(self, name: str) -> tuple[float, float] | None:
        old, new = (getattr(each.job, name, None) for each in (self.baseline, self.trial))
        return (old, new) if old and new else None

    def to_dict(self) -> dict[str, Any]:
        job = self.trial.job
        return {
            "code": self.code,
            "summary": self.summary,
            "set": dict(self.set),
            "how": self.how,
            "speedup": self.speedup,
            "speedup_range": list(self.speedup_range),
            "cost_ratio": self.cost_ratio,
            "step_s": self.trial.step_s,
            "cost_per_hour": self.trial.cost_per_hour,
            "duration_s": job and job.duration_s,
            "cost": job and job.cost,
        }

    def __repr__(self) -> str:
        return f"<Action: {self.summary}>"


def _rate(trial: Trial) -> float:
    assert trial.predicted
    return trial.examples_per_s or trial.predicted.timing.worker_steps_per_s


def _code(part: ActionPart) -> str:
    if isinstance(part, EditProgram):
        return part.edit.code.removeprefix("change_")
    return f"{part.job}_{part.code}" if hasattr(part, "job") else part.code


@dataclass(frozen=True, repr=False, kw_only=True)
class Advice(Displayed):
    baseline: Trial
    state: Sequence[Finding]
    """How today's job does, and what limits it."""
    actions: Sequence[Action]
    """The best first."""
    remarks: Sequence[Finding]
    """What else is worth knowing. With no action, the first says so."""
    doubts: Sequence[Finding]
    """The assumptions that could change the advice, the weightiest first."""
    warnings = ()
    """Those that bear on the advice are among the doubts. `today` has them all."""

    @property
    def today(self) -> Result:
        assert self.baseline.predicted
        return self.baseline.predicted

    @property
    def shown(self) -> Trial:
        """The job that the recommendation speaks of."""
        return self.actions[0].trial if self.actions else self.baseline

    @property
    def recommendation(self) -> str:
        return self.actions[0].summary if self.actions else self.remarks[0].message

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(each.message for each in self.doubts)

    @property
    def fits(self) -> bool:
        """Whether the job does, as it is or as advised."""
        return bool(self.actions) or self.today.placement.fits

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim advise`."""
        return {
            "version": JSON_VERSION,
            "today": self.today.to_dict(),
            "actions": [action.to_dict() for action in self.actions],
            "recommendation": self.recommendation,
            "remarks": [each.message for each in self.remarks],
            "assumptions": list(self.assumptions),
        }

    def __repr__(self) -> str:
        return f"<Advice: {self.recommendation}>"
