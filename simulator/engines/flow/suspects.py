"""What might limit a step, each with the settings that would double it."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.topology import Resource
from simulator.config.settings import key_part
from simulator.engines.flow.sampling import Simulations
from simulator.engines.trace import compute_limit
from simulator.findings.limits import (
    Cause,
    ComputeLimit,
    ConnectionLimit,
    CoordinatorLimit,
    LatencyLimit,
    Limit,
    OverheadLimit,
    PsCpuLimit,
    PsLinkLimit,
    RequestLimit,
    UpdateLimit,
    UplinkLimit,
    WindowLimit,
    WorkerCpuLimit,
    WorkerLinkLimit,
)
from simulator.parsing.errors import quoted
from simulator.parsing.keys import BYTE_RATE, RATE
from simulator.step.load import Load, LoadTable
from simulator.step.step import Kind, Step

_MAX_CAUSES = 3
_AS_BUSY, _HALF_AS_BUSY = 0.9, 0.5
_MAX_LATENCIES_IN_A_STEP = 6


class Suspect(NamedTuple):
    limit: Limit
    """With its `relief`."""
    share: float
    """Of the time, how much it is in use."""
    narrower: Limit | None = None
    """A part of it, which is the better answer if it gives most of the gain."""


def suspects(runs: Simulations, table: LoadTable) -> list[Suspect]:
    """In the order in which they win a draw. The table is for each worker's steps in a second."""
    on_hosts = list(_links_and_cores(table))
    rate, step = float(runs.steps_per_s.mean()), table.step
    caps = list(_caps(runs, table))
    latency_s = float(runs.layout.sharing.peer_latency_s.max())
    nearer = {t: t.hardware.latency_s / 2 for t in step.tasks if t.hardware.latency_s}
    latency = LatencyLimit(latency_s, relief=_hardware(step.scenario.cluster, "latency", nearer))
    window = next((each.limit for each in caps if each.limit.code == "window"), None)
    latencies = 2 * len(step.workers) if step.has_ring else _MAX_LATENCIES_IN_A_STEP
    return [
        *on_hosts,
        *caps,
        *_serial_work(step, rate),
        _coordinator(table),
        Suspect(latency, latencies * latency_s * rate, window),
        _compute(runs),
        Suspect(OverheadLimit(step.fixed_s, relief=_less_overhead(runs)), step.fixed_s * rate),
    ]


def _coordinator(table: LoadTable) -> Suspect:
    """It can use one core. Once it has that, only fewer functions relieve it."""
    step, load = table.step, table.cores[-1]
    share, cores = min(load.busy_s, 1), load.resource.capacity or 1
    if cores <= 1 / 2:
        chief = step.tasks[step.topology.chief]
        more = _hardware(step.scenario.cluster, "cores", {chief: 2 * cores})
        return Suspect(CoordinatorLimit(share, relief=more, device=chief.device), share)
    fewer = {"workload.steps_per_execution": 2 * step.scenario.workload.steps_per_execution}
    return Suspect(CoordinatorLimit(share, relief=fewer), share)


