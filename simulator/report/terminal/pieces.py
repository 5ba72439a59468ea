"""MOVED: only inspection.py still draws with Rich itself."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from simulator.report.text import printable


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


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


def lines(*parts: RenderableType | None) -> Group:
    return Group(*(part for part in parts if part is not None))


def assumption_list(assumptions: Sequence[str]) -> Group | None:
    items = Table.grid(padding=(0, 1, 0, 0))
    items.add_column()
    items.add_column(overflow="fold")
    for assumption in assumptions:
        items.add_row("-", plain(assumption), style="dim")
    return Group(Text("Assumed:", "dim"), items) if assumptions else None
