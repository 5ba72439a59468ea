"""What each stream between a worker and a ps contends for, as arrays over many plans at once.

Arrays have the axes plan, kind of worker, stage and server, or a resource in place of the last two.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simulator.cluster.topology import NONE, Resource, Topology
from simulator.config.scenario import Scenario

Floats = Any
"""A NumPy array."""

PULL, PUSH, UPDATE = range(3)
_MOST_PAIRED_SERVERS = 24
_UNHIDDEN = 0.25
"""The share of a server's core time that its transfers do not hide, as for small tensors."""
_TINY = 1e-300


class _Direction(NamedTuple):
    """One way of a link or of a connection, or a set of cores. Arrays are by kind of worker."""

    servers: Sequence[int]
    is_cores: bool
    pull: tuple[Floats, Floats]
    """One worker's seconds for each unit that those servers hold, and for each that any does."""
    push: tuple[Floats, Floats]
    users: Floats
    """How many workers contend for it."""


class Contention:
    def __init__(
        self, scenario: Scenario, topology: Topology, kinds: Sequence[Sequence[int]]
    ) -> None:
        self._topology, self._kinds = topology, kinds
        self._sizes = np.array([len(kind) for kind in kinds])
        self._firsts = np.array([kind[0] for kind in kinds])
        self._ps = ps = np.arange(len(scenario.cluster.ps))
        self._fastest_bytes_per_s = max(
            topology.links[topology.host_link[n]].capacity or 0 for n in ps
        )
        routes = topology.routes(ps[None, :], self._firsts[:, None])
        self.latency_s, self.crosses = routes.latency_s, routes.directions[..., 0] != NONE
        self._hosts = np.array(topology.host_link)[ps]
        self._cores = np.array([topology.cores[n].capacity for n in ps])
        self._host_cores = np.array(
            [
                topology.cores[topology.host_cores[n]].capacity
                if topology.host_cores[n] != NONE
                else math.inf
                for n in ps
            ]
        )

        none = np.zeros(len(kinds))
        self._directions = [_Direction((), False, (none, none), (none, none), none)]
        self._paths: tuple[list[tuple[Floats, int]], ...] = ([], [])
        """For pulls and pushes: each resource on the way, and which of `_sharers` has it too."""
        self._sharers: list[Floats] = []
        self._add_links()
        self._add_cores_and_connections(scenario.transport.connection_bytes_per_s)
        servers, is_cores, pulls, pushes, users = zip(*self._directions, strict=True)
        self._members = np.concatenate([each or (len(ps),) for each in servers])
        self._first_members = np.cumsum([0, *(len(each) or 1 for each in servers[:-1])])
        self._is_cores, self.users = np.array(is_cores, int), np.transpose(users)
        pull, push = (np.transpose(each, (1, 2, 0)) for each in (pulls, pushes))
        self._units = pull, push, push * np.array([1, 0])[:, None, None]

    def demands_s(self, size_bytes: Floats, core_s: Floats, phase: int) -> Floats:
        """Of one worker on each resource, with nobody else there."""
        amounts = np.stack([size_bytes, core_s], axis=-1).sum(axis=(1, 2))
        padded = np.concatenate([amounts, np.zeros_like(amounts[:, :1])], axis=1)
        held = np.add.reduceat(padded[:, self._members], self._first_members, axis=1)
        held = held[:, np.arange(len(self._directions)), self._is_cores]
        everywhere, units = amounts.sum(axis=1)[:, self._is_cores], self._units[phase]
        return (held[:, None] * units[0] + everywhere[:, None] * units[1]).clip(0)

    def shares(self, own: Floats, others: Floats) -> list[Floats]:
        """How much has passed with `own`: of its stream, and of each set that shares a link.

        Streams share a link evenly, so a short one is through early. The last stage of `others`
        has each stream's total.
        """
        totals = others[:, :, -1:]
        shares = [own / totals.clip(_TINY)]
        if len(self._ps) > _MOST_PAIRED_SERVERS:
            return shares * (1 + len(self._sharers))
        beside = np.minimum(own[..., None], others[..., None, :])
        for sharers in self._sharers:
            passed, whole = (
                (each * sharers).sum(axis=-1) for each in (beside, totals[..., None, :])
            )
            shares.append(passed / whole.clip(_TINY))
        return shares

    def through_s(self, times_s: Floats, shares: Sequence[Floats], phase: int) -> Floats:
        """How long those shares of each stream take, from each resource's time for all of it."""
        kinds, longest_s = np.arange(len(self._kinds))[:, None], 0
        for directions, sharers in self._paths[phase]:
            longest_s = np.maximum(
                longest_s, times_s[:, kinds, directions][:, :, None] * shares[sharers]
            )
        cores_s = times_s[:, :, None, self.own_cores] * shares[0]
        return longest_s + _UNHIDDEN * np.minimum(cores_s, longest_s - cores_s)

    def update_s(self, core_s: Floats) -> Floats:
        """On each server's cores; or on its host's, where the others' updates run beside them."""
        if len(self._ps) > _MOST_PAIRED_SERVERS:
            return core_s / self._cores
        beside = np.minimum(core_s[..., None], core_s[..., None, :])
        on_host = (beside * (self._hosts == self._hosts[:, None])).sum(axis=-1)
        return np.maximum(core_s / self._cores, on_host / self._host_cores)

    def _numbered(self, level: Floats, add: Callable[[int], int]) -> tuple[Floats, Floats]:
        """The direction at each server's end, and at each kind of worker's; 0 takes no time."""
        ends = level[self._ps].tolist(), level[self._firsts].tolist()
        numbers = {each: add(each) for each in sorted({*ends[0], *ends[1]} - {NONE})}
        at_server, at_worker = (np.array([numbers.get(each, 0) for each in end]) for end in ends)
        return at_server[None, :], at_worker[:, None]

    def _shared_by(self, sharers: Floats) -> int:
        """`sharers` says by kind of worker, and for two servers, whether their streams meet."""
        self._sharers.append(sharers[:, None])
        return len(self._sharers)

    def _add_links(self) -> None:
        for level in map(np.array, self._topology.levels):
            links = level[self._ps]
            crosses = links != level[self._firsts][:, None]
            at_server, at_worker = (end * crosses for end in self._numbered(level, self._add_link))
            is_alone = len(set(links)) == len(links) or len(links) > _MOST_PAIRED_SERVERS
            serving = 0 if is_alone else self._shared_by((links == links[:, None])[None])
            using = self._shared_by(crosses[:, None, :])
            self._paths[PULL].extend([(at_server, serving), (at_worker + (at_worker > 0), using)])
            self._paths[PUSH].extend([(at_server + (at_server > 0), serving), (at_worker, using)])

    def _add_cores_and_connections(self, ceiling_bytes_per_s: float) -> None:
        everyone = self._shared_by(np.ones((1, 1, len(self._ps))))
        own, worker = self._numbered(np.arange(len(self._topology.tasks)), self._add_cores)
        self.own_cores, paths = own[0], [(own, 0), (worker, everyone)]
        host, workers_host = self._numbered(np.array(self._topology.host_cores), self._add_cores)
        paths += [(host, 0)] * bool(host.any()) + [(workers_host, everyone)] * bool(
            workers_host.any()
        )
        if ceiling_bytes_per_s < math.inf:
            none = np.zeros(len(self._kinds))
            units = none + 1 / ceiling_bytes_per_s, none
            paths.append((len(self._directions) + self._ps[None, :], 0))
            self._directions += [
                _Direction((int(ps),), False, units, units, none) for ps in self._ps
            ]
        for phase in (PULL, PUSH):
            self._paths[phase].extend(paths)

    def _add_link(self, number: int) -> int:
        """Returns the number of its way out, which that of its way in follows."""
        link = self._topology.links[number]
        servers, inside, users = self._behind(link)
        rate = link.capacity or (self._fastest_bytes_per_s if servers else math.inf)
        serving, using = ((1 - inside) / rate, 0 * inside), (-inside / rate, inside / rate)
        self._directions.append(_Direction(servers, False, serving, using, users))
        self._directions.append(_Direction(servers, False, using, serving, users))
        return len(self._directions) - 2

    def _add_cores(self, number: int) -> int:
        cores = self._topology.cores[number]
        servers, inside, users = self._behind(cores)
        units = (0 * inside + 1) / (cores.capacity or 1), inside / (cores.capacity or 1)
        self._directions.append(_Direction(servers, True, units, units, users))
        return len(self._directions) - 1

    def _behind(self, resource: Resource) -> tuple[Sequence[int], Floats, Floats]:
        """Its servers; and by kind of worker, whether that is behind it, and how many use it."""
        tasks = set(resource.tasks)
        counts = np.array(
            [len(tasks.intersection(kind)) * (kind[0] in tasks) for kind in self._kinds]
        )
        servers = tuple(task for task in resource.tasks if task < len(self._ps))
        return servers, np.sign(counts), np.where(counts > 0, counts, self._sizes * bool(servers))


def worker_kinds(scenario: Scenario, topology: Topology) -> list[list[int]]:
    """The workers that fare alike under any placement. One beside a ps is like no other host's."""
    ps_hosts, devices = (
        {task.host for task in scenario.cluster.ps},
        {w.device for w in scenario.workers},
    )
    kinds = defaultdict(list)
    for index, task in enumerate(topology.tasks):
        if task.device in devices:
            kinds[task.host in ps_hosts and task.host, surroundings(topology, index)].append(index)
    return list(kinds.values())


def surroundings(topology: Topology, index: int) -> Hashable:
    """Equal for tasks that could swap places without changing the step."""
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
