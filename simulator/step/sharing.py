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

_MAX_TIMES_UNFAIRER = 4  # A tiny transfer is then first or last, and more changes little.


class Lane(NamedTuple):
    """A worker's connection for one kind of transfer with one peer. One travels at a time."""

    peer: int
    kind: Kind
    ops: tuple[int, ...]
    """In their order. Neighbours that are `shuffled` change places in each step."""
    turn_spread: float = 0.0
    """Of the logarithm of its weight, which is drawn anew in each step. A worker that asks first is
    early in every peer's turns, so all of its lanes have the one draw."""
    own_spread: float = 0.0
    """Likewise, for a second factor that is its own."""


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
        self.queue_bytes = np.tile([0, transport.queue_bytes], len(topology.links))
        """By direction: the most that one connection keeps queued. A sender holds back its own."""
        is_shared = [k.kind == "link" and len(k.tasks) > 1 for k in topology.links]
        waits = 1 + 2 * transport.control_messages
        self.neighbours_bytes = np.repeat(is_shared, 2) * waits * transport.queue_bytes
        """By direction: a transfer, its request and its reply wait behind another task's bytes."""

        peers = sorted(set(template.peer))
        self.column_of = {peer: column for column, peer in enumerate(peers)}
        tasks, coordinator = step.peer_tasks(peers), len(topology.cores) - 1
        self.peer_latency_s = topology.routes(own, tasks).latency_s
        """By worker, and a peer's column."""
        self.peer_cores = np.where(np.equal(peers, COORDINATOR), coordinator, tasks)
        """Likewise, the cores that do the peer's work."""
        self.cores = np.array([each.capacity for each in topology.cores], float)
        self.lead_s = transport.quota_period_s * (1 - self.cores).clip(0)
        """How far a part of a core can run ahead of its quota, at the speed of a whole one."""
        self.top_cores = np.where(self.lead_s > 0, 1, self.cores)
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

    def spreads(kind: Kind, ops: list[int]) -> tuple[float, float]:
        """A transfer of a turn or two goes in the order of asking. Longer ones even out like a
        random walk, and pushes, which have many senders, also compete by their windows."""
        size_bytes = max(sum(template.bytes[index] for index in ops), 1)
        by_turns = math.sqrt(transport.burst_bytes / size_bytes)
        by_turns = min(by_turns, _MAX_TIMES_UNFAIRER * transport.unfairness)
        angle = math.atan2(size_bytes, 2 * transport.burst_bytes)
        by_windows = 0 if kind == Kind.PULL else transport.unfairness
        return by_turns * math.cos(angle), math.hypot(by_turns, by_windows) * math.sin(angle)

    return [
        Lane(peer, kind, tuple(ops), *spreads(kind, ops))
        for (peer, kind), ops in sorted(members.items())
    ]
