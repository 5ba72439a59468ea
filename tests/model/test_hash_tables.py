"""`storage`, against measured processes, direct counts and arithmetic."""

import numpy as np
import pandas as pd
import pytest

import simulator
from benchmarks.hash_tables import records
from tests.support.scenarios import fixed, placed, scenario, var, warnings_by_code

LINKS = {"default": {"network": "1 Gbit/s"}}


def table(storage="tfra", keys=100_000, **fields):
    return var("users", keys, 16, **{"storage": storage, "lookup": 100, **fields})


def sampled(keys, storage="tfra", today=0, **fields):
    return table(storage, today, lookup={"sample": pd.DataFrame({"users": keys})}, **fields)


@pytest.mark.parametrize("record", [record for _, record in records.memory_records()])
def test_the_peak_is_that_of_a_real_process(record):
    load = records.predicted_load(record)
    assert 0.95 <= load.peak_bytes / record["peak_saving_bytes"] <= 1.3
    assert load.restart_bytes >= 0.95 * record.get("peak_restoring_bytes", 0)


@pytest.mark.parametrize("stream", records.STREAMS)
def test_keys_after_twenty_times_the_sample(stream):
    found, keys = records.keys_after_20_samples(stream, 50_000)
    assert found["keys"] == pytest.approx(keys, rel=0.25)
    assert found["keys_range"][0] <= keys <= found["keys_range"][1]


@pytest.mark.parametrize(
    "storage, optimizer, rows_sent, rows_received, ids",
    [
        ("tfra", "adam", 3, 4, 2),
        ("tfra", "adagrad", 2, 3, 2),
        ("tf", "sgd", 1, 1, 2),
        ("deeprec", "adam", 1, 1, 1),
    ],
)
def test_traffic_is_the_librarys_own(storage, optimizer, rows_sent, rows_received, ids):
    placement = placed([table(storage, optimizer=optimizer)], ps=1, workers=1)
    (load,) = placement.ps_loads
    assert load.sent_bytes == 100 * 64 * rows_sent
    assert load.received_bytes == 100 * (64 * rows_received + 8 * ids)
    assert not warnings_by_code(placement, "sparse_adam")


@pytest.mark.parametrize(
    "storage, shard_of",
    [("tfra", lambda key: key % 2**31 % 3), ("deeprec", lambda key: key % 1000 % 3)],
)
def test_keys_find_their_shard_by_the_tables_own_function(storage, shard_of):
    rng = np.random.default_rng(0)
    keys = rng.integers(-(2**62), 2**62, 40)[rng.zipf(1.5, 5000) % 40]
    variables = [sampled(keys, storage, partitioner=fixed(3), optimizer="sgd")]
    placement = placed(variables, ps=3, workers=1, workload={"batch_size": 5000})
    sent = [load.sent_bytes for load in placement.ps_loads]
    assert sent == pytest.approx(64 * np.bincount(shard_of(keys)), rel=0.01)
    assert placement.locate("users", keys[0]).shard == f"users/part_{shard_of(keys[0])}"


def test_a_ps_fills_when_the_job_that_long_no_longer_fits():
    keys = np.random.default_rng(0).integers(2**62, size=20_000)
    hardware = {"default": {"memory": "4 GiB"}}
    today = scenario([sampled(keys, today=10**6)], hardware=hardware, workload={"batch_size": 64})
    placement = simulator.place(today)
    examples = placement.to_dict()["tasks"][0]["fills_after_examples"]
    assert warnings_by_code(placement, "keys_fill_ps")
    shorter, longer = (today.vary({"job.examples": round(examples * n)}) for n in (0.95, 1.05))
    assert simulator.place(shorter).fits and not simulator.place(longer).fits
    assert longer.model.variables[0].shape[0] == pytest.approx(10**6 + 1.05 * examples, rel=0.02)


def test_grow_scales_the_keys_at_the_end_of_the_job():
    keys = np.random.default_rng(0).integers(2**62, size=5000)
    today = scenario([sampled(keys)], workload={"batch_size": 64}, job={"examples": "1M"})
    grown = today.vary(grow=10).model.variables[0].shape[0]
    assert grown == pytest.approx(10 * today.model.variables[0].shape[0], rel=0.02)


def test_a_saved_plan_does_not_grow_twice(tmp_path):
    variables = [sampled(np.arange(5000))]
    job = {"workload": {"batch_size": 64}, "job": {"examples": "1M"}}
    placement = placed(variables, "balanced", **job)
    placement.save(tmp_path / "plan.yaml")
    again = simulator.place(simulator.load(tmp_path / "plan.yaml"))
    assert again.to_dict()["hash_tables"] == placement.to_dict()["hash_tables"]


@pytest.mark.parametrize(
    "storage, rules, count",
    [("tfra", "v1", 3), ("deeprec", "v1", 3), ("tf", "v1", 1), ("tfra", "v2", 1)],
)
def test_a_plan_cuts_only_tables_whose_checkpoints_can_follow(storage, rules, count):
    variables = [table(storage, lookup=10_000)]
    placement = placed(variables, "balanced", ps=3, hardware=LINKS, placement={"rules": rules})
    assert len(placement.shards) == count


def test_addons_under_a_coordinator_is_not_timed():
    placement = placed([table()], hardware=LINKS, placement={"rules": "v2"})
    with pytest.raises(simulator.InputError, match="on the chief"):
        simulator.predict(placement)


def test_a_hash_table_is_not_all_reduced():
    with pytest.raises(simulator.InputError, match="cannot be all-reduced"):
        placed([table()], workload={"architecture": "all_reduce"})


@pytest.mark.slow
def test_the_actors_move_what_is_predicted():
    keys = np.random.default_rng(0).zipf(1.2, 20_000) * (2**35 + 1)
    users = sampled(keys, partitioner=fixed(2), optimizer="adam")
    users["lookup"]["dedup"] = True
    placement = placed([users], workload={"batch_size": 500, "steps": 20})
    measured = simulator.run(placement).to_dict()["tasks"]
    for ours, theirs in zip(placement.to_dict()["tasks"], measured, strict=True):
        for key in ("sent_bytes", "received_bytes"):
            assert theirs[key] == pytest.approx(ours[key], rel=0.03)
