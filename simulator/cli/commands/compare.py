"""`placesim compare`."""

from __future__ import annotations

from typing import Annotated

import typer

from simulator.cli.options import Config, CsvFile, HtmlFile, Json, Settings
from simulator.cli.output import Output
from simulator.cli.streams import status_line
from simulator.report.views.studies import comparison_view
from simulator.studies.architectures import checked_architectures
from simulator.studies.compare import compare

Contenders = Annotated[
    list[str] | None,
    typer.Option("--strategy", metavar="FILE.py:FUNCTION", help="Add your own. Repeatable."),
]
Architectures = Annotated[
    str | None,
    typer.Option(
        "--architectures", metavar="NAMES", help="Add rows for any of ps,all_reduce,hybrid."
    ),
]
Measure = Annotated[bool, typer.Option("--measure", help="Also run each row that fits on Ray.")]


def command(
    config: Config,
    strategies: Contenders = None,
    architectures: Architectures = None,
    settings: Settings = None,
    measure: Measure = False,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
) -> None:
    """Show the strategies side by side, and say which to use."""
    output = Output(as_json, html, csv)
    names = checked_architectures(architectures or (), "--architectures")
    scenario = output.load(config, settings)
    with status_line() as progress:
        comparison = compare(
            scenario, strategies or (), architectures=names, measure=measure, progress=progress
        )
    output.show(comparison, comparison_view, fits=comparison.fits)
