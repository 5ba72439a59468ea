"""A model file of any known format to its variables."""

from __future__ import annotations

from pathlib import Path

from simulator.parsing.errors import Location
from simulator.readers.assembly import assemble
from simulator.readers.inventory import Inventory
from simulator.readers.table import read_table


def read_model(path: Path) -> Inventory:
    return assemble(read_table(path), Location(str(path)))
