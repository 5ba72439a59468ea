"""The task counts of a sweep, as people type them, and a scenario on that many tasks."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from simulator.cluster.cluster import Cluster
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.config.scenario import Scenario
from simulator.parsing.errors import InputError, Location, located, quoted
from simulator.parsing.limits import MAX_TASKS
from simulator.parsing.units import format_count

MAX_SIZES = 1024
_ITEM = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?")
_EXAMPLE = "Write counts like 8, or 1-16, or 2,4,8, or 4-32:4 for every fourth."
_WORST = {
    "network_bytes_per_s": min,
    "latency_s": max,
    "memory_bytes": min,
    "reserved_bytes": max,
    "cores": min,
    "accelerators": min,
    "price_per_hour": max,
    "mean_lifetime_s": min,
}

Counts = int | str | Iterable[int]


def checked_counts(counts: Counts, where: str) -> list[int]:
    """Returns them in rising order, each once.

    >>> checked_counts("16, 1..3, 4 - 12:4", "--ps"), checked_counts(range(2, 0, -1), "ps")
    ([1, 2, 3, 4, 8, 12, 16], [1, 2])
    """
    with located(Location(where)):
        given = _parsed(counts) if isinstance(counts, str) else counts
        values = list(islice(given, MAX_SIZES + 1)) if isinstance(given, Iterable) else [given]
        if not 1 <= len(values) <= MAX_SIZES:
            raise InputError(f"there must be from 1 to {MAX_SIZES:,} counts. {_EXAMPLE}")
        return sorted({_checked(value) for value in values})


def _parsed(text: str) -> Iterator[int]:
    dashed = re.sub(r"\.\.|\N{EN DASH}", "-", " ".join(text.strip("[] ").split()))
    for item in re.sub(" ?- ?", "-", dashed).replace(",", " ").split():
        if not (match := _ITEM.fullmatch(item)):
            raise InputError(f"{quoted(item)} is not a count or a range. {_EXAMPLE}")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise InputError(f"{quoted(item)} runs backwards. Write {last}-{first}.")
        yield from range(first, last + 1, int(match[3] or 1))


def _checked(count: int) -> int:
    if not hasattr(count, "__index__") or not 1 <= count <= MAX_TASKS:
        raise InputError(f"{quoted(count)} is not a count from 1 to {MAX_TASKS:,}. {_EXAMPLE}")
    return operator.index(count)


def resized(scenario: Scenario, num_ps: int, num_workers: int) -> Scenario:
    """A chief that trains is one of the workers, and is never the one to go."""
    scenario = replace(scenario, cluster=_with_count(scenario.cluster, "ps", num_ps))
    others = sum(task.job != "worker" for task in scenario.workers)
    if num_workers < others:
        raise InputError(
            f"{others} tasks train outside the worker job, so there cannot be "
            f"{format_count(num_workers, 'worker')}. Ask for {others} or more."
        )
    return replace(scenario, cluster=_with_count(scenario.cluster, "worker", num_workers - others))


def _with_count(cluster: Cluster, job: str, count: int) -> Cluster:
    """Hardware declared for each task, but not for the job, passes to new tasks at its worst.

    Racks have no worst, so new tasks repeat the pattern of the old ones.
    """
    declared = [task.hardware for task in cluster.job(job)]
    worst = {
        field: pick(values)
        for field, pick in _WORST.items()
        if (values := [getattr(each, field) for each in declared]) and None not in values
    }
    larger, rules = cluster.resized(job, count), []
    for position, task in enumerate(larger.job(job)[len(declared) :] if declared else ()):
        inherited = Hardware(**worst, rack=declared[position % len(declared)].rack)
        if (hardware := inherited.overlaid(task.hardware)) != task.hardware:
            rules.append((DeviceSpec(job=job, task=task.index), hardware))
    return replace(larger, hardware=(*larger.hardware, *rules))
