"""The report of `placesim compare`."""

from __future__ import annotations

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from simulator.parsing.units import format_bytes, format_seconds
from simulator.report.terminal import pieces
from simulator.report.text import scenario_summary
from simulator.studies.comparison import Comparison
from simulator.studies.measuring import scale_of
from simulator.studies.trial import Trial


def render(comparison: Comparison) -> RenderableType:
    return pieces.sections(
        pieces.plain(scenario_summary(comparison.scenario), "bold"),
        pieces.lines(_table(comparison), _legend(comparison)),
        pieces.plain(comparison.recommendation, "bold"),
        pieces.assumption_list(comparison.assumptions),
    )


def _table(comparison: Comparison) -> Table:
    ranked = sorted(comparison.rows, key=lambda row: (not row.fits, row.cost))
    cells = [_cells(comparison, row) for row in ranked]
    headings = list(dict.fromkeys(heading for each in cells for heading in each))
    grid = pieces.table("", "strategy", *headings, left=(0, 1))
    for column in grid.columns[2:]:
        column.no_wrap = True
    for row, figures in zip(ranked, cells, strict=True):
        is_chosen = row is comparison.recommended
        mark = ">" * is_chosen + "=" * (row is comparison.current) + "!" * (not row.fits)
        grid.add_row(
            mark,
            pieces.plain(row.label),
            *(figures.get(heading, "-") for heading in headings),
            style="bold" if is_chosen else "" if row.fits else "red",
        )
    for failure in comparison.failures:
        grid.add_row("?", pieces.plain(failure.label), *["-"] * len(headings), style="dim")
    return grid


def _cells(comparison: Comparison, row: Trial) -> dict[str, str]:
    cells = {
        "memory": format_bytes(row.needed_bytes),
        "traffic": format_bytes(row.traffic_bytes),
        "pieces": f"{row.pieces:,}",
    }
    if row.step_s is not None:
        cells["step"] = format_seconds(row.step_s)
    if speedup := comparison.speedup(row):
        cells["speed-up"] = f"{speedup:.2f}x"
    if row.measured:
        cells["on Ray"] = format_seconds(row.measured.timing.step_s)
    return cells


def _legend(comparison: Comparison) -> Text:
    rows = comparison.rows
    marks = {
        "> recommended": comparison.recommended,
        "= current": comparison.current,
        "! does not fit": not all(row.fits for row in rows),
        "? cannot be placed": comparison.failures,
    }
    notes = [
        "   ".join(mark for mark, is_used in marks.items() if is_used),
        "Memory is the fullest ps's; traffic is the busiest ps's in a step.",
    ]
    if rows[0].predicted:
        notes.append("Step and speed-up are predicted for the declared hardware.")
    if run := next((row.measured for row in rows if row.measured), None):
        scale = scale_of(run)
        shrunk = f", at {scale:.3g} of the model's size" if scale < 1 else ""
        notes.append(f"On Ray is the step measured here, where no declared link applies{shrunk}.")
    return Text("\n".join(notes), "dim")
