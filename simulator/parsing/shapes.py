"""Shapes as people type them: `[512, 256]`, `(512, 256)`, `512x256`, or nothing for a scalar."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from simulator.parsing.errors import InputError, quoted
from simulator.parsing.limits import MAX_ELEMENTS, MAX_RANK, check_limit
from simulator.parsing.numbers import parse_count

Shape = tuple[int, ...]

_BRACKETED = re.compile(r"(?:torch\.Size|TensorShape)?(?:\(\[(.*)\]\)|\((.*)\)|\[(.*)\])", re.S)
_TIMES = re.compile(r"[xX*\N{MULTIPLICATION SIGN}]")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[,\s][0-9]{3})+")
_OPEN_DIMENSIONS = ("none", "?", "-1")


def parse_shape(value: object) -> Shape:
    """
    >>> [parse_shape(text) for text in ("3x3x64", "(512, 256)", "1,000 x 8", "(64,)", "")]
    [(3, 3, 64), (512, 256), (1000, 8), (64,), ()]
    """
    if isinstance(value, str):
        dimensions: Sequence[object] = _split(value.strip())
    else:
        dimensions = value if isinstance(value, list | tuple) else [value]
    check_limit(len(dimensions), MAX_RANK, "dimensions")
    shape = tuple(_dimension(each) for each in dimensions)
    check_limit(math.prod(size or 1 for size in shape), MAX_ELEMENTS, "elements")
    return shape


def format_shape(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def _split(text: str) -> Sequence[object]:
    bracketed = _BRACKETED.fullmatch(text)
    if bracketed:
        text = "".join(filter(None, bracketed.groups())).strip()
    if text.lower() in ("", "scalar"):
        return []
    if _TIMES.search(text):
        return [parse_count(part) for part in _TIMES.split(text)]
    if not bracketed and _GROUPED.fullmatch(text):
        return [text]
    parts = text.removesuffix(",").split(",")
    return regroup_thousands([part.strip() for part in parts], [p[:1].isspace() for p in parts])


def regroup_thousands(items: Sequence[str], after_space: Sequence[bool]) -> list[str]:
    """Undo a split at commas that look like thousands separators, so that they can be refused.

    >>> regroup_thousands(["30", "522", "768"], [False, False, True])
    ['30,522', '768']
    >>> regroup_thousands(["3", "128", "128"], [False, False, False])
    ['3', '128', '128']
    """
    some_spaced = any(after_space[1:])
    groups: list[str] = []
    for item, spaced in zip(items, after_space, strict=True):
        suspect = groups and not spaced and (some_spaced or item.startswith("0"))
        if suspect and _GROUPED.fullmatch(joined := f"{groups[-1]},{item}"):
            groups[-1] = joined
        else:
            groups.append(item)
    return groups


def _dimension(value: object) -> int:
    text = str(value).strip()
    if _GROUPED.fullmatch(text):
        parts = re.split(r"[,\s]", text)
        raise InputError(
            f"{quoted(text)} is ambiguous: one number, or the dimensions "
            f"{', '.join(str(int(part)) for part in parts)}? Write {'_'.join(parts)} for one "
            "number, or put a comma and a space between dimensions."
        )
    if re.fullmatch(r"0[0-9]{2}", text):
        raise InputError(
            f"the dimension {quoted(text)} looks like part of a number split at a comma. "
            "Write thousands as 1_000_000."
        )
    if text.lower() in _OPEN_DIMENSIONS:
        raise InputError("a variable has no open dimension. Give the size of each one.")
    return parse_count(value)
