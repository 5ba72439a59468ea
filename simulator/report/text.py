"""Names made safe to show, and the titles that reports share."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix

from simulator.config.scenario import Scenario
from simulator.findings.finding import Finding
from simulator.parsing.units import format_bytes, format_count
from simulator.placement.placement import Placement
from simulator.rules import DEFAULT_RULES

_MAX_NAME_CHARACTERS = 44
_SHARED_CHARACTERS_KEPT = 12
_MAX_WARNINGS_OF_A_KIND = 3


def printable(text: str) -> str:
    r"""A user's text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(name: str, most: int = _MAX_NAME_CHARACTERS) -> str:
    """Printable, and cut in the middle, since names differ at both ends."""
    text, half = printable(name), most // 2
    return text if len(text) <= 2 * half else f"{text[: half - 1]}…{text[-half:]}"


def distinct_labels(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Short labels by name. Names that would look alike are shown from where they differ.

    >>> names = ["encoder/" * 4 + f"layer_{n}" + "/attention" * 2 + "/w" for n in (1, 2)]
    >>> list(distinct_labels(names).values())
    ['…coder/layer_1/attention/attention/w', '…coder/layer_2/attention/attention/w']
    """
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shortened(name)].append(name)
    labels, seen = {}, Counter(taken)
    for group in alike.values():
        shared = len(commonprefix(group)) if len(group) > 1 else 0  # noqa: RUF071
        start = max(shared - _SHARED_CHARACTERS_KEPT, 0)
        for name in group:
            seen[label := shortened("…" * bool(start) + name[start:])] += 1
            labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels


def warning_lines(warnings: Iterable[Finding]) -> Iterator[str]:
    """The first few of each kind."""
    seen: Counter[str] = Counter()
    for warning in warnings:
        seen[warning.code] += 1
        if seen[warning.code] <= _MAX_WARNINGS_OF_A_KIND:
            yield printable(warning.message)
    for code, count in seen.items():
        if (hidden := count - _MAX_WARNINGS_OF_A_KIND) > 0:
            yield f"`--json` lists {format_count(hidden, 'more warning')} with the code {code}."


def model_summary(scenario: Scenario) -> str:
    variables = scenario.model.variables
    size = format_bytes(sum(variable.bytes for variable in variables))
    return f"{scenario.model.name} ({format_count(len(variables), 'variable')}, {size})"


def cluster_summary(scenario: Scenario) -> str:
    cluster, workers = scenario.cluster, format_count(len(scenario.workers), "worker")
    if (accelerators := sum(task.accelerators for task in scenario.workers)) > len(
        scenario.workers
    ):
        workers += f" with {accelerators:,} accelerators"
    racks = len(set(cluster.rack_of_host.values()) - {None})
    where = f" in {racks:,} racks" if racks > 1 else ""
    return f"{len(cluster.ps):,} ps and {workers}{where}" if cluster.ps else workers + where


def scenario_summary(scenario: Scenario) -> str:
    return f"{model_summary(scenario)} on {cluster_summary(scenario)}"


def settings_summary(placement: Placement) -> str:
    workload = placement.scenario.workload
    parts: list[str] = [workload.architecture] * workload.replicates
    if workload.uses_ps:
        parts.append(placement.strategy)
    if placement.partitioner != "none":
        parts.append(f"{format_count(len(placement.shards), 'piece')} ({placement.partitioner})")
    if (rules := placement.scenario.rules.name) != DEFAULT_RULES:
        parts.append(f"{rules} rules")
    mode: str = workload.mode
    if workload.backup_workers:
        mode += f" with {format_count(workload.backup_workers, 'backup worker')}"
    trained = (each for each in placement.scenario.model.variables if each.trainable)
    optimizers = dict.fromkeys((each.optimizer or workload.optimizer).name for each in trained)
    wire = workload.wire_dtype and f"{workload.wire_dtype} in transit"
    return ", ".join(
        filter(None, [*parts, mode, workload.schedule, " and ".join(optimizers), wire])
    )


def rounded(value: float, error: float) -> float:
    """To the digits that a relative error leaves meaning in: two at least, and three at most.

    >>> rounded(2916.4, 0.1), rounded(1164.0, 0.03), rounded(8764.0, 0.03), rounded(8764.0, 0)
    (2900.0, 1160.0, 8800.0, 8760.0)
    """
    if not value:
        return value
    last_digit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{value:.{3 if value * error < 5 * last_digit else 2}g}")
