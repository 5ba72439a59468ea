"""What only a run on Ray knows: each task's counted load, and where it ran."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from simulator.engines.actors.assignment import Assignment
from simulator.engines.actors.meter import Tally


@dataclass(frozen=True, slots=True)
class MeasuredTask:
    """Means for one step of every worker. A task that stands by has no node."""

    sent_bytes: int = 0
    received_bytes: int = 0
    moved_bytes: int = 0
    """Sent and received as they really travelled: fewer than those, in a scaled run."""
    requests: float = 0.0
    cpu_s: float = 0.0
    busy_s: float = 0.0
    """`cpu_s`, and what a ps's `slowdown` added to it."""
    waiting_s: float = 0.0
    """A worker's time waiting for answers; a ps's time idle."""
    node: str | None = None
    actor: int | None = None
    """Tasks with one number shared an actor."""

    @property
    def traffic_bytes(self) -> int:
        return self.sent_bytes + self.received_bytes


@dataclass(frozen=True, slots=True)
class Staleness:
    """How many updates a ps applied between a gradient's pull and its push."""

    mean: float
    max: int


@dataclass(frozen=True, slots=True)
class Measurement:
    """The `details` of a Result from `run` or `run_map`."""

    tasks: Mapping[str, MeasuredTask]
    """By device."""
    scale: float = 1.0
    staleness: Staleness | None = None
    input_threads: int | None = None
    """The most threads that a map of the input pipeline ran on."""

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(task.node for task in self.tasks.values() if task.node))

    def task_entries(self, device: str) -> dict[str, Any]:
        return asdict(self.tasks.get(device, MeasuredTask()))

    def timing_entries(self) -> dict[str, Any]:
        return {"staleness": self.staleness and asdict(self.staleness)}

    def entries(self) -> dict[str, Any]:
        return {"scale": self.scale, "input_threads": self.input_threads}


def measure_tasks(
    assignment: Assignment, tallies: Mapping[str, Tally], steps: int, step_s: float
) -> dict[str, MeasuredTask]:
    trainers = {task.device for spec in assignment.workers for task in spec.tasks}
    measured = {}
    for actor, spec in enumerate(assignment.actors):
        for device in (task.device for task in spec.tasks):
            tally = tallies.get(device, Tally())
            busy_s = (tally.cpu_s + tally.slowed_s) / steps
            waiting_s = tally.waiting_s / steps if device in trainers else max(step_s - busy_s, 0)
            measured[device] = MeasuredTask(
                sent_bytes=round(tally.sent_bytes / steps),
                received_bytes=round(tally.received_bytes / steps),
                moved_bytes=round(tally.moved_bytes / steps),
                requests=tally.requests / steps,
                cpu_s=tally.cpu_s / steps,
                busy_s=busy_s,
                waiting_s=waiting_s,
                node=spec.node.name,
                actor=actor,
            )
    return measured


def measure_staleness(tallies: Iterable[Tally]) -> Staleness | None:
    counts = sum((tally.staleness for tally in tallies), Counter[int]())
    if not counts:
        return None
    return Staleness(sum(age * n for age, n in counts.items()) / counts.total(), max(counts))
