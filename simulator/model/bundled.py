"""The real models that ship with placesim, as tables of their variables."""

from __future__ import annotations

from pathlib import Path

_FOLDER = Path(__file__).with_name("inventories")


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.csv"))}
