"""The charts, each defined once for notebooks, the page and the docs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from simulator.advice.actions import Advice
from simulator.advice.diagnosis import diagnosis
from simulator.engines.result import Result
from simulator.placement.placement import Placement
from simulator.report.charts.drawing import Chart
from simulator.report.charts.load import load_charts
from simulator.report.charts.studies import (
    architecture_charts,
    cost_charts,
    scaling_charts,
    strategy_charts,
)
from simulator.report.charts.timeline import timeline_chart
from simulator.report.views.result import time_source
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing
from simulator.studies.trial import Trial


class Figure(NamedTuple):
    caption: str
    charts: list[Chart]
    note: str = ""


def figures_of(answer: object) -> list[Figure]:
    figures = []
    match answer:
        case Placement() | Result():
            figures.append(Figure("Load", load_charts(answer)[0]))
            if isinstance(answer, Result) and answer.timeline:
                figures.append(Figure(f"{time_source(answer)}: one step", [timeline_chart(answer)]))
        case Comparison():
            figures.append(Figure("Strategies side by side", strategy_charts(answer)))
            figures.append(Figure("Architectures", architecture_charts(answer)))
            rows = {"today": answer.current} if answer.current else {}
            if answer.shown is not answer.current:
                rows["under the best" if answer.fits else "under the nearest"] = answer.shown
            figures += _load_figures({f"Load {k}: {row.label}": row for k, row in rows.items()})
        case Advice():
            after = {"Load after the first change": answer.shown} if answer.actions else {}
            figures += _load_figures({"Load today": answer.baseline} | after)
        case Sizing():
            figures.append(Figure("How far more tasks help", scaling_charts(answer)))
            figures.append(Figure("Cost against speed", cost_charts(answer)))
            figures += _load_figures({f"Load on {answer.shown.label}": answer.shown})
    return [figure for figure in figures if figure.charts]


def _load_figures(rows: Mapping[str, Trial]) -> list[Figure]:
    """`rows` are by caption."""
    pairs = load_charts(*(row.answer for row in rows.values()))
    return [
        Figure(caption, charts, diagnosis(row.answer).message)
        for (caption, row), charts in zip(rows.items(), pairs, strict=True)
    ]
