"""When a task does not fit in its memory: by how much, and why."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from simulator.finding import Finding
from simulator.placement.constraints import group_heads
from simulator.placement.demand import Demands
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement
from simulator.placement.shards import Shard


class _Group(NamedTuple):
    """A shard, with all that is colocated with it."""

    first: Shard
    members: int
    needed_bytes: int
    load: TaskLoad
    is_pinned: bool


def overfull_tasks(placement: Placement) -> Iterator[Finding]:
    demands = Demands(placement.scenario)
    for load in placement.loads:
        if load.excess_bytes:
            largest = heapq.nlargest(3, load.shards, key=demands.stored_bytes)
            values = {
                "task": load.task.label,
                "needed_bytes": load.needed_bytes,
                "excess_bytes": load.excess_bytes,
                "largest": [(shard.name, demands.stored_bytes(shard)) for shard in largest],
            }
            name = largest[0].name if largest else None
            yield Finding("out_of_memory", values, load.task.device, name)


def why_no_plan_fits(placement: Placement) -> Iterator[Finding]:
    """Names the largest thing on an overfull task, and the room that the planner had for it."""
    if placement.fits or not placement.minds_memory or not (groups := _overflowing(placement)):
        return
    group = max(_over_pinned(groups) or groups, key=lambda each: each.needed_bytes)
    open_to_it = [group.load] if group.is_pinned else placement.ps_loads
    free_bytes = max(
        _memory_bytes(load) - load.needed_bytes + group.needed_bytes * (load is group.load)
        for load in open_to_it
    )
    values = {
        "name": group.first.name,
        "num_colocated": group.members - 1,
        "needed_bytes": group.needed_bytes,
        "pinned_to": group.load.task.label if group.is_pinned else None,
        "free_bytes": max(free_bytes, 0),
        "all_needed_bytes": sum(load.needed_bytes for load in placement.ps_loads),
        "all_memory_bytes": sum(map(_memory_bytes, placement.ps_loads)),
    }
    yield Finding("no_room", values, group.load.task.device, group.first.variable_name)


def is_beyond_more_ps(placement: Placement) -> bool:
    """Whether pins alone overfill a task, or one piece is too large for every ps."""
    groups, roomiest = _overflowing(placement), max(map(_memory_bytes, placement.ps_loads))
    return bool(_over_pinned(groups)) or any(group.needed_bytes > roomiest for group in groups)


def _memory_bytes(load: TaskLoad) -> float:
    return load.task.hardware.memory_bytes or math.inf


def _overflowing(placement: Placement) -> list[_Group]:
    """What the overfull tasks hold."""
    overfull = {load.task.device: load for load in placement.loads if load.excess_bytes}
    shards, constraints, demands = (
        placement.shards,
        placement.constraints,
        Demands(placement.scenario),
    )
    groups: dict[int, _Group] = {}
    for index, head in enumerate(group_heads(constraints)):
        if load := overfull.get(placement.holders[index].device):
            group = groups.get(head) or _Group(shards[head], 0, 0, load, False)
            groups[head] = group._replace(
                members=group.members + 1,
                needed_bytes=group.needed_bytes + demands.of(shards[index]).needed_bytes,
                is_pinned=group.is_pinned or bool(constraints[constraints[index].leaders[0]].pin),
            )
    return list(groups.values())


def _over_pinned(groups: list[_Group]) -> list[_Group]:
    """The pinned groups of the tasks that those alone overfill."""
    pinned = [group for group in groups if group.is_pinned]
    totals: Counter[str] = Counter()
    for group in pinned:
        totals[group.load.task.device] += group.needed_bytes
    return [each for each in pinned if totals[each.load.task.device] > _memory_bytes(each.load)]
