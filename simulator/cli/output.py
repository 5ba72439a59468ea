"""Results to stdout, warnings to stderr, and the files that were asked for."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType

from simulator.cli.streams import ExitStatus
from simulator.config.load import load_file
from simulator.config.scenario import Scenario
from simulator.parsing.files import check_output, claim_output, write_text
from simulator.parsing.notice import Notice
from simulator.report.text import printable, warning_lines


@dataclass(frozen=True)
class Output:
    as_json: bool = False
    html: Path | None = None
    csv: Path | None = None
    trace: Path | None = None
    plan: Path | None = None
    """Which the command writes itself."""

    def __post_init__(self) -> None:
        for path in filter(None, (self.html, self.csv, self.trace, self.plan)):
            claim_output(path)

    def load(self, config: Path, settings: Iterable[str] | None) -> Scenario:
        return load_file(config, settings or ())

    def show(
        self, answer: Any, render: Callable[[Any], RenderableType], *, fits: bool = True
    ) -> None:
        """`answer` has `to_dict()` and `warnings`. If it does not fit, exits with that status."""
        if self.as_json:
            print(json.dumps(answer.to_dict(), allow_nan=False))
        else:
            Console(markup=False, emoji=False, highlight=False).print(render(answer))
        sys.stdout.flush()
        show_warnings(answer.warnings)
        self._write_files(answer)
        if not fits:
            sys.exit(ExitStatus.DOES_NOT_FIT)

    def _write_files(self, answer: Any) -> None:
        if self.html:
            from simulator.report.page import page

            save(self.html, page(answer))
        if self.csv:
            from simulator.report.spreadsheet import variable_csv

            save(self.csv, variable_csv(answer))
        if self.trace:
            from simulator.report.trace import chrome_trace

            save(self.trace, json.dumps(chrome_trace(answer)))


def save(path: Path, text: str) -> None:
    check_output(path)
    write_text(path, text)
    print(f"Wrote {printable(str(path))}", file=sys.stderr)


def show_warnings(warnings: Iterable[Notice]) -> None:
    for line in warning_lines(warnings):
        print(f"warning: {line}", file=sys.stderr)
