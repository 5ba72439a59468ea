"""What `compare` and `size` recommend, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from simulator.findings.finding import AboutName, AboutNames, Finding, Remark
from simulator.parsing.errors import quoted
from simulator.parsing.units import (
    format_bytes,
    format_bytes_up,
    format_count,
    format_money,
    format_seconds,
    format_speed,
)

SettingFault = Literal["not_placed", "out_of_memory", "grpc_limit"]


def about(prediction: float, digits: int = 2) -> float:
    """The model's error leaves meaning in two digits. A third tells neighbours apart."""
    return float(f"{prediction:.{digits}g}")


def _rate(per_s: float) -> str:
    return format_speed(about(per_s, 3))


def _times(speedup: float) -> str:
    return f"{speedup:.{2 if speedup < 1.5 else 1}f}"


def _or_flags(flags: Sequence[str]) -> str:
    return f", or pass `{' '.join(flags)}`" if flags else ""


class NoLinkRate(Remark):
    text = (
        "No step time is predicted, because a link rate is missing. Rows are ranked by the busiest "
        "ps's traffic. Add `--set hardware.default.network=10Gbit/s`, with your own rate."
    )


class NotPlaced(Finding):
    label: str
    reason: str

    def __str__(self) -> str:
        return f"{self.label} cannot be placed: {self.reason}"


class NoPrice(AboutName):
    text = "No cost is given: {name} has no `price`. Give one to every ps and worker."


class JobsWithoutPrice(AboutNames):
    text = "The cost leaves out the jobs that have no `price`: {names}."


class LocalWorker(Finding):
    label: str
    task: str
    num_tasks: int
    share: float
    max_lead: int

    def __str__(self) -> str:
        who = f"{self.task} shares a host with a ps and does"
        if self.num_tasks > 1:
            who = f"{self.num_tasks:,} workers share a host with a ps and do"
        return (
            f"With {self.label}, {who} {self.share:.0%} of all the steps, so that row is mostly "
            "the speed of one machine. In the ranking, such a worker counts for at most "
            f"{self.max_lead} times the median worker's steps."
        )


class GainInSpeed(Finding):
    step_s: float
    speedup: float
    speedup_range: tuple[float, float]
    baseline: str

    def __str__(self) -> str:
        low, high = map(_times, self.speedup_range)
        return (
            f"a predicted step of {format_seconds(about(self.step_s))}, {_times(self.speedup)} "
            f"times as fast as {self.baseline} (likely {low} to {high})"
        )


class GainInTraffic(Finding):
    template: ClassVar[str] = "the busiest ps carries {} a step, against {} with {}"
    size_bytes: int
    baseline_bytes: int
    baseline: str

    def __str__(self) -> str:
        sizes = format_bytes(self.size_bytes), format_bytes(self.baseline_bytes)
        return self.template.format(*sizes, self.baseline)


class GainInMemory(GainInTraffic):
    template = "it is as fast, and its fullest ps holds {}, against {} with {}"


class UnsureGain(Finding):
    label: str
    gain: Finding

    def __str__(self) -> str:
        return f"{self.label} may be faster, but the gain is within its own error: {self.gain}."


class TooFewShards(Finding):
    name: str
    num_others: int
    num_shards: int
    num_ps: int
    num_idle: int
    breaks_checkpoints: bool
    gain: Finding

    def __str__(self) -> str:
        effect = f"leaves {self.num_idle:,} of {self.num_ps:,} ps idle"
        effect = effect if self.num_idle else f"cannot spread it over {self.num_ps:,} ps"
        others = f" and {format_count(self.num_others, 'more variable')}" * bool(self.num_others)
        return (
            f"The partitioner of {quoted(self.name)} makes only "
            f"{format_count(self.num_shards, 'shard')}, which {effect} under any strategy. "
            f"Give it{others} {self.num_ps:,} shards (`num_shards: ps`): {self.gain}."
        ) + self.breaks_checkpoints * (
            " Do that only to train from scratch: under `mod` routing, an old checkpoint would "
            "restore into the wrong rows."
        )


