"""The views of `compare` and `size`."""

from __future__ import annotations

from simulator.parsing.units import format_bytes, format_bytes_up, format_seconds
from simulator.report.text import format_speed, model_summary, scenario_summary
from simulator.report.view import Table, TableRow, Tone, View
from simulator.report.views.placement import known
from simulator.studies.comparison import Comparison
from simulator.studies.measuring import scale_of
from simulator.studies.sizing import Series, Sizing
from simulator.studies.trial import NOISE, Trial


def comparison_view(comparison: Comparison) -> View:
    ranked = sorted(comparison.rows, key=lambda row: (not row.fits, row.cost))
    rows = [_comparison_row(comparison, row) for row in ranked]
    rows += [TableRow({"": "?", "strategy": each.label}, "faint") for each in comparison.failures]
    table = Table("Strategies", rows, ["strategy"], notes=_comparison_notes(comparison))
    return View(
        scenario_summary(comparison.scenario),
        headline=[comparison.recommendation],
        sections=[[table]],
        warnings=comparison.warnings,
        assumptions=comparison.assumptions,
    )


def _tone(row: Trial, recommended: Trial | None) -> Tone:
    return "strong" if row is recommended else "plain" if row.fits else "alarm"


def _comparison_row(comparison: Comparison, row: Trial) -> TableRow:
    marks = {">": row is comparison.recommended, "=": row is comparison.current, "!": not row.fits}
    cells = {
        "": "".join(mark for mark, applies in marks.items() if applies),
        "strategy": row.label,
        "memory": format_bytes(row.needed_bytes),
        "traffic": format_bytes(row.traffic_bytes),
        "pieces": f"{row.pieces:,}",
        "step": known(row.step_s, format_seconds),
        "speed-up": known(comparison.speedup(row), "{:.2f}x".format),
        "on Ray": format_seconds(row.measured.timing.step_s) if row.measured else None,
    }
    return TableRow(cells, _tone(row, comparison.recommended))


def _comparison_notes(comparison: Comparison) -> list[str]:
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
    return notes


def sizing_view(sizing: Sizing) -> View:
    rows = [_sizing_row(sizing, series, row) for series in sizing.series for row in series.rows]
    notes = ["Memory is what to request for each ps; traffic is the busiest ps's in a step."]
    if any(series.knee for series in sizing.series):
        notes.append(f"Past a knee, more ps gain less than {NOISE:.0%}.")
    if sizing.worker_knees:
        notes.append(f"Past a worker knee, more workers gain less than {NOISE:.0%}.")
    return View(
        f"{model_summary(sizing.scenario)}, placed by {sizing.rows[0].placement.strategy}",
        headline=[sizing.recommendation],
        sections=[[Table("Sizes", rows, ["note"], notes=notes)]],
        warnings=sizing.warnings,
        assumptions=sizing.assumptions,
    )


def _sizing_row(sizing: Sizing, series: Series, row: Trial) -> TableRow:
    cells = {
        "": ">" * (row is sizing.recommended),
        "workers": f"{row.workers:,}",
        "ps": f"{row.ps:,}",
        "memory": format_bytes_up(row.needed_bytes),
        "traffic": format_bytes(row.traffic_bytes),
    }
    if row.predicted:
        timing = row.predicted.timing
        heading = "examples/s" if timing.examples_per_s else "worker-steps/s"
        cells["step"] = format_seconds(timing.step_s)
        cells[heading] = format_speed(timing.examples_per_s or timing.worker_steps_per_s)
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
    cells["note"] = ", ".join(note for note, applies in notes.items() if applies)
    return TableRow(cells, _tone(row, sizing.recommended))
