"""The element types of a map, and which of them each operator takes, as in StableHLO."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = SIGNED + UNSIGNED
DTYPES = ("bool", *INTEGERS, *FLOATS)

# Half a unit in the last place above the largest finite value: the first to round to infinity.
_FLOAT_OVERFLOW = {
    "float16": 2**16 - 2**4,
    "bfloat16": 2**128 - 2**119,
    "float32": 2**128 - 2**103,
    "float64": 2**1024 - 2**970,
}


@dataclass(frozen=True, slots=True)
class Signature:
    """An operator's arguments share one of `dtypes`, except that a predicate is bool."""

    arity: int
    dtypes: tuple[str, ...]
    returns_bool: bool = False
    predicates: int = 0


_FLOAT_FUNCTIONS = ("sqrt", "rsqrt", "exp", "log", "tanh", "floor", "ceil", "round", "round_even")
FUNCTIONS: Mapping[str, Signature] = {
    **dict.fromkeys(("rem", "pow"), Signature(2, INTEGERS + FLOATS)),
    **dict.fromkeys(("max", "min"), Signature(2, DTYPES)),
    **dict.fromkeys(("abs", "sign"), Signature(1, SIGNED + FLOATS)),
    **dict.fromkeys(_FLOAT_FUNCTIONS, Signature(1, FLOATS)),
    "is_finite": Signature(1, FLOATS, returns_bool=True),
    "select": Signature(3, DTYPES, predicates=1),
    "clamp": Signature(3, DTYPES),
}
SIGNATURES: Mapping[str, Signature] = {
    **FUNCTIONS,
    **dict.fromkeys(("+", "*"), Signature(2, DTYPES)),
    **dict.fromkeys(("-", "/"), Signature(2, INTEGERS + FLOATS)),
    **dict.fromkeys(("&", "|", "^"), Signature(2, ("bool", *INTEGERS))),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), Signature(2, DTYPES, returns_bool=True)),
    "negate": Signature(1, INTEGERS + FLOATS),
    "~": Signature(1, ("bool", *INTEGERS)),
}


def holds(dtype: str, number: float) -> bool:
    """Whether a number is a value of `dtype`. A float may round, though not to infinity.

    >>> holds("int8", -128), holds("int8", 128), holds("int8", 0.5), holds("float16", 65520)
    (True, False, False, False)
    """
    if dtype in FLOATS:
        return abs(number) < _FLOAT_OVERFLOW[dtype] or abs(number) == float("inf")
    if dtype not in DTYPES:
        return False
    bits = 1 if dtype == "bool" else int(dtype.partition("int")[2])
    lowest = -(1 << bits - 1) if dtype in SIGNED else 0
    return lowest <= number < lowest + (1 << bits) and number == int(number)
