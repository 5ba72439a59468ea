"""`placesim export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from simulator.cli.options import Config, Settings, StrategyName
from simulator.cli.output import Output, save, show_warnings
from simulator.cli.status import ExitStatus
from simulator.export.tensorflow import export_warnings, tensorflow_module
from simulator.placement.place import place


def command(
    config: Config,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Where to write it. The default is stdout."),
    ] = None,
    strategy: StrategyName = None,
    settings: Settings = None,
) -> None:
    """Write a module that makes TensorFlow follow the plan."""
    file = None if out == Path("-") else out
    placement = place(Output(plan=file).load(config, settings), strategy)
    module = tensorflow_module(placement)
    if file:
        save(file, module)
    else:
        print(module, end="", flush=True)
    show_warnings([*placement.warnings, *export_warnings(placement)])
    if not placement.fits:
        sys.exit(ExitStatus.DOES_NOT_FIT)