class OneMachine(Finding):
    is_faster: bool
    """If not, it is too close to the cluster to tell."""
    alone_per_s: float
    cluster_per_s: float
    unit: str
    model_bytes: int

    def __str__(self) -> str:
        verdict = "One machine may be as fast, so time one before you distribute"
        verdict = "Do not distribute: one machine would be faster" if self.is_faster else verdict
        return (
            f"{verdict}. It would do {_rate(self.alone_per_s)} {self.unit}/s, against "
            f"{_rate(self.cluster_per_s)} for the fastest row here, and must hold the model's "
            f"{format_bytes(self.model_bytes)}."
        )


class NothingFits(Finding):
    label: str
    excess_bytes: int
    has_ps: bool
    flags: Sequence[str] = ()

    def __str__(self) -> str:
        add = f"Try `{' '.join(self.flags)}` before you add" if self.flags else "Add"
        return (
            f"Nothing fits: the nearest, {self.label}, is {format_bytes_up(self.excess_bytes)} "
            f"over on its fullest {'ps' if self.has_ps else 'worker'}. "
            f"{add} memory{' or ps' * self.has_ps}."
        )


class KeepSetting(Finding):
    label: str
    reason: Literal["all_reduce", "no_ps", "pinned", "speed", "traffic"]

    def __str__(self) -> str:
        reasons = {
            "all_reduce": "every worker holds the whole model, so there is nothing to place",
            "no_ps": "the cluster has no ps, so no strategy has a choice",
            "pinned": "every variable is pinned, so no strategy can move one",
            "speed": "no other placement that fits is clearly faster",
            "traffic": "no other placement that fits clearly lowers the busiest ps's traffic",
        }
        return f"Keep {self.label}: {reasons[self.reason]}."


class UseSetting(Finding):
    strategy: str
    partitioner: str | None
    """As a config spells it. None if it stays as it is."""
    reason: Finding
    keeps_today: bool

    def __str__(self) -> str:
        cut = f" with `partitioner: {self.partitioner}`" if self.partitioner else ""
        return f"Use {self.strategy}{cut}: {self.reason}." + self.keeps_today * (
            " Rename the config's present `partitioner` to `today_partitioner`, so that the plan "
            "can read the job's checkpoints."
        )


class IfYouMustDistribute(Finding):
    advice: Finding

    def __str__(self) -> str:
        said = self.advice.message
        return f"If you must distribute, {said[0].lower()}{said[1:]}"


class AskAdvise(Finding):
    command: str

    def __str__(self) -> str:
        return f"To weigh task counts, cores and racks too, run `{self.command}`."


class CurrentSettingFails(Finding):
    fault: SettingFault

    def __str__(self) -> str:
        faults = {
            "not_placed": "cannot be placed",
            "out_of_memory": "does not fit in memory",
            "grpc_limit": "sends a message over gRPC's limit",
        }
        return f"the current setting {faults[self.fault]}"


class TryPs(Finding):
    """For a job that uses no ps."""

    command: str

    def __str__(self) -> str:
        return f"There is nothing to place. To see whether ps would help, run `{self.command}`."


class ArchitectureAhead(Finding):
    per_s: Mapping[str, float]
    """By architecture, the one that is ahead first."""
    unit: str
    close: Sequence[str]
    cheapest: str | None

    def __str__(self) -> str:
        (name, per_s), *others = self.per_s.items()
        rest = " and ".join(f"{_rate(rate)} for {other}" for other, rate in others)
        verdict = f"about as fast as {' and '.join(self.close)}" if self.close else "the fastest"
        cost = f" For each example, {self.cheapest} costs the least." if self.cheapest else ""
        return (
            f"Of the architectures, {name} is {verdict}: {_rate(per_s)} {self.unit}/s, against "
            f"{rest}.{cost}"
        )


class ArchitectureMemory(Finding):
    name: str
    peak_bytes: int
    excess_bytes: int

    def __str__(self) -> str:
        over = f"{format_bytes_up(self.excess_bytes)} over its memory"
        if self.name != "all_reduce":
            return f"Under {self.name}, a task is {over}."
        over = f", which is {over}" if self.excess_bytes else ""
        return f"Under all_reduce, every worker must hold {format_bytes(self.peak_bytes)}{over}."


class HybridRowIsAnEstimate(Remark):
    text = "The hybrid row is an estimate, since stock TensorFlow has no such strategy."


class ModesDiffer(Remark):
    text = (
        "Only the ps row is async. Sync and async steps are not the same progress in training: "
        "async gradients are stale, and a sync step is one update with a larger batch."
    )


