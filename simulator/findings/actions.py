"""What `advise` says: the parts of an action and how to make each, its gain, and the doubts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from simulator.findings.changes import ChangeStepsPerExecution
from simulator.findings.finding import Finding, Remark
from simulator.findings.studies import about
from simulator.parsing.errors import quoted
from simulator.parsing.units import (
    format_bytes,
    format_count,
    format_duration,
    format_money,
    format_seconds,
    format_speed,
)


def joined(phrases: Sequence[str]) -> str:
    """
    >>> joined(["a"]), joined(["a", "b"]), joined(["a", "b", "c"])
    ('a', 'a and b', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def times(speedup: float) -> str:
    return f"{speedup:.{2 if speedup < 1.5 else 1 if speedup < 20 else 0}f}"


def format_memory(size_bytes: int) -> str:
    """As Kubernetes writes it, rounded up.

    >>> format_memory(3 << 30), format_memory(1600 << 20)
    ('3Gi', '1600Mi')
    """
    mebibytes = -(-size_bytes >> 20)
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def _tasks(count: int, job: str) -> str:
    return f"{count:,} ps" if job == "ps" else format_count(count, job)


def _each(job: str) -> str:
    return f"each {job}" if job in ("ps", "worker") else f"the {job}"


class ActionPart(Finding):
    """One change of an action. Its message says how to make it."""

    @property
    def what(self) -> str:
        """An order, in lower case and with no full stop."""
        raise NotImplementedError


class Replan(ActionPart, code="placement"):
    what = "place the variables by a `balanced` plan"
    command: str

    def __str__(self) -> str:
        return f"Launch every task through the plan.py that this writes: `{self.command}`"


class Resize(ActionPart, code="count"):
    job: str
    old: int
    new: int
    replicas: int
    """In that job. A chief that trains counts as a worker, but is not one of them."""
    is_sync: bool

    @property
    def what(self) -> str:
        return f"use {_tasks(self.new, self.job)} in place of {self.old:,}"

    def __str__(self) -> str:
        batch = "; that changes the global batch, so retune the learning rate" * self.is_sync
        return f"Set the {self.job} replicas to {self.replicas:,}{batch}."


class SetCores(ActionPart, code="cores"):
    job: str
    old: float
    new: float

    @property
    def what(self) -> str:
        cores = f"{self.new:g} core{'s' * (self.new != 1)}"
        return f"give {_each(self.job)} {cores} (now {self.old:g})"

    def __str__(self) -> str:
        return f"Set the {self.job}'s `cpu` request and limit to {self.new:g}."


class SetMemory(ActionPart, code="memory"):
    job: str
    old_bytes: int
    new_bytes: int

    @property
    def what(self) -> str:
        new, old = map(format_bytes, (self.new_bytes, self.old_bytes))
        return f"give {_each(self.job)} {new} (now {old})"

    def __str__(self) -> str:
        size = format_memory(self.new_bytes)
        return f"Set the {self.job}'s `memory` request and limit to {size}."


class MoveToRack(ActionPart, code="rack"):
    tasks: Sequence[str]
    rack: str

    @property
    def _who(self) -> str:
        more = [f"{len(self.tasks) - 1:,} more"]
        return joined(self.tasks if len(self.tasks) <= 3 else [self.tasks[0], *more])

    @property
    def what(self) -> str:
        return f"move {self._who} to rack {self.rack}"

    def __str__(self) -> str:
        return f"Start {self._who} on hosts in rack {self.rack}, as with a `nodeSelector`."


class SpreadPs(ActionPart, code="hosts"):
    what = "give each ps a host of its own"

    def __str__(self) -> str:
        return "Keep the ps off each other's hosts, as with a `podAntiAffinity`."


class SetStepsPerExecution(ActionPart, code="steps_per_execution"):
    old: int
    new: int

    @property
    def what(self) -> str:
        return f"raise `steps_per_execution` from {self.old:,} to {self.new:,}"

    def __str__(self) -> str:
        return ChangeStepsPerExecution(self.new).message


class SetInterval(ActionPart, code="checkpoint_interval"):
    old_s: float
    new_s: float
    is_graph: bool

    @property
    def what(self) -> str:
        return f"save every {format_duration(self.new_s)} in place of {format_duration(self.old_s)}"

    def __str__(self) -> str:
        if self.is_graph:
            return f"Set `save_checkpoints_secs={self.new_s:.0f}`."
        return f"Save after every {format_duration(self.new_s)} of training."


class Preempt(ActionPart, code="preemptible"):
    job: str
    is_preemptible: bool
    discount: float
    lifetime_s: float
    break_even: float

    @property
    def what(self) -> str:
        kind = "preemptible" if self.is_preemptible else "regular"
        return f"run {_each(self.job)} on a {kind} machine"

    def __str__(self) -> str:
        if not self.is_preemptible:
            return (
                f"This takes preemptible ones to be {self.discount:.0%} cheaper, which is too "
                "little for the work that they lose."
            )
        return (
            f"This takes them to be {self.discount:.0%} cheaper, and to last "
            f"{format_duration(self.lifetime_s)}. Any discount above "
            f"{max(self.break_even, 0.01):.0%} pays."
        )


class EditProgram(ActionPart, code="program"):
    label: str
    edit: Finding

    @property
    def what(self) -> str:
        return f"edit the program to {self.label}"

    def __str__(self) -> str:
        return self.edit.message


class CaptureAgain(Remark):
    text = "Then capture it, and ask again."


class Gain(Finding):
    """Over today's job. It follows a colon."""

    speedup: float
    speedup_range: tuple[float, float]
    steps_s: tuple[float, float] | None
    """Each pair is today's, and then the changed job's."""
    durations_s: tuple[float, float] | None
    costs: tuple[float, float] | None
    cost_ratio: float | None
    tasks: tuple[int, int]
    fixes: str | None
    """What it then does that it cannot today, such as "fits in memory"."""

    def __str__(self) -> str:
        low, high = self.speedup_range
        speed = "about as fast" if low <= 1 <= high else f"{times(self.speedup)} times as fast"
        speed += f" (likely {times(low)} to {times(high)})"
        said = [f"it {self.fixes}, and is {speed}" if self.fixes else speed]
        is_same = abs(self.speedup - 1) < 0.03
        if self.durations_s:
            said.append(f"taking {_against(*self.durations_s, _hours, is_same)}")
        elif self.steps_s and not is_same:
            steps = (format_seconds(about(each)) for each in self.steps_s)
            said.append("a step of {1} in place of {0}".format(*steps))
        if self.costs:
            said.append(f"at a cost of {_against(*self.costs, format_money, False)}")
        elif self.cost_ratio:
            said.append(f"for {self.cost_ratio:.0%} of the cost")
        elif self.tasks[0] != self.tasks[1]:
            said.append(f"on {format_count(self.tasks[1], 'task')} in place of {self.tasks[0]:,}")
        return ", ".join(said)


def _against(old: float, new: float, shown: Callable[[float], str], is_same: bool) -> str:
    change = f" ({shown(abs(old - new))} {'less' if new <= old else 'more'})"
    return shown(new) + change * (not is_same)


def _hours(seconds: float) -> str:
    unit_s = 3600 if seconds >= 3600 else 60
    return format_duration(about(seconds / unit_s) * unit_s)


class Today(Finding):
    step_s: float
    per_s: float
    unit: str
    per_hour: float | None

    def __str__(self) -> str:
        cost = f", at {format_money(self.per_hour)} an hour" if self.per_hour else ""
        return (
            f"Today a step takes {format_seconds(about(self.step_s))}, and the job does "
            f"{format_speed(about(self.per_s))} {self.unit}/s{cost}."
        )


class OverBudget(Finding):
    budget: float

    def __str__(self) -> str:
        return f"That is over the budget of {format_money(self.budget)} an hour."


class NoAction(Finding):
    fault: Literal["none", "memory", "budget"]

    def __str__(self) -> str:
        return {
            "none": "Keep the job as it is: no change is surely faster or cheaper.",
            "memory": "No change that was tried makes it fit. The `place` command says why.",
            "budget": "No job that was tried both fits and is within the budget.",
        }[self.fault]


class MoreWorkersGain(Finding):
    workers: int
    speedup: float
    after_action: bool

    def __str__(self) -> str:
        return (
            f"{'After the first change, ' * self.after_action}{self.workers:,} workers would be "
            f"{times(self.speedup)} times as fast{' again' * self.after_action}. To search larger "
            "clusters, add `--goal fastest` or a `--budget`."
        )


class OneMachineIsFaster(Finding):
    per_s: float
    unit: str
    model_bytes: int

    def __str__(self) -> str:
        return (
            f"One machine alone would be faster still, at {format_speed(about(self.per_s))} "
            f"{self.unit}/s. It must hold the model's {format_bytes(self.model_bytes)}."
        )


class AskForHours(Finding):
    flags: str

    def __str__(self) -> str:
        return f"For hours and money, add your own figures, like `{self.flags}`."


class Doubt(Finding):
    """An assumption, and what the first action would gain if it were otherwise."""

    assumed: str
    gains: Sequence[tuple[str, float]]
    """Each case, such as "at 1 Gbit/s", and the gain there."""
    has_action: bool
    fix: str

    def __str__(self) -> str:
        whose = "The first change gains" if self.has_action else "The job's speed changes by"
        cases = joined([f"{times(gain)} times {case}" for case, gain in self.gains])
        return f"{self.assumed}. " + f"{whose} {cases}. " * bool(cases) + self.fix


class PriceFollowsSize(Finding):
    gib_per_core: float

    def __str__(self) -> str:
        return (
            f"A task's price follows its cores and memory, with {self.gib_per_core:g} GiB priced "
            "as one core."
        )


class KerasFitAssumed(Remark):
    text = "The program uses Keras's `fit`. A loop of your own can run several steps in a function."


class TimeARun(Remark):
    text = "The model was not checked on a cluster like this. The `calibrate` command fits a run."


class RackHasRoom(Finding):
    rack: str

    def __str__(self) -> str:
        return f"Rack {quoted(self.rack)} has free hosts like today's."
