"""A model file of any known format to its variables."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

from simulator.model.lookup import Lookup
from simulator.model.variable import Variable
from simulator.parsing.files import read_text
from simulator.parsing.notice import Notice
from simulator.parsing.shapes import parse_shape


@dataclass(frozen=True)
class Inventory:
    variables: tuple[Variable, ...]
    assumptions: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()
    in_creation_order: bool = True


def read_model(path: Path) -> Inventory:
    rows = csv.DictReader(read_text(path).splitlines())
    return Inventory(
        tuple(
            Variable(
                row["name"],
                parse_shape(row["shape"]),
                row["dtype"],
                row["trainable"] == "true",
                Lookup(int(row["lookups"])) if row.get("lookups") else None,
            )
            for row in rows
        )
    )
