"""The report of `placesim size`."""

from __future__ import annotations

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from simulator.parsing.units import format_bytes, format_bytes_up, format_seconds
from simulator.report.terminal import pieces
from simulator.report.text import model_summary
from simulator.studies.sizing import Series, Sizing
from simulator.studies.trial import NOISE, Trial


def render(sizing: Sizing) -> RenderableType:
    title = f"{model_summary(sizing.scenario)}, placed by {sizing.rows[0].placement.strategy}"
    return pieces.sections(
        pieces.plain(title, "bold"),
        pieces.lines(_table(sizing), _legend(sizing)),
        pieces.plain(sizing.recommendation, "bold"),
        pieces.assumption_list(sizing.assumptions),
    )


def _legend(sizing: Sizing) -> Text:
    notes = ["Memory is what to request for each ps; traffic is the busiest ps's in a step."]
    if any(series.knee for series in sizing.series):
        notes.append(f"Past a knee, more ps gain less than {NOISE:.0%}.")
    if sizing.worker_knees:
        notes.append(f"Past a worker knee, more workers gain less than {NOISE:.0%}.")
    return Text("\n".join(notes), "dim")


def _table(sizing: Sizing) -> Table:
    headings = list(_cells(sizing.rows[0]))
    grid = pieces.table("", *headings, "", left=(0, len(headings) + 1))
    for column in grid.columns[:-1]:
        column.no_wrap = True
    for series in sizing.series:
        if series is not sizing.series[0] and len(series.rows) > 1:
            grid.add_row()
        for row in series.rows:
            is_chosen = row is sizing.recommended
            grid.add_row(
                ">" * is_chosen,
                *_cells(row).values(),
                _notes(sizing, series, row),
                style="bold" if is_chosen else "" if row.fits else "red",
            )
    return grid


def _cells(row: Trial) -> dict[str, str]:
    cells = {
        "workers": f"{row.workers:,}",
        "ps": f"{row.ps:,}",
        "memory": format_bytes_up(row.needed_bytes),
        "traffic": format_bytes(row.traffic_bytes),
    }
    if row.predicted:
        timing = row.predicted.timing
        cells["step"] = format_seconds(timing.step_s)
        rate = timing.examples_per_s or timing.worker_steps_per_s
        heading = "examples/s" if timing.examples_per_s else "worker-steps/s"
        cells[heading] = f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"
    return cells


def _notes(sizing: Sizing, series: Series, row: Trial) -> str:
    has_memory = any(load.task.hardware.memory_bytes for load in row.placement.ps_loads)
    smallest_fit = series.smallest_fit if len(series.rows) > 1 else sizing.smallest_fit
    notes = {
        "does not fit": not row.fits,
        "smallest fit": row is smallest_fit and has_memory,
        "meets target": row is series.on_target,
        "knee": row is series.knee,
        "worker knee": row in sizing.worker_knees,
        "current": row is sizing.current,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
