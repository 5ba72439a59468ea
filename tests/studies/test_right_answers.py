"""Ordinary jobs on which a study's advice is easy to get wrong."""

import pytest
from pytest import approx

import simulator
from tests.engines.flow.jobs import job, megabytes
from tests.support.cli import placesim_json, write_config
from tests.support.data import INPUTS
from tests.support.scenarios import fixed, scenario, var, warnings_by_code

GIB = 2**30


def case(name):
    return simulator.load(INPUTS / f"advice/{name}.yaml")


def priced(sizes=(12,), ps=1, worker=1, **options):
    """A sync step is `compute` and 24 s times the workers for each ps, or 24 s if that is more."""
    prices = {"/job:ps": {"price": ps}, "/job:worker": {"price": worker}}
    return job(sizes, 4, hardware=prices, **options).scenario.vary(strategy="balanced")


@pytest.mark.slow
def test_one_local_worker_does_not_decide_the_size():
    sizing = simulator.size(case("one_local_worker"), ps="1-4", strategy="balanced")
    quickest = min(sizing.rows, key=lambda row: row.predicted.timing.total_s)
    assert sizing.recommended is quickest and quickest.ps == 4
    (warning,) = warnings_by_code(sizing, "local_worker")
    assert warning.device == "/job:worker/task:0" and warning.share > 0.8


def test_both_studies_rank_by_the_same_progress_and_a_straggler_does_not_hide_it():
    straggler = {"/job:worker/task:0": {"slowdown": 200}}
    given = job([12], 4, servers=4, hardware=straggler, mode="async", compute=5).scenario
    comparison = simulator.compare(given)
    rates = [row.predicted.timing.worker_steps_per_s for row in comparison.rows]
    assert [comparison.speedup(row) for row in comparison.rows] == approx(
        [rate / rates[0] for rate in rates]
    )
    assert comparison.speedup(comparison.recommended) > 1.5
    (row,) = simulator.size(given, ps=4).rows
    assert row.progress_per_s == comparison.current.progress_per_s


def test_a_job_that_is_faster_on_one_machine_is_told_not_to_distribute():
    given = case("slower_than_one_machine")
    sizing = simulator.size(given, ps=[1, 2, 8], workers=[2, 8], strategy="balanced")
    assert sizing.recommendation.startswith("Do not distribute")
    # 32 examples take 200 ms of compute, 20 ms to update 100 MB, and 1.6 ms to start.
    assert "144 examples/s" in sizing.recommendation
    assert "144 examples/s" in simulator.compare(given).recommendation


@pytest.mark.parametrize(
    "change", [{"workload.compute": 30}, {"hardware./job:worker.memory": "50 MiB"}]
)
def test_one_machine_is_not_advised_where_it_is_slower_or_too_small(change):
    sizing = simulator.size(case("slower_than_one_machine").vary(change), ps=1)
    assert not sizing.to_dict()["one_machine_is_faster"]


def test_a_variables_own_shard_count_is_named_as_what_leaves_ps_idle():
    comparison = simulator.compare(case("too_few_shards"))
    gain = comparison.too_few_shards.gain
    assert gain.size_bytes == approx(gain.baseline_bytes / 2, rel=1e-3)
    assert "3 of 6 ps idle" in comparison.recommendation
    assert "Keep" not in comparison.recommendation
    followed = case("too_few_shards").vary({"model.variables.0.partitioner.num_shards": "ps"})
    assert simulator.compare(followed).current.traffic_bytes == gain.size_bytes


def test_size_blames_the_shard_count_and_not_the_strategy():
    sizing = simulator.size(case("too_few_shards"), ps=[3, 6, 12])
    assert sizing.recommended.ps == 3 and "Give it 12 shards" in sizing.recommendation
    assert not warnings_by_code(sizing, "placement_limits_size")


def test_few_shards_are_not_blamed_where_more_gain_nothing():
    variables = [megabytes("w", 1, partitioner=fixed(2))]
    assert (
        simulator.compare(job(variables, 4, servers=4, compute=500).scenario).too_few_shards is None
    )


@pytest.mark.slow
def test_the_memory_to_request_is_the_least_that_keeps_the_speed():
    given = case("lopsided_memory")
    (row,) = simulator.size(given, ps=22).rows
    assert max(load.training_bytes for load in row.placement.ps_loads) < 7 * GIB
    # Each stores 5.4 GiB, and holds that three times while a new chief restores.
    assert row.ps_request_bytes < 8 * GIB + 1.1 * 2 * 5.5 * GIB
    (smaller,) = simulator.size(given.vary(memory=row.ps_request_bytes), ps=22).rows
    assert smaller.fits and smaller.step_s == approx(row.step_s, rel=0.02)


@pytest.mark.parametrize(("reserved", "runtime_bytes"), [(None, 0.7e9), ("3 GiB", 3 * GIB)])
def test_the_request_is_the_peak_and_the_runtime_with_a_tenth_more(reserved, runtime_bytes):
    given = scenario([var("w", 10**8)], ps=1, hardware={"/job:ps": {"reserved": reserved}})
    (result,) = simulator.size(given, ps=1).to_dict()["results"]
    least_bytes = 1.1 * (result["tasks"][0]["peak_bytes"] + runtime_bytes)
    assert 0 <= result["ps_request_bytes"] - least_bytes < 64 * 2**20


