"""The smallest changes that make a placement fit. Each is placed before it is advised."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.config.scenario import Scenario
from simulator.parsing.limits import MAX_TASKS
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_bytes_up, parse_bytes
from simulator.placement.assign import what_if
from simulator.placement.choice import BALANCED, Choice
from simulator.placement.memory import is_beyond_more_ps
from simulator.placement.placement import Placement
from strategies.partitioners import Auto

# The search for a ps count places about this many pieces, over all its tries.
_EFFORT = 5_000
_MOST_TRIES = 48


class _Remedy(NamedTuple):
    added_bytes: int
    """Of memory, over the whole cluster: what makes one change smaller than another."""
    change: str


class _Way(NamedTuple):
    """A way to place, and the flags that ask for it."""

    scenario: Scenario
    choice: Choice
    flags: str


def remedy_warnings(placement: Placement, choice: Choice) -> Iterator[Notice]:
    if placement.fits:
        return
    remedies = [*_other_plans(placement, choice), _more_memory(placement, choice)]
    first, *others = (each.change for each in sorted(remedies, key=lambda each: each.added_bytes))
    message = f"The smallest change found that fits: {first}."
    yield Notice("would_fit", message + (f" Others: {'; '.join(others)}." if others else ""))


def _other_plans(placement: Placement, choice: Choice) -> Iterator[_Remedy]:
    scenario = placement.scenario
    if not scenario.cluster.ps or all(each.pin for each in placement.constraints):
        return
    if choice.is_built_in:
        yield from _more_ps(_Way(scenario, choice, ""), placement)
    ways = list(_planned_ways(scenario, choice))
    for way in ways:
        if (tried := what_if(way.scenario, way.choice)) and tried.fits:
            yield _Remedy(0, f"{way.flags} on the same cluster")
            return
    if ways:
        yield from _more_ps(ways[-1], placement)


def _planned_ways(scenario: Scenario, choice: Choice) -> Iterator[_Way]:
    """`balanced` as configured, then free to split."""
    flags = [] if choice == BALANCED else ["--strategy balanced"]
    if flags:
        yield _Way(scenario, BALANCED, f"`{flags[0]}`")
    if scenario.placement.partitioner not in (None, Auto()):
        free = replace(scenario, placement=replace(scenario.placement, partitioner=Auto()))
        yield _Way(free, BALANCED, f"`{' '.join([*flags, '--set placement.partitioner=auto'])}`")


def _more_ps(way: _Way, placement: Placement) -> Iterator[_Remedy]:
    """Counts up from the least that has the memory in all. Strides grow, and are then halved."""
    cluster = way.scenario.cluster
    each_bytes = cluster.resized("ps", len(cluster.ps) + 1).ps[-1].hardware.memory_bytes
    if not each_bytes:
        return  # a new ps has no declared memory, so anything would seem to fit there
    needed_bytes = sum(load.needed_bytes for load in placement.ps_loads)
    memory_bytes = sum(task.hardware.memory_bytes or needed_bytes for task in cluster.ps)
    failed = len(cluster.ps) + max(0, math.ceil((needed_bytes - memory_bytes) / each_bytes) - 1)
    fitting = 0
    for tries in range(max(2, min(_MOST_TRIES, _EFFORT // len(placement.shards)))):
        count = (failed + fitting) // 2 if fitting else failed + 1 + tries // 12
        if count == failed or count + len(cluster.tasks) - len(cluster.ps) > MAX_TASKS:
            break
        tried = what_if(replace(way.scenario, cluster=cluster.resized("ps", count)), way.choice)
        failed, fitting = (failed, count) if tried and tried.fits else (count, fitting)
        if tried and is_beyond_more_ps(tried):
            break
    if fitting:
        change = f"{fitting:,} ps" + (f" with {way.flags}" if way.flags else "")
        yield _Remedy((fitting - len(cluster.ps)) * each_bytes, change)


def _more_memory(placement: Placement, choice: Choice) -> _Remedy:
    """Only the planner looks at memory, so only its answer can change with it."""
    needed_bytes = max(load.needed_bytes for load in placement.loads if load.excess_bytes)
    margin = 0.0
    while True:
        size = format_bytes_up(needed_bytes * (1 + margin))
        scenario, remedy = _with_memory(placement, size)
        is_planned = choice == BALANCED or (choice.is_built_in and placement.partitioner == "auto")
        if not is_planned or not (tried := what_if(scenario, choice)) or tried.fits:
            return remedy
        margin = 2 * margin or 0.005


def _with_memory(placement: Placement, size: str) -> tuple[Scenario, _Remedy]:
    """With at least `size` on every task that can hold variables."""
    cluster, size_bytes = placement.scenario.cluster, parse_bytes(size)
    lacking = {
        load.task: size_bytes - memory_bytes
        for load in placement.server_loads
        if (memory_bytes := load.task.hardware.memory_bytes or size_bytes) < size_bytes
    }
    more = Hardware(memory_bytes=size_bytes)
    rules = [(DeviceSpec(job=task.job, task=task.index), more) for task in lacking]
    raised = replace(cluster, hardware=(*cluster.hardware, *rules))
    where = " and ".join(f"each {job}" for job in dict.fromkeys(task.job for task in lacking))
    where = next(iter(lacking)).label if len(lacking) == 1 else where
    remedy = _Remedy(sum(lacking.values()), f"{size} of memory on {where}")
    return replace(placement.scenario, cluster=raised), remedy
