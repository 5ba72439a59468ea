"""The `placesim` command: finds the subcommand, and turns errors into exit statuses."""

from __future__ import annotations

import atexit
import functools
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from simulator.cli.streams import ExitStatus, lasting_streams
from simulator.findings.commands import Typed, on_command_line
from simulator.parsing.errors import InputError
from simulator.report.text import printable

COMMANDS = (
    "capture",
    "advise",
    "recorder",
    "run",
    "place",
    "predict",
    "compare",
    "size",
    "calibrate",
    "export",
    "inspect",
    "init",
    "schema",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"placesim {version('placesim')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Where each variable lands, which ps is hot, how long a step takes, and what is better.

    With a training program, start with `placesim capture --out job.yaml -- python train.py`.
    Without one, start with `placesim init job.yaml`. Then try `placesim advise job.yaml`.
    """


def _as_typed(command: Callable[..., None]) -> Callable[..., None]:
    """The commands that this one prints carry on from the job that it was given."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        if "config" not in given:
            return command(**given)
        growth = [f"model.{key}={given[key]}" for key in ("after", "grow") if given.get(key)]
        settings = [*(given.get("settings") or ()), *growth]
        with on_command_line(Typed(given["config"], settings, given.get("strategy"))):
            return command(**given)

    return run


def _app(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    # Importing only the command that was asked for keeps start-up short.
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        app.command(name)(_as_typed(import_module(f"simulator.cli.commands.{name}").command))
    return app


def _fail(error: Exception, status: ExitStatus) -> NoReturn:
    lines = "\n".join(map(printable, str(error).split("\n")))
    print(f"error: {lines}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # A large model is millions of lasting objects: collecting every 700 doubled its time.
    gc.set_threshold(200_000)
    # A tenth of a short command went to a last collection, and to looking for pydantic's plug-ins.
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    try:
        with lasting_streams():
            _app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="placesim")
    except InputError as error:
        _fail(error, ExitStatus.BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)
    except RuntimeError as error:
        from simulator.engines.result import RunError

        if not isinstance(error, RunError):
            raise
        _fail(error, ExitStatus.RUN_FAILED)
