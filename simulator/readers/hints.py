"""What a user should know about a model that came from a file."""

from __future__ import annotations

import re
from collections.abc import Iterable

from simulator.finding import Finding
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import is_float

_FEWEST_ROWS = 1000
_FEWEST_BYTES = 1 << 20
_FEWEST_ROWS_WITHOUT_A_NAME = 100_000
_LEAST_ROWS_PER_COLUMN = 2
# T5 and BART call their word table `shared`.
_TABLE = re.compile(r"embed|(?<![a-z])(?:embs?|wte|tables?|lookup)(?![a-z])|(?:^|/)shared/weight$")
_NOT_A_TABLE = re.compile(
    r"position|(?<![a-z])(?:pos|wpe|fc\d*|kernel|dense|proj\w*|lm_head|embed_out)(?![a-z])"
    r"|token_type|segment_emb|patch_emb|relative|softmax|logits|classifier|^(?:output|decoder|head)/weight"
)


def lost_order_warning() -> Finding:
    return Finding("creation_order_lost")


def embedding_hints(variables: Iterable[VariableSpec]) -> list[Finding]:
    """For variables that look like embedding tables but have no `lookup`, the largest first."""
    tables = [each for each in variables if each.lookup is None and _looks_like_a_table(each)]
    tables.sort(key=lambda table: -table.bytes)
    return [
        Finding(
            "embedding_without_lookup",
            {"name": table.name, "size_bytes": table.bytes},
            variable=table.name,
        )
        for table in tables
    ]


def _looks_like_a_table(variable: VariableSpec) -> bool:
    if len(variable.shape) != 2 or not is_float(variable.dtype) or variable.bytes < _FEWEST_BYTES:
        return False
    rows, dim = variable.shape
    if rows < max(_FEWEST_ROWS, dim * _LEAST_ROWS_PER_COLUMN):
        return False
    # The last parts of a name say what it is: `dense_features/user_embedding/weights` is a table.
    parts = re.split(r"[./]", variable.name.lower())
    if _NOT_A_TABLE.search("/".join(parts[-2:])):
        return False
    return rows >= _FEWEST_ROWS_WITHOUT_A_NAME or bool(_TABLE.search("/".join(parts)))
