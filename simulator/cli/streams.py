"""Stdout and stderr, the progress line, and how the process ends."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from rich.console import Console
from rich.text import Text

from simulator.parsing.errors import InputError, Location
from simulator.report.text import printable


class ExitStatus(IntEnum):
    RUN_FAILED = 1
    BAD_INPUT = 2
    DOES_NOT_FIT = 3
    INTERRUPTED = 130


class _LastingFile(io.FileIO):
    """A file that keeps its first failure to write, and drops all that comes after."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return len(data)


@contextmanager
def lasting_streams() -> Iterator[None]:
    """Let a command finish, and write its files, when its reader has gone or its disk is full."""
    files = {}
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            files[name] = file = _LastingFile(stream.fileno(), "w", closefd=False)
            # `replace` is for a terminal that cannot show a bar or a name.
            buffer = io.BufferedWriter(file)
            text = io.TextIOWrapper(buffer, stream.encoding, "replace", line_buffering=True)
            setattr(sys, name, text)
    try:
        yield
    except SystemExit:
        print(end="", flush=True)
        failure = files["stdout"].failure if "stdout" in files else None
        if failure and not isinstance(failure, BrokenPipeError):  # as `head` does on purpose
            message = f"cannot be written: {failure.strerror}. What was printed is cut short."
            raise InputError(message, Location("stdout")) from None
        raise


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """One line that each message replaces, and that is gone at the end. A pipe gets nothing."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _: None
        return
    with console.status("", refresh_per_second=4) as status:
        yield lambda message: status.update(Text(printable(message)))
