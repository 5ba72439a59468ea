"""A closed-form estimate of the step, quick enough for the planner to rank thousands of plans.

It reads the step in which every ps holds a part of everything, and puts each plan's amounts in it.
A stream takes as long as the most contended resource on its way. It meets other streams for as long
as their phases overlap, which is found by iteration. Async workers that have drifted apart meet by
chance, as in mean value analysis (Schweitzer, 1979). A ring is left out.

Arrays have the axes place in a lane, plan, kind of worker and server.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator.cluster.topology import Topology
from simulator.config.scenario import Scenario
from simulator.model.shard import Shard
from simulator.model.variable import VariableSpec
from simulator.step.contention import TINY, Demand, Floats, Resources, Stream
from simulator.step.describe import describe_step, holder_start_s
from simulator.step.step import COORDINATOR, SELF, Kind, Step, update_slowdown
from simulator.step.usage import Usages, is_replicated
from strategies.interface import Variable

_MAX_STAGES, _MAX_TRANSFERS = 12, 1000
_ROUNDS = 3
# These were chosen against `predict`, on seeds 0 to 499 of benchmarks/planner_random.py.
_SHUFFLED_WAIT = 0.7
"""The share of a shuffled stream that comes before the pull that is waited for longest."""
_ALIKE = 3
"""Workers stay in step by the ratio of their steps to this power."""

_FIELDS = 7  # for each place: bytes and core time of the ids, the pull and the push; the update
_IDS, _PULL, _PUSH = range(3)


class _Lanes(NamedTuple):
    """A worker's pulls from one ps and its pushes to it, by their place in the order."""

    pull_of: Floats
    push_of: Floats
    """By variable, its place."""
    before: Floats
    """By two places, how much of the second pull travels no later than the first."""
    is_rows: Floats
    after_pull: Floats
    """The share of the compute that cannot start until the pull has arrived."""
    after_push: Floats
    """The share that is still to be done when the push is released."""


