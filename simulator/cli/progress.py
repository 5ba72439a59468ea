"""What a study is doing, on stderr."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from simulator.report.terminal.pieces import plain


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """One line that each message replaces, and that is gone at the end. A pipe gets nothing."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _: None
        return
    with console.status("", refresh_per_second=4) as status:
        yield lambda message: status.update(plain(message))
