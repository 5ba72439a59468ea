"""The report of `placesim place`."""

from __future__ import annotations

from itertools import islice

from rich.console import RenderableType
from rich.padding import Padding

from simulator.parsing.units import format_bytes
from simulator.placement.placement import Placement
from simulator.report.terminal import pieces
from simulator.report.text import moves_summary

_MOST_TRANSFERS = 3


def render(placement: Placement) -> RenderableType:
    columns = pieces.stored_column(placement), pieces.traffic_column(placement)
    return pieces.sections(
        pieces.headline(placement),
        pieces.load_table(placement, *columns),
        pieces.lines(
            pieces.imbalance_line(placement.imbalance),
            pieces.bound_line(placement),
            pieces.memory_line(placement),
            pieces.pipeline_line(placement),
        ),
        pieces.hot_variables(placement),
        _moves(placement),
        pieces.assumption_list(placement.assumptions),
    )


def _moves(placement: Placement) -> RenderableType | None:
    """How much moves from the old plan, and the largest transfers."""
    if not (moved := placement.moved):
        return None
    summary = pieces.plain(moves_summary(moved), "bold")
    if not moved.transfers:
        return summary
    grid = pieces.table("", "")
    grid.show_header = False
    for (source, target), size_bytes in islice(moved.transfers.items(), _MOST_TRANSFERS):
        grid.add_row(pieces.plain(f"{source} -> {target}"), format_bytes(size_bytes))
    if rest := list(moved.transfers.values())[_MOST_TRANSFERS:]:
        grid.add_row(f"{len(rest):,} more", format_bytes(sum(rest)), style="dim")
    return pieces.lines(summary, Padding(grid, (0, 0, 0, 2), expand=False))
