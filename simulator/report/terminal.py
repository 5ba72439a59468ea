"""A view drawn in a terminal. A user's text reaches Rich only as `Text`, never as markup."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Sequence

from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console, Group, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from simulator.report.text import printable
from simulator.report.view import Bar, Line, Section, Table, TableRow, Tone, View

_STYLES: dict[Tone, str] = {"plain": "", "strong": "bold", "faint": "dim", "alarm": "red"}
_EIGHTHS = " ▏▎▍▌▋▊▉█"
_ALL_BARS_WIDTH = 30
_MIN_BAR_WIDTH = 5
_COMMAND = re.compile(r"`(?:placesim|python|--)[^`]*`|^ *placesim .*")


def draw(view: View, width: int) -> RenderableType:
    title = [
        Line(view.title, "strong") if view.title else None,
        Line(view.subtitle) if view.subtitle else None,
    ]
    headline = [*(Line(sentence, "strong") for sentence in view.headline), view.evidence]
    body = (headline, *view.sections) if view.headline_leads else (*view.sections, headline)
    groups = [_section(each, width) for each in (title, *body) if any(each)]
    if view.assumptions:
        groups.append(_assumptions(view.assumptions, width))
    return Group(*[each for group in groups for each in (group, Text())][:-1])


def height(view: View, width: int) -> int:
    """The rows that it fills, with those into which the terminal itself wraps a command."""
    console = Console(width=width, color_system=None)
    with console.capture() as drawn:
        console.print(draw(view, width), crop=False)
    return sum(math.ceil(cell_len(line) / width) or 1 for line in drawn.get().splitlines())


def _section(section: Section, width: int) -> Group:
    return Group(
        *(
            _table(part, width) if isinstance(part, Table) else _paragraph(*part, width)
            for part in section
            if part
        )
    )


def _text(text: str, tone: Tone = "plain") -> Text:
    return Text(printable(text), _STYLES[tone])


def _paragraph(text: str, tone: Tone, width: int, bullet: str = "") -> Segments:
    """A command is never broken, so that it can be copied: the terminal itself wraps that line."""
    joined = _COMMAND.sub(lambda command: command[0].replace(" ", "\0"), printable(text))
    lines = textwrap.wrap(
        bullet + joined,
        width,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    # Text would be wrapped again; segments are printed as they are.
    style = Style.parse(_STYLES[tone])
    shown = (line.replace("\0", " ") for line in lines)
    return Segments([Segment(line, style) for line in shown], new_lines=True)


def _table(table: Table, width: int) -> RenderableType:
    rows = [row for row in table.rows if not row.is_minor]
    headings, bar_width = _layout(table, rows, width)
    grid = rich_table.Table(
        box=None, pad_edge=False, padding=(0, 1, 0, 0), show_header=bool(table.caption)
    )
    columns: list[list[Text]] = []
    for heading in headings:
        cells, is_text = [row.cells.get(heading) for row in rows], table.is_text(heading)
        justify: JustifyMethod = "left" if is_text else "right"
        grid.add_column(_text(heading), justify=justify, overflow="fold", no_wrap=not is_text)
        columns.append([Text(_cell_text(cell)) for cell in cells])
        if _has_bars(rows, heading):
            grid.add_column(no_wrap=True)
            columns.append([_bar(row, heading, bar_width) for row in rows])
    for row, *texts in zip(rows, *columns, strict=False):
        grid.add_row(*texts, style=_STYLES[row.tone])
    hidden = len(table.rows) - len(rows)
    left_out = tuple(f"{each} " for each in table.spare_columns if each not in headings)
    notes = [f"{hidden:,} more"] * bool(hidden)  # a note that opens with a heading explains it
    notes += [note for note in table.notes if not note.lower().startswith(left_out)]
    drawn = Group(grid, *(_paragraph(note, "faint", width) for note in notes))
    return drawn if table.caption else Padding(drawn, (0, 0, 0, 2), expand=False)


def _layout(table: Table, rows: Sequence[TableRow], width: int) -> tuple[list[str], int]:
    """The columns that there is room for, and the width of each bar."""
    widths = {
        heading: 1
        + max(map(cell_len, [heading, *(_cell_text(r.cells.get(heading)) for r in rows)]))
        for heading in table.headings
    }
    spare = list(table.spare_columns)
    while True:
        bars = sum(_has_bars(rows, heading) for heading in widths)
        room = width - sum(widths.values()) - bars
        if room >= bars * _MIN_BAR_WIDTH or not spare:
            return list(widths), max(min(room, _ALL_BARS_WIDTH) // max(bars, 1), 1)
        widths.pop(spare.pop(), None)


def _has_bars(rows: Sequence[TableRow], heading: str) -> bool:
    return any(isinstance(row.cells.get(heading), Bar) for row in rows)


def _cell_text(cell: str | Bar | None) -> str:
    return printable(cell.text if isinstance(cell, Bar) else cell or "")


def _bar(row: TableRow, heading: str, width: int) -> Text:
    """Any share above zero shows."""
    share = cell.share if isinstance(cell := row.cells.get(heading), Bar) else 0
    eighths = max(round(min(share, 1) * width * 8), share > 0)
    blocks = "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()
    return Text(blocks.ljust(width), "red" if row.tone == "alarm" else "blue")


def _assumptions(assumptions: Sequence[str], width: int) -> Group:
    items = (_paragraph(each, "faint", width, "- ") for each in assumptions)
    return Group(_text("Assumed:", "faint"), *items)
