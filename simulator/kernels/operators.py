"""Each operator on one block, with XLA's rules where NumPy's differ.

A kernel is called as `kernel(*arguments, out=block)`. An argument may be a rank-0 constant, and
`out` may be an argument, so a kernel reads all that it needs before it writes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from simulator.kernels.blocks import Array, widened
from simulator.kernels.signatures import FLOATS, INTEGERS

Kernel = Callable[..., object]


def kernel_for(operator: str, argument_dtype: str, result_dtype: str) -> Kernel:
    """The kernel of an operator whose types have been checked."""
    if operator == "convert" and argument_dtype in FLOATS and result_dtype in INTEGERS:
        return _float_to_integer
    special = _FLOAT_KERNELS if argument_dtype in FLOATS else _INTEGER_KERNELS
    return special.get(operator) or _KERNELS[operator]


def copy(x: Array, out: Array) -> None:
    """Assign, converting as C does: integers wrap and floats round to nearest even."""
    np.copyto(out, x, casting="unsafe")


def _bits(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


def _select(condition: Array, a: Array, b: Array, out: Array) -> None:
    # np.where branches on every element, which is several times slower on a mixed condition.
    difference = np.multiply(_bits(a) ^ _bits(b), condition)
    np.bitwise_xor(difference, _bits(b), out=_bits(out))


def _integer_divide(x: Array, y: Array, out: Array) -> None:
    quotient = x // y
    if x.dtype.kind == "i":
        quotient += (quotient * y != x) & ((x ^ y) < 0)  # From the floor back toward zero.
    by_zero = y == 0
    out[...] = quotient
    if by_zero.any():
        np.copyto(out, ~out.dtype.type(0), where=by_zero)


def _integer_remainder(x: Array, y: Array, out: Array) -> None:
    out[...] = np.where(y == 0, x, np.fmod(x, y))


def _integer_power(x: Array, y: Array, out: Array) -> None:
    negative = y < 0
    # With a negative exponent only 1 and -1 survive, and only its parity matters to them.
    power = np.power(x, np.where(negative, y & 1, y))
    np.multiply(power, ~negative | (np.abs(x) == 1), out=out)


def _float_power(x: Array, y: Array, out: Array) -> None:
    if (is_root := y == 0.5).any():
        # NumPy may take a square root instead, which differs from pow at -0.0 and -inf.
        x = np.where(is_root & ((x == 0) | np.isinf(x)), np.abs(x), x)
    np.power(x, y, out=out)


def _ordering_zeros(extreme: np.ufunc, merge_bits: np.ufunc) -> Kernel:
    """NumPy's maximum or minimum, which return either zero when given both."""

    def kernel(x: Array, y: Array, out: Array) -> None:
        tied = x == y
        if tied.any():
            _select(tied, merge_bits(_bits(x), _bits(y)), extreme(x, y), out)
        else:
            extreme(x, y, out=out)

    return kernel


def _clamping(maximum: Kernel, minimum: Kernel) -> Kernel:
    def kernel(low: Array, x: Array, high: Array, out: Array) -> None:
        raised = np.empty_like(out)
        maximum(low, x, out=raised)
        minimum(raised, high, out=out)

    return kernel


def _float_sign(x: Array, out: Array) -> None:
    np.copysign(np.sign(x), x, out=out)  # NumPy drops the sign of -0.0.


def _rsqrt(x: Array, out: Array) -> None:
    copy(1 / np.sqrt(widened(x)), out)


def _round_half_away(x: Array, out: Array) -> None:
    # floor(x + 0.5) would round the float just below a half up.
    wide = widened(x)
    whole = np.trunc(wide)
    copy(np.copysign(np.abs(whole) + (np.abs(wide - whole) >= 0.5), wide), out)


def _float_to_integer(x: Array, out: Array) -> None:
    wide, limits = widened(x), np.iinfo(out.dtype)
    # Both bounds are powers of two or zero, so a float holds them exactly; limits.max it may not.
    too_low, too_high, is_nan = wide < limits.min, wide >= float(limits.max + 1), np.isnan(wide)
    copy(wide, out)
    for where, value in (too_low, limits.min), (too_high, limits.max), (is_nan, 0):
        if where.any():
            np.copyto(out, out.dtype.type(value), where=where)


_float_max = _ordering_zeros(np.maximum, np.bitwise_and)
_float_min = _ordering_zeros(np.minimum, np.bitwise_or)

_FLOAT_KERNELS: Mapping[str, Kernel] = {
    "/": np.divide,
    "rem": np.fmod,
    "pow": _float_power,
    "max": _float_max,
    "min": _float_min,
    "clamp": _clamping(_float_max, _float_min),
    "sign": _float_sign,
}
_INTEGER_KERNELS: Mapping[str, Kernel] = {
    "/": _integer_divide,
    "rem": _integer_remainder,
    "pow": _integer_power,
    "max": np.maximum,
    "min": np.minimum,
    "clamp": _clamping(np.maximum, np.minimum),
    "sign": np.sign,
}
_KERNELS: Mapping[str, Kernel] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "negate": np.negative, "abs": np.absolute,
    "&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor, "~": np.invert,
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal,
    ">": np.greater, ">=": np.greater_equal, "is_finite": np.isfinite,
    "sqrt": np.sqrt, "rsqrt": _rsqrt, "exp": np.exp, "log": np.log, "tanh": np.tanh,
    "floor": np.floor, "ceil": np.ceil, "round": _round_half_away, "round_even": np.rint,
    "select": _select, "convert": copy,
}  # fmt: skip
