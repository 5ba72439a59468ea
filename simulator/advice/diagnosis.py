"""What a report says first about a placement: whether it fits, and which ps is hot."""

from __future__ import annotations

from typing import NamedTuple

from simulator.finding import Finding
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement

_LEAST_HOT_RATIO = 1.05


class Heat(NamedTuple):
    load: TaskLoad
    share: float
    """Of the traffic of all ps."""
    ratio: float
    """`share` over an even share, or over the share that its link's rate calls for."""
    link_bytes_per_s: float | None
    """None unless the ps have unequal links."""

    @property
    def is_even(self) -> bool:
        return self.ratio < _LEAST_HOT_RATIO


def heat_of(placement: Placement) -> Heat:
    loads, links = placement.ps_loads, placement.scenario.cluster.link_bytes_per_s
    total_bytes = sum(load.traffic_bytes for load in loads) or 1
    rates = [links.get(load.task.host, 0) for load in loads]
    if not all(rates) or len(set(rates)) < 2:
        hot = placement.hot
        return Heat(hot, hot.traffic_bytes / total_bytes, placement.imbalance["traffic"], None)
    hot, rate = max(
        zip(loads, rates, strict=True), key=lambda each: each[0].traffic_bytes / each[1]
    )
    share = hot.traffic_bytes / total_bytes
    return Heat(hot, share, share * sum(rates) / rate, rate)


def diagnosis(placement: Placement) -> Finding:
    """What is most wrong with a placement, and why."""
    return _heat(placement) if placement.fits else _overflow(placement)


def memory_verdict(placement: Placement) -> Finding | None:
    """About the fullest task, where memory is declared."""
    declared = [
        (load.needed_bytes / memory_bytes, memory_bytes, load)
        for load in placement.loads
        if load.shards and (memory_bytes := load.task.hardware.memory_bytes)
    ]
    if not declared:
        return None
    _, memory_bytes, load = max(declared, key=lambda entry: entry[0])
    values = {
        "task": load.task.label,
        "fits": placement.fits,
        "needed_bytes": load.needed_bytes,
        "memory_bytes": memory_bytes,
    }
    return Finding("fullest_task", values, load.task.device)


def _overflow(placement: Placement) -> Finding:
    over = sorted((e for e in placement.loads if e.excess_bytes), key=lambda e: -e.excess_bytes)
    largest = max(over[0].shards, key=lambda shard: shard.bytes, default=None)
    values = {
        "excess_bytes": {load.task.label: load.excess_bytes for load in over},
        "largest": largest and largest.name,
    }
    return Finding("overflowing_tasks", values, over[0].task.device)


def _heat(placement: Placement) -> Finding:
    heat = heat_of(placement)
    task = heat.load.task
    if len(placement.ps_loads) < 2:
        return Finding("one_holder", {"task": task.label}, task.device)
    if heat.is_even:
        return Finding("no_hot_ps", {"links_differ": bool(heat.link_bytes_per_s)})
    shards = sorted(heat.load.shards, key=lambda shard: -shard.traffic_bytes)
    total_bytes = sum(shard.traffic_bytes for shard in shards)
    heavy = [shard for shard in shards if shard.traffic_bytes >= shards[0].traffic_bytes / 4]
    if shards[0].traffic_bytes >= total_bytes / 2:
        heavy = shards[:1]
    values = {
        "task": task.label,
        "share": heat.share,
        "ratio": heat.ratio,
        "link_bytes_per_s": heat.link_bytes_per_s,
        "heaviest": shards[0].name,
        "heavy": len(heavy),
        "heavy_share": sum(shard.traffic_bytes for shard in heavy) / total_bytes,
    }
    return Finding("hot_ps", values, task.device, shards[0].name)
