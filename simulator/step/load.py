"""The load table: how long each link and each set of cores is busy, summed from a step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from simulator.cluster.cluster import Task
from simulator.cluster.topology import NONE, Resource
from simulator.step.step import (
    COORDINATOR,
    NEXT,
    SELF,
    Kind,
    Phase,
    Step,
    Template,
    update_slowdown,
)

_MIN_HOT_RATIO = 1.05


class Volume(NamedTuple):
    """Payload out of and into a task, or whatever is behind a link."""

    sent_bytes: float = 0.0
    received_bytes: float = 0.0

    @property
    def bytes(self) -> float:
        return self.sent_bytes + self.received_bytes


@dataclass(frozen=True, slots=True)
class Load:
    """A row of the table."""

    resource: Resource
    busy_s: float
    """A link's two directions add up where they take turns, and otherwise overlap."""
    send_s: float = 0.0
    receive_s: float = 0.0
    """No step is shorter than either direction's time."""


class _Amounts(NamedTuple):
    """What one step of one kind of worker sends to and gets from each peer."""

    to_peer: dict[int, float]
    from_peer: dict[int, float]


class LoadTable:
    """For one step of every worker, or for the given number of steps of each.

    A link with no declared rate is taken to be as fast as the fastest ps's.
    """

    def __init__(self, step: Step, steps: Sequence[float] | None = None) -> None:
        self.step, self._topology = step, step.topology
        self._steps = [1.0] * len(step.workers) if steps is None else steps
        self._ps = range(len(step.scenario.cluster.ps))

    @cached_property
    def traffic(self) -> list[Volume]:
        """By task. A worker's use of its own variables moves nothing."""
        return self._crossing(range(len(self.step.tasks)), self._amounts("bytes", Phase))

    @cached_property
    def network_traffic(self) -> list[Volume]:
        """By task: `traffic`, less what stays on its host."""
        tasks = range(len(self.step.tasks))
        return self._crossing(self._topology.host_link, self._amounts("bytes", Phase), tasks)

    @cached_property
    def links(self) -> list[Load]:
        """In the order of the topology's."""
        pulls, pushes = (self._link_volumes(phase) for phase in (Phase.PULL, Phase.PUSH))
        rates = [link.capacity or 0 for link in self._topology.links]
        fastest = max((rates[self._topology.host_link[ps]] for ps in self._ps), default=0)
        loads = []
        for link, pull, push in zip(self._topology.links, pulls, pushes, strict=True):
            rate = link.capacity or fastest or max(rates) or math.inf
            send_s, receive_s = ((a + b) / rate for a, b in zip(pull, push, strict=True))
            in_turn_s = (max(pull) + max(push)) / rate
            busy_s = in_turn_s if self._takes_turns(link) else max(send_s, receive_s)
            loads.append(Load(link, busy_s, send_s, receive_s))
        return loads

    @cached_property
    def cores(self) -> list[Load]:
        """In the order of the topology's."""
        step = self.step
        copies = self._crossing(range(len(step.tasks)), self._amounts("core_s", Phase))
        core_s, dispatch_s = [sum(both) for both in copies], 0.0
        for kind, template in enumerate(step.templates):
            workers = [n for n, each in enumerate(step.template_of) if each == kind]
            steps, own_s = sum(self._steps[n] for n in workers), 0.0
            for op in template.ops():
                if op.kind in (Kind.UPDATE, Kind.WORK) and op.peer == SELF:
                    own_s += op.core_s
                elif op.peer == COORDINATOR:
                    dispatch_s += op.core_s * steps
                elif op.kind in (Kind.UPDATE, Kind.WORK):
                    core_s[op.peer] += op.core_s * steps / (len(step.workers) if op.quorum else 1)
            for n in workers:
                compute_s = step.mean_compute_s(n) * step.compute_cores(n)
                core_s[step.workers[n]] += self._steps[n] * (own_s + compute_s)
        if self._topology.chief != NONE:
            core_s[self._topology.chief] += dispatch_s
        *of_tasks, coordinator = self._topology.cores
        loads = [
            Load(c, sum(core_s[task] for task in c.tasks) / (c.capacity or 1)) for c in of_tasks
        ]
        return [*loads, Load(coordinator, dispatch_s / (coordinator.capacity or 1))]

    def link_of(self, task: int) -> Load:
        return self.links[self._topology.host_link[task]]

    def cores_of(self, task: int) -> Load:
        """The busier of the task's own cores and, if it shares a host, the host's."""
        own, shared = self.cores[task], self._topology.host_cores[task]
        return own if shared == NONE else max(own, self.cores[shared], key=_busy_s)

    def limit_of(self, task: int) -> Load:
        """The busier of the task's link and its cores."""
        return max(self.link_of(task), self.cores_of(task), key=_busy_s)

    @cached_property
    def unit(self) -> Literal["seconds", "bytes"]:
        """Bytes if traffic crosses links, and none has a rate to turn it into time."""
        has_rates = any(link.capacity for link in self._topology.links)
        crosses = not has_rates and any(volume.bytes for volume in self.network_traffic)
        return "bytes" if crosses else "seconds"

    def amount(self, task: int) -> float:
        """How loaded a task is, in `unit`: its limit's busy time, or its traffic."""
        return self.limit_of(task).busy_s if self.unit == "seconds" else self.traffic[task].bytes

    @cached_property
    def holders(self) -> list[int]:
        """Every ps that could hold a variable; failing that, the tasks that do."""
        held = set(self.step.holders)
        if held == {SELF}:
            return list(self.step.workers)
        return list(self._ps) or sorted(held - {SELF})

    @cached_property
    def busiest(self) -> int:
        """Of the holders. Where several share the limit, the one with the most traffic."""
        return max(self.holders, key=lambda n: (_rounded(self.amount(n)), self.traffic[n].bytes))

    @property
    def ratio(self) -> float:
        """The busiest holder's load over the mean."""
        return imbalance([self.amount(task) for task in self.holders])

    @property
    def hot(self) -> Task | None:
        """The busiest holder, unless the load is as good as even."""
        return self.step.tasks[self.busiest] if self.ratio >= _MIN_HOT_RATIO else None

    def parts(self, resource: Resource) -> dict[int, float]:
        """By shard, its share of a resource's load: of a link's bytes, or of the cores' time."""
        step, inside = self.step, set(resource.tasks)
        local = sum(worker in inside for worker in step.workers) / len(step.workers)
        amounts = {}
        for index in range(len(step.shards)) if local else self._held_by(inside):
            usage, holder = step.usages.of(step.shards[index]), step.holders[index]
            if resource.kind != "cores":
                amounts[index] = usage.traffic_bytes * (1 - local if holder in inside else local)
            elif holder in inside:
                served = 1 + local - 2 * (holder in step.workers) / len(step.workers)
                slowdown = update_slowdown(step.tasks[holder])
                amounts[index] = usage.service_s * served + usage.update_s * slowdown
            else:
                amounts[index] = usage.service_s * local + usage.update_s * (holder == SELF)
        total = sum(amounts.values())
        return {index: amount / total for index, amount in amounts.items() if amount}

    def _held_by(self, tasks: Iterable[int]) -> list[int]:
        return sorted(shard for task in tasks for shard in self.step.held[task])

    def _takes_turns(self, link: Resource) -> bool:
        """Pulls and pushes do, if all workers keep in step or the link serves only one."""
        if self.step.quorum or len(self.step.workers) == 1:
            return True
        return len(link.tasks) == 1 and not self.step.held[link.tasks[0]]

    def _link_volumes(self, phase: Phase) -> list[Volume]:
        amounts = self._amounts("link_bytes", [phase])
        volumes = [Volume()] * len(self._topology.links)
        for level in self._topology.levels:
            for link, volume in enumerate(self._crossing(level, amounts)):
                volumes[link] = volume if volume.bytes else volumes[link]
        return volumes

    def _amounts(self, column: str, phases: Iterable[Phase]) -> list[_Amounts]:
        return [_amounts(template, column, set(phases)) for template in self.step.templates]

    def _crossing(
        self, groups: Sequence[int], amounts: Sequence[_Amounts], rows: Sequence[int] | None = None
    ) -> list[Volume]:
        """What passes between tasks of different groups, summed by each task's row or group.

        Workers of a kind are counted together, so that the time is not that of all pairs.
        """
        step, rows = self.step, rows or groups
        size = max(*groups, *rows) + 2  # the last is for NONE
        sent, received = [0.0] * size, [0.0] * size
        for kind, (to_peer, from_peer) in enumerate(amounts):
            steps, to_group, from_group = [0.0] * size, [0.0] * size, [0.0] * size
            workers = [n for n, each in enumerate(step.template_of) if each == kind]
            for n in workers:
                steps[groups[step.workers[n]]] += self._steps[n]
            all_steps = sum(steps)
            for peer in (to_peer.keys() | from_peer.keys()) - {NEXT}:
                away = all_steps - steps[groups[peer]]
                sent[rows[peer]] += away * from_peer.get(peer, 0)
                received[rows[peer]] += away * to_peer.get(peer, 0)
                to_group[groups[peer]] += to_peer.get(peer, 0)
                from_group[groups[peer]] += from_peer.get(peer, 0)
            to_all, from_all = sum(to_group), sum(from_group)
            for n in workers:
                task, following = step.workers[n], step.workers[(n + 1) % len(step.workers)]
                sent[rows[task]] += self._steps[n] * (to_all - to_group[groups[task]])
                received[rows[task]] += self._steps[n] * (from_all - from_group[groups[task]])
                if NEXT in to_peer and groups[task] != groups[following]:
                    sent[rows[task]] += self._steps[n] * to_peer[NEXT]
                    received[rows[following]] += self._steps[n] * to_peer[NEXT]
        return list(map(Volume, sent[:-1], received[:-1]))


def _amounts(template: Template, column: str, phases: set[Phase]) -> _Amounts:
    amounts = _Amounts({}, {})
    rows = zip(template.kind, template.phase, template.peer, getattr(template, column), strict=True)
    for kind, phase, peer, amount in rows:
        if kind.is_transfer and phase in phases:
            way = amounts.from_peer if kind == Kind.PULL else amounts.to_peer
            way[peer] = way.get(peer, 0) + amount
    return amounts


def _busy_s(load: Load) -> float:
    return _rounded(load.busy_s)


def _rounded(amount: float) -> float:
    """Equal loads that were summed in different orders must tie."""
    return float(f"{amount:.10g}")


def imbalance(loads: Sequence[float]) -> float:
    """The busiest over the mean; 1 when there is no load."""
    return max(loads) * len(loads) / sum(loads) if any(loads) else 1.0
