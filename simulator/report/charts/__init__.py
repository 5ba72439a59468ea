"""The charts, each defined once for notebooks, the page and the docs."""

from __future__ import annotations

from simulator.engines.result import Result
from simulator.placement.placement import Placement
from simulator.report.charts.load import load_charts
from simulator.report.charts.studies import (
    architecture_charts,
    cost_charts,
    scaling_charts,
    strategy_charts,
)
from simulator.report.charts.style import Chart
from simulator.report.charts.timeline import timeline_chart
from simulator.report.views.result import time_source
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing


def figures_of(answer: object) -> list[tuple[str, list[Chart]]]:
    """Each is a caption and its charts."""
    figures: list[tuple[str, list[Chart]]] = []
    placements: dict[str, Placement | Result] = {}
    match answer:
        case Placement() | Result():
            placements["Load"] = answer
        case Comparison():
            figures.append(("Strategies side by side", strategy_charts(answer)))
            if answer.architectures:
                figures.append(("Architectures", architecture_charts(answer)))
            if current := answer.current:
                placements[f"Load today: {current.label}"] = current.answer
            if (shown := answer.shown) is not current:
                verdict = "best" if shown.fits else "nearest to fitting"
                placements[f"Load under the {verdict}: {shown.label}"] = shown.answer
        case Sizing():
            figures.append(("How far more tasks help", scaling_charts(answer)))
            figures.append(("Cost against speed", cost_charts(answer)))
            placements[f"Load on {answer.shown.label}"] = answer.shown.answer
    if placements:
        figures += zip(placements, load_charts(*placements.values()), strict=True)
    if isinstance(answer, Result) and answer.timeline:
        figures.append((f"{time_source(answer)}: one step", [timeline_chart(answer)]))
    return [(caption, charts) for caption, charts in figures if charts]
