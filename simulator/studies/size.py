"""One placement rule on clusters of several sizes."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

from simulator.config.scenario import Scenario
from simulator.parsing.errors import InputError, did_you_mean, quoted
from simulator.parsing.limits import check_limit
from simulator.parsing.units import format_count, format_money
from simulator.placement.choice import choose_strategy
from simulator.placement.shards import make_shards
from simulator.step.usage import Usages, is_replicated
from simulator.studies.counts import MAX_SIZES, Counts, checked_counts, resized
from simulator.studies.sizing import Goal, Sizing
from simulator.studies.study import try_more_shards
from simulator.studies.trial import (
    NOISE,
    Progress,
    Trial,
    attempt,
    counted,
    has_link_rates,
    sort_out,
)
from strategies import Strategy

_USUAL_MAX_PS = 16
_MAX_DEFAULT_PS = 1024
_FEWER = 0.85
"""A smaller cut in the workers is as fast, within noise, even where each of them counts."""


def size(
    scenario: Scenario,
    ps: Counts | None = None,
    workers: Counts | None = None,
    *,
    target_step_s: float | None = None,
    goal: Goal | None = None,
    budget: float | None = None,
    strategy: str | Strategy | None = None,
    progress: Progress | None = None,
) -> Sizing:
    """Place and predict every pair of a ps count and a count of the tasks that train.

    By default those are 1 to 16 ps, or more for a large cluster or model, with the config's
    workers, or as many as `budget` pays for in an hour; then fewer workers, where they are as fast.
    `goal` is "fastest", "cheapest" or "smallest"; by default, the smallest that is nearly fastest.
    """
    choose_strategy(scenario, strategy)  # a slip here is bad input, not a size that fails
    ps_counts = _ps_counts(scenario, ps)
    worker_counts = checked_counts(len(scenario.workers) if workers is None else workers, "workers")
    check_limit(len(ps_counts) * len(worker_counts), MAX_SIZES, "cluster sizes")
    largest = resized(scenario, ps_counts[-1], worker_counts[-1])
    check_aims(largest, target_step_s, goal, budget)
    pairs = [(count, num_ps) for count in worker_counts for num_ps in ps_counts]
    if budget is not None:
        pairs = _affordable(scenario, pairs, budget, may_shrink=workers is None)
    sizes = {_label(num_ps, count): (num_ps, count) for count, num_ps in pairs}
    predicts = has_link_rates(largest)
    outcomes = [
        attempt(label, resized(scenario, *sizes[label]), strategy, predicts=predicts)
        for label in counted(sizes, progress, "Placing")
    ]
    rows, failures = sort_out(outcomes)
    aims: dict[str, Any] = {"target_step_s": target_step_s, "goal": goal, "budget": budget}
    sizing = Sizing(scenario=scenario, rows=rows, failures=failures, **aims)
    widest = [row for row in rows if row.workers == sizing.shown.workers][-1]
    baseline = min((widest, sizing.shown), key=lambda row: row.slowness)
    tries_fewer = workers is None and predicts and sizing.recommended
    tried = dict.fromkeys([sizing.current, sizing.recommended] if tries_fewer else [])
    leaner = {row: lean for row in tried if row and (lean := _leanest(row, strategy))}
    return replace(
        sizing,
        rows=(*rows, *leaner.values()) if ps is None else rows,  # given counts decide the rows
        leaner=leaner,
        too_few_shards=try_more_shards(widest, strategy, baseline),
    )


def _label(num_ps: int, workers: int) -> str:
    return (f"{num_ps:,} ps and " if num_ps else "") + format_count(workers, "worker")


def _fewest_workers(scenario: Scenario) -> int:
    others = sum(task.job != "worker" for task in scenario.workers)
    return max(others, scenario.workload.backup_workers + 1)


def _leanest(row: Trial, strategy: str | Strategy | None) -> Trial | None:
    """The fewest workers that are as fast on the same ps. Usually one try shows there are none."""
    scenario = row.placement.scenario

    @cache
    def as_fast(count: int) -> Trial | None:
        smaller = resized(scenario, row.ps, count)
        tried = attempt(_label(row.ps, count), smaller, strategy, predicts=True)
        if not (isinstance(tried, Trial) and tried.fits):
            return None
        return tried if tried.slowness <= row.slowness * (1 + NOISE) else None

    counts = range(_fewest_workers(scenario), math.floor(row.workers * _FEWER) + 1)
    if not (row.fits and counts and as_fast(counts[-1])):
        return None
    return as_fast(counts[bisect_left(counts, True, key=lambda count: bool(as_fast(count)))])


def _affordable(
    scenario: Scenario, pairs: list[tuple[int, int]], budget: float, *, may_shrink: bool
) -> list[tuple[int, int]]:
    """Of pairs of a worker count and a ps count. Each may get fewer workers, to stay within it."""

    def per_hour(num_ps: int, count: int) -> float:
        return round(resized(scenario, num_ps, count).cost_per_hour or 0, 9)

    found, fewest = [], _fewest_workers(scenario)
    for count, num_ps in pairs:
        counts = range(fewest if may_shrink else count, count + 1)
        if within := bisect_right(counts, budget, key=partial(per_hour, num_ps)):
            found.append((counts[within - 1], num_ps))
    if not found:
        count, num_ps = fewest if may_shrink else pairs[0][0], pairs[0][1]
        raise InputError(
            f"No size is within the budget of {format_money(budget)} an hour. The smallest, "
            f"{_label(num_ps, count)}, costs {format_money(per_hour(num_ps, count))}."
        )
    return sorted(found)


def check_aims(scenario: Scenario, target_s: object, goal: object, budget: object) -> None:
    if target_s is not None and not (isinstance(target_s, int | float) and 0 < target_s < math.inf):
        raise InputError(
            f"The target step time is {quoted(target_s)}. Give a number of seconds above 0."
        )
    if budget is not None and not (isinstance(budget, int | float) and 0 < budget < math.inf):
        raise InputError(f"The budget is {quoted(budget)}. Give an hour's cost above 0, like 12.")
    if goal not in (None, *get_args(Goal)):
        raise InputError(f"{quoted(goal)} is not a goal. {did_you_mean(str(goal), get_args(Goal))}")
    if (target_s or goal in ("fastest", "cheapest")) and not has_link_rates(scenario):
        raise InputError(
            f"{'A target step time' if target_s else f'The goal `{goal}`'} needs every task's link "
            "rate. Add `--set hardware.default.network=10Gbit/s`, with your own rate."
        )
    if (budget or goal == "cheapest") and scenario.cost_per_hour is None:
        raise InputError(
            f"{'A budget' if budget else 'The goal `cheapest`'} needs the hourly price of every ps "
            "and worker. Add `--set hardware.default.price=0.40`, with your own price."
        )


def _ps_counts(scenario: Scenario, ps: Counts | None) -> list[int]:
    if scenario.workload.uses_ps:
        return _default_ps_counts(scenario) if ps is None else checked_counts(ps, "ps")
    if ps is not None:
        raise InputError("All-reduce uses no ps, so there is no ps count to try. Vary the workers.")
    return [0]


def _default_ps_counts(scenario: Scenario) -> list[int]:
    """They reach twice what the config has or memory calls for; past 16, in growing strides."""
    own = len(scenario.cluster.ps)
    most = min(2 * max(own, _ps_for_memory(scenario)), _MAX_DEFAULT_PS)
    counts, count = {*range(1, _USUAL_MAX_PS + 1), own} - {0}, _USUAL_MAX_PS
    while count < most:
        counts.add(count := count + (1 << (count.bit_length() - 2)))  # 24, 32, 48, 64, 96
    return sorted(counts)


def _ps_for_memory(scenario: Scenario) -> int:
    memories = [task.usable_bytes for task in scenario.cluster.ps]
    if not any(memories):
        return 0
    shards = (s for s in make_shards(scenario, {}) if not is_replicated(scenario, s.variable))
    needed_bytes = sum(each.needed_bytes for each in map(Usages(scenario).memory, shards))
    return math.ceil(needed_bytes / min(filter(None, memories)))
