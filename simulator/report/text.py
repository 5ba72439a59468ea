"""Names made safe to show, and the titles that reports share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from simulator.config.scenario import Scenario
from simulator.parsing.units import format_bytes, format_count
from simulator.placement.placement import Placement
from simulator.report.view import Worded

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


def warning_lines(warnings: Iterable[Worded]) -> Iterator[str]:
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


def format_speed(per_s: float) -> str:
    return f"{per_s:,.0f}" if per_s >= 100 else f"{per_s:.3g}"