def _links_and_cores(table: LoadTable) -> Iterator[Suspect]:
    """A host is known by its busiest ps, unless it has none or a worker computes on its cores."""
    step = table.step
    by_load = sorted(step.active_tasks, key=lambda n: (n != table.busiest, -table.amount(n)))
    ps = [n for n in by_load if step.tasks[n].job == "ps" and step.held[n]]
    others = sorted(set(step.active_tasks) - set(range(len(step.scenario.cluster.ps))))
    kinds: dict[type[Limit], list[tuple[int, Load]]] = defaultdict(list)
    for load_of, order, (of_ps, of_worker) in (
        (table.link_of, ps + others, (PsLinkLimit, WorkerLinkLimit)),
        (
            table.cores_of,
            others + ps if step.compute_cores(0) else ps + others,
            (PsCpuLimit, WorkerCpuLimit),
        ),
    ):
        on_host: dict[str, int] = {}
        for task in sorted(order, key=lambda n: -load_of(n).busy_s):
            on_host.setdefault(step.tasks[task].host, task)
        for task in on_host.values():
            kinds[of_ps if step.tasks[task].job == "ps" else of_worker].append(
                (task, load_of(task))
            )
    uplinks = [(0, load) for load in table.links if load.resource.kind == "uplink"]
    kinds[UplinkLimit] = sorted(uplinks, key=lambda each: -each[1].busy_s)
    for kind in sorted(kinds, key=lambda kind: not kind.code.startswith("ps")):
        loads = kinds[kind]
        if step.kept_share < 1 and kind.code.startswith("worker"):
            # One with more than a second's work in a second is a worker that steps end without.
            loads = [each for each in loads if each[1].busy_s <= 1.001]
        if loads and (most := loads[0][1].busy_s):
            wide, narrow = (
                _busy(kind, table, [each for each in loads if each[1].busy_s > share * most])
                for share in (_HALF_AS_BUSY, _AS_BUSY)
            )
            yield Suspect(wide, most, narrow if narrow.relief != wide.relief else None)


def _busy(kind: Callable[..., Limit], table: LoadTable, loads: Sequence[tuple[int, Load]]) -> Limit:
    step, (first, load) = table.step, loads[0]
    cluster, resource = step.scenario.cluster, load.resource
    hosts = {step.tasks[task].host for task, _ in loads}
    tasks = [task for task in step.tasks if task.host in hosts]
    names = [step.tasks[task].label for task, _ in loads]
    about: dict[str, Any] = {"device": step.tasks[first].device} | _causes(table, resource)
    if resource.kind == "cores":
        cores = {
            t: 2 * (c.capacity or 0) for t, c in zip(step.tasks, step.topology.cores, strict=False)
        }
        about["relief"] = _hardware(cluster, "cores", {task: cores[task] for task in tasks})
        if step.compute_cores(0) and first in step.workers:
            about |= {"causes": (), "variable": None}
        return kind(
            names, min(load.busy_s, 1), resource.name if resource.tasks[1:] else None, **about
        )
    if resource.kind == "uplink":
        racks = [each.resource.name for _, each in loads]
        names, about["device"] = [f"rack {quoted(rack)}" for rack in racks], None
        about["relief"] = {
            f"racks.{key_part(rack)}.uplink": RATE.write(2 * cluster.uplink_bytes_per_s[rack])
            for rack in racks
        }
    else:
        rates = {t: RATE.write(2 * rate) for t in tasks if (rate := t.hardware.network_bytes_per_s)}
        about["relief"] = _hardware(cluster, "network", rates)
    in_turn = load.busy_s > 1.001 * max(load.send_s, load.receive_s)
    return kind(names, min(load.send_s, 1), min(load.receive_s, 1), in_turn, **about)


def _causes(table: LoadTable, resource: Resource) -> dict[str, Any]:
    parts = table.parts(resource)
    largest = heapq.nlargest(_MAX_CAUSES, parts, key=parts.__getitem__)
    causes = tuple(Cause(table.step.shards[index].name, parts[index]) for index in largest)
    return {"causes": causes, "variable": causes[0].name if causes else None}


def _caps(runs: Simulations, table: LoadTable) -> Iterator[Suspect]:
    """A worker waits for its longest pull, and then for its longest push."""
    step, sharing = table.step, runs.layout.sharing
    transport, caps = step.scenario.transport, sharing.routes.ceiling_bytes_per_s
    by_kind = [
        [sum(t.link_bytes[op] for op in n.ops) for n in sharing.lanes] for t in step.templates
    ]
    shares = np.array(by_kind)[list(step.template_of)] * runs.steps_per_s[:, None] / caps
    rate, window = transport.connection_bytes_per_s, transport.window_bytes
    for is_window in (False, True):
        if (capped := shares * ((caps < rate) == is_window)).any():
            peer = sharing.lanes[int(capped.max(axis=0).argmax())].peer
            share = capped[:, [lane.peer == peer for lane in sharing.lanes]].sum(axis=1).max()
            about: dict[str, Any] = {}
            if peer >= 0:
                link = table.link_of(peer).resource
                about = {"device": step.tasks[peer].device} | _causes(table, link)
            limit = (
                WindowLimit(
                    int(window), relief={"transport.window": f"{2 * window:.0f} B"}, **about
                )
                if is_window
                else ConnectionLimit(
                    rate, relief={"transport.connection_rate": BYTE_RATE.write(2 * rate)}, **about
                )
            )
            yield Suspect(limit, float(share))


