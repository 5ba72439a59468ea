"""`placesim compare`."""

from __future__ import annotations

from typing import Annotated

import typer

from simulator.cli.options import Config, CsvFile, HtmlFile, Json, Settings
from simulator.cli.output import Output
from simulator.cli.progress import status_line
from simulator.report.terminal.comparison import render
from simulator.studies.compare import compare

Contenders = Annotated[
    list[str] | None,
    typer.Option("--strategy", metavar="FILE.py:FUNCTION", help="Add your own. Repeatable."),
]
Measure = Annotated[bool, typer.Option("--measure", help="Also run each row that fits on Ray.")]


def command(
    config: Config,
    strategies: Contenders = None,
    settings: Settings = None,
    measure: Measure = False,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
) -> None:
    """Show the strategies side by side, and say which to use."""
    output = Output(as_json, html, csv)
    scenario = output.load(config, settings)
    with status_line() as progress:
        comparison = compare(scenario, strategies or (), measure=measure, progress=progress)
    output.show(comparison, render, fits=comparison.fits)
