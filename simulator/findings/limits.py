"""What limits a step, and what relieving it gains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

from simulator.findings.finding import Finding
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_rate, format_seconds

MIN_GAIN = 1.03
_NOTABLE_SHARE = 0.01


class Cause(NamedTuple):
    """A variable or shard, and its share of the load on the bottleneck."""

    name: str
    share: float


class Tie(NamedTuple):
    """Another resource that must be relieved too."""

    code: str
    device: str | None
    subject: str


class Limit(Finding):
    text: ClassVar[str]
    """What `relief` does, as the subject of a sentence."""
    relief: Mapping[str, str | float] = field(default_factory=dict, kw_only=True)
    """The `--set` keys and values that relieve it, and whatever it ties with."""
    gain: float | None = field(default=None, kw_only=True)
    """The rate then, over the rate now. None if it was not tried."""
    ties: Sequence[Tie] = field(default=(), kw_only=True)
    causes: Sequence[Cause] = field(default=(), kw_only=True)
    """The largest first."""

    @property
    def subject(self) -> str:
        raise NotImplementedError

    @property
    def evidence(self) -> str:
        """The rest of a sentence that starts with `subject`."""
        raise NotImplementedError

    @property
    def remedy(self) -> str:
        return self.text

    def __str__(self) -> str:
        if self.ties:
            subjects = " and ".join([self.subject, *(tie.subject for tie in self.ties)])
            said = f"{subjects} limit it together."
            remedy = "One alone gains much less, but doubling them together"
        else:
            said, remedy = f"{self.subject} {self.evidence}", self.remedy
        if self.gain:
            said += f" {remedy} would make the job {self.gain:.2f} times as fast."
        if self.causes and self.causes[0].share < _NOTABLE_SHARE:
            said += f" No variable is even {_NOTABLE_SHARE:.0%} of the load."
        elif self.causes:
            name, share = self.causes[0]
            said += f" The largest part of the load, {share:.1%}, is {quoted(name)}."
        return said[0].upper() + said[1:]

    def to_dict(self) -> dict[str, Any]:
        ties = [{"code": tie.code, "device": tie.device} for tie in self.ties]
        return Finding.to_dict(self) | {
            "relief": dict(self.relief),
            "gain": self.gain,
            "ties": ties,
        }


class NoLimit(Limit, code="none"):
    text = ""

    def __str__(self) -> str:
        return (
            "Nothing limits it alone: doubling any one link, CPU or rate would gain under "
            f"{MIN_GAIN - 1:.0%}."
        )


class ComputeLimit(Limit, code="compute"):
    text = "Half the compute time"
    subject = "compute"
    share: float

    @property
    def evidence(self) -> str:
        return f"limits it, and takes {self.share:.0%} of a step. More ps can cut only the rest."


class StragglerLimit(Limit, code="straggler"):
    text = "Evening out the workers"
    share: float
    task: str | None = None

    @property
    def subject(self) -> str:
        return self.task or "jitter"

    @property
    def evidence(self) -> str:
        whose = "its" if self.task else "the longest"
        return f"limits it: all wait for {whose} compute, which takes {self.share:.0%} of a step."


class LatencyLimit(Limit, code="latency"):
    text = "Half the latency"
    subject = "latency"
    latency_s: float

    @property
    def evidence(self) -> str:
        return f"limits it: a message takes up to {format_seconds(self.latency_s)} to arrive."


class CoordinatorLimit(Limit, code="coordinator"):
    text = "Twice Keras's `steps_per_execution`"
    subject = "the coordinator"
    share: float

    @property
    def remedy(self) -> str:
        return "Twice the chief's cores" if self.device else self.text

    @property
    def evidence(self) -> str:
        return f"limits it: it is busy {self.share:.0%} of the time handing out steps."


class OverheadLimit(Limit, code="step_overhead"):
    text = "A larger batch spreads that over more examples. Half that time"
    subject = "TensorFlow's own work"
    fixed_s: float

    @property
    def evidence(self) -> str:
        return f"limits it: it takes {format_seconds(self.fixed_s)} of every step, on one core."


class ConnectionLimit(Limit, code="connection_rate"):
    text = "Twice that rate"
    subject = "the rate of one connection"
    bytes_per_s: float

    @property
    def evidence(self) -> str:
        return (
            f"limits it: two tasks exchange at most {format_rate(self.bytes_per_s)} "
            "(`transport.connection_rate`), however fast their links."
        )


class RequestLimit(Limit, code="requests"):
    text = "More cores do not help, but more ps or fewer variables do. Serving them twice as fast"
    subject = "one connection's requests"
    task: str
    share: float

    @property
    def evidence(self) -> str:
        return f"limit it: those between a worker and {self.task} take {self.share:.0%} of a step."


class UpdateLimit(Limit, code="one_update"):
    text = "More cores do not help, but splitting it does. Twice as many at work on it"
    subject = "one update"
    cores: float

    @property
    def evidence(self) -> str:
        name = quoted(self.variable or "")
        return (
            f"limits it: that of {name} is taken to use at most {self.cores:g} of its ps's cores."
        )


class WindowLimit(Limit, code="window"):
    text = "Twice the window (`net.ipv4.tcp_wmem` and `tcp_rmem` on Linux)"
    subject = "the TCP window"
    window_bytes: int

    @property
    def evidence(self) -> str:
        return (
            f"limits it: a connection sends at most {format_bytes(self.window_bytes)} "
            "(`transport.window`) in each round trip."
        )


class PsLinkLimit(Limit, code="ps_link"):
    text = "Twice the link rate"
    noun: ClassVar[str] = "link"
    names: Sequence[str]
    """Of the tasks or racks, the busiest first. The shares are of its time."""
    send: float
    receive: float
    in_turn: bool

    @property
    def subject(self) -> str:
        return _of(self.noun, self.names)

    @property
    def evidence(self) -> str:
        return (
            f"{_limits(self.names)} sends for {self.send:.0%} of the time and"
            f"{', in turn,' if self.in_turn else ''} receives for {self.receive:.0%}."
        )


class WorkerLinkLimit(PsLinkLimit, code="worker_link"):
    pass


class UplinkLimit(PsLinkLimit, code="uplink"):
    noun = "uplink"


class PsCpuLimit(Limit, code="ps_cpu"):
    text = "Twice the cores"
    names: Sequence[str]
    share: float
    host: str | None = None
    """If the busiest shares its cores with the other tasks there."""

    @property
    def subject(self) -> str:
        return _of("CPU", self.names)

    @property
    def evidence(self) -> str:
        shared = f", with the other tasks on {quoted(self.host)}" if self.host else ""
        return f"{_limits(self.names)} is busy {self.share:.0%} of the time{shared}."


class WorkerCpuLimit(PsCpuLimit, code="worker_cpu"):
    pass


def _of(noun: str, names: Sequence[str]) -> str:
    if len(names) > 2:
        return f"the {noun}s of {names[0]} and {len(names) - 1:,} more"
    return f"the {noun}{'s' * (len(names) - 1)} of {' and '.join(names)}"


def _limits(names: Sequence[str]) -> str:
    return "limit it: the busiest" if names[1:] else "limits it: it"
