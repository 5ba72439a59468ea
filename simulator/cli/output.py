"""Results to stdout, warnings to stderr, and the files that were asked for."""

from __future__ import annotations

import contextlib
import json
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console

from simulator.cli.streams import ExitStatus
from simulator.config.dump import to_yaml
from simulator.config.load import load_file
from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.findings.finding import Finding
from simulator.parsing.errors import InputError, Location, Problem
from simulator.parsing.files import check_output, claim_output, write_text
from simulator.placement.placement import Placement
from simulator.report.terminal import draw
from simulator.report.text import printable, warning_lines
from simulator.report.view import View

# The page's config has the settings in it, and the outputs do not change the answer.
_FLAGS_NOT_REPEATED = ("--set", "--after", "--grow", "--html", "--csv", "--trace", "--save")


@dataclass
class Output:
    """Make it before any file is read: it refuses a path that would cost a run, or an input."""

    as_json: bool = False
    html: Path | None = None
    csv: Path | None = None
    trace: Path | None = None
    plan: Path | None = None
    """The file that the command writes itself."""
    _loaded: tuple[Path, Scenario] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        for path in filter(None, (self.html, self.csv, self.trace, self.plan)):
            claim_output(path)

    def load(
        self,
        config: Path,
        settings: Iterable[str] | None,
        after: str | None = None,
        grow: str | None = None,
    ) -> Scenario:
        """The scenario, which is kept for the page's config."""
        flags = {"after": after, "grow": grow}
        growth = [f"model.{key}={value}" for key, value in flags.items() if value is not None]
        scenario = load_file(config, [*(settings or ()), *growth])
        self._loaded = config, scenario
        return scenario

    def show(self, answer: Any, view_of: Callable[[Any], View | str], *, fits: bool = True) -> None:
        """`answer` has `to_dict()` and `warnings`. If it does not fit, exits with that status."""
        if self.as_json:
            print(json.dumps(answer.to_dict(), allow_nan=False))
        elif isinstance(view := view_of(answer), str):
            print(view)
        else:
            console = Console(markup=False, emoji=False, highlight=False)
            console.print(draw(view, console.width), crop=False)
        show_warnings(answer.warnings)
        if self.html or self.csv or self.trace:
            self._write_files(answer)
        if not fits:
            sys.exit(ExitStatus.DOES_NOT_FIT)

    def _write_files(self, answer: Any) -> None:
        """One file that cannot be written does not cost the others."""
        from simulator.report.records import variable_csv
        from simulator.report.trace import trace_json

        problems: list[Problem] = []
        files = (self.csv, variable_csv), (self.trace, trace_json), (self.html, self._page)
        for path, text_of in files:
            try:
                if path:
                    save(path, text_of(answer))
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)

    def _page(self, answer: Any) -> str:
        from simulator.advice.replanning import what_to_change
        from simulator.report.html import Reproduction, page  # Matplotlib is slow to import
        from simulator.report.records import placement_of

        config, scenario = self._loaded
        arguments = _repeatable(sys.argv[1:], config)
        name = "reproduced.yaml" if Path("config.yaml").exists() else "config.yaml"
        command = shlex.join(["placesim", arguments[0], name, *arguments[1:]])
        change = (
            what_to_change(placement_of(answer)) if isinstance(answer, Placement | Result) else ""
        )
        return page(answer, Reproduction(command, name, to_yaml(scenario.to_dict())), change)


def _repeatable(arguments: Sequence[str], config: Path) -> list[str]:
    """What was typed, less the config, its settings and the outputs.

    >>> typed = "place --from a.yaml ./a.yaml --set a=1 --json --html=p.html --strategy my.py:f"
    >>> _repeatable(typed.split(), Path("a.yaml"))
    ['place', '--from', 'a.yaml', '--strategy', 'my.py:f']
    """
    kept, rest = [arguments[0]], iter(arguments[1:])
    dropped = *_FLAGS_NOT_REPEATED, "--json", "--"
    for argument in rest:
        if argument in _FLAGS_NOT_REPEATED:
            next(rest)
        elif argument == "--from":  # its value may be the config itself
            kept += [argument, next(rest)]
        elif Path(argument) != config and argument.partition("=")[0] not in dropped:
            kept.append(argument)
    return kept


def check_replaces_only(path: Path, start: str, kind: str, example: str) -> None:
    """Refuse a file that is neither empty nor starts as this command's own output does."""
    with contextlib.suppress(OSError):  # `Output` says why a path cannot be used
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(start)) not in (b"", start.encode()):
                    fix = f"Write to another file, such as {example}."
                    raise InputError(
                        f"is not {kind}, and would be lost. {fix}", Location(str(path))
                    )


def save(path: Path, text: str) -> None:
    check_output(path)
    write_text(path, text)
    print(f"Wrote {printable(str(path))}", file=sys.stderr)


def show_warnings(warnings: Iterable[Finding]) -> None:
    for line in warning_lines(warnings):
        print(f"warning: {line}", file=sys.stderr)
