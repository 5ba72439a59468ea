"""`rules: v2` against what ParameterServerStrategy really did."""

import pytest

from simulator import InputError
from tests.placement import oracle
from tests.support.data import case_id, oracle_cases
from tests.support.scenarios import devices, placed, ps, var

CASES = oracle_cases("pss_v2")


def place(given):
    # TensorFlow ignores pins here, so its result is that of the config without them.
    variables = [{**variable, "device": None} for variable in given["variables"]]
    chosen = given["partitioner"]
    settings = {
        "rules": "v2",
        "partitioner": chosen and oracle.partitioner(chosen["kind"], **chosen["args"]),
    }
    return oracle.place(given["num_ps"], variables, settings, given["optimizer"])


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_gives_tensorflows_variables_and_devices(case):
    if "error" in case:
        with pytest.raises(InputError):
            place(case["input"])
        return
    rows = place(case["input"]).to_dict()["variables"]
    expected = [{**r, "device": oracle.task_of(r["placed"])} for r in case["expected"]["variables"]]
    keys = ["name", "role", "of", "shape", "dtype", "device"]
    if case["input"]["optimizer_api"] == "current":
        # That API has other scalars and names its slots otherwise, but puts them in the same place.
        keys.remove("name")
        rows, expected = (
            [r for r in each if r["role"] != "optimizer"] for each in (rows, expected)
        )
        rows, expected = (sorted(each, key=lambda r: r["of"] or "") for each in (rows, expected))
    assert oracle.picked(rows, *keys) == oracle.picked(expected, *keys)


def test_only_two_cases_use_the_optimizer_api_that_a_config_cannot_name():
    assert sum(case["input"]["optimizer_api"] == "current" for case in CASES) == 2


@pytest.mark.parametrize("pin", [ps(2), "/job:worker/task:1"])
def test_a_pin_is_honoured_and_moves_nothing_else(pin):
    variables = [var("a", 2), var("p", 2, device=pin), var("b", 2)]
    placement = placed(variables, ps=4, placement={"rules": "v2"})
    assert devices(placement) == {"a": ps(0), "p": pin, "b": ps(2)}
