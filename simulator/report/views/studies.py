"""The views of `compare` and `size`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from simulator.findings.commands import command_for
from simulator.findings.studies import AskAdvise, about
from simulator.parsing.units import (
    format_bytes,
    format_bytes_up,
    format_duration,
    format_money,
    format_seconds,
    format_speed,
)
from simulator.report.text import model_summary, scenario_summary
from simulator.report.view import Section, Table, TableRow, Tone, View
from simulator.report.views.changes import changes_section
from simulator.report.views.placement import known
from simulator.report.views.result import job_lines
from simulator.studies.comparison import Comparison
from simulator.studies.costs import holders
from simulator.studies.measuring import scale_of
from simulator.studies.sizing import Series, Sizing, short_memory_bytes
from simulator.studies.study import Study
from simulator.studies.trial import NOISE, TIE, Trial, unit_of

_BILLION = "cost/billion"
_WHOLE = _BILLION, "job", "job cost"
_SPEED_AND_COST = "step", "rate", "cost/hour", *_WHOLE


def _cells(row: Trial, *headings: str) -> dict[str, str | None]:
    """`rate` stands for examples or worker-steps a second."""
    timing = row.predicted.timing if row.predicted else None
    rate = row.examples_per_s or (timing.worker_steps_per_s if timing else None)
    job = row.job
    cells = {
        "memory": format_bytes(row.peak_bytes),
        "request": format_bytes_up(row.ps_request_bytes),
        "traffic": format_bytes(row.traffic_bytes),
        "pieces": f"{row.pieces:,}",
        "step": known(row.step_s, format_seconds),
        "rate": known(rate, lambda per_s: format_speed(about(per_s, 3))),
        "cost/hour": known(row.cost_per_hour, format_money),
        _BILLION: None if job else known(row.cost_per_billion_examples, format_money),
        "job": (known(job.duration_s, format_duration) or "never") if job else None,
        "job cost": known(job.cost, format_money) if job else None,
        "on Ray": format_seconds(row.measured.timing.step_s) if row.measured else None,
    }
    return {f"{unit_of(row)}/s" if each == "rate" else each: cells[each] for each in headings}


def _those(choices: Mapping[str, object]) -> list[str]:
    """The texts whose condition holds."""
    return [text for text, applies in choices.items() if text and applies]


def _cost_notes(row: Trial) -> list[str]:
    has_price = row.cost_per_hour is not None
    notes = {
        "Cost/hour is of the whole cluster.": has_price,
        "Cost/billion is for that many examples.": has_price and row.examples_per_s and not row.job,
        "Job is the time for all of its examples, with saves and preemptions.": row.job,
    }
    return _those(notes)


def _tone(row: Trial, recommended: Trial | None) -> Tone:
    return "strong" if row is recommended else "plain" if row.fits else "alarm"


def _view(title: str, study: Study, *sections: Section) -> View:
    headline = [finding.message for finding in study.findings]
    sections += (job_lines(study.shown.job)[1:] * study.fits,)  # the headline has the first
    return View(title, "", headline, None, sections, study.warnings, study.assumptions)


def comparison_view(comparison: Comparison) -> View:
    ranked = sorted(comparison.candidates, key=lambda row: (not row.fits, row.slowness))
    minor = _repeats(comparison, ranked)
    rows = [_comparison_row(comparison, row)._replace(is_minor=row in minor) for row in ranked]
    rows += [TableRow({"": "?", "strategy": each.label}, "faint") for each in comparison.failures]
    notes = _comparison_notes(comparison)
    table = Table("Strategies", rows, ["strategy"], ["pieces", "traffic", _BILLION], notes)
    sections = [table], [_architecture_table(comparison)], changes_section(comparison.changes)
    view = _view(scenario_summary(comparison.scenario), comparison, *sections)
    headline = [*view.headline, AskAdvise(command_for("advise")).message]
    return replace(view, headline=headline, headline_leads=True)


def _repeats(comparison: Comparison, ranked: list[Trial]) -> set[Trial]:
    """The built-in strategies' rows that are no different from the row above, or from today's."""
    marked = [row for row in (comparison.current, comparison.recommended) if row]
    return {
        row
        for above, row in zip([None, *ranked], ranked, strict=False)
        if row not in marked and row.placement.is_built_in and not row.measured
        for other in filter(None, (above, *marked))
        if row.fits == other.fits and math.isclose(row.slowness, other.slowness, rel_tol=TIE)
    }


def _comparison_row(comparison: Comparison, row: Trial) -> TableRow:
    marks = {">": row is comparison.recommended, "=": row is comparison.current, "!": not row.fits}
    cells = {
        "": "".join(_those(marks)),
        "strategy": row.label,
        **_cells(row, "memory", "traffic", "pieces"),
        "step": known(row.pace_s, format_seconds),
        "speed-up": known(comparison.speedup(row), "{:.2f}x".format),
        **_cells(row, *_WHOLE, "on Ray"),
    }
    return TableRow(cells, _tone(row, comparison.recommended))


def _comparison_notes(comparison: Comparison) -> list[str]:
    rows = comparison.candidates
    marks = {
        "> recommended": comparison.recommended,
        "= current": comparison.current,
        "! does not fit": not all(row.fits for row in rows),
        "? cannot be placed": comparison.failures,
    }
    is_uneven = any(row.pace_s != row.step_s for row in rows)
    notes = [
        "   ".join(_those(marks)),
        f"Memory is the fullest {_job(rows[0])}'s peak.",
        f"Traffic is the busiest {_job(rows[0])}'s in a step.",
        *["Step and speed-up are predicted for the declared hardware."] * bool(rows[0].predicted),
        *["Workers differ in speed. The step is the mean of all the steps taken."] * is_uneven,
    ]
    if rows[0].cost_per_hour is not None:
        notes.append(f"The cluster costs {format_money(rows[0].cost_per_hour)} an hour.")
    notes += [note for note in _cost_notes(rows[0]) if not note.startswith("Cost/hour")]
    if any(row.job and row.job.lost_share for row in rows):
        notes.append("Speed-up is of the whole job.")
    if run := next((row.measured for row in rows if row.measured), None):
        scale = scale_of(run)
        shrunk = f", at {scale:.3g} of the model's size" if scale < 1 else ""
        links = "where no declared link applies"
        links = "paced to the declared links" if run.details.entries()["clock_factor"] else links
        notes.append(f"The column `on Ray` is the step time measured here, {links}{shrunk}.")
    return notes


def _job(row: Trial) -> str:
    return "ps" if row.ps else "worker"


def _architecture_table(comparison: Comparison) -> Table | None:
    if not (shown := comparison.architectures):
        return None
    rows = []
    for name, row in shown.items():
        cells: dict[str, str | None] = {
            "architecture": name + "*" * (name == "hybrid") + "!" * (not row.fits),
            "mode": row.placement.scenario.workload.mode,
        }
        for heading, is_ps in ("on a ps", True), ("on a worker", False):
            loads = (load for load in row.placement.loads if (load.task.job == "ps") == is_ps)
            peak_bytes = max((load.peak_bytes for load in loads if load.stored_bytes), default=None)
            cells[heading] = known(peak_bytes, format_bytes)
        rows.append(TableRow(cells | _cells(row, *_SPEED_AND_COST, "on Ray"), _tone(row, None)))
    all_fit = all(row.fits for row in shown.values())
    notes = {
        "   ".join(
            _those({"* an estimate": "hybrid" in shown, "! does not fit": not all_fit})
        ): True,
        "Sizes are the peak memory of the fullest ps and of the fullest worker.": True,
        **dict.fromkeys(_cost_notes(next(iter(shown.values()))), True),
    }
    return Table("Architectures", rows, ["mode"], ["cost/hour", "step"], _those(notes))


def sizing_view(sizing: Sizing) -> View:
    rows = [_sizing_row(sizing, series, row) for series in sizing.series for row in series.rows]
    rows += [_sizing_row(sizing, None, row) for row in sizing.leaner.values()]
    job = _job(sizing.shown)
    notes = {
        f"Memory is the fullest {job}'s peak.": True,
        f"Request is the fullest {job}'s peak, with the runtime and headroom.": True,
        f"Traffic is the busiest {job}'s in a step.": True,
        **dict.fromkeys(_cost_notes(sizing.shown), True),
        f"Past a knee, more ps gain less than {NOISE:.0%}.": any(s.knee for s in sizing.series),
        f"Past a worker knee, more workers gain less than {NOISE:.0%}.": sizing.worker_knees,
    }
    spare = [*["step"] * bool(sizing.shown.job), "cost/hour", "memory", "traffic"]
    table = Table("Sizes", rows, ["note"], spare, _those(notes))
    title = f"{model_summary(sizing.scenario)}, placed by {sizing.rows[0].placement.strategy}"
    return _view(title, sizing, [table])


def _sizing_row(sizing: Sizing, series: Series | None, row: Trial) -> TableRow:
    cells = {
        "": ">" * (row is sizing.recommended),
        "workers": f"{row.workers:,}",
        "ps": f"{row.ps:,}",
        **_cells(row, "memory", "request", "traffic", *_SPEED_AND_COST),
    }
    has_memory = any(load.task.hardware.memory_bytes for load in holders(row.placement))
    smallest_fit = series.smallest_fit if series and len(series.rows) > 1 else sizing.smallest_fit
    is_short = short_memory_bytes(row)
    notes = {
        "does not fit": not row.fits,
        "needs more memory": row.fits and is_short,
        "smallest fit": row is smallest_fit and has_memory and not is_short,
        "meets target": series and row is series.on_target,
        "knee": series and row is series.knee,
        "fewer workers": not series,
        "worker knee": row in sizing.worker_knees,
        "local worker": row.uncounted_share > NOISE,
        "current": row is sizing.current,
    }
    cells["note"] = ", ".join(_those(notes))
    return TableRow(cells, _tone(row, sizing.recommended))
