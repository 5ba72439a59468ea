"""One placement rule on clusters of several sizes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

from simulator.cluster.cluster import Cluster
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.config.scenario import Scenario
from simulator.parsing.errors import InputError, quoted
from simulator.parsing.limits import check_limit
from simulator.parsing.units import format_count
from simulator.placement.choice import choose_strategy
from simulator.placement.demand import Demands
from simulator.placement.shards import make_shards
from simulator.studies.counts import MAX_SIZES, Counts, checked_counts
from simulator.studies.sizing import Sizing
from simulator.studies.trial import (
    ADD_A_LINK_RATE,
    Progress,
    attempt,
    counted,
    has_link_rates,
    sort_out,
)
from strategies import Strategy

_USUAL_MOST_PS = 16
_MOST_DEFAULT_PS = 1024
_WEAKEST = {"network_bytes_per_s": min, "latency_s": max, "memory_bytes": min, "cores": min}


def size(
    scenario: Scenario,
    ps: Counts | None = None,
    workers: Counts | None = None,
    *,
    target_step_s: float | None = None,
    strategy: str | Strategy | None = None,
    progress: Progress | None = None,
) -> Sizing:
    """Place and predict every pair of a ps count and a count of the tasks that train.

    By default those are 1 to 16 ps, or more for a large cluster or model, and the config's workers.
    """
    choose_strategy(scenario, strategy)  # a slip here is bad input, not a size that fails
    ps_counts = _default_ps_counts(scenario) if ps is None else checked_counts(ps, "ps")
    worker_counts = checked_counts(len(scenario.workers) if workers is None else workers, "workers")
    check_limit(len(ps_counts) * len(worker_counts), MAX_SIZES, "cluster sizes")
    _check_target(target_step_s)
    sizes = {
        f"{num_ps:,} ps and {format_count(num_workers, 'worker')}": (num_ps, num_workers)
        for num_workers in worker_counts
        for num_ps in ps_counts
    }
    predicts = has_link_rates(_resized(scenario, ps_counts[-1], worker_counts[-1]))
    if target_step_s and not predicts:
        raise InputError(f"A target step time needs every task's link rate. {ADD_A_LINK_RATE}")
    outcomes = [
        attempt(label, _resized(scenario, *sizes[label]), strategy, predicts=predicts)
        for label in counted(sizes, progress, "Placing")
    ]
    rows, failures = sort_out(outcomes)
    return Sizing(scenario, rows, target_step_s, failures)


def _check_target(target_s: object) -> None:
    if target_s is not None and not (isinstance(target_s, int | float) and 0 < target_s < math.inf):
        raise InputError(
            f"The target step time is {quoted(target_s)}. Give a number of seconds above 0."
        )


def _resized(scenario: Scenario, num_ps: int, num_workers: int) -> Scenario:
    """A chief that trains is one of the workers, and is never the one to go."""
    others = sum(task.job != "worker" for task in scenario.workers)
    if num_workers < others:
        raise InputError(
            f"{others} tasks train outside the worker job, so there cannot be "
            f"{format_count(num_workers, 'worker')}. Ask for {others} or more."
        )
    cluster = _with_count(scenario.cluster, "ps", num_ps)
    return replace(scenario, cluster=_with_count(cluster, "worker", num_workers - others))


def _with_count(cluster: Cluster, job: str, count: int) -> Cluster:
    """Hardware declared for each task, but not for the job, passes to new tasks at its weakest."""
    declared = [task.hardware for task in cluster.job(job)]
    weakest = {
        field: pick(values)
        for field, pick in _WEAKEST.items()
        if (values := [getattr(each, field) for each in declared]) and None not in values
    }
    resized = cluster.resized(job, count)
    rules = [
        (DeviceSpec(job=job, task=task.index), Hardware(**weakest).overlaid(task.hardware))
        for task in resized.job(job)[len(declared) :]
        if any(getattr(task.hardware, field) is None for field in weakest)
    ]
    return replace(resized, hardware=(*resized.hardware, *rules))


def _default_ps_counts(scenario: Scenario) -> list[int]:
    """Up to twice what the config has, or what memory calls for; past 16, in growing strides."""
    own = len(scenario.cluster.ps)
    most = min(2 * max(own, _ps_for_memory(scenario)), _MOST_DEFAULT_PS)
    counts = {*range(1, _USUAL_MOST_PS + 1), own} - {0}
    return sorted(counts.union(_strides_up_to(most)))


def _strides_up_to(most: int) -> Iterable[int]:
    """
    >>> list(_strides_up_to(50)), list(_strides_up_to(16))
    ([24, 32, 48, 64], [])
    """
    count = _USUAL_MOST_PS
    while count < most:
        count += 1 << (count.bit_length() - 2)
        yield count


def _ps_for_memory(scenario: Scenario) -> int:
    memories = [task.hardware.memory_bytes for task in scenario.cluster.ps]
    if not any(memories):
        return 0
    demands = map(Demands(scenario).of, make_shards(scenario, {}))
    needed_bytes = sum(each.stored_bytes + each.in_flight_bytes for each in demands)
    return math.ceil(needed_bytes / min(filter(None, memories)))
