"""The CPU time of captured programs, against their real runs under a quota."""

import statistics
from dataclasses import replace
from functools import cache

import pytest

import simulator
from benchmarks.jobs import quotas
from benchmarks.jobs.captures import MODELLED, recording_path
from simulator.capture.analyse import analyse
from simulator.capture.reading import read_recording
from simulator.capture.writing import config_text
from simulator.standalone.step_graph import StepGraph

row_of = cache(quotas.row_of)


def recorded(name):
    return read_recording(recording_path(name))


@pytest.mark.slow
@pytest.mark.parametrize("names", [quotas.FITTED, quotas.HELD_OUT], ids=["fitted", "held_out"])
def test_jobs_under_a_quota(names):
    rows = list(map(row_of, names))
    errors = [abs(row.error) for row in rows]
    assert statistics.median(errors) <= 0.15
    assert max(errors) <= 0.3
    assert [row.name for row in rows if not row.has_the_busiest_ps] == []


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="Some tasks are up to 40% off.")
def test_the_cpu_time_of_every_task():
    rows = map(row_of, quotas.FITTED + quotas.HELD_OUT)
    assert [row.name for row in rows if abs(row.cpu_error) > 0.25] == []


@pytest.mark.parametrize("name", MODELLED)
def test_the_config_has_as_many_tensors_as_crossed(name):
    """On one ps, as they were recorded. Tables that share their ids each pay for them."""
    recording = recorded(name)
    scenario = analyse(recording)
    step = simulator.place(scenario).load_table.step
    stated = sum(step.usages.traffic(shard).tensors for shard in step.shards)
    crossed = len(StepGraph(recording.step.nodes, recording.step.holders).crossing)
    assert stated + scenario.workload.shared_tensors == pytest.approx(crossed, rel=0.15)


def test_only_fit_reads_a_variable_for_each_function():
    names = "ranking_fit-slow_chief_1", "ranking_fit-slow_chief_20", "towers_loop-hot_ps"
    reads = [sum(each.chief_reads for each in recorded(name).variables) for name in names]
    assert reads == [1, 2, 0]  # as tf_keras's `DataHandler.steps` and `make_train_function` do


@pytest.mark.parametrize("name", ["ranking_fit-slow_chief_1", "hashed_estimator-hot_ps"])
def test_the_written_config_has_all_that_was_counted(name, tmp_path):
    scenario = analyse(recorded(name))
    (tmp_path / "job.yaml").write_text(config_text(scenario, "train.py"))
    loaded = simulator.load(tmp_path / "job.yaml")
    assert any(each.chief_reads or each.extra_tensors for each in loaded.model.variables)
    ours, theirs = (simulator.place(each).load_table.cores for each in (loaded, scenario))
    assert [each.busy_s for each in ours] == pytest.approx([e.busy_s for e in theirs], rel=0.01)


def test_a_machine_that_is_twice_as_slow_costs_twice_as_much(tmp_path):
    recording = recorded("ranking_fit-slow_chief_1")
    times = recording.step.times
    usual = analyse(recording).transport
    slower = {name: 2 * each for name, each in times.units_s.items()}
    recording.step.times = replace(times, units_s=slower, loop_cpu_s=2 * times.loop_cpu_s)
    (tmp_path / "job.yaml").write_text(config_text(analyse(recording), "train.py"))
    transport = simulator.load(tmp_path / "job.yaml").transport
    assert transport.timed_on == times.machine
    for name in ("request_s", "function_s", "dispatch_s", "read_s", "op_s", "row_s", "step_s"):
        assert getattr(transport, name) == pytest.approx(2 * getattr(usual, name), rel=0.01)
    for name in ("copy_bytes_per_s", "update_bytes_per_s"):
        assert getattr(transport, name) == pytest.approx(getattr(usual, name) / 2, rel=0.01)
