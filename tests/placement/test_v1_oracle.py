"""`rules: v1` against what replica_device_setter really did."""

from collections import Counter

import pytest

from simulator import InputError
from tests.placement import oracle
from tests.support.data import case_id, oracle_cases

CASES = oracle_cases("placement")


def why_inexpressible(case):
    """The reasons that docs/strategies.md lists; None for a case that a config can state."""
    given, variables = case["input"], case["input"]["variables"]
    reasons = {
        "not a variable": any(
            v["op"] == "constant" and (v["colocate_with"] or given["num_ps"] == 0)
            for v in variables
        )
        or case["id"].startswith(("rule_colocate_with_constant", "colocate_with_constant")),
        "inner scope": any(v["inner_device"] or v["ignore_existing"] for v in variables),
        "global graph": not given["explicit_graph"]
        and given["strategy"]["kind"] != "random"
        and any(v["colocate_with"] for v in variables),
        "greedy, resource": given["resource"] and given["strategy"]["kind"] == "greedy",
        "soft conflict": given["soft_placement"] and "multi_conflict" in case["id"],
        "missing GPU": "missing_gpu" in case["id"] and not given["soft_placement"],
        "illegal name": case.get("error") == "the name is not a legal op name",
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def place(given):
    variables = [
        {
            **{key: v[key] for key in ("name", "trainable", "device", "colocate_with")},
            "shape": v["shape"] or [],
            "dtype": v["dtype"],
            "partitioner": v["partitioner"] and oracle.partitioner(**v["partitioner"]),
        }
        for v in given["variables"]
        if v["op"] != "constant"
    ]
    strategy = {"name": given["strategy"]["kind"]}
    if strategy["name"] == "random":
        strategy["seed"] = given["strategy"]["seed"]
    return oracle.place(given["num_ps"], variables, {"strategy": strategy}, given["optimizer"])


@pytest.mark.parametrize("case", [c for c in CASES if not why_inexpressible(c)], ids=case_id)
def test_gives_tensorflows_variables_and_devices(case):
    if "error" in case or case["expected"]["run_error"]:
        with pytest.raises(InputError):
            place(case["input"])
        return
    rows = place(case["input"]).to_dict()["variables"]
    if case["input"]["variables"][0]["op"] == "name_only":
        tasks = [f"/job:ps/task:{task}" for _, task in case["expected"]["strategy_calls"]]
        assert [row["device"] for row in rows] == tasks
        return
    expected = [
        {**row, "device": oracle.task_of(row["placed"])}
        for row in case["expected"]["variables"]
        if row["role"] != "constant"
    ]
    keys = "name", "role", "of", "shape", "dtype", "device", "groups"
    assert oracle.picked(rows, *keys) == oracle.picked(expected, *keys)


def test_every_case_is_run_or_counted():
    assert Counter(map(why_inexpressible, CASES)) == {
        None: 113,
        "not a variable": 9,
        "global graph": 8,
        "inner scope": 8,
        "greedy, resource": 1,
        "soft conflict": 2,
        "missing GPU": 2,
        "illegal name": 2,
    }
