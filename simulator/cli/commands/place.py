"""`placesim place`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from simulator.cli.options import (
    After,
    Config,
    CsvFile,
    Grow,
    HtmlFile,
    Json,
    Settings,
    StrategyName,
)
from simulator.cli.output import Output, save
from simulator.config.load import load_file
from simulator.placement.place import place
from simulator.placement.saving import plan_text
from simulator.report.views.placement import placement_view

_NewPlan = Annotated[
    Path | None,
    typer.Option(
        "--save", metavar="FILE", help="Also write a self-contained config with everything pinned."
    ),
]
_OldPlan = Annotated[
    Path | None,
    typer.Option(
        "--from",
        metavar="FILE",
        help="An earlier plan or config: report the bytes that move. `balanced` stays near it.",
        readable=False,
    ),
]


def command(
    config: Config,
    strategy: StrategyName = None,
    settings: Settings = None,
    after: After = None,
    grow: Grow = None,
    new_plan: _NewPlan = None,
    old_plan: _OldPlan = None,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
) -> None:
    """Show the placement and each ps's load, without Ray."""
    output = Output(as_json, html, csv, plan=new_plan)
    scenario = output.load(config, settings, after, grow)
    placement = place(scenario, strategy, place(load_file(old_plan)) if old_plan else None)
    if new_plan:
        save(new_plan, plan_text(placement))
    output.show(placement, placement_view, fits=placement.fits)
