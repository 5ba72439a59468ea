"""Numbers and truth values as people type them."""

from __future__ import annotations

import re
from decimal import Decimal

from simulator.parsing.errors import InputError, quoted

# Commas and spaces group thousands, and nothing else: `1,5` is refused rather than guessed at.
NUMBER = (
    r"[+-]?(?:(?:[1-9][0-9]{0,2}(?:[,\s][0-9]{3})+|[0-9]+(?:_[0-9]+)*)(?:\.[0-9]*)?|\.[0-9]+)"
    r"(?:[eE][+-]?[0-9]{1,3})?"
)
MAX_NUMBER_CHARACTERS = 64
_LARGEST = Decimal("1e100")
_QUANTITY = re.compile(rf"({NUMBER})\s*([^\d\s.,][^\d.,]*)?")
_COUNT_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)


def split_quantity(value: object, example: str) -> tuple[Decimal, str]:
    """A number and the unit after it, which may be empty.

    >>> split_quantity("1,250 MB/s", "10 Gbit/s")
    (Decimal('1250'), 'MB/s')
    """
    text = str(value).strip()
    match = _QUANTITY.fullmatch(text) if len(text) <= MAX_NUMBER_CHARACTERS else None
    if match is None:
        has_decimal_comma = re.match(r"[0-9]+,[0-9]", text)
        fix = "Write decimals with a point" if has_decimal_comma else f"Write it like {example}"
        raise InputError(f"{quoted(value)} is not a number. {fix}.")
    number = Decimal(re.sub(r"[,_\s]", "", match[1]))
    if abs(number) > _LARGEST:
        raise InputError(f"{quoted(value)} is too large. Write it like {example}.")
    return number, match[2] or ""


def parse_number(value: object) -> float:
    number, unit = split_quantity(value, "0.5 or 1e-3")
    if unit not in ("", "%"):
        raise InputError(f"{quoted(value)} takes no unit. Write a plain number.")
    return float(number / 100 if unit else number)


def parse_integer(value: object) -> int:
    """A whole number, always decimal.

    >>> [parse_integer(text) for text in ("010", "2e7", "12M", "120,000,000", "-1")]
    [10, 20000000, 12000000, 120000000, -1]
    """
    text = str(value).strip()
    if text.isascii() and text.isdigit() and len(text) <= MAX_NUMBER_CHARACTERS:
        return int(text)
    if isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text):
        raise InputError(
            f"{quoted(value)} is ambiguous: the point may group thousands. "
            "Write the number without it."
        )
    number, suffix = split_quantity(value, "4096, 2e7 or 12M")
    scale = _COUNT_SUFFIXES.get(suffix.lower())
    if scale is None or (number * scale) != (number * scale).to_integral_value():
        raise InputError(f"{quoted(value)} is not a whole number. Write it like 4096, 2e7 or 12M.")
    return int(number * scale)


def parse_count(value: object) -> int:
    count = parse_integer(value)
    if count < 0:
        raise InputError(f"{quoted(value)} is negative. Write 0 or more.")
    return count


def parse_truth(value: object) -> bool:
    truth = _TRUTH.get(str(value).strip().lower())
    if truth is None:
        raise InputError(f"{quoted(value)} is neither true nor false. Write one of those.")
    return truth