class UseSize(Finding):
    label: str
    step_s: float | None
    is_current: bool
    if_at_all: bool

    def __str__(self) -> str:
        verb = "Keep" if self.is_current else "Use"
        verb = f"If you must distribute, {verb.lower()}" if self.if_at_all else verb
        step = f": a predicted step of {format_seconds(about(self.step_s))}" if self.step_s else ""
        return f"{verb} {self.label}{step}."


class FewerMayDo(Finding):
    label: str
    loss: float

    def __str__(self) -> str:
        return (
            f"{self.label} may be enough: it is predicted to be {self.loss:.0%} slower, which is "
            "within the prediction's error."
        )


class PsCpuIsFull(Finding):
    task: str
    share: float
    roomier: str | None
    """The smallest size that is as fast, and has CPU to spare."""

    def __str__(self) -> str:
        other = f", or use {self.roomier}" if self.roomier else ""
        return (
            f"At that size the CPU of {self.task} is {self.share:.0%} busy, so any more work there "
            f"slows every step. Give the ps more cores{other}."
        )


class MemoryToRequest(Finding):
    job: str
    request_bytes: int
    peak_bytes: int
    restart_bytes: int
    headroom: float
    declared_bytes: int | None
    """Given only if it is less than the request."""

    def __str__(self) -> str:
        more = restart = ""
        if self.restart_bytes > self.peak_bytes:
            restart = f" ({format_bytes(self.restart_bytes)} if the chief restarts)"
        if self.declared_bytes:
            more = f" That is more than the {format_bytes(self.declared_bytes)} that it has now."
        return (
            f"Request {format_bytes_up(self.request_bytes)} for each {self.job}: a peak of "
            f"{format_bytes(self.peak_bytes)}{restart}, TensorFlow's own memory, and "
            f"{self.headroom:.0%} headroom.{more}"
        )


class CostOfSize(Finding):
    per_hour: float
    per_billion: float | None

    def __str__(self) -> str:
        work = ""
        if self.per_billion:
            work = f", and about {format_money(about(self.per_billion))} for a billion examples"
        return f"It costs {format_money(self.per_hour)} an hour{work}."


class MeetsGoal(Finding):
    goal: str | None
    target_s: float | None

    def __str__(self) -> str:
        condition = f"meets {format_seconds(self.target_s)}" if self.target_s else "fits"
        start = "For the work done, it" if self.goal == "cheapest" else "It"
        return f"{start} is the {self.goal or 'smallest'} size tried that {condition}."


class TargetIsClose(Finding):
    slowest_s: float
    safer: str | None

    def __str__(self) -> str:
        safer = f" For a safe margin, use {self.safer}." if self.safer else ""
        return f"It may miss: its likely range reaches {format_seconds(self.slowest_s)}.{safer}"


class MoreMayHelp(Finding):
    counts: Sequence[str]

    def __str__(self) -> str:
        return f"More {' or '.join(self.counts)} may still help."


class NoLargerSizeGains(Remark):
    text = "No larger size that was tried is clearly better."


class TargetMissed(Finding):
    target_s: float
    label: str
    step_s: float
    compute_s: float
    more_ps: bool
    flags: Sequence[str]

    def __str__(self) -> str:
        fix = f"Try {'more ps, ' * self.more_ps}faster links{_or_flags(self.flags)}."
        if self.compute_s >= self.target_s:
            fix = f"Compute alone takes {format_seconds(self.compute_s)}."
        return (
            f"No size tried meets {format_seconds(self.target_s)}. The shortest step, with "
            f"{self.label}, takes {format_seconds(self.step_s)}. {fix}"
        )


class PlacementLimitsSize(Finding):
    num_ps: int
    imbalance: float
    has_pins: bool
    flags: Sequence[str]

    def __str__(self) -> str:
        return (
            f"More ps do not help because the placement is uneven: of {self.num_ps:,} ps, the "
            f"busiest carries {self.imbalance:.2f} times its share. "
            + ("Remove the pins." if self.has_pins else f"Try `{' '.join(self.flags)}`.")
        )


class RuntimeNotDeclared(Finding):
    idle_bytes: int

    def __str__(self) -> str:
        return (
            f"TensorFlow itself takes {format_bytes(self.idle_bytes)} in each task, as an idle "
            "server does (hardware.default.reserved)."
        )


class NewTasksInherit(Remark):
    text = "A new task gets its own host, and the slowest hardware of its job's existing tasks."