def test_cost_is_the_tasks_prices_over_the_examples():
    (result,) = simulator.size(priced(ps=0.5, worker=2, batch_size=60), ps=2).to_dict()["results"]
    assert result["cost_per_hour"] == 2 * 0.5 + 4 * 2
    assert result["cost_per_billion_examples"] == approx(9 / 3600 * 1e9 / (4 * 60 / 48), rel=0.01)


def test_there_is_no_cost_unless_every_task_has_a_price():
    sizing = simulator.size(priced(ps=None), ps=1)
    assert sizing.to_dict()["results"][0]["cost_per_hour"] is None
    assert warnings_by_code(sizing, "no_price")[0].device == "/job:ps/task:0"
    with pytest.raises(simulator.InputError, match="needs the hourly price"):
        simulator.size(priced(ps=None), ps=1, goal="cheapest")


# With 1000 s of compute, 1 to 4 ps take 1096, 1048, 1032 and 1024 s, and cost 40 + 1 each an hour.
@pytest.mark.parametrize(
    ("goal", "target_s", "num_ps"),
    [
        (None, None, 2),
        ("fastest", None, 4),
        ("smallest", None, 1),
        ("cheapest", None, 2),
        ("cheapest", 1040, 3),
    ],
)
def test_each_goal_picks_its_size(goal, target_s, num_ps):
    given = priced(worker=10, compute=1000)
    assert (
        simulator.size(given, ps="1-4", goal=goal, target_step_s=target_s).recommended.ps == num_ps
    )


def test_new_tasks_take_the_highest_price_and_the_racks_in_turn():
    hardware = {
        "/job:ps/task:0": {"price": 1, "rack": "a"},
        "/job:ps/task:1": {"price": 3, "rack": "b"},
    }
    racks = {name: {"uplink": "1 Gbit/s"} for name in "ab"}
    (row,) = simulator.size(scenario([var("w", 8)], hardware=hardware, racks=racks), ps=4).rows
    added = [task.hardware for task in row.placement.scenario.cluster.ps[2:]]
    assert [(each.price_per_hour, each.rack) for each in added] == [(3, "a"), (3, "b")]


def test_a_plan_as_fast_in_much_less_memory_wins():
    variables = [var(f"t{n}", 10**8 if n % 2 else 10**4, 8, lookup=100) for n in range(4)]
    comparison = simulator.compare(scenario(variables))
    assert comparison.recommended.peak_bytes < 0.7 * comparison.current.peak_bytes
    assert "it is as fast" in comparison.recommendation


@pytest.mark.slow
def test_size_after_a_while_is_for_the_grown_tables(tmp_path):
    table = var("t", 10**6, 64, lookup=100, growth="100%/month", init=0)
    config = {"cluster": {"ps": 1, "worker": 1}, "model": {"variables": [table]}}
    arguments = "size", write_config(tmp_path, config), "--ps", 1, "--after", "2months"
    assert placesim_json(*arguments)["results"][0]["tasks"][0]["stored_bytes"] == 4 * 256 * 10**6


def test_changes_to_the_program_stand_apart_from_the_rows():
    table = var("t", 1000, 64, lookup={"ids": 10_000})
    answer = simulator.compare(scenario([table], ps=1)).to_dict()
    dedup = next(each for each in answer["changes"] if each["code"] == "dedup")
    assert dedup["needs_program_change"] and dedup["traffic_saved"] == approx(0.9, abs=0.01)
    assert answer["recommended"] == answer["current"]


def test_architectures_stand_side_by_side_with_memory_and_cost():
    variables = [megabytes("w", 12), var("t", 10**6, 4, lookup=1, init=0)]
    given = priced(variables, servers=1, mode="async", batch_size=1)
    answer = simulator.compare(given, architectures="ps,all_reduce,hybrid").to_dict()
    rows = {name: answer["results"][index] for name, index in answer["architectures"].items()}
    assert answer["architectures"]["ps"] == answer["recommended"]
    assert [row["cost_per_hour"] for row in rows.values()] == [5, 4, 5]
    assert [row["is_estimate"] for row in rows.values()] == [False, False, True]
    assert [row["tasks"][-1]["stored_bytes"] for row in rows.values()] == [
        0,
        28 * 10**6,
        12 * 10**6,
    ]
    # A ring of 4 sends 3/4 of the gradient twice.
    assert rows["all_reduce"]["timing"]["step_s"] == approx(2 * 12 * 3 / 4, rel=0.01)
    for words in ("all_reduce is about as fast as hybrid", "an estimate", "not the same progress"):
        assert words in answer["recommendation"]


def test_all_reduce_that_does_not_fit_a_worker_is_not_called_fastest():
    given = priced(servers=1).vary({"hardware./job:worker.memory": "10 MB"})
    comparison = simulator.compare(given, architectures=["all_reduce"])
    assert comparison.fits and not comparison.architectures["all_reduce"].fits
    assert (
        "fastest" not in comparison.recommendation
        and "over its memory" in comparison.recommendation
    )


def test_an_all_reduce_job_is_sized_by_its_workers_and_compared_with_ps():
    given = job([12], 4, compute=100).scenario.vary(architecture="all_reduce", ps=0)
    sizing = simulator.size(given, workers=[2, 4])
    assert [row.label for row in sizing.rows] == ["2 workers", "4 workers"]
    assert "for each worker" in sizing.recommendation and not sizing.warnings
    assert "cluster.ps" in simulator.compare(given, architectures="ps").failures[0].reason


def test_where_no_strategy_gains_the_real_limit_is_named():
    comparison = simulator.compare(job([1, 1], 2, compute=1000).scenario)
    assert [finding.code for finding in comparison.findings] == ["keep_setting", "compute"]
