"""Whole numbers as spreadsheets show them, in any locale."""

from __future__ import annotations

import re
from collections.abc import Iterable

from simulator.parsing.errors import InputError, quoted
from simulator.parsing.numbers import parse_count

_POINT_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,0+)?")
_COMMA_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.0+)?")
_MAY_BE_DECIMALS = re.compile(r"[0-9]+[.,]000")
_INDIAN_OR_SWISS = re.compile(
    r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    r"|[1-9][0-9]{0,2}(?:['\N{RIGHT SINGLE QUOTATION MARK}][0-9]{3})+"
)
_DECIMAL_COMMA = re.compile(r"[0-9\s]+,(?:[0-9]+[eE][+-]?[0-9]+|(?:0{1,2}|[0-9]{1,2}\s*[kKMBG]))")
_SCALED_GROUP = re.compile(r"[0-9]{1,3},[0-9]{3}\s*[kKMBG]")


def thousands_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark that groups a sheet's thousands, or None if that cannot be told.

    A count is whole, so `2.048` and `1.000.000` show it, while `64.000` may be 64.

    >>> thousands_mark(["64.000", "2.048"], ";"), thousands_mark(["64.000"], ";")
    ('.', None)
    """
    telling = [
        each for each in cells if not each.isdigit() and not _MAY_BE_DECIMALS.fullmatch(each)
    ]
    by_point = any(map(_POINT_GROUPED.fullmatch, telling))
    by_comma = any(map(_COMMA_GROUPED.fullmatch, telling))
    if by_point != by_comma:
        return "." if by_point else ","
    # Spreadsheets switch to semicolons where the comma is the decimal mark.
    return None if delimiter == ";" else ","


def parse_cell_count(cell: str, mark: str | None) -> int:
    """
    >>> [parse_cell_count(cell, ".") for cell in ("120.000.000", "2,50E+07", "1,5M", "1'200")]
    [120000000, 25000000, 1500000, 1200]
    """
    if re.fullmatch(r"0[0-9]{2}", cell):
        raise InputError(
            f"{quoted(cell)} looks like part of a number split at a comma. Put it in quotes."
        )
    if cell.isdigit():
        return parse_count(cell)
    if mark != "," and (_SCALED_GROUP.fullmatch(cell) or re.fullmatch(r"[0-9]+,000", cell)):
        raise InputError(
            f"{quoted(cell)} is ambiguous: the comma may group thousands or start decimals. "
            "Write the number without it."
        )
    if _INDIAN_OR_SWISS.fullmatch(cell):
        return parse_count(re.sub(r"\D", "", cell))
    if _DECIMAL_COMMA.fullmatch(cell) or (mark == "." and _POINT_GROUPED.fullmatch(cell)):
        return parse_count(cell.replace(".", "").replace(",", "."))
    return parse_count(cell)
