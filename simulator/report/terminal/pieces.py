"""Parts that the terminal reports share. A user's text goes through `plain`, never markup."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement
from simulator.report.heat import heat_of
from simulator.report.text import (
    bound_summary,
    hot_summary,
    printable,
    scenario_summary,
    settings_summary,
    shortened,
)

_MOST_TASK_ROWS = 9
_EIGHTHS = " ▏▎▍▌▋▊▉█"


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def short_name(name: str) -> Text:
    return Text(shortened(name))


def bar(share: float, width: int = 10, style: str = "blue") -> Text:
    """Any share above zero shows."""
    eighths = max(round(min(share, 1) * width * 8), share > 0)
    return Text(("█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()).ljust(width), style)


def table(*headings: str, left: Sequence[int] = (0,)) -> Table:
    """A borderless table whose columns are right-aligned, but for those in `left`."""
    grid = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    for index, heading in enumerate(headings):
        grid.add_column(heading, justify="left" if index in left else "right", overflow="fold")
    return grid


def sections(*parts: RenderableType | None) -> Group:
    """The parts that are there, with a blank line between them."""
    spaced = [each for part in parts if part is not None for each in (part, Text())]
    return Group(*spaced[:-1])


def headline(placement: Placement) -> Group:
    return Group(
        plain(scenario_summary(placement.scenario), "bold"),
        plain(settings_summary(placement)),
    )


@dataclass(frozen=True, slots=True)
class BarColumn:
    """A figure for each device, shown as text and as a bar against the largest."""

    heading: str
    values: Mapping[str, float]
    format: Callable[[float], str] = format_bytes


def stored_column(placement: Placement) -> BarColumn:
    return BarColumn("stored", {load.task.device: load.stored_bytes for load in placement.loads})


def traffic_column(placement: Placement) -> BarColumn:
    values = {load.task.device: load.traffic_bytes for load in placement.loads}
    return BarColumn("traffic/step", values)


def load_table(placement: Placement, *columns: BarColumn) -> Table:
    """A row for each task that serves variables; of many, the busiest and the least busy."""
    loads = placement.server_loads
    headings = [text for column in columns for text in (column.heading, "")]
    grid = table("task", "variables", *headings, left=(0, *range(3, 3 + len(headings), 2)))
    peaks = [max(column.values[load.task.device] for load in loads) or 1 for column in columns]
    heat = heat_of(placement)
    hot = None if heat.is_even else heat.load
    shown = _worth_showing(loads, hot)
    for load in shown:
        style = "red" if load is hot or load.excess_bytes else "blue"
        cells: list[Text] = []
        for column, peak in zip(columns, peaks, strict=True):
            value = column.values[load.task.device]
            cells += [Text(column.format(value)), bar(value / peak, 30 // len(columns), style)]
        grid.add_row(plain(load.task.label), f"{len(load.shards):,}", *cells)
    if hidden := len(loads) - len(shown):
        grid.add_row(Text(f"{hidden:,} more", "dim"))
    return grid


def _worth_showing(loads: Sequence[TaskLoad], hot: TaskLoad | None) -> Sequence[TaskLoad]:
    if len(loads) <= _MOST_TASK_ROWS:
        return loads
    ranked = sorted(
        loads, key=lambda load: (load is not hot, -load.excess_bytes, -load.traffic_bytes)
    )
    return [*ranked[: _MOST_TASK_ROWS - 2], ranked[-1]]


def imbalance_line(imbalance: Mapping[str, float]) -> Text:
    return Text(
        f"Imbalance (busiest ps over the mean): traffic {imbalance['traffic']:.2f}, "
        f"stored {imbalance['stored']:.2f}"
    )


def bound_line(placement: Placement) -> Text | None:
    """With one ps there is nothing to choose."""
    bound = placement.bound if len(placement.ps_loads) > 1 else None
    return Text(bound_summary(bound)) if bound else None


def hot_variables(placement: Placement, count: int = 3) -> RenderableType:
    """The hot ps, and the variables that make it hot."""
    summary, heat = plain(hot_summary(placement), "bold"), heat_of(placement)
    total_bytes = sum(shard.traffic_bytes for shard in heat.load.shards)
    if not total_bytes or (heat.is_even and len(placement.ps_loads) > 1):
        return summary
    grid = table("", "", "", "", left=(0, 1))
    grid.show_header = False
    workers = len(placement.scenario.workers)
    for shard in heapq.nlargest(count, heat.load.shards, key=lambda each: each.traffic_bytes):
        grid.add_row(
            short_name(shard.name),
            format_shape(shard.shape),
            format_bytes(workers * shard.traffic_bytes),
            f"{shard.traffic_bytes / total_bytes:.0%} of it",
        )
    return Group(summary, Padding(grid, (0, 0, 0, 2), expand=False))


def memory_line(placement: Placement) -> Text | None:
    """The fullest task, where memory is declared."""
    declared = [
        (load.needed_bytes / memory_bytes, memory_bytes, load)
        for load in placement.loads
        if load.shards and (memory_bytes := load.task.hardware.memory_bytes)
    ]
    if not declared:
        return None
    _, memory_bytes, load = max(declared, key=lambda entry: entry[0])
    return plain(
        f"{'Fits' if placement.fits else 'DOES NOT FIT'}: {load.task.label}, the fullest, "
        f"needs {format_bytes(load.needed_bytes)} of its {format_bytes(memory_bytes)}",
        "" if placement.fits else "bold red",
    )


def lines(*parts: RenderableType | None) -> Group:
    return Group(*(part for part in parts if part is not None))


def assumption_list(assumptions: Sequence[str]) -> Group | None:
    items = Table.grid(padding=(0, 1, 0, 0))
    items.add_column()
    items.add_column(overflow="fold")
    for assumption in assumptions:
        items.add_row("-", plain(assumption), style="dim")
    return Group(Text("Assumed:", "dim"), items) if assumptions else None


def pipeline_line(placement: Placement) -> Text | None:
    """The input pipeline as it runs, after any rewrite."""
    stages = [f"{stage.kind}({stage.argument})" for stage in placement.scenario.workload.pipeline]
    return plain(f"Input: {' -> '.join(stages)}") if stages else None
