"""One simulated run of a layout, from the first step's start to the last one's end."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from simulator.engines.flow import state
from simulator.engines.flow.layout import Floats, Layout
from simulator.engines.flow.loop import advance
from simulator.engines.flow.sharing import NO_LINK
from simulator.engines.flow.state import Job, Network, table
from simulator.engines.flow.timers import new_timers

_VISITS_BETWEEN_CHECKS = 5e6  # some tens of milliseconds, so that Ctrl-C is heard
_HEAD_START = 0.1


@dataclass(frozen=True, slots=True)
class Plan:
    """How much of a run is simulated, and how finely."""

    warmup: int
    steps: int
    tick_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Trajectory:
    warmup: int
    times_s: Floats
    """By worker and step: its start, and the ends of its pull, compute, push and wait."""
    compute_s: Floats
    """By worker and step."""
    visits: float
    """The work that simulating it took."""

    @property
    def step_s(self) -> Floats:
        """Each worker's mean counted step."""
        counted = self.times_s[:, self.warmup :]
        mean_s: Floats = (counted[:, -1, -1] - counted[:, 0, 0]) / counted.shape[1]
        return mean_s

    @property
    def phases_s(self) -> Floats:
        """The mean pull, compute, push and wait. A pull counts only while it holds compute up."""
        pull_s, rest_s, push_s, wait_s = np.diff(self.times_s[:, self.warmup :]).mean(axis=(0, 1))
        compute_s = self.compute_s[:, self.warmup :].mean()
        return np.array([max(pull_s + rest_s - compute_s, 0.0), compute_s, push_s, wait_s])

    @property
    def steps_per_s(self) -> Floats:
        """Each worker's rate while all are warm and active."""
        rates: Floats = self.steps_per_s_by_part(1)[:, 0]
        return rates

    def steps_per_s_by_part(self, parts: int) -> Floats:
        """By worker, then equal part of that time. A step cut by an edge counts in part."""
        edges_s = np.concatenate([self.times_s[:, :1, 0], self.times_s[:, :, -1]], axis=1)
        opens_s, closes_s = edges_s[:, self.warmup].max(), edges_s[:, -1].min()
        if closes_s <= opens_s:  # one worker had finished before another was warm
            opens_s = 0.0
        steps, cuts_s = np.arange(edges_s.shape[1]), np.linspace(opens_s, closes_s, parts + 1)
        done = np.array([np.interp(cuts_s, each, steps) for each in edges_s])
        rates: Floats = np.diff(done) / np.diff(cuts_s)
        return rates

    def total_s(self, total_steps: int) -> float:
        """Any steps that were not simulated go at the pace of those that were."""
        left = total_steps - self.times_s.shape[1]
        return float((self.times_s[:, -1, -1] + left * self.step_s).max())


class TooMuchWork(Exception):
    """A simulation was on course to take more visits than it was allowed."""


def simulate(
    layout: Layout, plan: Plan, *, draw: int = 0, trial: int = 0, most_visits: float = math.inf
) -> Trajectory:
    """`draw` picks the links' random shares, and `trial` the jitter of the compute times."""
    net, job = _network(layout), _job(layout, plan, trial)
    clock, messages = net.clock[0], layout.messages.size * (plan.warmup + plan.steps)
    seeds = np.random.default_rng([layout.step.workload.seed, draw])
    while not advance(
        net, job, plan.tick_s, clock["visits"] + _VISITS_BETWEEN_CHECKS, int(seeds.integers(2**31))
    ):
        if clock["visits"] > most_visits * (clock["delivered"] / messages + _HEAD_START):
            raise TooMuchWork
    return Trajectory(plan.warmup, _times_s(job), job.marks["compute_s"], float(clock["visits"]))


def _network(layout: Layout) -> Network:
    timers = new_timers(len(layout.links) + len(layout.flows) + len(layout.workers))
    clock = table(state.CLOCK, 1, first_stale=NO_LINK)
    members = table(state.MEMBER, 2 * len(layout.flows))
    return Network(clock, timers, layout.links.copy(), members, layout.flows.copy())


def _job(layout: Layout, plan: Plan, trial: int) -> Job:
    step, shape = layout.step, (len(layout.workers), plan.warmup + plan.steps)
    compute_s = [step.compute_times_s(worker, shape[1], trial) for worker in range(shape[0])]
    return Job(
        layout.streams.copy(),
        layout.messages.copy(),
        np.zeros(layout.messages.shape[1], np.int64),
        layout.cpus.copy(),
        layout.workers.copy(),
        table(state.MARKS, shape, compute_s=compute_s),
        sync=step.workload.mode == "sync",
        forward_share=layout.exchange.forward_share,
        shuffled=step.transport.name != "ideal",
    )


def _times_s(job: Job) -> Floats:
    marks = [job.marks[name] for name in ("start_s", "pull_end_s", "compute_end_s", "push_end_s")]
    ends_s = np.broadcast_to(marks[-1].max(axis=0), job.marks.shape) if job.sync else marks[-1]
    return np.stack([*marks, ends_s], axis=-1)