def _serial_work(step: Step, steps_per_s: float) -> Iterator[Suspect]:
    """A connection's requests and a shard's update, where their ps has more cores than they use."""
    transport, requests_s, updates = step.scenario.transport, defaultdict[int, float](float), []
    for op in step.templates[0].ops():
        cores = step.topology.cores[op.peer].capacity or 0 if op.peer >= 0 else 0
        if op.kind.is_transfer and cores > transport.connection_cores:
            requests_s[op.peer] += op.core_s / op.most_cores
        elif op.kind == Kind.UPDATE and cores > op.most_cores:
            updates.append((op.core_s / op.most_cores, op.peer, op.shards))
    for peer in heapq.nlargest(1, requests_s, key=requests_s.__getitem__):
        task, share = step.tasks[peer], min(requests_s[peer] * steps_per_s, 1)
        relief = {"transport.connection_cores": 2 * transport.connection_cores}
        yield Suspect(RequestLimit(task.label, share, relief=relief, device=task.device), share)
    for took_s, peer, shards in heapq.nlargest(1, updates):
        shard = max((step.shards[n] for n in shards), key=lambda s: step.usages.of(s).update_s)
        relief = {"transport.update_cores": 2 * transport.update_cores}
        about: dict[str, Any] = {"device": step.tasks[peer].device, "variable": shard.name}
        yield Suspect(
            UpdateLimit(transport.update_cores, relief=relief, **about), took_s * steps_per_s
        )


def _compute(runs: Simulations) -> Suspect:
    step = runs.layout.step
    scenario, (share, found) = step.scenario, compute_limit(step, runs.traces[0])
    faster = {"workload.compute": scenario.workload.compute_s / 2}
    evener: Mapping[str, str | float] = {"workload.jitter": 0}
    if found.device:
        least = min(worker.slowdown for worker in scenario.workers)
        slow = {worker: least for worker in scenario.workers if worker.slowdown > least}
        evener = _hardware(scenario.cluster, "slowdown", slow)
    narrower = replace(found, relief=evener) if found.code == "straggler" else None
    return Suspect(ComputeLimit(share, relief=faster), share, narrower)


def _less_overhead(runs: Simulations) -> dict[str, str | float]:
    step = runs.layout.step
    transport = step.scenario.transport
    relief: dict[str, str | float] = {"transport.step_time": transport.step_s / 2}
    if step.usages.has_coordinator:
        return relief | {"transport.function_time": transport.function_s / 2}
    if not step.has_ring:
        return relief | {"transport.partition_time": transport.partition_s / 2}
    if transport.reduce_bytes_per_s < math.inf and step.compute_cores(0):
        relief["transport.reduce_rate"] = BYTE_RATE.write(2 * transport.reduce_bytes_per_s)
    return relief | {"transport.collective_time": transport.collective_s / 2}


def _hardware(cluster: Cluster, key: str, values: Mapping[Task, Any]) -> dict[str, str | float]:
    """One setting for a job whose tasks all get one value, and have none of their own."""
    own = {
        each.job
        for each, keys in cluster.hardware
        if each.task is not None and key in keys.to_dict()
    }
    settings = {}
    for job in dict.fromkeys(task.job for task in values):
        tasks = cluster.job(job)
        if len({values.get(task) for task in tasks}) == 1 and not own & {job, None}:
            settings[f"hardware./job:{job}.{key}"] = values[tasks[0]]
        else:
            settings |= {f"hardware.{t.device}.{key}": values[t] for t in tasks if t in values}
    return settings
