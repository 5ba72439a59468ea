"""The charts, each defined once for notebooks, the page and the docs."""

from __future__ import annotations

from simulator.engines.result import Result
from simulator.placement.placement import Placement
from simulator.report.charts.load import load_chart
from simulator.report.charts.scaling import scaling_chart
from simulator.report.charts.strategies import strategies_chart
from simulator.report.charts.style import Chart
from simulator.report.charts.timeline import timeline_chart
from simulator.report.views.result import time_source
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing


def figures_of(answer: object) -> list[tuple[str, Chart]]:
    """Each with its caption."""
    figures: list[tuple[str, Chart]] = []
    match answer:
        case Placement():
            figures.append(("Load on each ps", load_chart(answer)))
        case Result():
            figures.append(("Load on each ps", load_chart(answer.placement)))
            if answer.timeline:
                figures.append((f"{time_source(answer)}: one step", timeline_chart(answer)))
        case Comparison():
            current, best = answer.current, answer.recommended
            figures.append(("Strategies side by side", strategies_chart(answer)))
            if current:
                chart = load_chart(current.placement, like=best.placement if best else None)
                figures.append((f"Load today: {current.label}", chart))
            if best and best is not current:
                chart = load_chart(best.placement, like=current.placement if current else None)
                figures.append((f"Load under the best: {best.label}", chart))
        case Sizing():
            figures.append(("How far more tasks help", scaling_chart(answer)))
            if row := answer.recommended:
                figures.append((f"Load on {row.label}", load_chart(row.placement)))
    return figures
