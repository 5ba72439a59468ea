import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator import InputError
from simulator.engines.actors.arrays import overlap, within
from tests.engines.actors.reference import first_value, placed, split, traffic
from tests.support.data import case_id, oracle_cases

pytestmark = pytest.mark.slow

SEEDS = [case for case in oracle_cases("xla_map") if case["id"].startswith("seed_")]
PS_0, PS_1 = "/job:ps/task:0", "/job:ps/task:1"


def array(spec):
    values = np.array(spec["values"], spec["dtype"]).reshape(spec["shape"])
    return np.asfortranarray(values) if spec.get("layout") == "column_major" else values


@pytest.mark.parametrize("case", SEEDS, ids=case_id)
def test_seed_cases_give_what_xla_gave(case):
    given = case["input"]
    operands = dict(zip("abc", given["operands"], strict=False))
    variables = [{"name": n, "shape": o["shape"], "dtype": o["dtype"]} for n, o in operands.items()]
    then = given["then"]
    expression = f"map(lambda x: {then}, {given['fn']})" if then else given["fn"]
    values = {name: array(operand) for name, operand in operands.items()}

    def run():
        return simulator.run_map(placed(variables), expression, *operands, values=values).value

    if "error" in case:
        with pytest.raises(InputError):
            run()
    else:
        np.testing.assert_allclose(run(), array(case["expected"]), 1e-6, strict=True)


def test_colocated_operands_move_nothing_and_the_others_are_counted():
    variables = [
        {"name": "a", "shape": [100], "init": 1.0, "device": PS_0},
        {"name": "b", "shape": [100], "init": 2.0, "colocate_with": "a"},
        {"name": "c", "shape": [100], "init": 4, "dtype": "int16", "device": PS_1},
    ]
    result = simulator.run_map(placed(variables), "x + y + convert(z, 'float32')", "a", "b", "c")
    assert result.value.tolist() == [7.0] * 100
    assert {d: t for d, t in traffic(result).items() if any(t)} == {PS_0: (0, 200), PS_1: (200, 0)}


def test_operands_that_are_split_differently_meet_at_the_first_ones_shards():
    by_id = {
        "lookup": {"ids": 1, "routing": "mod"},
        "partitioner": split(2),
        "device": [PS_0, PS_1],
    }
    variables = [
        {"name": "a", "shape": [7, 4], **by_id},
        {"name": "b", "shape": [7, 4], "partitioner": split(2, axis=1), "device": [PS_0, PS_1]},
    ]
    placement = placed(variables)
    result = simulator.run_map(placement, "x * y - z", "a", "b", "b")
    a, b = map(first_value, placement.scenario.model.variables)
    np.testing.assert_array_equal(result.value, a * b - b, strict=True)
    # ps 0 has four rows of `a` and lacks two columns of `b` for them; ps 1 has three.
    assert traffic(result)[PS_0] == (3 * 2 * 4, 4 * 2 * 4)


@pytest.mark.parametrize(
    "names, values, message",
    [
        (("a", "bb"), None, "Did you mean 'b'"),
        (("a", "b"), None, r"shapes differ \('a' is \[2\], 'b' is \[3\]\)"),
        ((), None, "one to three"),
        (("a", "a"), {"a": [1, 2, 3]}, r"shape \[3\], but it is \[2\]"),
        (("a", "a"), {"b": [1, 2, 3]}, "not an operand"),
    ],
)
def test_bad_operands_are_refused(names, values, message):
    placement = placed([{"name": "a", "shape": [2]}, {"name": "b", "shape": [3]}])
    with pytest.raises(InputError, match=message):
        simulator.run_map(placement, "x + y", *names, values=values)


def test_a_map_that_would_exhaust_the_machine_is_refused():
    with pytest.raises(InputError, match="Map smaller variables"):
        simulator.run_map(placed([{"name": "a", "shape": [10**13]}]), "x + 1", "a")


RANGES = st.builds(range, st.integers(0, 20), st.integers(0, 40), st.integers(1, 6))


@given(RANGES, RANGES)
def test_an_overlap_is_the_common_elements_and_is_found_in_each_array(first, second):
    common = overlap((first,), (second,))
    assert list(common[0]) == sorted({*first} & {*second})
    for whole in (first, second) if common[0] else ():
        assert np.array(whole)[within(common, (whole,))].tolist() == list(common[0])
