"""Sentences that the terminal, the page and notebooks share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from simulator.parsing.units import format_bytes, format_count

if TYPE_CHECKING:
    from simulator.config.scenario import Scenario
    from simulator.placement.placement import Placement


def printable(text: str) -> str:
    r"""A user's text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def model_summary(scenario: Scenario) -> str:
    variables = scenario.model.variables
    size = format_bytes(sum(variable.bytes for variable in variables))
    return f"{scenario.model.name} ({format_count(len(variables), 'variable')}, {size})"


def cluster_summary(scenario: Scenario) -> str:
    return f"{len(scenario.cluster.ps):,} ps and {format_count(len(scenario.workers), 'worker')}"


def settings_summary(placement: Placement) -> str:
    workload, parts = placement.scenario.workload, [placement.strategy]
    if placement.partitioner != "none":
        parts.append(f"{format_count(len(placement.shards), 'piece')} ({placement.partitioner})")
    if placement.scenario.placement.rules == "v2":
        parts.append("v2 rules")
    return ", ".join([*parts, workload.mode, workload.schedule, workload.optimizer.name])


def hot_summary(placement: Placement) -> str:
    """Which ps is hot, or that none is."""
    hot, loads = placement.hot, placement.ps_loads
    if len(loads) < 2:
        return f"{hot.task.label} holds everything."
    if is_even(placement):
        return "No ps is hot: the traffic is even."
    share = hot.traffic_bytes / sum(load.traffic_bytes for load in loads)
    return (
        f"{hot.task.label} is hot: it carries {share:.1%} of the traffic, "
        f"{placement.imbalance['traffic']:.2f} times its even share."
    )


def is_even(placement: Placement) -> bool:
    return placement.imbalance["traffic"] < 1.05
