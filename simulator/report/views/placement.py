"""The views of a scenario and of a placement, and the parts of them that results share."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from simulator.advice.diagnosis import (
    diagnosis,
    load_shares,
    memory_verdict,
    thin_uplink,
    uplinks,
    uses_ps,
)
from simulator.cluster.cluster import Task
from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes, format_rate, format_seconds
from simulator.placement.load import TaskLoad
from simulator.placement.moves import Moves
from simulator.placement.placement import Placement
from simulator.report.text import distinct_labels, scenario_summary, settings_summary
from simulator.report.view import Bar, Line, Section, Table, TableRow, View
from simulator.step.load import LoadTable

_MAX_VARIABLES = 8
_MAX_PS, _MAX_OTHER_TASKS = 8, 3
_MAX_EXAMPLES = 3


def scenario_view(scenario: Scenario) -> View:
    return View(
        scenario_summary(scenario),
        sections=[[_cluster_table(scenario)], [_largest_variables(scenario)]],
        warnings=scenario.model.warnings,
    )


def placement_view(placement: Placement) -> View:
    findings = [diagnosis(placement), thin_uplink(placement.load_table)]
    return View(
        scenario_summary(placement.scenario),
        settings_summary(placement),
        [finding.message for finding in findings if finding],
        hot_variables(placement),
        [
            [expected_load(placement, placement.load_table)],
            [_uplink_table(placement.load_table)],
            [
                imbalance_line(placement),
                _bound_line(placement),
                memory_line(placement),
                pipeline_line(placement),
            ],
            _moves(placement.moved) if placement.moved else [],
        ],
        placement.warnings,
        placement.assumptions,
    )


def known(value: float | None, spell: Callable[[float], str]) -> str | None:
    return None if value is None else spell(value)


def bars(values: Mapping[str, float], spell: Callable[[float], str]) -> dict[str, Bar]:
    """Each value against the largest."""
    largest = max(values.values()) or 1
    return {key: Bar(spell(value), value / largest) for key, value in values.items()}


def listing(rows: Iterable[Sequence[str]], text_columns: int = 1) -> Table | None:
    """A few rows without headings, to stand under a sentence."""
    cells = [{str(index): cell for index, cell in enumerate(row)} for row in rows]
    texts = [str(index) for index in range(text_columns)]
    return Table("", list(map(TableRow, cells)), texts) if cells else None


def _cluster_table(scenario: Scenario) -> Table:
    """Tasks of one job with the same hardware share a row."""
    kinds = Counter(
        (task.job, replace(task.hardware, host=None)) for task in scenario.cluster.tasks
    )
    rows = [
        {
            "job": job,
            "tasks": f"{count:,}",
            "network": known(hardware.network_bytes_per_s, format_rate),
            "latency": known(hardware.latency_s, format_seconds),
            "memory": known(hardware.memory_bytes, format_bytes),
            "cores": known(hardware.cores, "{:g}".format),
            "slowdown": known(hardware.slowdown, "{:g}".format),
        }
        for (job, hardware), count in kinds.items()
    ]
    return Table("Cluster", list(map(TableRow, rows)))


def _largest_variables(scenario: Scenario) -> Table:
    largest = heapq.nlargest(_MAX_VARIABLES, scenario.model.variables, key=lambda each: each.bytes)
    rows = [
        {
            "variable": variable.name,
            "shape": format_shape(variable.shape),
            "dtype": variable.dtype,
            "size": format_bytes(variable.bytes),
            "ids a step": f"{variable.lookup.ids:,}" if variable.lookup else None,
        }
        for variable in largest
    ]
    return Table("Largest variables", list(map(TableRow, rows)))


def expected_load(placement: Placement, table: LoadTable) -> Table:
    loads = holder_loads(placement)
    traffic = {load.task.device: load.traffic_bytes for load in loads}
    columns = {"traffic/step": bars(traffic, format_bytes)}
    if table.unit == "seconds":
        index = {load.task.device: n for n, load in enumerate(placement.loads)}
        busy_s = {device: table.amount(index[device]) for device in traffic}
        columns["busy/step"] = bars(busy_s, format_seconds)
    return task_table("Expected load", placement, table.hot, columns)


def holder_loads(placement: Placement) -> list[TaskLoad]:
    """Every ps, unless the architecture has no use for them, and any task with variables."""
    return [load for load in placement.server_loads if load.shards or uses_ps(placement)]


def minor_tasks(tasks: Sequence[Task], rank: Callable[[Task], Any]) -> set[str]:
    """The devices that a terminal leaves out. Of many, it keeps the first few and the last."""
    minor = set()
    for is_ps, most in ((True, _MAX_PS), (False, _MAX_OTHER_TASKS)):
        group = [task for task in tasks if (task.job == "ps") == is_ps]
        if len(group) > most + 1:
            minor |= {task.device for task in sorted(group, key=rank)[most - 1 : -1]}
    return minor


def task_table(
    caption: str, placement: Placement, hot: Task | None, columns: Mapping[str, Mapping[str, Bar]]
) -> Table:
    """A row for each of `holder_loads`. `columns` are by heading, then by device."""
    loads = {load.task.device: load for load in holder_loads(placement)}
    stored = bars({device: load.stored_bytes for device, load in loads.items()}, format_bytes)
    hot = hot if placement.fits else None

    def rank(task: Task) -> tuple[bool, int, int]:
        return task != hot, -loads[task.device].excess_bytes, -loads[task.device].traffic_bytes

    minor = minor_tasks([load.task for load in loads.values()], rank)
    rows = [
        TableRow(
            {
                "task": load.task.label,
                "variables": f"{len(load.shards):,}",
                "stored": stored[device],
                **{heading: column[device] for heading, column in columns.items()},
                "peak": format_bytes(load.peak_bytes),
                "memory": known(load.task.hardware.memory_bytes, format_bytes),
                "over by": known(load.excess_bytes or None, format_bytes),
            },
            "alarm" if load.task == hot or load.excess_bytes else "plain",
            device in minor,
        )
        for device, load in loads.items()
    ]
    return Table(caption, rows, spare_columns=("over by", "peak", "variables", "memory"))


def _uplink_table(table: LoadTable) -> Table | None:
    busy_s = {load.resource.name: load.busy_s for load in uplinks(table)}
    if not busy_s or table.unit != "seconds":
        return None
    ranked = sorted(busy_s, key=lambda rack: -busy_s[rack])
    rows = [
        TableRow(
            {"rack": rack, "uplink busy/step": bar},
            "alarm" if busy_s[rack] > table.amount(table.busiest) else "plain",
            rack not in ranked[:_MAX_PS],
        )
        for rack, bar in bars(busy_s, format_seconds).items()
    ]
    return Table("Uplinks", rows)


def imbalance_line(answer: Placement | Result) -> Line | None:
    placement = answer.placement if isinstance(answer, Result) else answer
    if len(placement.ps_loads) < 2 or not uses_ps(placement):
        return None
    return Line(
        f"Imbalance (busiest ps over the mean): traffic {answer.imbalance['traffic']:.2f}, "
        f"stored {answer.imbalance['stored']:.2f}"
    )


def _bound_line(placement: Placement) -> Line | None:
    """With one ps there is nothing to choose."""
    if len(placement.ps_loads) < 2 or not (bound := placement.bound):
        return None
    return Line(f"The best possible placement could gain about {bound.gap:.0%}")


def memory_line(placement: Placement) -> Line | None:
    verdict = memory_verdict(placement)
    return Line(verdict.message, "plain" if placement.fits else "alarm") if verdict else None


def pipeline_line(placement: Placement, suffix: str = "") -> Line | None:
    """The input pipeline as it runs, after any rewrite."""
    stages = [f"{stage.kind}({stage.argument})" for stage in placement.scenario.workload.pipeline]
    return Line(f"Input: {' -> '.join(stages)}{suffix}") if stages else None


def hot_variables(placement: Placement) -> Table | None:
    """The variables that make the hot ps hot."""
    table = placement.load_table
    if not placement.fits or (table.hot is None and len(table.holders) > 1):
        return None
    shares = load_shares(table, table.busiest)
    heaviest = heapq.nlargest(_MAX_EXAMPLES, shares, key=shares.__getitem__)
    labels = distinct_labels(placement.shards[index].name for index in heaviest)
    rows = [
        (
            labels[placement.shards[index].name],
            format_shape(placement.shards[index].shape),
            f"{shares[index]:.0%} of its load",
        )
        for index in heaviest
    ]
    return listing(rows, text_columns=2)


def _moves(moved: Moves) -> Section:
    """How much moves from the old plan, and the largest transfers."""
    parts = [f"{format_bytes(moved.bytes)} moves ({moved.share:.1%} of the weights and slots)"]
    if not moved.bytes:
        parts = ["nothing moves"]
    if moved.added_bytes:
        parts.append(f"{format_bytes(moved.added_bytes)} is new")
    if moved.removed_bytes:
        parts.append(f"{format_bytes(moved.removed_bytes)} is dropped")
    largest = moved.largest(_MAX_EXAMPLES)
    sizes = [(f"{source} -> {target}", size) for (source, target), size in largest.items()]
    if rest := moved.num_transfers - len(largest):
        sizes.append((f"{rest:,} more", moved.bytes - sum(largest.values())))
    return [
        Line(f"From the old plan, {', '.join(parts)}.", "strong"),
        listing((route, format_bytes(size)) for route, size in sizes),
    ]
