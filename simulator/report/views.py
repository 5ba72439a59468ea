"""What the page and a notebook show of each kind of answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.parsing.notice import Notice
from simulator.placement.placement import Placement
from simulator.report import tables, text
from simulator.report.charts.load import load_chart
from simulator.report.charts.scaling import scaling_chart
from simulator.report.charts.strategies import strategies_chart
from simulator.report.charts.style import Chart
from simulator.report.charts.timeline import timeline_chart
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing


@dataclass(frozen=True)
class View:
    title: str
    finding: str
    charts: Sequence[tuple[str, Chart]]
    """Each with its caption."""
    tables: Sequence[tables.Table]
    warnings: Sequence[Notice] = ()
    assumptions: Sequence[str] = ()
    bottleneck: str = ""


def view_of(answer: object) -> View:
    match answer:
        case Scenario():
            shown = [tables.cluster_table(answer), tables.largest_variables_table(answer)]
            return View(text.scenario_summary(answer), "", [], shown, answer.model.warnings)
        case Placement():
            return _of_placement(answer)
        case Result():
            return _of_result(answer)
        case Comparison():
            return _of_comparison(answer)
        case Sizing():
            return _of_sizing(answer)
    raise TypeError(f"A {type(answer).__name__} has no view.")


def _title(placement: Placement) -> str:
    return f"{text.scenario_summary(placement.scenario)}: {text.settings_summary(placement)}"


def _of_placement(placement: Placement) -> View:
    return View(
        _title(placement),
        text.diagnosis(placement),
        [("Load on each ps", load_chart(placement))],
        [tables.task_table(placement)],
        placement.warnings,
        placement.assumptions,
    )


def _of_result(result: Result) -> View:
    placement = result.placement
    charts = [("Load on each ps", load_chart(placement))]
    if result.timeline:
        charts.append((f"Timeline of a step, {text.time_source(result)}", timeline_chart(result)))
    return View(
        _title(placement),
        f"{text.diagnosis(placement)} {text.timing_summary(result)}",
        charts,
        [tables.timing_table(result), tables.task_table(placement, result)],
        result.warnings,
        result.assumptions,
        result.timing.bottleneck.message,
    )


def _of_comparison(comparison: Comparison) -> View:
    current, best = comparison.current, comparison.recommended
    charts = [("Strategies side by side", strategies_chart(comparison))]
    if current:
        chart = load_chart(current.placement, like=best.placement if best else None)
        charts.append((f"Load today: {current.label}", chart))
    if best and best is not current:
        chart = load_chart(best.placement, like=current.placement if current else None)
        charts.append((f"Load under the best: {best.label}", chart))
    today = f"{text.diagnosis(current.placement)} " if current else ""
    return View(
        text.scenario_summary(comparison.scenario),
        today + comparison.recommendation,
        charts,
        [tables.comparison_table(comparison)],
        comparison.warnings,
        comparison.assumptions,
    )


def _of_sizing(sizing: Sizing) -> View:
    charts = [("How far more tasks help", scaling_chart(sizing))]
    if row := sizing.recommended:
        charts.append((f"Load on {row.label}", load_chart(row.placement)))
    return View(
        f"{text.model_summary(sizing.scenario)}, placed by {sizing.rows[0].placement.strategy}",
        sizing.recommendation,
        charts,
        [tables.sizing_table(sizing)],
        sizing.warnings,
        sizing.assumptions,
    )
