"""A map equals its scalar definition."""

import math
from itertools import product

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.kernels.maps import compile_map, map_elementwise
from simulator.kernels.signatures import DTYPES, FUNCTIONS, SIGNATURES
from tests.kernels import scalar
from tests.kernels.compare import assert_same_values

pytestmark = pytest.mark.filterwarnings("error")

INEXACT = ("exp", "log", "tanh", "pow", "rsqrt")


def edge_values(dtype):
    if dtype == "bool":
        return [False, True]
    if "int" in dtype:
        limits = np.iinfo(dtype)
        values = [0, 1, -1, 2, -3, 7, 65, limits.min, limits.min + 1, limits.max]
    else:
        sizes = [0.0, 0.5, 1.0, 2.5, 3.0, float(ml_dtypes.finfo(dtype).max), math.inf]
        values = [*sizes, *(-size for size in sizes), 0.49999997, 255.5, 2.0**31, 2.0**63, math.nan]
    return [scalar.stored(value, dtype) for value in values]


def written(name, *arguments):
    if name in FUNCTIONS:
        return f"{name}({', '.join(arguments)})"
    if len(arguments) == 1:
        return f"({'-' if name == 'negate' else name}{arguments[0]})"
    return f"({arguments[0]} {name} {arguments[1]})"


@pytest.mark.parametrize("name", SIGNATURES)
def test_an_operator_on_every_dtype_and_edge_value(name):
    signature = SIGNATURES[name]
    text = written(name, *"xyz"[: signature.arity])
    for dtype in signature.dtypes:
        dtypes = ["bool"] * signature.predicates + [dtype] * (
            signature.arity - signature.predicates
        )
        thinning = 2 if name == "clamp" and "float" in dtype else 1
        rows = list(product(*(edge_values(each)[::thinning] for each in dtypes)))
        operands = list(map(np.array, zip(*rows, strict=True), dtypes))
        result = "bool" if signature.returns_bool else dtype
        expected = np.array([scalar.apply(name, dtype, *row) for row in rows], result)
        assert_same_values(map_elementwise(text, *operands), expected, ulps=4 * (name in INEXACT))
        if dtypes[-1] == result:
            compile_map(text, dtypes)(*operands, out=operands[-1])
            assert_same_values(operands[-1], expected, ulps=4 * (name in INEXACT))


@pytest.mark.parametrize("source", DTYPES)
def test_convert_to_every_dtype(source):
    values = edge_values(source)
    for target in DTYPES:
        expected = np.array([scalar.convert(value, target) for value in values], target)
        actual = map_elementwise(f"convert(x, '{target}')", np.array(values, source))
        assert_same_values(actual, expected)


def test_a_constant_exponent_of_a_half_is_not_a_square_root():
    actual = map_elementwise("pow(x, 0.5)", np.float32([-np.inf, -0.0, 4, -4]))
    assert_same_values(actual, np.float32([np.inf, 0.0, 2, np.nan]))


@st.composite
def expressions(draw, dtype, depth):
    """Text that gives `dtype`, and the same as a function of the scalars x and y."""
    if depth == 0 or draw(st.integers(0, 7)) == 7:
        leaf = draw(st.sampled_from(["x", "y", "const"]))
        if leaf == "const":
            value = draw(st.sampled_from([v for v in edge_values(dtype) if math.isfinite(v)]))
            return f"const({value}, '{dtype}')", lambda row: value
        return f"convert({leaf}, '{dtype}')", lambda row: scalar.convert(row[leaf == "y"], dtype)
    names = [
        name
        for name, signature in SIGNATURES.items()
        if name not in INEXACT
        and (dtype == "bool" if signature.returns_bool else dtype in signature.dtypes)
    ]
    name = draw(st.sampled_from(names))
    signature = SIGNATURES[name]
    inner = draw(st.sampled_from(signature.dtypes)) if signature.returns_bool else dtype
    dtypes = ["bool"] * signature.predicates + [inner] * (signature.arity - signature.predicates)
    parts = [draw(expressions(each, depth - 1)) for each in dtypes]
    texts, functions = zip(*parts, strict=True)
    text = written(name, *texts)
    if draw(st.booleans()):
        names = "abc"[: len(texts)]
        text = f"map(lambda {', '.join(names)}: {written(name, *names)}, {', '.join(texts)})"
    return text, lambda row: scalar.apply(name, inner, *(function(row) for function in functions))


@settings(max_examples=150)
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from(DTYPES))
def test_any_expression_equals_its_scalar_definition(data, operand_dtype, dtype):
    text, function = data.draw(expressions(dtype, depth=3))
    rows = list(product(edge_values(operand_dtype), repeat=2))[::3]
    x, y = (np.array(column, operand_dtype) for column in zip(*rows, strict=True))
    expected = np.array([function(row) for row in rows], dtype)
    assert_same_values(map_elementwise(text, x, y), expected)
    if dtype == operand_dtype:
        assert_same_values(compile_map(text, [dtype, dtype])(x, y, out=x), expected)
