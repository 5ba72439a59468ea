"""Maps against what XLA's CPU backend did."""

import numpy as np
import pytest

from simulator.kernels.maps import map_elementwise
from simulator.parsing.errors import InputError
from tests.kernels.compare import assert_same_values
from tests.support.data import case_id, oracle_cases

CASES = oracle_cases("xla_map")
CAUSES = {
    "the operands' element types differ": "element types differ",
    "the operands' shapes differ": "shapes differ",
    "the operator does not accept this element type": "does not take|not bool",
}


def array_of(record):
    values = [float(value) if isinstance(value, str) else value for value in record["values"]]
    with np.errstate(over="ignore"):
        array = np.array(values, record["dtype"]).reshape(record["shape"])
    return np.asfortranarray(array) if record.get("layout") == "column_major" else array


def run(given):
    result = map_elementwise(given["fn"], *map(array_of, given["operands"]))
    return map_elementwise(given["then"], result) if given["then"] else result


@pytest.mark.parametrize(
    "case", [case for case in CASES if "expected" in case and "note" not in case], ids=case_id
)
def test_a_map_gives_what_xla_gave(case):
    inexact = any(name in case["input"]["fn"] for name in ("exp", "log", "tanh", "pow", "rsqrt"))
    assert_same_values(run(case["input"]), array_of(case["expected"]), ulps=4 * inexact)


@pytest.mark.parametrize("case", [case for case in CASES if "error" in case], ids=case_id)
def test_a_map_is_refused_where_xla_refused_it(case):
    with pytest.raises(InputError, match=CAUSES[case["error"]]) as refused:
        run(case["input"])
    assert case["input"]["fn"] in str(refused.value)


def test_only_the_backends_own_choices_are_left_out():
    left_out = [case["id"] for case in CASES if "note" in case]
    assert left_out == ["rule_denormals", "rule_multiply_add"]
