"""Finding a strategy by name: built in, from an installed package, or from the user's file."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from strategies import BUILT_IN as BUILT_IN
from strategies.interface import Strategy

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINT_GROUP = "placesim.strategies"


def _entry_points() -> EntryPoints:
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    return entry_points(group=ENTRY_POINT_GROUP)


def strategy_names() -> list[str]:
    """The built-in names, then those that installed packages add."""
    return [*BUILT_IN, *sorted(_entry_points().names - BUILT_IN.keys())]


def named_strategy(name: str) -> Strategy:
    """Raises KeyError for an unknown name. A package cannot replace a built-in strategy."""
    return BUILT_IN.get(name) or _entry_points()[name].load()


def functions_in_file(path: Path) -> dict[str, Strategy]:
    """Run a Python file, and return what it defines that can be called."""
    # A private module name, since the file may well be called strategies.py.
    spec = importlib.util.spec_from_file_location("_placesim_user_strategy", path)
    if spec is None or spec.loader is None:
        raise ImportError("not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # last, so that it shadows nothing
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(path.resolve().parent))
    return {name: value for name, value in vars(module).items() if callable(value)}
