"""What holds a predicted step back, from the load table at the workers' predicted rates."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.engines.flow.layout import Layout
from simulator.engines.flow.prediction import Cause
from simulator.engines.trace import Trace, compute_limit
from simulator.finding import Finding
from simulator.step.load import Load, LoadTable
from simulator.step.step import Kind

_MOST_VARIABLES = 3
_SATURATED = 0.9
_TIE = 1 + 1e-9


@dataclass(frozen=True, slots=True)
class Bottleneck:
    finding: Finding
    causes: tuple[Cause, ...] = ()


def find_bottleneck(layout: Layout, trace: Trace, table: LoadTable) -> Bottleneck:
    """Compute, if it takes half of a step and nothing is full; or what delays the transfers.

    The table's seconds are those of one second, so they are shares of the time.
    """
    step, (compute_share, by_compute) = layout.step, compute_limit(layout.step, trace)
    fullest = max(
        *(max(load.send_s, load.receive_s) for load in table.links),
        *(load.busy_s for load in table.cores if not _only_computes(table, load, compute_share)),
        0.0,
    )
    if compute_share >= 1 / 2 and fullest < max(_SATURATED, compute_share):
        return Bottleneck(by_compute)
    task, load = _busiest(table)
    if (delay_s := _delay_s(layout)) / trace.step_s.mean() > _delaying(load):
        return Bottleneck(Finding("latency", {"delay_s": delay_s}))
    parts = table.parts(load.resource)
    largest = heapq.nlargest(_MOST_VARIABLES, parts, key=parts.__getitem__)
    causes = tuple(Cause(step.shards[index].name, parts[index]) for index in largest)
    values: dict[str, Any] = {"largest": causes[0] if causes else None}
    if load.resource.kind == "cores":
        host = load.resource.name if len(load.resource.tasks) > 1 else None
        what, values = "cpu", values | {"share": min(load.busy_s, 1), "host": host}
    else:
        in_turn = load.busy_s > _TIE * max(load.send_s, load.receive_s)
        shares = {"send": min(load.send_s, 1), "receive": min(load.receive_s, 1)}
        what, values = "link", values | shares | {"in_turn": in_turn}
    variable = causes[0].name if causes else None
    if load.resource.kind == "uplink":
        finding = Finding("uplink", values | {"rack": load.resource.name}, None, variable)
        return Bottleneck(finding, causes)
    owner = step.tasks[task]
    role = "ps" if owner.job == "ps" else "worker" if task in step.workers else "coordinator"
    values |= {"task": owner.label}
    return Bottleneck(Finding(f"{role}_{what}", values, owner.device, variable), causes)


def _only_computes(table: LoadTable, load: Load, compute_share: float) -> bool:
    """A worker whose cores are full of its own compute is limited by compute, if that is not
    slowed by the lack of them."""
    return (
        table.step.compute_cores(0) > 0 and len(load.resource.tasks) == 1 and compute_share > 0.75
    )


def _busiest(table: LoadTable) -> tuple[int, Load]:
    """The busiest ps is the only one that can be blamed, and it wins a tie."""
    step, first = table.step, table.busiest
    is_ps = step.tasks[first].job == "ps"
    others = [n for n in step.active_tasks if step.tasks[n].job != "ps"]
    candidates = [(task, table.limit_of(task)) for task in ([first] if is_ps else []) + others]
    candidates += [(first, load) for load in table.links if load.resource.kind == "uplink"]
    best = candidates[0]
    for candidate in candidates:
        if _delaying(candidate[1]) > _TIE * _delaying(best[1]):
            best = candidate
    task, load = best
    sharing = [n for n in load.resource.tasks if n in step.workers]
    if load.resource.kind == "cores" and sharing and step.compute_cores(0):
        return sharing[0], load
    return task, load


def _delaying(load: Load) -> float:
    """A worker waits for both directions of a link, even if they are in use at the same time."""
    return max(load.busy_s, min(load.send_s + load.receive_s, 1))


def _delay_s(layout: Layout) -> float:
    """The latency on the longest path through a step: the farthest worker's if they keep in step,
    and otherwise the average one's."""
    if not layout.peers["latency_s"].any():
        return 0.0
    ops, latencies_s = (
        layout.ops[0],
        np.unique(layout.peers["latency_s"], axis=0, return_counts=True),
    )
    crossings = ops["trips"] + (ops["kind"] <= Kind.GATHER)
    ends_s = latencies_s[0].T[ops["peer"]] * crossings[:, None]
    for index, waits_for in enumerate(layout.step.templates[0].waits_for[1:], 1):
        ends_s[index] += ends_s[list(waits_for)].max(axis=0)
    if layout.step.quorum:
        return float(ends_s[-1].max())
    return float(np.average(ends_s[-1], weights=latencies_s[1]))
