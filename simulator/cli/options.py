"""The arguments that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from simulator.cluster.hardware import PRICE
from simulator.parsing.errors import Location, located
from simulator.parsing.units import parse_seconds
from strategies.registry import BUILT_IN

Config = Annotated[
    Path,
    typer.Argument(metavar="CONFIG", help="A YAML config.", readable=False, show_default=False),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change one value, like workload.steps=5. Repeatable."
    ),
]
StrategyName = Annotated[
    str | None,
    typer.Option("--strategy", metavar="NAME", help=f"{', '.join(BUILT_IN)}, or file.py:function."),
]
After = Annotated[
    str | None,
    typer.Option(
        "--after", metavar="TIME", help="Grow every table by its `growth` first, like 6months."
    ),
]
Grow = Annotated[
    str | None,
    typer.Option("--grow", metavar="TIMES", help="Make every table that many times larger first."),
]
Budget = Annotated[
    str | None,
    typer.Option("--budget", metavar="PRICE", help="The most that an hour may cost, like 12."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the report.")]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Also write a self-contained page.")
]
CsvFile = Annotated[
    Path | None, typer.Option("--csv", metavar="FILE", help="Also write the variable table.")
]
TraceFile = Annotated[
    Path | None, typer.Option("--trace", metavar="FILE", help="Also write a trace for Perfetto.")
]


def price_of(text: str, flag: str) -> float:
    with located(Location(flag)):
        return float(PRICE.parse(text))


def seconds_of(text: str, flag: str) -> float:
    with located(Location(flag)):
        return parse_seconds(text)
