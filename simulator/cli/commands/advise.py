"""`placesim advise`."""

from __future__ import annotations

from typing import Annotated

import typer

from simulator.advice.advise import advise
from simulator.cli.options import (
    After,
    Budget,
    Config,
    CsvFile,
    Grow,
    HtmlFile,
    Json,
    Settings,
    StrategyName,
    price_of,
)
from simulator.cli.output import Output
from simulator.cli.streams import status_line
from simulator.report.views.advice import screen_view
from simulator.studies.sizing import Goal

GoalName = Annotated[
    Goal | None,
    typer.Option(
        "--goal",
        case_sensitive=False,
        help="The default is faster or cheaper, and neither slower nor dearer.",
    ),
]


def command(
    config: Config,
    goal: GoalName = None,
    budget: Budget = None,
    after: After = None,
    grow: Grow = None,
    strategy: StrategyName = None,
    settings: Settings = None,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
) -> None:
    """Say what to change, what it saves, and how sure that is."""
    output = Output(as_json, html, csv)
    per_hour = None if budget is None else price_of(budget, "--budget")
    scenario = output.load(config, settings, after, grow)
    with status_line() as progress:
        advice = advise(scenario, goal=goal, budget=per_hour, strategy=strategy, progress=progress)
    output.show(advice, screen_view, fits=advice.fits)
