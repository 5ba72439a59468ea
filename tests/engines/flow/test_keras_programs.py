"""Captured Keras programs against their recorded runs under TensorFlow's own strategies."""

import statistics

import pytest
from pytest import approx

import simulator
from benchmarks import keras_accuracy
from benchmarks.keras_rig.records import HELD_OUT, job_scenario, measured_payload, read_records


def records(part):
    every = [*read_records(), *read_records(HELD_OUT)]
    found = [record for record in every if part in record["job"]["name"]]
    assert found
    return pytest.mark.parametrize("record", found, ids=lambda record: record["job"]["name"])


@pytest.mark.slow
def test_the_rate_of_jobs_on_hosts_of_their_own():
    # Where tasks share a host, one worker's step is the CPU time of the machine that recorded it.
    rows = [row for row in keras_accuracy.recorded(has_ps=True) if "shared" not in row.name]
    errors = [abs(row.error) for row in rows]
    assert statistics.median(errors) <= 0.08
    assert max(errors) <= 0.20
    assert all(row.is_in_range for row in rows)


@pytest.mark.slow
def test_the_rate_of_programs_that_no_figure_was_chosen_on():
    rows = keras_accuracy.recorded(has_ps=True, folder=HELD_OUT)
    errors = [abs(row.error) for row in rows if "shared" not in row.name]
    assert statistics.median(errors) <= 0.08
    assert max(errors) <= 0.20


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
    assert load.peak_bytes == approx(record["ps_peak_over_idle_bytes"]["ps0"], rel=0.25)
