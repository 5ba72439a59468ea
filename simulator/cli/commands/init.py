"""`placesim init`."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from simulator.cli.output import save
from simulator.parsing.errors import InputError, Location

_STARTER = Path(__file__).with_name("starter.yaml")


def command(
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Where to write it; - is stdout.")
    ] = Path("placesim.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented starter config."""
    starter = _STARTER.read_text(encoding="utf-8")
    if file != Path("-"):
        if file.is_file() and not force:
            raise InputError(
                "exists already. Name another file, or add --force.", Location(str(file))
            )
        save(file, starter)
        print(f"Next: placesim run {shlex.quote(str(file))}", file=sys.stderr)
    # `placesim init > mine.yaml` must not leave an empty file.
    if file == Path("-") or not sys.stdout.isatty():
        print(starter, end="")
