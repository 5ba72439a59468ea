"""One simulated run of a layout. The event loop is compiled by Numba, and cached on disk."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulator.engines.flow import state
from simulator.engines.flow.fairness import PASSING, finish_s, share_links
from simulator.engines.flow.layout import Layout
from simulator.engines.flow.operations import begin_steps, finish_transfer, wake_lane
from simulator.engines.flow.state import (
    Network,
    Run,
    compiled,
    records,
    set_timer,
    source_fingerprint,
)
from simulator.engines.trace import Trace
from simulator.kernels.numba_cache import cached_njit
from simulator.step.step import Phase

_SAME_INSTANT = 1 + 1e-13
_VISITS_PER_EVENT = 8
_VISITS_BETWEEN_CHECKS = 5e6  # some tens of milliseconds, so that Ctrl-C is heard
_HEAD_START = 0.1


@dataclass(frozen=True, slots=True)
class Extent:
    """How much of a run is simulated, and how finely."""

    warmup: int
    steps: int
    tick_s: float = 0.0
    """Events within a tick of each other keep their own times, but links are shared out anew only
    once for all of them. A tick is this times the share of flows that are active, since fewer flows
    are faster, and cheaper to follow. Zero is exact."""
    stagger_s: float = 0.0
    """Each worker starts at a random time up to this."""


class TooMuchWork(Exception):
    """A simulation was on course to take more visits than it was allowed."""


def simulate(
    layout: Layout, extent: Extent, *, draw: int = 0, trial: int = 0, most_visits: float = math.inf
) -> tuple[Trace, float]:
    """Returns the trace, and the count of flows and events visited to make it.

    `draw` picks the links' random shares, and `trial` the jitter of the compute times.
    """
    steps = extent.warmup + extent.steps
    random = np.random.default_rng([layout.step.scenario.workload.seed, draw])
    seed, starts_s = random.integers(2**63), random.random(len(layout.workers)) * extent.stagger_s
    net = layout.wires.network(len(layout.lanes) + len(layout.workers) + 1)
    run = _run(layout, steps, trial)
    clock, transfers = net.clock[0], max(layout.transfers * steps, 1)
    clock["seed"], run.workers["start_s"] = seed, starts_s - starts_s.min()
    while not _advance(net, run, extent.tick_s, clock["visits"] + _VISITS_BETWEEN_CHECKS):
        if clock["visits"] > most_visits * (clock["delivered"] / transfers + _HEAD_START):
            raise TooMuchWork
    return Trace.of(extent.warmup, run.marks_s, run.computed_s), float(clock["visits"])


def _run(layout: Layout, steps: int, trial: int) -> Run:
    workers, ops = len(layout.workers), layout.ops[0]
    once = ops[ops["quorum"] != 0]
    most_finished = len(ops) + workers * (once["end_successor"] - once["first_successor"]).sum()
    return Run(
        layout.ops,
        layout.successors,
        records(state.PROGRESS, (workers + 1, len(ops))),
        layout.lanes.copy(),
        layout.order.copy(),
        layout.peers.copy(),
        layout.cores.copy(),
        layout.workers.copy(),
        np.empty(most_finished, state.FINISHED),
        np.array([layout.step.compute_times_s(worker, steps, trial) for worker in range(workers)]),
        np.zeros((workers, steps)),
        np.zeros((workers, steps, 1 + len(Phase))),
    )


@compiled
def _start(net: Network, run: Run) -> None:
    first = len(net.links) + len(run.lanes)
    if run.ops[0, -1].quorum:
        set_timer(net.timers, first + len(run.workers), 0.0)
        return
    for worker in range(len(run.workers)):
        set_timer(net.timers, first + worker, run.workers[worker].start_s)


@compiled
def _wake_link(net: Network, run: Run, index: int, horizon_s: float) -> None:
    """Finish the link's transfers that are due by the horizon, and time its next."""
    link, clock, earliest_s = net.links[index], net.clock[0], math.inf
    # Backwards, since a flow that stops gives its place to the last one.
    for place in range(link.first + link.active - 1, link.first - 1, -1):
        member = net.members[np.uint64(place)]
        if member.role == PASSING:
            continue
        due_s, flow = finish_s(link, member), member.flow
        if due_s <= horizon_s:
            clock.now_s = max(clock.now_s, due_s)
            clock.visits += _VISITS_PER_EVENT
            finish_transfer(net, run, flow, due_s)
            due_s = finish_s(link, member) if run.lanes[flow].is_busy else math.inf
        earliest_s = min(earliest_s, due_s)
    clock.visits += link.active / 4
    set_timer(net.timers, index, earliest_s)


@compiled
def _handle_events(net: Network, run: Run, horizon_s: float) -> None:
    first, clock = net.timers[1], net.clock[0]
    while first.due_s <= horizon_s:
        owner, due_s = first.owner, first.due_s
        clock.visits += _VISITS_PER_EVENT
        if owner < len(net.links):
            _wake_link(net, run, owner, horizon_s)
            continue
        clock.now_s = max(clock.now_s, due_s)
        set_timer(net.timers, owner, math.inf)
        lane = owner - len(net.links)
        if lane < len(run.lanes):
            wake_lane(net, run, lane, due_s)
        else:
            begin_steps(net, run, lane - len(run.lanes), due_s)


def _compile() -> Callable[..., bool]:
    fingerprint = source_fingerprint()

    def advance(net: Network, run: Run, tick_s: float, until_visits: float) -> bool:
        """Run until the job ends (True), or the count of visits reaches `until_visits`."""
        _ = fingerprint
        if not net.clock[0].visits:
            _start(net, run)
        while net.timers[1].due_s < math.inf and net.clock[0].visits < until_visits:
            crowding = net.clock[0].flowing / max(len(net.flows), 1)
            _handle_events(net, run, net.timers[1].due_s * _SAME_INSTANT + tick_s * crowding)
            share_links(net)
        return bool(net.timers[1].due_s == math.inf)

    return cached_njit(advance, error_model="numpy", nogil=True, no_cfunc_wrapper=True)


_advance = _compile()
