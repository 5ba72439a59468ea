"""`placesim inspect`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import typer

from simulator.cli.options import Json
from simulator.cli.output import Output
from simulator.readers.inspection import inspect_file
from simulator.report.views.inspection import inspection_view

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A model's file or folder, a cluster's file, or a bundled model's name.",
        show_default=False,
    ),
]
EveryRow = Annotated[bool, typer.Option("--all", help="List every variable, not only the largest.")]


def command(file: File, as_json: Json = False, every_row: EveryRow = False) -> None:
    """Show the variables or the cluster read from a file."""
    Output(as_json).show(inspect_file(file), partial(inspection_view, every_row=every_row))
