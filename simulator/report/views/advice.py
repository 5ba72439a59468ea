"""The views of `advise`: all of it for a page, and as much as fits one screen."""

from __future__ import annotations

from collections.abc import Iterator

from simulator.advice.actions import Action, Advice
from simulator.engines.job import WholeJob
from simulator.findings.actions import times
from simulator.parsing.units import format_count, format_duration, format_money
from simulator.report.terminal import height
from simulator.report.text import scenario_summary
from simulator.report.view import Bar, Line, Section, Table, TableRow, View
from simulator.report.views.placement import known

MAX_LINES, _WIDTH = 30, 80
_CUTS = (
    *(("doubts", 2), ("remarks", 1), ("actions", 3), ("remarks", 0), ("actions", 2)),
    *(("doubts", 1), ("actions", 1), ("doubts", 0)),
)
"""Until a report fits a screen, it is cut down to so many of each kind, in this order."""


def advice_view(advice: Advice) -> View:
    remarks = advice.remarks[not advice.actions :]
    first = advice.actions[:1]
    return View(
        scenario_summary(advice.today.placement.scenario),
        headline=[f"{first[0].what}. {_gain(first[0])}" if first else advice.recommendation],
        evidence=_table(advice),
        sections=[_state(advice), *_actions(advice), [Line(each.message) for each in remarks]],
        assumptions=advice.assumptions,
    )


def screen_view(advice: Advice) -> View:
    for view in _shorter_and_shorter(advice):
        if height(view, _WIDTH) <= MAX_LINES:
            break
    return view


def _shorter_and_shorter(advice: Advice) -> Iterator[View]:
    shown = {kind: len(getattr(advice, kind)) for kind in ("actions", "remarks", "doubts")}
    yield _screen(advice, **shown)
    for kind, least in _CUTS:
        while shown[kind] > max(least, kind == "remarks" and not advice.actions):
            shown[kind] -= 1
            yield _screen(advice, **shown)


def _screen(advice: Advice, actions: int, remarks: int, doubts: int) -> View:
    left = {
        "more change": len(advice.actions) - actions,
        "more assumption": len(advice.doubts) - doubts,
    }
    counts = [format_count(count, noun) for noun, count in left.items() if count]
    last = [Line(each.message) for each in advice.remarks[:remarks]]
    last += [Line(f"Add `--html page.html` to see {' and '.join(counts)}.", "faint")] * bool(counts)
    title = Line(scenario_summary(advice.today.placement.scenario), "strong")
    sections = [title, *_state(advice)], *_actions(advice)[:actions], last
    return View("", sections=sections, assumptions=advice.assumptions[:doubts])


def _state(advice: Advice) -> Section:
    return [Line(" ".join(each.message for each in advice.state))]


def _gain(action: Action) -> str:
    said = action.gain.message
    return f"{said[0].upper()}{said[1:]}."


def _actions(advice: Advice) -> list[Section]:
    return [
        [
            Line(f"{number}. {_order(action, number)}.", "strong"),
            Line(f"{_gain(action)} {action.how}"),
        ]
        for number, action in enumerate(advice.actions, 1)
    ]


def _order(action: Action, number: int) -> str:
    is_other = number > 1 and not action.extends_first
    start = "Or" if action.parts[1:] else "Or just"
    return f"{start} {action.what[0].lower()}{action.what[1:]}" if is_other else action.what


def _table(advice: Advice) -> Table | None:
    if not advice.actions:
        return None
    most = max(1, *(each.speedup for each in advice.actions))
    today: dict[str, str | Bar | None] = {
        "change": "Today",
        "speed": Bar("1.00x", 1 / most),
        "likely": None,
    }
    rows = [TableRow({**today, **_job_cells(advice.today.job)})]
    for number, action in enumerate(advice.actions, 1):
        cells: dict[str, str | Bar | None] = {
            "change": f"{number}. {action.what.replace('`', '')}",
            "speed": Bar(f"{times(action.speedup)}x", action.speedup / most),
            "likely": " to ".join(map(times, action.speedup_range)),
            **_job_cells(action.trial.job),
            "of today's cost": known(action.cost_ratio, "{:.0%}".format),
        }
        rows.append(TableRow(cells, "strong" if number == 1 else "plain"))
    return Table("Each change against today", rows)


def _job_cells(job: WholeJob | None) -> dict[str, str | None]:
    duration_s, cost = (job.duration_s, job.cost) if job else (None, None)
    return {"time": known(duration_s, format_duration), "cost": known(cost, format_money)}