class Estimator:
    """See `strategies.interface.StepEstimator`."""

    def __init__(self, scenario: Scenario, topology: Topology) -> None:
        stages = min(max(_MAX_TRANSFERS // len(scenario.cluster.ps), 2), _MAX_STAGES)
        self.is_merged = len(scenario.model.variables) > stages
        self.step, self.lanes = _open_step(scenario, stages if self.is_merged else None)
        ps_hosts, kinds = {task.host for task in scenario.cluster.ps}, defaultdict(list)
        for worker, task in enumerate(self.step.workers):  # One beside a ps is like no other.
            host = topology.tasks[task].host
            kinds[host in ps_hosts and host, _surroundings(topology, task)].append(worker)
        self.kinds = list(kinds.values())
        """The workers that fare alike under any placement."""
        self.compute_s = np.c_[[self.step.mean_compute_s(kind[0]) for kind in self.kinds]]
        self.slowdowns = np.array(list(map(update_slowdown, scenario.cluster.ps)))
        ops = list(self.step.templates[0].ops())
        work_s = {op.peer: op.core_s for op in ops if op.kind == Kind.WORK and not op.shards}
        self.start_s, self.dispatch_s = work_s[SELF], work_s.get(COORDINATOR, 0)
        read_s = sum(op.core_s for op in ops if op.peer == COORDINATOR and op.shards)
        read_s /= len(scenario.cluster.ps)  # each of which holds everything here
        self.coordinator_s = (self.dispatch_s + read_s) / (topology.cores[-1].capacity or 1)
        self.trips = max(op.trips for op in ops if op.kind in (Kind.PULL, Kind.WAIT))
        self._id_shares = np.array(
            [_id_share(self.step.usages, v) for v in scenario.model.variables]
        )

    @cached_property
    def resources(self) -> Resources:
        return Resources(self.step, self.kinds)

    @property
    def effort(self) -> int:
        kinds = len(self.kinds)
        return 2 * kinds * (len(self.slowdowns) + kinds) * (len(self.lanes.before) + 3)

    @property
    def server_kinds(self) -> list[int]:
        keys = [_surroundings(self.step.topology, ps) for ps in range(len(self.slowdowns))]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return [numbers[key] for key in keys]

    def work(self, variables: Sequence[Variable]) -> Floats:
        """For one worker: the fields of each place, and last a count of tables."""
        each = [
            (v.stage, v.sent_bytes, v.traffic_bytes, v.service_s, v.update_s) for v in variables
        ]
        position, *amounts = np.reshape(each, (-1, 5)).T
        sent, traffic, service_s, update_s = np.array(amounts) / len(self.step.workers)
        position, rows = position.astype(int), np.arange(len(variables))
        ids = np.minimum(sent * self._id_shares[position], traffic - sent)
        sizes = np.array([ids, sent, traffic - sent - ids])
        copy_s = sizes * self.step.scenario.transport.transfer_s(0, 1)
        requests = (sizes > 0) / (sizes > 0).sum(axis=0).clip(1)
        core_s = copy_s + requests * (service_s - copy_s.sum(axis=0)).clip(0)
        work = np.zeros((len(variables), _FIELDS * len(self.lanes.before) + 1))
        places = [self.lanes.pull_of[position]] * 4 + [self.lanes.push_of[position]] * 3
        fields = sizes[0], core_s[0], sizes[1], core_s[1], sizes[2], core_s[2], update_s
        for field, (place, values) in enumerate(zip(places, fields, strict=True)):
            work[rows, _FIELDS * place + field] = values
        work[:, -1] = ids > 0
        return work

    def step_s(self, work: Floats) -> Floats:
        plans, sizes = _Plans(self, work), list(map(len, self.kinds))
        for _ in range(_ROUNDS):
            steps_s = plans.next_steps_s()
        if not (quorum := self.step.quorum):
            return np.average(steps_s, axis=1, weights=sizes)
        ends_s = np.sort(np.repeat(steps_s, sizes, axis=1), axis=1)
        return ends_s[:, quorum - 1] + (sum(sizes) - 1) * self.dispatch_s


class _Plans:
    """One batch of plans, and what is known so far of how their phases overlap."""

    def __init__(self, job: Estimator, work: Floats) -> None:
        self._job, self._on = job, (on := job.resources)
        by_place = work[..., :-1].reshape(len(work), 1, work.shape[1], -1, _FIELDS)
        by_place = by_place.transpose(4, 3, 0, 1, 2)
        ids, id_s, self._pulled, pull_s, self._pushed, push_s, update_s = by_place
        self._ids, self._id_s = ids.cumsum(axis=0), id_s.cumsum(axis=0)
        self._overlapped = job.is_merged * (1 - 1 / work[:, None, :, -1].clip(1))
        """Tables that share a place still travel in turn, so all but one hide this much."""
        self._update_s = update_s = update_s * job.slowdowns
        self._alone_s = update_s * (1 - self._overlapped) / job.step.scenario.transport.update_cores
        """However many cores its ps has."""
        start_s = (self._pulled + self._pushed).any(axis=0) * holder_start_s(job.step.usages)
        copy_s, none = pull_s.sum(axis=0) + start_s, 0 * start_s
        self._copy_s = np.tensordot(job.lanes.before, pull_s, 1) + start_s
        onward = [each[::-1].cumsum(axis=0)[::-1] for each in (self._pushed, push_s, update_s)]
        self._onward_bytes, self._onward_copy_s, self._onward_update_s = onward
        """Of a push and all later ones."""
        onward_s = on.demand(Stream(on.push, *onward)).busy_s
        self._onward = onward_s / onward_s[0].clip(TINY)
        self._phases = [
            Stream(on.push, self._ids[-1], self._id_s[-1], none),
            Stream(on.pull, self._pulled.sum(axis=0), copy_s, none),
            Stream(on.push, *(each[0] for each in onward)),
        ]
        self._own, everyone = (
            np.concatenate([on.demand(phase, of_all) for phase in self._phases], axis=2)
            for of_all in (False, True)
        )
        self._others = everyone - self._own
        kinds, scenario = len(job.kinds), job.step.scenario
        is_random = scenario.workload.jitter or scenario.transport.unfairness
        self._drift = float(bool(is_random) and not job.step.quorum)
        self._is_own_kind = np.tile(np.eye(kinds, dtype=bool), (3, 3))
        self._in_step = np.kron(np.eye(3), np.ones((kinds, kinds)))
        self._met = self._in_step * (1 - self._drift / 2)
        """For a `Demand`'s two fields, how much of each phase of a kind another phase meets."""

    def next_steps_s(self) -> Floats:
        """By plan and kind. A worker's own phases never drift apart."""
        job, with_own = self._job, np.where(self._is_own_kind, self._in_step, self._met)
        met = self._on.coupled(Demand(*(self._met @ self._others + with_own @ self._own)))
        by_phase = list(map(Demand, *(np.split(each, 3, axis=1) for each in met)))
        ids_s = self._through_s(_IDS, by_phase[_IDS], self._ids, self._id_s)
        arrived_s = self._arrived_s(by_phase[_PULL], ids_s)
        computed_s = (arrived_s + job.lanes.after_pull * job.compute_s).max(axis=(0, 3))
        computed_s = np.maximum(computed_s[..., None], job.compute_s)
        released_s = computed_s - job.lanes.after_push * job.compute_s
        sent_s, confirmed_s = self._pushed_s(by_phase[_PUSH], released_s)
        steps_s = np.maximum(confirmed_s, computed_s[..., 0]) + job.start_s + job.dispatch_s
        if not job.step.quorum:
            steps_s = np.maximum(steps_s, len(job.step.workers) * job.coordinator_s)
        weights = self._pushed / self._pushed.sum(axis=(0, 3), keepdims=True).clip(TINY)
        opens_s = np.hstack([0 * sent_s, 0 * sent_s, (released_s * weights).sum(axis=(0, 3))])
        closes_s = np.hstack([ids_s[-1].max(axis=2), arrived_s.max(axis=(0, 3)), sent_s])
        self._meet(opens_s, np.maximum(closes_s, opens_s + 1e-9), np.tile(steps_s, 3))
        return steps_s

    def _wire_s(
        self, phase: int, met: Demand, first_bytes: Floats, most_s: Floats = None
    ) -> Floats:
        """For a stream's first bytes: at an even share, or at worst after all of the others'."""
        hops, all_bytes, *_ = self._phases[phase]
        unit_s = hops.along(np.broadcast_to(self._on.unit_s, met.busy_s.shape))
        first = first_bytes[..., None, :, :]
        if most_s is None:
            most_s = hops.along(met.busy_s) - (all_bytes[:, None] - first) * unit_s
        shared_s = np.minimum(first * unit_s * hops.along(met.streams), most_s).max(axis=-3)
        return np.maximum(shared_s, first_bytes / self._on.cap_bytes_per_s)

    def _through_s(self, phase: int, met: Demand, size_bytes: Floats, core_s: Floats) -> Floats:
        """Both ends copy a transfer while it travels."""
        share = core_s / self._phases[phase].core_s.clip(TINY)
        copied_s = self._on.cores.along(met.busy_s).max(axis=-3) * share
        copied_s = np.maximum(copied_s, self._requests_s(size_bytes, core_s))
        return np.maximum(self._wire_s(phase, met, size_bytes), copied_s)

    def _requests_s(self, size_bytes: Floats, core_s: Floats) -> Floats:
        """However many cores each end has."""
        transport = self._job.step.scenario.transport
        return (core_s - size_bytes / transport.copy_bytes_per_s) / transport.connection_cores

    def _arrived_s(self, met: Demand, ids_s: Floats) -> Floats:
        """A table's rows follow its ids, and the rows of the table before."""
        lanes, latency_s = self._job.lanes, self._on.latency_s
        pulled = np.tensordot(lanes.before, self._pulled, 1)
        arrived_s = self._through_s(_PULL, met, pulled, self._copy_s) + self._job.trips * latency_s
        if lanes.is_rows.any():
            wire_s = self._wire_s(_PULL, met, (self._pulled * lanes.is_rows).cumsum(axis=0))
            own_s = np.diff(wire_s, axis=0, prepend=0)
            ahead_s = ids_s - np.minimum(ids_s, own_s) * self._overlapped
            rows_s = wire_s + np.maximum.accumulate(ahead_s - wire_s + own_s)
            rows_s += (1 + 2 * self._job.trips) * latency_s
            arrived_s = np.maximum(arrived_s, rows_s * lanes.is_rows)
        return (arrived_s + latency_s) * (self._pulled > 0)

    def _pushed_s(self, met: Demand, released_s: Floats) -> tuple[Floats, Floats]:
        """When a worker's last gradient has been taken in, and when its update is confirmed."""
        job, on, is_pushed = self._job, self._on, self._pushed > 0
        onward_s = met.busy_s * self._onward
        wire_s = self._wire_s(_PUSH, met, self._onward_bytes, on.push.along(onward_s))
        sent_s = np.maximum.accumulate((released_s + wire_s) * is_pushed)
        copy_s = self._requests_s(self._onward_bytes, self._onward_copy_s)
        copy_s = np.maximum(copy_s, on.cores.along(onward_s).max(axis=-3))
        served_s = (released_s + copy_s) * is_pushed
        taken_s = np.maximum(sent_s, served_s).max(axis=(0, 3))
        sent_s[:-1] -= wire_s[1:]
        own_s = np.split(self._own[0], 3, axis=1)[_PUSH].clip(TINY)
        waits = 0 * own_s + len(job.step.workers) if job.step.quorum else met.busy_s / own_s
        hidden_s = self._update_s * self._overlapped
        unit_s = on.server_cores.along(waits * on.unit_s).max(axis=-3)
        applied_s = np.maximum(sent_s + unit_s * (self._onward_update_s - hidden_s), served_s)
        applied_s = np.maximum(applied_s, sent_s + self._alone_s)
        confirmed_s = (applied_s + (1 + job.trips) * on.latency_s) * is_pushed
        return taken_s, confirmed_s.max(axis=(0, 3))

    def _meet(self, opens_s: Floats, closes_s: Floats, steps_s: Floats) -> None:
        """All take as many steps, so a quicker worker is there for only part of a slower's run."""

        def pairs(values: Floats) -> Floats:
            return np.broadcast_arrays(values[:, :, None], values[:, None])

        overlap_s = (np.minimum(*pairs(closes_s)) - np.maximum(*pairs(opens_s))).clip(0)
        own_s, other_s = pairs(closes_s - opens_s)
        self._met = self._in_step = overlap_s / np.array([other_s, own_s])
        if not self._job.step.quorum:
            longer_s = np.maximum(*pairs(steps_s)).clip(TINY)
            together = (np.minimum(*pairs(steps_s)) / longer_s) ** _ALIKE * (1 - self._drift)
            by_chance = np.array([own_s, other_s]) / longer_s
            self._met = together * self._in_step + (1 - together) * by_chance


def _open_step(scenario: Scenario, max_stages: int | None) -> tuple[Step, _Lanes]:
    """Of variables that travel together, the first stands for all."""
    variables, firsts = scenario.model.variables, dict[Hashable, int]()
    staged = zip(scenario.profile.merged(max_stages).stage_of, variables, strict=True)
    first_of = [
        firsts.setdefault((stage, not v.lookup, not v.pulls, not v.pushes) if max_stages else n, n)
        for n, (stage, v) in enumerate(staged)
    ]
    held = [(n, variables[n]) for n in firsts.values() if not is_replicated(scenario, variables[n])]
    wholes = [Shard(v.name, v, v.name, n, None, 0, v.shape, (), v.bytes) for n, v in held]
    holders = [task for task in scenario.cluster.ps for _ in wholes]
    step = describe_step(scenario, wholes * len(scenario.cluster.ps), holders, max_stages)
    ops = list(step.templates[0].ops())
    pulls, pushes = (
        [n for n, op in enumerate(ops) if op.peer == 0 and op.kind == kind]
        for kind in (Kind.PULL, Kind.PUSH)
    )
    places = max(len(pulls), len(pushes), 1)

    def place_of(lane: list[int]) -> Floats:
        found = np.zeros(len(variables), int)
        for place, index in enumerate(lane):
            found[[wholes[shard].position for shard in ops[index].shards]] = place
        return found[first_of]

    def by_place(values: Sequence[float]) -> Floats:
        return np.pad(np.array(values, float), (0, places - len(values)))[:, None, None, None]

    left = np.cumsum([op.share for op in ops][::-1])[::-1]
    needed = {n: left[index] for index, op in enumerate(ops) if op.share for n in op.waits_for}
    shuffled = by_place([ops[n].shuffled for n in pulls])
    return step, _Lanes(
        place_of(pulls),
        place_of(pushes),
        np.where(np.outer(shuffled, shuffled) > np.eye(places), _SHUFFLED_WAIT, np.tri(places)),
        by_place([ops[ops[n].waits_for[0]].kind == Kind.IDS for n in pulls]),
        by_place([needed.get(n, 0) for n in pulls]),
        by_place([left[ops[n].waits_for[0] + 1] for n in pushes]),
    )


def _surroundings(topology: Topology, index: int) -> Hashable:
    """Equal for tasks that could swap places without changing the step."""
    link = topology.links[topology.host_link[index]]

    def speed(each: int) -> Hashable:
        task, cores = topology.tasks[each], topology.cores[each].capacity
        return task.job == "ps", cores, task.slowdown, task.hardware.latency_s

    servers = sum(topology.tasks[n].job == "ps" for n in link.tasks)
    neighbours = frozenset(map(speed, link.tasks)), servers, len(link.tasks)
    return speed(index), link.capacity, neighbours, topology.uplink[index]


def _id_share(usages: Usages, variable: VariableSpec) -> float:
    """What a worker sends to ask for a table's rows, over what it gets."""
    if not variable.lookup or variable.pulls:
        return 0
    access = usages.access(variable)
    asked_bytes = variable.lookup.id_bytes + access.initial_bytes
    return asked_bytes / max(access.arrays * variable.row_bytes, 1)
