"""A closed-form estimate of the step, quick enough for the planner to rank thousands of plans.

A worker has one stream from and one to each ps. A stream takes as long as the most contended
resource on its way, and its variables arrive at their share of that time. In sync mode all workers
contend at once. In async mode a worker meets the others as often as they are there, by mean value
analysis (Schweitzer, 1979). What no placement changes is left out.

Arrays have the axes plan, kind of worker, stage and server, or a resource in place of the last two.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simulator.cluster.topology import NONE, Resource, Topology
from simulator.config.scenario import Scenario
from simulator.step.describe import FORWARD_SHARE
from simulator.step.step import update_slowdown
from strategies.interface import Variable

Floats = Any
"""A NumPy array."""

_MOST_STAGES = 10
_MOST_PAIRED_SERVERS = 24
_ASYNC_ROUNDS = 6
_SHUFFLED_WAIT = 0.7
"""The share of a shuffled stream that comes before the variable that is waited for longest."""
_TINY = 1e-300
_DENSE, _ROWS, _RECEIVED, _PULL_S, _PUSH_S, _UPDATE_S = _FIELDS = range(6)


class _Row(NamedTuple):
    """A resource, or one direction of it. Arrays are by kind of worker."""

    servers: Sequence[int]
    is_cores: bool
    pull: tuple[Floats, Floats]
    """One worker's seconds for each unit that those servers hold, and for each that any does."""
    push: tuple[Floats, Floats]
    users: Floats
    """How many workers contend for it."""


