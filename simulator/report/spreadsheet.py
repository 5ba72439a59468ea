"""The variable table as CSV."""

from __future__ import annotations

import csv
import io
import re

from simulator.report.records import Answer, placement_of, variable_records

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[\s=+\-@]|(?:[\d.,:/\-\s%]+(?:e[+-]?\d+)?|true|false)$", re.IGNORECASE)


def variable_csv(answer: Answer) -> str:
    records = variable_records(placement_of(answer))
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a name.
    writer = csv.DictWriter(text, list(records[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        texts = {key: _as_text(record[key] or "") for key in ("name", "of")}
        lists = {key: "x".join(map(str, record[key])) for key in ("shape", "offset")}
        writer.writerow(record | texts | lists | {"groups": " ".join(record["groups"])})
    return text.getvalue()


def _as_text(cell: str) -> str:
    """
    >>> [_as_text(name) for name in ("=1+1", "1e5", "3/4", "0.weight")]
    ["'=1+1", "'1e5", "'3/4", '0.weight']
    """
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
