"""`placesim size`."""

from __future__ import annotations

from typing import Annotated

import typer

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
    seconds_of,
)
from simulator.cli.output import Output
from simulator.cli.streams import status_line
from simulator.report.views.studies import sizing_view
from simulator.studies.counts import checked_counts
from simulator.studies.size import size
from simulator.studies.sizing import Goal

PsCounts = Annotated[
    str | None,
    typer.Option("--ps", metavar="COUNTS", help="Like 1-16 (the default), 2,4,8 or 4-32:4."),
]
WorkerCounts = Annotated[
    str | None,
    typer.Option(
        "--workers", metavar="COUNTS", help="The tasks that train. Default: the config's, or fewer."
    ),
]
Target = Annotated[
    str | None,
    typer.Option(
        "--target-step-time", metavar="TIME", help="Pick the smallest that meets it, like 0.3s."
    ),
]
GoalName = Annotated[
    Goal | None,
    typer.Option(
        "--goal",
        case_sensitive=False,
        help="What to recommend. The default is the smallest within 5% of the fastest.",
    ),
]


def command(
    config: Config,
    ps: PsCounts = None,
    workers: WorkerCounts = None,
    target: Target = None,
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
    """Try several cluster sizes, and say which is enough."""
    output = Output(as_json, html, csv)
    target_s = None if target is None else seconds_of(target, "--target-step-time")
    per_hour = None if budget is None else price_of(budget, "--budget")
    ps_counts = None if ps is None else checked_counts(ps, "--ps")
    worker_counts = None if workers is None else checked_counts(workers, "--workers")
    scenario = output.load(config, settings, after, grow)
    with status_line() as progress:
        sizing = size(
            scenario,
            ps_counts,
            worker_counts,
            target_step_s=target_s,
            goal=goal,
            budget=per_hour,
            strategy=strategy,
            progress=progress,
        )
    output.show(sizing, sizing_view, fits=sizing.fits)