class Estimator:
    """See `strategies.interface.StepEstimator`."""

    def __init__(self, scenario: Scenario, topology: Topology) -> None:
        self._scenario, self._topology = scenario, topology
        self._ps = range(len(scenario.cluster.ps))
        self._kinds = _worker_kinds(scenario, topology)
        num_variables = len(scenario.model.variables)
        overlaps = scenario.workload.schedule == "overlapped" and num_variables > 1
        self._stages = min(num_variables, _MOST_STAGES) if overlaps else 1
        firsts = -(-np.arange(self._stages) * num_variables // self._stages)
        self._rest = (1 - firsts / num_variables)[:, None]
        """The share of each pass that is spent from a stage's first variable on."""
        self._forward = FORWARD_SHARE if overlaps else 1.0
        self._rows: list[_Row] = []

    @property
    def effort(self) -> int:
        rounds = _ASYNC_ROUNDS / 2 if self._scenario.workload.mode == "async" else 1
        return math.ceil(len(self._kinds) * (self._stages + 4) * len(self._ps) * rounds)

    @property
    def server_kinds(self) -> list[int]:
        keys = [_surroundings(self._topology, ps) for ps in self._ps]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return [numbers[key] for key in keys]

    def work(self, variables: Sequence[Variable]) -> Floats:
        """By stage and field, for one worker; but a sync update is for all."""
        specs, workers = self._scenario.model.variables, len(self._scenario.workers)
        columns = [
            (
                v.stage,
                bool(specs[v.stage].lookup),
                v.sent_bytes,
                v.traffic_bytes,
                v.service_s,
                v.update_s,
            )
            for v in variables
        ]
        stage, is_table, sent, traffic, service_s, update_s = np.reshape(columns, (-1, 6)).T
        pull_s = service_s * sent / np.maximum(traffic, _TINY)
        update_s = update_s * (workers if self._scenario.workload.mode == "sync" else 1)
        fields = sent * (1 - is_table), sent * is_table, traffic - sent, pull_s, service_s - pull_s
        work = np.zeros((len(variables), self._stages, len(_FIELDS)))
        stages = stage.astype(int) * self._stages // len(specs)
        work[np.arange(len(variables)), stages] = np.stack([*fields, update_s], axis=1) / workers
        return work.reshape(len(variables), self._stages * len(_FIELDS))

    def step_s(self, work: Floats) -> Floats:
        if not self._rows:
            self._lay_out()
        by_stage = work.reshape(len(work), len(self._ps), self._stages, -1).transpose(3, 0, 2, 1)
        dense, rows, received, pull_s, push_s, update_s = by_stage[:, :, None]
        update_s = update_s * self._slowdowns
        is_used = (dense + rows + received).any(axis=2, keepdims=True)
        pull_s = pull_s + is_used * self._start_s / self._stages
        pulls = self._demands_s(dense + rows, pull_s, self._pull_units)
        pushes = self._demands_s(received, push_s, self._push_units)
        streams = _Streams(
            self._shares(self._waited(dense, rows), (dense + rows).sum(axis=2, keepdims=True)),
            self._shares(received.cumsum(axis=2), received.cumsum(axis=2)),
            received > 0,
            update_s.cumsum(axis=2) / self._cores,
            self._trips * self._latency_s * is_used,
            2 * self._latency_s * rows.any(axis=2, keepdims=True) * (self._trips > 1),
        )
        if self._scenario.workload.mode == "sync":
            return self._sync_s(streams, pulls, pushes)
        updates = self._demands_s(0 * received, update_s, self._update_units)
        return self._async_s(streams, pulls, pushes, updates)

    def _sync_s(self, streams: _Streams, pulls: Floats, pushes: Floats) -> Floats:
        forward_s = self._forward_s(
            streams, np.maximum(pulls, (pulls * self._users).sum(1, keepdims=True))
        )
        # The workers that are ready no sooner than this one all push after it is ready.
        ready_s = forward_s + (1 - self._forward) * self._compute_s
        later = ready_s[:, None, :, 0, 0] >= ready_s[:, :, None, 0, 0] * (1 - 1e-9)
        contended = np.maximum(pushes, later @ (pushes * self._users * self._awaited[:, None]))
        ends_s = self._ends_s(streams, forward_s, contended, 1)
        return (ends_s * (self._awaited > 0)).max(axis=1)

    def _async_s(self, streams: _Streams, pulls: Floats, pushes: Floats, updates: Floats) -> Floats:
        stretch = np.maximum(1, self._users.sum(axis=0) / 2) * np.ones_like(pulls)
        for _ in range(_ASYNC_ROUNDS):
            forward_s = self._forward_s(streams, pulls * stretch)
            own_cores = stretch[:, :, None, self._own_cores]
            steps_s = self._ends_s(streams, forward_s, pushes * stretch, own_cores)
            # All take as many steps, so a quicker worker is there for only part of a slower's run.
            often = 1 / np.maximum(np.maximum(steps_s[:, :, None], steps_s[:, None, :]), _TINY)
            present_s = np.minimum((pulls + pushes + updates) * stretch, steps_s[:, :, None])
            own = present_s * np.diagonal(often, axis1=1, axis2=2)[:, :, None]
            stretch = 1 + np.maximum(0, often @ (present_s * self._users) - own)
        return steps_s @ self._sizes / self._sizes.sum()

    def _forward_s(self, streams: _Streams, pulls_s: Floats) -> Floats:
        """When the forward pass ends."""
        arrivals_s = self._through_s(pulls_s, streams.pulled, self._pull_paths)
        ends_s = arrivals_s + streams.latency_s + streams.ids_s
        ends_s = ends_s + self._forward * self._compute_s * self._rest * (streams.pulled[0] > 0)
        return np.maximum(ends_s.max(axis=(2, 3), keepdims=True), self._forward * self._compute_s)

    def _ends_s(self, streams: _Streams, forward_s: Floats, pushes_s: Floats, waits: Any) -> Floats:
        """When a worker's last update is confirmed. The last stage is pushed first."""
        backward_s = (1 - self._forward) * self._compute_s
        rest_s = self._through_s(pushes_s, streams.pushed, self._push_paths)
        all_sent_s = (forward_s + backward_s * self._rest + rest_s) * streams.is_pushed
        arrivals_s = np.maximum.accumulate(all_sent_s[:, :, ::-1], axis=2)[:, :, ::-1].copy()
        arrivals_s[:, :, 1:] -= rest_s[:, :, :-1]
        ends_s = (arrivals_s + streams.update_s * waits + streams.latency_s) * streams.is_pushed
        return np.maximum(ends_s.max(axis=(2, 3)), (forward_s + backward_s)[:, :, 0, 0])

    def _through_s(self, times_s: Floats, shares: tuple[Floats, Floats], paths: Floats) -> Floats:
        """How long those shares of each stream take at its server's end, or at its worker's."""
        kinds = np.arange(len(self._kinds))[:, None]
        at_server, at_worker = times_s[:, kinds, paths].max(axis=2).swapaxes(0, 1)
        return np.maximum(at_server[:, :, None] * shares[0], at_worker[:, :, None] * shares[1])

    def _waited(self, dense: Floats, rows: Floats) -> Floats:
        """The bytes of its stream up to the end of each stage's. Rows come last."""
        all_dense = dense.sum(axis=2, keepdims=True)
        if self._scenario.transport.shuffled_pulls:
            before = dense + _SHUFFLED_WAIT * (all_dense - dense)
        else:
            before = dense.cumsum(axis=2)
        return np.where(rows > 0, all_dense + rows.cumsum(axis=2), before * (dense > 0))

    def _shares(self, own: Floats, others: Floats) -> tuple[Floats, Floats]:
        """How much of a stream, and of all that crosses a worker's link, has passed with `own`.

        Streams share that link evenly, so a short one is through early.
        """
        totals = others[:, :, -1:]
        if len(self._ps) <= _MOST_PAIRED_SERVERS:
            beside = np.minimum(own[..., None], others[..., None, :])
            crossed = (beside @ self._crosses[:, None, :, None])[..., 0]
        else:
            crossed = own * self._crosses.sum(axis=1)[:, None, None]
        crossing = (totals * self._crosses[:, None]).sum(axis=3, keepdims=True)
        at_worker = np.minimum(crossed, crossing) / np.maximum(crossing, _TINY)
        return own / np.maximum(totals, _TINY), at_worker * self._crosses[:, None]

    def _demands_s(self, size_bytes: Floats, core_s: Floats, units: Floats) -> Floats:
        """Of one worker on each resource, with nobody else there."""
        amounts = np.stack([size_bytes, core_s], axis=-1).sum(axis=(1, 2))
        padded = np.concatenate([amounts, np.zeros_like(amounts[:, :1])], axis=1)
        held = np.add.reduceat(padded[:, self._members], self._first_members, axis=1)
        held = held[:, np.arange(len(self._rows)), self._is_cores]
        everywhere = amounts.sum(axis=1)[:, self._is_cores]
        return np.maximum(0, held[:, None] * units[0] + everywhere[:, None] * units[1])

    def _lay_out(self) -> None:
        scenario, topology = self._scenario, self._topology
        workload, tasks = scenario.workload, topology.tasks
        firsts, ps = np.array([kind[0] for kind in self._kinds]), np.array(self._ps)
        self._sizes = np.array([len(kind) for kind in self._kinds])
        slowdowns = np.array([tasks[first].slowdown for first in firsts])
        self._compute_s = (workload.compute_s * slowdowns)[:, None, None]
        # Backup workers let a step end without the slowest.
        order = np.argsort(-slowdowns, kind="stable")
        slower = (self._sizes[order].cumsum() - self._sizes[order])[np.argsort(order)]
        self._awaited = 1 - (workload.backup_workers - slower).clip(0, self._sizes) / self._sizes
        routes = topology.routes(ps[None, :], firsts[:, None])
        self._crosses = (routes.directions[..., 0] != NONE).astype(float)
        self._latency_s = routes.latency_s[:, None]
        transport, has_coordinator = scenario.transport, scenario.rules.has_coordinator
        self._trips = 1 + transport.control_messages
        self._start_s = transport.request_s + has_coordinator * transport.function_s
        self._slowdowns = np.array([update_slowdown(tasks[each]) for each in ps])
        self._cores = np.array([topology.cores[each].capacity for each in ps])
        self._lay_out_resources(firsts, ps)

    def _lay_out_resources(self, firsts: Floats, ps: Floats) -> None:
        """Paths hold the rows at the server's end and at the worker's; row 0 takes no time."""
        topology, nothing = self._topology, np.zeros(len(firsts))
        self._rows.append(_Row((), False, (nothing, nothing), (nothing, nothing), nothing))
        pull, push = [], []
        for level in map(np.array, topology.levels):
            outwards = {
                n: self._add_link(topology.links[n]) for n in {*level[ps], *level[firsts]} - {NONE}
            }
            at_server, at_worker = (
                np.array([outwards.get(n, 0) for n in level[e]]) for e in (ps, firsts)
            )
            crosses = level[ps] != level[firsts][:, None]
            ends = np.array([at_server * crosses, at_worker[:, None] * crosses])
            pull.append(ends + (ends > 0) * np.array([0, 1])[:, None, None])
            push.append(ends + (ends > 0) * np.array([1, 0])[:, None, None])
        for level in (np.arange(len(topology.tasks)), np.array(topology.host_cores)):
            rows = {
                n: self._add_cores(topology.cores[n]) for n in {*level[ps], *level[firsts]} - {NONE}
            }
            at_server, at_worker = (
                np.array([rows.get(n, 0) for n in level[e]]) for e in (ps, firsts)
            )
            ends = np.array(np.broadcast_arrays(at_server, at_worker[:, None]))
            pull.append(ends)
            push.append(ends)
        self._own_cores = pull[len(topology.levels)][0, 0]
        if (ceiling := self._scenario.transport.connection_bytes_per_s) < math.inf:
            units = (nothing + 1 / ceiling, nothing)
            ends = np.zeros_like(pull[0])
            ends[0] = len(self._rows) + ps
            self._rows += [_Row((each,), False, units, units, nothing) for each in ps]
            pull.append(ends)
            push.append(ends)
        self._pull_paths, self._push_paths = np.stack(pull, axis=1), np.stack(push, axis=1)
        servers, is_cores, pulls, pushes, users = zip(*self._rows, strict=True)
        self._members = np.concatenate([each or (len(ps),) for each in servers])
        self._first_members = np.cumsum([0, *(len(each) or 1 for each in servers[:-1])])
        self._is_cores, self._users = np.array(is_cores, int), np.transpose(users)
        self._pull_units, self._push_units = (np.transpose(e, (1, 2, 0)) for e in (pulls, pushes))
        self._update_units = self._push_units * np.array([1, 0])[:, None, None]

    def _add_link(self, link: Resource) -> int:
        """Returns the row of its way out, which that of its way in follows."""
        topology = self._topology
        fastest = (
            max(topology.links[topology.host_link[ps]].capacity or 0 for ps in self._ps)
            if not link.capacity
            else 0
        )
        servers, inside, users = self._behind(link)
        rate = link.capacity or (fastest if servers else math.inf)
        serving, using = ((1 - inside) / rate, 0 * inside), (-inside / rate, inside / rate)
        self._rows += [
            _Row(servers, False, serving, using, users),
            _Row(servers, False, using, serving, users),
        ]
        return len(self._rows) - 2

    def _add_cores(self, cores: Resource) -> int:
        servers, inside, users = self._behind(cores)
        units = (0 * inside + 1) / (cores.capacity or 1), inside / (cores.capacity or 1)
        self._rows.append(_Row(servers, True, units, units, users))
        return len(self._rows) - 1

    def _behind(self, resource: Resource) -> tuple[Sequence[int], Floats, Floats]:
        """Its servers; and by kind of worker, whether that is behind it, and how many use it."""
        tasks = set(resource.tasks)
        counts = np.array(
            [len(tasks.intersection(kind)) * (kind[0] in tasks) for kind in self._kinds]
        )
        servers = tuple(task for task in resource.tasks if task in self._ps)
        return servers, np.sign(counts), np.where(counts > 0, counts, self._sizes * bool(servers))


class _Streams(NamedTuple):
    pulled: tuple[Floats, Floats]
    pushed: tuple[Floats, Floats]
    """Of a stage and the earlier ones, which are pushed after it."""
    is_pushed: Floats
    update_s: Floats
    """Likewise for a stage and the earlier ones."""
    latency_s: Floats
    ids_s: Floats


def _worker_kinds(scenario: Scenario, topology: Topology) -> list[list[int]]:
    """The workers that fare alike under any placement. One beside a ps is like no other host's."""
    ps_hosts, devices = (
        {task.host for task in scenario.cluster.ps},
        {w.device for w in scenario.workers},
    )
    kinds = defaultdict(list)
    for index, task in enumerate(topology.tasks):
        if task.device in devices:
            kinds[task.host in ps_hosts and task.host, _surroundings(topology, index)].append(index)
    return list(kinds.values())


def _surroundings(topology: Topology, index: int) -> Hashable:
    link = topology.links[topology.host_link[index]]

    def speed(each: int) -> Hashable:
        task = topology.tasks[each]
        return (
            task.job == "ps",
            topology.cores[each].capacity,
            task.slowdown,
            task.hardware.latency_s,
        )

    neighbours = (
        frozenset(map(speed, link.tasks)),
        sum(topology.tasks[n].job == "ps" for n in link.tasks),
    )
    return speed(index), link.capacity, len(link.tasks), neighbours, topology.uplink[index]
