"""How busy each link and CPU is, and which of them holds a step back."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator.cluster.cluster import Task
from simulator.engines.flow.layout import Floats, Layout
from simulator.engines.flow.state import IDS, PULL, PUSH
from simulator.engines.flow.trajectory import Trajectory
from simulator.engines.step import Step, Tensor
from simulator.parsing.errors import quoted
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_count, format_seconds

_MOST_VARIABLES = 3
_NOTABLE_SHARE = 0.01
_SATURATED = 0.9
_STRAGGLING = 1.1


class Utilisation(NamedTuple):
    """The shares of the time that a task's cores, and its host's link each way, are in full use."""

    send: float = 0.0
    receive: float = 0.0
    cpu: float = 0.0


class Cause(NamedTuple):
    """A variable or shard, and its share of the load on the bottleneck."""

    name: str
    share: float


@dataclass(frozen=True, slots=True)
class Bottleneck:
    notice: Notice
    causes: tuple[Cause, ...] = ()


def utilisation(layout: Layout, steps_per_s: Floats) -> dict[str, Utilisation]:
    """For every task of the cluster, by device, when each worker steps at its rate."""
    both_ways = np.minimum(layout.link_busy_s(steps_per_s), 1).reshape(-1, 2).tolist()
    links = dict(zip(layout.hosts, both_ways, strict=True))
    shares = np.minimum(layout.cpu_busy_s(steps_per_s), 1).tolist()
    cpus = {task.device: share for task, share in zip(layout.tasks, shares, strict=True)}
    return {
        task.device: Utilisation._make(
            [*links.get(task.host, (0.0, 0.0)), cpus.get(task.device, 0.0)]
        )
        for task in layout.step.cluster.tasks
    }


def find_bottleneck(
    layout: Layout, run: Trajectory, step_s: float, busy: dict[str, Utilisation]
) -> Bottleneck:
    """Compute, if it takes half of a step and nothing is full; or what delays the transfers."""
    step = layout.step
    counted_s = run.compute_s[:, run.warmup :]
    pace_s = float((counted_s.max(axis=0) if step.workload.mode == "sync" else counted_s).mean())
    if pace_s >= step_s / 2 and max(map(max, busy.values())) < max(_SATURATED, pace_s / step_s):
        return Bottleneck(_compute(step, pace_s, float(counted_s.mean()), step_s))
    # Of equals the first wins, which is a ps.
    by_link = max(layout.tasks, key=lambda task: round(sum(busy[task.device][:2]), 9))
    by_cpu = max(layout.tasks, key=lambda task: round(busy[task.device].cpu, 9))
    link_share, cpu_share = sum(busy[by_link.device][:2]), busy[by_cpu.device].cpu
    if (delay_s := _delay_s(layout)) / step_s > max(link_share, cpu_share):
        message = f"Latency limits it: {format_seconds(delay_s)} of a step is spent in flight."
        return Bottleneck(Notice("latency", message))
    if cpu_share > link_share:
        return _cpu(step, by_cpu, cpu_share)
    return _link(step, by_link, busy[by_link.device])


def _delay_s(layout: Layout) -> float:
    """The latency in a step of the farthest worker; in async mode, of the average one."""
    streams = layout.streams.reshape(len(layout.workers), -1)
    delays_s = streams["latency_s"] + streams["control_s"]
    ids_s, pull_s, push_s = (
        np.max(delays_s, axis=1, where=streams["kind"] == kind, initial=0)
        for kind in (IDS, PULL, PUSH)
    )
    rows_s = ids_s + streams["latency_s"].max(axis=1)
    by_worker_s = np.maximum(rows_s, pull_s) + push_s
    return float(by_worker_s.max() if layout.step.workload.mode == "sync" else by_worker_s.mean())


def _compute(step: Step, pace_s: float, mean_s: float, step_s: float) -> Notice:
    share = f"{min(pace_s / step_s, 1):.0%} of a step"
    slowest = max(step.workers, key=lambda worker: worker.slowdown)
    if step.workload.mode == "sync" and any(w.slowdown < slowest.slowdown for w in step.workers):
        message = f"{slowest.label} limits it: all wait for its compute, which takes {share}."
        return Notice("straggler", message, slowest.device)
    if pace_s > _STRAGGLING * mean_s:
        message = f"Jitter limits it: all wait for the longest compute, which takes {share}."
        return Notice("straggler", message)
    return Notice(
        "compute", f"Compute limits it, and takes {share}. More ps can cut only the rest."
    )


def _link(step: Step, task: Task, busy: Utilisation) -> Bottleneck:
    """A host's link carries what its tasks hold, and what its workers use of the rest."""
    trainers = sum(worker.host == task.host for worker in step.workers)

    def crossings(tensor: Tensor) -> int:
        is_here = step.servers[tensor.server].host == task.host
        return len(step.workers) - trainers if is_here else trainers

    causes = _causes(step.tensors, lambda tensor: crossings(tensor) * tensor.shard.traffic_bytes)
    in_turn = step.workload.mode == "sync" and not (task.job == "ps" and trainers)
    message = (
        f"The link of {task.label} limits it: it sends for {busy.send:.0%} of the time and"
        f"{', in turn,' if in_turn else ''} receives for {busy.receive:.0%}."
    )
    return _blaming("ps_link" if task.job == "ps" else "worker_link", message, task, causes)


def _cpu(step: Step, task: Task, share: float) -> Bottleneck:
    workers, trains = len(step.workers), task in step.workers

    def core_s(tensor: Tensor) -> float:
        holds = step.servers[tensor.server].device == task.device
        clients = workers - trains if holds else trains
        updates = 1 if step.workload.mode == "sync" and tensor.updates_whole else workers
        return step.transport.service_s(
            requests=clients * (1 + tensor.shard.variable.trainable),
            wire_bytes=clients * tensor.shard.traffic_bytes,
            updated_bytes=holds * updates * tensor.update_bytes * task.slowdown,
        )

    handled = [tensor for tensor in step.tensors if core_s(tensor)]
    message = (
        f"The CPU of {task.label} limits it: it is busy {share:.0%} of the time "
        f"with {format_count(len(handled), 'tensor')}."
    )
    code = "ps_cpu" if task.job == "ps" else "worker_cpu"
    return _blaming(code, message, task, _causes(handled, core_s))


def _causes(tensors: Iterable[Tensor], load: Callable[[Tensor], float]) -> tuple[Cause, ...]:
    loads = [(tensor.shard.name, load(tensor)) for tensor in tensors]
    total = sum(amount for _, amount in loads)
    largest = heapq.nlargest(_MOST_VARIABLES, loads, key=lambda entry: entry[1])
    return tuple(Cause(name, amount / total) for name, amount in largest if amount)


def _blaming(code: str, message: str, task: Task, causes: tuple[Cause, ...]) -> Bottleneck:
    if not causes:
        return Bottleneck(Notice(code, message, task.device))
    name, share = causes[0]
    if share < _NOTABLE_SHARE:
        message += f" No variable is even {_NOTABLE_SHARE:.0%} of that."
    else:
        message += f" The largest part, {share:.1%}, is {quoted(name)}."
    return Bottleneck(Notice(code, message, task.device, name), causes)
