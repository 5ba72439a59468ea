"""The stored captures against real jobs: where TensorFlow put each variable, and what it sent."""

from collections import Counter

import pytest

import simulator
from benchmarks.keras_rig.records import (
    HELD_OUT,
    RUNS,
    UNUSUAL,
    job_scenario,
    measured_payload,
    read_records,
)

RECORDS = [*read_records(RUNS), *read_records(HELD_OUT), *read_records(UNUSUAL)]
ON_PS = [record for record in RECORDS if "ps" in record["job"]["cluster"]]
# Where a worker shares a ps's host, the link's bytes depend on which worker took more steps.
ON_OWN_HOSTS = [record for record in ON_PS if not record["job"]["name"].endswith("-shared")]


def each(records):
    return pytest.mark.parametrize("record", records, ids=lambda record: record["job"]["name"])


def entry(row, is_slot):
    ps = int(row["device"].partition("task:")[2].partition("/")[0])
    return "a slot" if is_slot else row["name"], tuple(row["shape"]), ps


def assert_placed_as_recorded(scenario, record):
    rows = simulator.place(scenario, "round_robin").to_dict()["variables"]
    ours = Counter(entry(row, row["role"] == "slot") for row in rows)
    real = Counter(
        entry(row, kind == "optimizer" and bool(row["shape"]))
        for kind, rows in record["placed"].items()
        for row in rows
    )
    assert not real - ours
    # A record leaves out Keras's counters, the hyperparameters and an own loop's slots.
    unlisted = [(name, shape) for name, shape, _ in ours - real if shape]
    assert all(name == "a slot" and "optimizer" not in record["placed"] for name, _ in unlisted)


def assert_traffic_as_recorded(scenario, record):
    hosts = record["job"]["cluster"].get("ps") or record["job"]["cluster"]["worker"]
    real = [measured_payload(record, host, way) for host in hosts for way in ("tx", "rx")]
    tasks = simulator.place(scenario, "round_robin").to_dict()["tasks"][: len(hosts)]
    ours = [task[f"network_{way}_bytes"] for task in tasks for way in ("sent", "received")]
    assert ours == pytest.approx(real, abs=0.05 * max(real))


@each(ON_PS)
def test_round_robin_puts_every_variable_where_tensorflow_did(record):
    assert_placed_as_recorded(job_scenario(record), record)


@each(ON_OWN_HOSTS)
def test_each_ps_sends_and_receives_what_the_real_one_did(record):
    assert_traffic_as_recorded(job_scenario(record), record)


@each([record for record in RECORDS if record not in ON_PS])
def test_each_worker_of_a_ring_sends_and_receives_what_the_real_one_did(record):
    assert_traffic_as_recorded(job_scenario(record), record)
