"""`placesim init`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from simulator.cli.output import save
from simulator.parsing.errors import InputError, Location

_STARTER = Path(__file__).with_name("starter.yaml")


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A new file; the default is stdout.")
    ] = None,
) -> None:
    """Write a commented starter config."""
    starter = _STARTER.read_text(encoding="utf-8")
    if file is None:
        print(starter, end="")
    elif file.is_file():
        raise InputError("exists already. Name another file, or remove it.", Location(str(file)))
    else:
        save(file, starter)
