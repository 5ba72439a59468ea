"""What a step's operations compete for, and the cap on each connection.

The flow model, the quick estimate, the bound and the pacer all read this one description. It holds
only plain values, so that it can be sent to an actor.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from simulator.cluster.topology import NONE, Routes
from simulator.step.step import COORDINATOR, SELF, Kind, Step

_MAX_QUEUED_BYTES = 128 << 10  # A calibrated `burst` may be huge, and says nothing of queues.
_BURSTS_IN_A_TURN, _MAX_TIMES_UNFAIRER = 4, 4  # chosen on benchmarks/jobs and the Keras `runs`


class Lane(NamedTuple):
    """A worker's connection for one kind of transfer with one peer. One travels at a time."""

    peer: int
    kind: Kind
    ops: tuple[int, ...]
    """In their order. Neighbours that are `shuffled` change places in each step."""
    spread: float
    """Of the logarithm of its weight, which is drawn anew in each step."""


class Sharing:
    """Connections share each link max-min fairly by weight. Cores take their work in turn."""

    def __init__(self, step: Step) -> None:
        topology, transport, template = step.topology, step.scenario.transport, step.templates[0]
        own = step.peer_tasks([SELF])

        self.lanes = _lanes(step)
        others = step.peer_tasks([lane.peer for lane in self.lanes])
        is_pull = np.array([lane.kind == Kind.PULL for lane in self.lanes], bool)
        self.routes: Routes = topology.routes(
            np.where(is_pull, others, own), np.where(is_pull, own, others)
        )
        """By worker and lane: the links that it crosses, its latency, and its cap."""

        self.link_bytes_per_s = np.repeat([k.capacity or math.inf for k in topology.links], 2)
        """By direction, as routes number them. Infinite if no rate is declared."""
        ratios = [transport.duplex_ratio if k.kind == "link" else math.inf for k in topology.links]
        self.duplex_ratios = np.ravel([(ratio, math.inf) for ratio in ratios])
        """By direction: the most that a flow outruns those that crowd the opposite direction."""
        queued_bytes = min(transport.burst_bytes, _MAX_QUEUED_BYTES)
        self.queue_bytes = queued_bytes * (1 + 2 * transport.control_messages)
        """A full link queues a burst. A transfer waits there, and so do its request and reply."""

        peers = sorted(set(template.peer))
        self.column_of = {peer: column for column, peer in enumerate(peers)}
        tasks, coordinator = step.peer_tasks(peers), len(topology.cores) - 1
        self.peer_latency_s = topology.routes(own, tasks).latency_s
        """By worker, and a peer's column."""
        self.peer_cores = np.where(np.equal(peers, COORDINATOR), coordinator, tasks)
        """Likewise, the cores that do the peer's work."""
        self.cores = np.array([each.capacity for each in topology.cores], float)
        self.host_cores = np.full(len(self.cores), NONE)
        """By set of cores, the host's set that must also do its work."""
        self.host_cores[: len(step.tasks)] = topology.host_cores
        if topology.chief != NONE:
            self.host_cores[coordinator] = topology.host_cores[topology.chief]


def _lanes(step: Step) -> list[Lane]:
    template, transport = step.templates[0], step.scenario.transport
    members = defaultdict(list)
    for index, (kind, peer) in enumerate(zip(template.kind, template.peer, strict=True)):
        if kind.is_transfer:
            members[peer, kind].append(index)

    def spread(kind: Kind, ops: list[int]) -> float:
        """Turns even out like a random walk, so short transfers share least evenly. Pulls have
        one sender; other transfers also compete, however long they are."""
        size_bytes = max(sum(template.bytes[index] for index in ops), 1)
        by_turns = math.sqrt(_BURSTS_IN_A_TURN * transport.burst_bytes / size_bytes)
        by_turns = min(by_turns, _MAX_TIMES_UNFAIRER * transport.unfairness)
        return by_turns if kind == Kind.PULL else max(by_turns, transport.unfairness)

    return [
        Lane(peer, kind, tuple(ops), spread(kind, ops))
        for (peer, kind), ops in sorted(members.items())
    ]
