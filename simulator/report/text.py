"""Sentences that the terminal, the page and notebooks share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count, format_rate, format_seconds
from simulator.report.heat import heat_of

if TYPE_CHECKING:
    from simulator.config.scenario import Scenario
    from simulator.engines.result import Result
    from simulator.parsing.notice import Notice
    from simulator.placement.bound import Bound
    from simulator.placement.load import TaskLoad
    from simulator.placement.moves import Moves
    from simulator.placement.placement import Placement

_MOST_NAME_CHARACTERS = 44
_MOST_WARNINGS_OF_A_KIND = 3


def printable(text: str) -> str:
    r"""A user's text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(name: str) -> str:
    """Printable, and cut in the middle, since names differ at both ends."""
    text, half = printable(name), _MOST_NAME_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[: half - 1]}…{text[-half:]}"


def warning_lines(warnings: Iterable[Notice]) -> Iterator[str]:
    """The first few of each kind."""
    seen: Counter[str] = Counter()
    for warning in warnings:
        seen[warning.code] += 1
        if seen[warning.code] <= _MOST_WARNINGS_OF_A_KIND:
            yield printable(warning.message)
    for code, count in seen.items():
        if (hidden := count - _MOST_WARNINGS_OF_A_KIND) > 0:
            yield f"{hidden:,} more of the kind {code}; `--json` lists them all."


def model_summary(scenario: Scenario) -> str:
    variables = scenario.model.variables
    size = format_bytes(sum(variable.bytes for variable in variables))
    return f"{scenario.model.name} ({format_count(len(variables), 'variable')}, {size})"


def cluster_summary(scenario: Scenario) -> str:
    return f"{len(scenario.cluster.ps):,} ps and {format_count(len(scenario.workers), 'worker')}"


def scenario_summary(scenario: Scenario) -> str:
    return f"{model_summary(scenario)} on {cluster_summary(scenario)}"


def settings_summary(placement: Placement) -> str:
    workload, parts = placement.scenario.workload, [placement.strategy]
    if placement.partitioner != "none":
        parts.append(f"{format_count(len(placement.shards), 'piece')} ({placement.partitioner})")
    if placement.scenario.placement.rules == "v2":
        parts.append("v2 rules")
    return ", ".join([*parts, workload.mode, workload.schedule, workload.optimizer.name])


def hot_summary(placement: Placement) -> str:
    """Which ps is hot, or that none is."""
    heat = heat_of(placement)
    label, rate = heat.load.task.label, heat.link_bytes_per_s
    if len(placement.ps_loads) < 2:
        return f"{label} holds everything."
    if heat.is_even:
        return f"No ps is hot: the traffic {'follows the link rates' if rate else 'is even'}."
    due = f"the share for its {format_rate(rate)} link" if rate else "its even share"
    return (
        f"{label} is hot: it carries {heat.share:.1%} of the traffic, {heat.ratio:.2f} times {due}."
    )


def bound_summary(bound: Bound) -> str:
    return (
        f"Busiest ps: {bound.format(bound.achieved)} of work a step; bound for these pieces "
        f"{bound.format(bound.lower)}, gap {bound.gap:.1%}"
    )


def moves_summary(moved: Moves) -> str:
    parts = [f"{format_bytes(moved.bytes)} moves ({moved.share:.1%} of the weights and slots)"]
    if not moved.bytes:
        parts = ["nothing moves"]
    if moved.added_bytes:
        parts.append(f"{format_bytes(moved.added_bytes)} is new")
    if moved.removed_bytes:
        parts.append(f"{format_bytes(moved.removed_bytes)} is dropped")
    return f"From the old plan, {', '.join(parts)}."


def diagnosis(placement: Placement) -> str:
    """What is most wrong with a placement, and why."""
    if not placement.fits:
        load = max(placement.loads, key=lambda each: each.excess_bytes)
        largest = max(load.shards, key=lambda shard: shard.bytes, default=None)
        why = f"; the largest there is {quoted(largest.name)}" if largest else ""
        return f"{load.task.label} is {format_bytes(load.excess_bytes)} over its memory{why}."
    heat = heat_of(placement)
    if heat.is_even:
        return hot_summary(placement)
    return f"{hot_summary(placement).removesuffix('.')}, because {_cause_of_heat(heat.load)}."


def _cause_of_heat(hot: TaskLoad) -> str:
    shards = sorted(hot.shards, key=lambda shard: -shard.traffic_bytes)
    total_bytes = sum(shard.traffic_bytes for shard in shards)
    first, share = quoted(shards[0].name), shards[0].traffic_bytes / total_bytes
    if share >= 0.5:
        return f"{first} alone is {share:.0%} of that"
    heavy = [shard for shard in shards if shard.traffic_bytes >= shards[0].traffic_bytes / 4]
    share = sum(shard.traffic_bytes for shard in heavy) / total_bytes
    held = f"{len(heavy):,} heavy variables, led by {first}," if len(heavy) > 1 else f"{first},"
    return f"it got {held} making up {share:.0%} of that"


def time_source(result: Result) -> str:
    if result.engine != "run":
        return "predicted"
    scale = result.details.entries().get("scale", 1)
    return "measured on Ray" if scale == 1 else f"measured on Ray at scale {scale:g}"


def timing_summary(result: Result) -> str:
    return f"A step takes {format_seconds(result.timing.step_s)} ({time_source(result)})."
