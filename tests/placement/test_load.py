import pytest

import simulator
from benchmarks.rig.records import read_records, to_config
from simulator import InputError
from tests.support.scenarios import devices, fixed, placed, ps, var


def test_a_hand_worked_load():
    variables = [
        var("w", 5, 4),
        var("table", 100, 8, lookup={"ids": 10, "row_overhead": "48 B"}),
        var("count", dtype="int64", colocate_with="w"),
    ]
    result = placed(variables, workers=4, workload={"optimizer": "momentum"}).to_dict()
    keys = "stored_bytes", "needed_bytes", "sent_bytes", "received_bytes"
    table_bytes = 2 * 3200 + 100 * 48
    assert [[task[key] for key in keys] for task in result["tasks"][:3]] == [
        [168, 168 + 4 * 80, 4 * 88, 4 * 80],
        [table_bytes, table_bytes + 4 * 320, 4 * 320, 4 * (320 + 80)],
        [0, 0, 80 + 320 + 80, 88 + 320],
    ]
    assert result["imbalance"]["traffic"] == pytest.approx(2880 / ((2880 + 672) / 2))


def test_a_worker_does_not_send_its_own_variable_to_itself():
    tasks = placed([var("w", 10, device="/job:worker/task:1")], ps=1, workers=3).to_dict()["tasks"]
    assert [(task["sent_bytes"], task["received_bytes"]) for task in tasks] == [
        *[(0, 0), (40, 40), (80, 80), (40, 40)]
    ]


def test_a_conflict_names_both_sides():
    with pytest.raises(InputError, match=r"'m'.*'a' on /job:ps/task:0.*'b' on /job:ps/task:1"):
        placed([var("a", 1), var("b", 1), var("m", 1, colocate_with=["a", "b"])])


def test_variables_split_alike_are_colocated_shard_by_shard():
    variables = [var("a", 4), var("gap", 4), var("b", 4, colocate_with="a")]
    found = devices(placed(variables, ps=5, placement={"partitioner": fixed(2)}))
    assert (found["b/part_0"], found["b/part_1"]) == (ps(0), ps(1))


LOOKUP_RECORDS = [
    record
    for record in read_records("runs")
    if any("lookup" in variable for variable in record["scenario"]["variables"])
]


@pytest.mark.parametrize("record", LOOKUP_RECORDS, ids=lambda record: record["scenario"]["name"])
def test_expected_lookup_bytes_agree_with_tensorflows_wire_bytes(record):
    placement = simulator.place(simulator.load(to_config(record["scenario"])))
    wire = record["results"][0]["ps_wire_bytes_per_worker_step"]
    for load, measured in zip(placement.ps_loads, wire, strict=True):
        expected = load.traffic_bytes / len(placement.scenario.workers)
        # Ethernet, IP and TCP headers take 66 of every 1,514 bytes.
        assert expected == pytest.approx((measured["rx"] + measured["tx"]) * 1448 / 1514, rel=0.03)
