"""Captured Keras programs against their recorded runs under TensorFlow's own strategies."""

import statistics

import pytest
from pytest import approx

import simulator
from benchmarks import keras_accuracy
from benchmarks.keras_rig.records import (
    HELD_OUT,
    RUNS,
    job_scenario,
    measured_payload,
    read_records,
)

KNOWN_MISS = "mlp-legacy_sgd-2ps2w-shared"


def records(part):
    every = [*read_records(), *read_records(HELD_OUT)]
    found = [record for record in every if part in record["job"]["name"]]
    assert found
    return pytest.mark.parametrize("record", found, ids=lambda record: record["job"]["name"])


@pytest.mark.slow
@pytest.mark.parametrize("congestion", [None, "cubic"], ids=["as_recorded", "by_default"])
@pytest.mark.parametrize("folder", [RUNS, HELD_OUT], ids=["runs", "held"])
def test_the_rates_under_parameter_server_strategy(folder, congestion):
    rows = keras_accuracy.recorded(True, folder, congestion)
    assert statistics.median(abs(row.error) for row in rows) <= 0.08
    assert [row.name for row in rows if abs(row.error) > 0.20 and row.name != KNOWN_MISS] == []


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="A worker beside its variables is predicted far too fast.")
@records(KNOWN_MISS)
def test_the_rate_of_a_worker_on_the_host_of_its_variables(record):
    assert abs(keras_accuracy.row_of(record).error) <= 0.20


@records("allreduce")
def test_a_rings_rate_and_each_workers_traffic(record):
    assert abs(keras_accuracy.row_of(record).error) <= 0.15
    hosts = record["job"]["cluster"]["worker"]
    for load, host in zip(simulator.place(job_scenario(record)).loads, hosts, strict=True):
        measured = [measured_payload(record, host, way) for way in ("tx", "rx")]
        assert [load.network_sent_bytes, load.network_received_bytes] == approx(measured, rel=0.05)


@records("one_table")
def test_a_ps_peaks_where_tensorflows_did(record):
    (load,) = simulator.place(job_scenario(record)).ps_loads
    assert load.training_bytes == approx(record["ps_peak_over_idle_bytes"]["ps0"], rel=0.25)
