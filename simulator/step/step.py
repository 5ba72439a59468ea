"""One training step as data: its operations, and what each waits for.

The load table sums it, the flow model simulates it and the actors perform it. None of them knows
of modes, schedules or architectures: `describe.py` alone turns those into operations.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from simulator.cluster.cluster import Task
from simulator.cluster.topology import Topology
from simulator.config.scenario import Scenario
from simulator.model.shard import Shard
from simulator.step.usage import Usages

if TYPE_CHECKING:
    from numpy.typing import NDArray

SELF, NEXT, COORDINATOR = -1, -2, -3
"""In place of a task's index: the worker itself, the worker after it in the ring, and the one
thread that hands out every worker's steps."""


class Kind(IntEnum):
    """What an operation does. Those up to GATHER are transfers between a worker and its peer."""

    IDS = 0
    """The rows wanted go to the peer."""
    PULL = 1
    """Values come from the peer."""
    PUSH = 2
    """Gradients, or new values of what is not trained, go to the peer."""
    REDUCE = 3
    """All 2 (n - 1) rounds of a ring that sums n workers' dense gradients."""
    GATHER = 4
    """All n - 1 rounds of a ring that gives every worker the sparse gradients of all."""
    COMPUTE = 5
    UPDATE = 6
    """The peer applies the mean of the gradients that this waits for."""
    WORK = 7
    """One core of the peer is busy, and no tensor changes."""
    WAIT = 8
    """Only the waiting, and any `trips`."""
    JOIN = 9
    """Done when `quorum` workers have done the one operation that it waits for."""

    @property
    def is_transfer(self) -> bool:
        return self <= Kind.GATHER


class Phase(IntEnum):
    """The parts of a worker's step. Each ends with the last of its operations."""

    PULL = 0
    COMPUTE = 1
    PUSH = 2
    WAIT = 3


class Op(NamedTuple):
    kind: Kind
    phase: Phase
    waits_for: tuple[int, ...] = ()
    """Earlier operations: this worker's own, or ones that happen once for all."""
    peer: int = SELF
    shards: tuple[int, ...] = ()
    """What it carries, updates, or reads for the coordinator."""
    bytes: float = 0.0
    core_s: float = 0.0
    """One core's time on the peer, with any slowdown. Both ends of a transfer pay it, unless they
    are one task."""
    share: float = 0.0
    """Of the worker's compute time."""
    trips: int = 0
    """Latencies between the worker and the peer that pass before it starts."""
    quorum: int = 0
    """If set, it happens once for all workers, and stands for this many of them."""
    link_bytes: float = 0.0
    """What its links could carry in the time that it holds them: `bytes`, or more for a ring."""
    shuffled: bool = False
    """Whether it and its like on a connection travel in no particular order."""
    most_cores: float = 1.0
    """That can share its `core_s`. All of a worker's transfers with one peer share as many."""


class Template(NamedTuple):
    """One worker's operations, with a column for each field of `Op`.

    Transfers of one kind with one peer share a connection, and travel in this order. The last
    operation ends the step. If that happens once for all, every worker starts its next step then,
    and what a late one had left to do is dropped.
    """

    kind: tuple[Kind, ...]
    phase: tuple[Phase, ...]
    waits_for: tuple[tuple[int, ...], ...]
    peer: tuple[int, ...]
    shards: tuple[tuple[int, ...], ...]
    bytes: tuple[float, ...]
    core_s: tuple[float, ...]
    share: tuple[float, ...]
    trips: tuple[int, ...]
    quorum: tuple[int, ...]
    link_bytes: tuple[float, ...]
    shuffled: tuple[bool, ...]
    most_cores: tuple[float, ...]

    def ops(self) -> Iterator[Op]:
        return map(Op._make, zip(*self, strict=True))


@dataclass(frozen=True)
class Step:
    """Tasks are known by their index in `topology.tasks`, and shards by theirs in `shards`."""

    scenario: Scenario
    topology: Topology
    usages: Usages
    shards: tuple[Shard, ...]
    holders: tuple[int, ...]
    """The task of each shard; SELF if every worker holds it."""
    workers: tuple[int, ...]
    """In the order of the ring."""
    templates: tuple[Template, ...]
    """One for each kind of worker. They differ only in their bytes and `core_s`."""
    template_of: tuple[int, ...]
    """By position in `workers`."""

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.topology.tasks

    @cached_property
    def active_tasks(self) -> tuple[int, ...]:
        """Every ps and worker, and any other task that has a part in the step."""
        peers = {peer for peer in (*self.templates[0].peer, *self.holders) if peer >= 0}
        return tuple(sorted({*range(len(self.scenario.cluster.ps)), *peers, *self.workers}))

    @cached_property
    def held(self) -> list[list[int]]:
        """By task, the shards that it alone holds. The last entry is for SELF."""
        held: list[list[int]] = [[] for _ in range(len(self.tasks) + 1)]
        for shard, holder in enumerate(self.holders):
            held[holder].append(shard)
        return held

    @property
    def quorum(self) -> int:
        """How many workers end a step together; 0 if each goes at its own pace."""
        return self.templates[0].quorum[-1]

    @property
    def has_ring(self) -> bool:
        return NEXT in self.templates[0].peer

    @property
    def fixed_s(self) -> float:
        """The work in a step that more cores do not shorten."""
        work = (op for op in self.templates[0].ops() if op.kind == Kind.WORK)
        return sum(op.core_s for op in work if not op.shards)

    @property
    def kept_share(self) -> float:
        """Of the workers' steps, those whose gradients are applied."""
        return self.quorum / len(self.workers) if self.quorum else 1.0

    @property
    def total_steps(self) -> int:
        """Of each worker, warm-up included."""
        return self.scenario.workload.warmup + self.scenario.workload.steps

    def peer_tasks(self, peers: Sequence[int]) -> NDArray[Any]:
        """By worker, the task that each peer is. The coordinator counts as the worker itself."""
        import numpy as np  # placing starts sooner without it

        own, given = np.array(self.workers)[:, None], np.array(peers, int)
        return np.select([given == NEXT, given < 0], [np.roll(own, -1), own], given)

    def compute_times_s(self, worker: int, num_steps: int, trial: int = 0) -> NDArray[Any]:
        """The compute time of the nth worker in each step, with its slowdown and seeded jitter.

        Jitter is log-normal, which keeps the mean and is never negative. Trial 0 is the
        trajectory that both engines share; other trials are independent draws.
        """
        import numpy as np

        workload, mean_s = self.scenario.workload, self.mean_compute_s(worker)
        if not workload.jitter:
            return np.full(num_steps, mean_s)
        sigma = math.sqrt(math.log1p(workload.jitter**2))
        rng = np.random.default_rng([workload.seed, worker, trial])
        return mean_s * rng.lognormal(-(sigma**2) / 2, sigma, num_steps)

    def mean_compute_s(self, worker: int) -> float:
        return self.scenario.workload.compute_s * self.tasks[self.workers[worker]].slowdown

    def compute_cores(self, worker: int) -> float:
        """How many cores the nth worker keeps busy while it computes."""
        return self.scenario.workload.compute_cores * self.tasks[self.workers[worker]].accelerators


def update_slowdown(task: Task) -> float:
    """A ps's slowdown is for its updates. Any other task's is for its compute alone."""
    return task.slowdown if task.job == "ps" else 1.0
