"""The report of `placesim calibrate`. All of it is YAML, so it can be pasted whole."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

import yaml

from simulator.findings.calibration import SettingsExplain
from simulator.findings.commands import flags_for
from simulator.parsing.errors import some
from simulator.parsing.units import format_rate, format_seconds
from simulator.report.text import printable
from simulator.report.view import Line, Table, TableRow, View
from simulator.studies.calibration import Calibration, TimedRun
from simulator.studies.dashboard import CORES
from simulator.studies.suspects import ObservedHotPs, SuspectVariables

_COMMENT_WIDTH = 76


def calibration_text(calibration: Calibration) -> str:
    runs = calibration.runs
    times = list(map(_times, runs, calibration.uncalibrated))
    above = [
        *(_comments(_summary(calibration, times[0])) if len(runs) == 1 else _table(times)),
        *_table([row for run in runs for row in _readings(run)]),
    ]
    for run in runs:
        for ps in run.hot:
            above += _comments(_verdict(ps, run, len(runs) > 1))
            for _, (first, *others) in groupby(ps.suspects, lambda each: each.variables):
                above += _comments(f"- {_names(first)}: {_weight(first)}", indent="  ")
                causes = [f"  * {each.cause}" for each in (first, *others) if each.cause]
                above += _comments(*causes, indent="    ")
            above += ["#"]
    above += _comments(*_meaning(calibration))
    for run in (each for each in runs if each.stand_in):
        above += [*_comments(_stand_in(run)), f"#   {flags_for(run.stand_in)}"]
    if found := calibration.alternatives:
        above += _comments(SettingsExplain(found, exactly=True).message)
    section = yaml.safe_dump({"transport": calibration.transport}, sort_keys=False)
    below = _comments(*(f"Assumed: {each}" for each in calibration.assumptions))
    return "\n".join([*above, section.rstrip(), *below])


def calibration_view(calibration: Calibration) -> View:
    runs = calibration.runs
    times = list(map(_times, runs, calibration.uncalibrated))
    hot = [(_verdict(ps, run, len(runs) > 1), ps) for run in runs for ps in run.hot]
    readings = [
        TableRow(row, "alarm" if row[""] else "plain") for r in runs for row in _readings(r)
    ]
    notes = [*_meaning(calibration)]
    notes += [f"{_stand_in(run)} `{flags_for(run.stand_in)}`" for run in runs if run.stand_in]
    if found := calibration.alternatives:
        notes.append(SettingsExplain(found, exactly=True).message)
    pasted = yaml.safe_dump(calibration.transport, default_flow_style=True, width=1 << 20).strip()
    return View(
        "Calibration",
        headline=[hot[0][0] if hot else _summary(calibration, times[0])],
        evidence=_suspects(hot[0][1]) if hot else None,
        sections=[
            *([Line(verdict), _suspects(ps)] for verdict, ps in hot[1:]),
            [Table("Step times", list(map(TableRow, times)))],
            [Table("The dashboard", readings, ["task"]) if readings else None],
            [*map(Line, notes), Line(f"For the config: `transport: {pasted}`")],
        ],
        warnings=calibration.warnings,
        assumptions=calibration.assumptions,
    )


def _amount(quantity: str, value: float) -> str:
    return f"{value:.3g} cores" if quantity == CORES else format_rate(value)


def _verdict(ps: ObservedHotPs, run: TimedRun, names_the_run: bool) -> str:
    seen, expected = (_amount(ps.quantity, each) for each in (ps.observed, ps.expected))
    start = f"In {run.label}, " * names_the_run + f"{ps.task.label} is at {seen}"
    quota = " It is at its quota, so it sets the job's pace." * ps.at_quota
    if not ps.is_heavy:
        return f"{start}, which its variables account for.{quota} The heaviest:"
    how = (
        "was predicted to be the busiest, but by less"
        if ps.was_predicted
        else "was not predicted to be the busiest"
    )
    how = f" It {how}." * (len(run.scenario.cluster.ps) > 1)
    expected += " at the other ps's CPU costs" * (ps.quantity == CORES)
    close = "Any one of these could explain it, the likeliest first:"
    if not ps.suspects:
        close = "The config puts no load on it: check the strategy and the list of variables."
    return f"{start}, and its variables account for {expected}.{how}{quota} {close}"


def _names(suspect: SuspectVariables) -> str:
    count = len(suspect.variables)
    return (
        f"{count:,} small variables, " * (count > 1)
        + some(suspect.variables[:2])
        + ", ..." * (count > 2)
    )


def _weight(suspect: SuspectVariables) -> str:
    times = f"{suspect.times:,.{1 if suspect.times < 10 else 0}f}"
    return f"{suspect.share:.0%} of its load" + f"; it would be {times} times as heavy" * bool(
        suspect.cause
    )


def _suspects(ps: ObservedHotPs) -> Table | None:
    rows = [
        {
            "variable": _names(it),
            "weight": _weight(it),
            "cause": str(it.cause or "").replace("`", ""),
        }
        for it in ps.suspects
    ]
    table = Table(f"On {ps.task.label}", list(map(TableRow, rows)), ["weight", "cause"])
    return table if rows else None


def _stand_in(run: TimedRun) -> str:
    return (
        f"The fit to {run.label} stands for the unexplained load by a weaker ps. Correct the "
        "variable before you plan. Until then, this reproduces the step:"
    )


def _summary(calibration: Calibration, times: dict[str, str]) -> str:
    fitted = f", and with this it is {times['after']}" if calibration.determined else ""
    return f"You measured {times['measured']} a step. The prediction was {times['before']}{fitted}."


def _times(run: TimedRun, before: TimedRun) -> dict[str, str]:
    return {
        "run": run.label,
        "ps": f"{len(run.scenario.cluster.ps):,}",
        "workers": f"{len(run.scenario.workers):,}",
        "measured": format_seconds(run.measured_s),
        "before": format_seconds(before.predicted_s),
        "after": format_seconds(run.predicted_s),
        "residual": f"{run.residual:+.1%}",
    }


def _readings(run: TimedRun) -> Iterator[dict[str, str]]:
    for reading in run.readings:
        yield {
            "run": run.label,
            "task": reading.task.label,
            "observed": _amount(reading.quantity, reading.observed),
            "predicted": _amount(reading.quantity, reading.predicted),
            "": "differs" * reading.differs,
        }


def _meaning(calibration: Calibration) -> Iterator[str]:
    if not calibration.determined:
        yield "Nothing was fitted: the transport below is the config's own."
        return
    placement = calibration.after.placement
    transport, parameters = placement.scenario.transport, calibration.fitted.split("+")
    rate = placement.scenario.cluster.link_bytes_per_s.get(placement.busiest.task.host)
    if "links" in parameters and rate:
        payload = format_rate(transport.payload_bytes_per_s(rate))
        yield f"It is as if a {format_rate(rate)} link delivered {payload}."
    if "cpu" in parameters:
        shown = any(run.observation.cores for run in calibration.runs)
        source = ", to the ps that are in proportion" * shown
        yield f"The costs of the tasks' CPU work were fitted, all by one factor{source}."
    if any(ps.is_heavy and ps.quantity != CORES for run in calibration.runs for ps in run.hot):
        yield "The fit takes the extra traffic to have its likeliest cause. Correct that too."
    if "connection" in parameters:
        ceiling = format_rate(transport.connection_bytes_per_s)
        yield f"It is as if no more than {ceiling} could pass between two tasks."
    if "sharing" in parameters:
        yield (
            "That is quicker than evenly shared links allow, so their unevenness was fitted, as "
            "under TCP CUBIC. First check `network`, `workload.compute` and `workload.schedule`."
        )


def _table(rows: Sequence[dict[str, str]]) -> list[str]:
    if not rows:
        return []
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [f"# {'  '.join(map(str.rjust, line, widths))}".rstrip() for line in lines] + ["#"]


def _comments(*paragraphs: str, indent: str = "") -> list[str]:
    wrapped = (
        textwrap.wrap(
            printable(paragraph), _COMMENT_WIDTH, break_on_hyphens=False, subsequent_indent=indent
        )
        for paragraph in paragraphs
    )
    return [f"# {line}" for lines in wrapped for line in lines]
