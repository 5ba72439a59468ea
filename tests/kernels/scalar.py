"""Each operator on one element, in plain Python, from XLA's rules."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np

COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def stored(value, dtype):
    """An exact result as `dtype` holds it: wrapped, or rounded to nearest even."""
    if dtype == "bool":
        return bool(value)
    if "int" in dtype:
        limits = np.iinfo(dtype)
        return (int(value) - limits.min) % 2**limits.bits + limits.min
    if value == 0 or not math.isfinite(value):
        return float(value)
    limits = ml_dtypes.finfo(dtype)
    exponent = max(math.frexp(value)[1] - 1, int(limits.minexp))
    ulp = Fraction(2) ** (exponent - int(limits.nmant))
    rounded = abs(round(Fraction(value) / ulp) * ulp)
    return math.copysign(math.inf if rounded > float(limits.max) else rounded, value)


def convert(x, dtype):
    if isinstance(x, float) and "int" in dtype:
        limits = np.iinfo(dtype)
        return 0 if math.isnan(x) else int(min(max(x, limits.min), limits.max))
    return stored(x, dtype)


def apply(name, dtype, *arguments):
    if name in COMPARISONS:
        return COMPARISONS[name](*arguments)
    if name == "is_finite":
        return math.isfinite(*arguments)
    table = FLOAT if "float" in dtype else BOOL if dtype == "bool" else INTEGER
    return stored({**ANY, **table}[name](*arguments), dtype)


def extreme(pick):
    def choose(x, y):
        if math.isnan(x) or math.isnan(y):
            return math.nan
        return pick(x, y, key=lambda value: (value, math.copysign(1, value)))

    return choose


def integer_power(x, y):
    if y < 0:
        return x ** (y % 2) if abs(x) == 1 else 0
    return pow(x, y, 2**64)


def float_divide(x, y):
    return x / y if y else x * math.copysign(math.inf, y)


def float_power(x, y):
    is_odd = math.isfinite(y) and y % 2 == 1
    try:
        return math.pow(x, y)
    except (OverflowError, ValueError):
        if x < 0 and y % 1:
            return math.nan
        return math.copysign(math.inf, x) if is_odd else math.inf


def to_whole(function):
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def sqrt(x):
    return math.nan if x < 0 else math.sqrt(x)


ANY = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "negate": operator.neg, "abs": abs,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "max": extreme(max), "min": extreme(min),
    "clamp": lambda low, x, high: extreme(min)(extreme(max)(low, x), high),
    "select": lambda condition, a, b: a if condition else b,
}  # fmt: skip
BOOL = {"~": operator.not_}
INTEGER = {
    "~": operator.invert,
    "/": lambda x, y: int(Fraction(x, y)) if y else -1,
    "rem": lambda x, y: x - int(Fraction(x, y)) * y if y else x,
    "pow": integer_power,
    "sign": lambda x: (x > 0) - (x < 0),
}
FLOAT = {
    "/": float_divide,
    "rem": lambda x, y: math.nan if y == 0 or math.isinf(x) else math.fmod(x, y),
    "pow": float_power,
    "sign": lambda x: x if x == 0 or math.isnan(x) else math.copysign(1, x),
    "sqrt": sqrt,
    "rsqrt": lambda x: float_divide(1, sqrt(x)),
    "exp": lambda x: math.inf if x > 709.8 else math.exp(x),
    "log": lambda x: math.nan if x < 0 else math.log(x) if x else -math.inf,
    "tanh": math.tanh,
    "floor": to_whole(math.floor),
    "ceil": to_whole(math.ceil),
    "round": to_whole(lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
    "round_even": to_whole(round),
}
