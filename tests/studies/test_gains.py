"""Advice needs a gap that its own range supports."""

import pytest
from pytest import approx

import simulator
from benchmarks.ranges import rig_gains
from simulator.report.views.result import result_view
from simulator.studies.changes import program_changes
from tests.engines.flow.jobs import job, megabytes, worker
from tests.report.test_views import printed
from tests.support.scenarios import fixed, scenario, var, warnings_by_code

FAST_LINKS = {"default": {"network": "10 Gbit/s"}}


def codes(study):
    return [finding.code for finding in study.findings]


@pytest.mark.slow
def test_the_range_of_a_gain_holds_the_recorded_gains_of_other_placements():
    assert [gain.is_held for gain in rig_gains(["speedup"], same_cluster=True)] == [True] * 12


def test_one_machine_pays_for_its_updates():
    transport = {"name": "ideal", "update_rate": "1 MB/s"}
    result = simulator.predict(job([3], 2, compute=2, transport=transport))
    alone = result.timing.worker_steps_per_s / result.details.speedup_over_one_machine
    assert alone == approx(1 / (2 + 3))


def test_one_machine_within_the_clusters_range_is_not_called_faster():
    options = {"hardware": FAST_LINKS, "workers": 2, "ps": 1}
    given = scenario([var("w", 10**6)], workload={"mode": "async", "compute": "5 ms"}, **options)
    result = simulator.predict(simulator.place(given))
    assert 0.8 < result.details.speedup_over_one_machine < 0.95
    assert "one machine may be as fast" in printed(result_view(result))
    for study in simulator.size(given, ps=1), simulator.compare(given):
        assert not study.one_machine_is_faster and "may be as fast" in study.recommendation


@pytest.mark.parametrize(("transport", "verb"), [("ideal", "Use"), ("grpc", "Keep")])
def test_a_small_gain_is_advised_only_where_the_prediction_is_that_sharp(transport, verb):
    variables = [megabytes(f"v{n}", size) for n, size in enumerate([55, 45] * 2)]
    given = job(variables, 8, servers=2, transport=transport, hardware=FAST_LINKS)
    comparison = simulator.compare(given.scenario)
    low, high = comparison.speedup_range(comparison.best)
    assert 1.05 < comparison.speedup(comparison.best) < 1.15 and low < 1.1 < high
    assert comparison.recommendation.startswith(verb) and (low > 1) == (verb == "Use")
    assert ("unsure_gain" in codes(comparison)) == (verb == "Keep")


@pytest.mark.parametrize(("transport", "num_ps"), [("ideal", 8), ("grpc", 7)])
def test_more_tasks_are_advised_only_for_a_gain_that_is_sure(transport, num_ps):
    given = job([100], 16, servers=7, mode="async", transport=transport, hardware=FAST_LINKS)
    sizing = simulator.size(given.scenario, ps=[7, 8], strategy="split_large")
    assert (sizing.best.ps, sizing.recommended.ps) == (8, num_ps)


def test_a_change_that_saves_traffic_and_no_time_is_not_advised():
    assert [each.code for each in program_changes(job([3], compute=1))] == ["float16"]
    assert program_changes(job([3], compute=1000)) == ()


def test_a_size_whose_ps_has_no_cpu_to_spare_says_so():
    transport = {"name": "ideal", "update_rate": "1 MB/s"}
    hardware = {"default": {"network": "1 GB/s", "cores": 1}}
    given = job([4], 8, mode="async", compute=8, jitter=0.2, transport=transport, hardware=hardware)
    sizing = simulator.size(given.scenario, ps=[1, 8], strategy="split_large", goal="smallest")
    assert sizing.recommended.details.utilisation["/job:ps/task:0"].cpu > 0.9
    assert "ps_cpu_is_full" in codes(sizing) and "or use 8 ps" in sizing.recommendation
    assert "ps_cpu_is_full" not in codes(
        simulator.size(given.scenario, ps=8, strategy="split_large")
    )


def test_a_target_that_is_only_just_met_names_a_safer_size():
    given = job([12], 4, transport="grpc").scenario.vary(strategy="split_large")
    (row,) = simulator.size(given, ps=1).rows
    sizing = simulator.size(given, ps=[1, 2], target_step_s=1.01 * row.step_s)
    assert sizing.recommended.ps == 1 and "safe margin, use 2 ps" in sizing.recommendation


def test_a_missed_target_shows_the_size_that_the_headline_names():
    given = job([12], 4, compute=100).scenario.vary(strategy="split_large")
    sizing = simulator.size(given, ps=[1, 2], workers=[2, 8], target_step_s=101)
    assert sizing.shown.step_s == min(row.step_s for row in sizing.rows)
    assert sizing.shown is not sizing.best and sizing.shown.label in sizing.recommendation


def test_the_smallest_fit_requests_no_more_memory_than_its_tasks_have():
    tables = [var(f"t{n}", 15 * 2**18, 256, lookup=1, init=0) for n in range(8)]  # 3.75 GiB each
    sizing = simulator.size(scenario(tables, hardware={"/job:ps": {"memory": "32 GiB"}}), ps="1-8")
    assert sizing.smallest_fit.ps_request_bytes <= 32 * 2**30
    assert all(
        row.ps_request_bytes > 32 * 2**30 for row in sizing.rows[: sizing.smallest_fit.ps - 1]
    )


def test_with_a_straggler_the_steps_shown_agree_with_the_speed_up():
    hardware = {worker(0): {"slowdown": 200}}
    given = job([12], 4, servers=4, hardware=hardware, mode="async", compute=5).scenario
    comparison = simulator.compare(given)
    today, best = comparison.current, comparison.recommended
    assert today.step_s / best.step_s < 1.2
    assert today.pace_s / best.pace_s == approx(comparison.speedup(best))


def test_all_reduce_is_not_charged_for_ps():
    prices = {"/job:ps": {"price": 100}, "/job:worker": {"price": 1}}
    given = job([12], 4, hardware=prices, architecture="all_reduce").scenario
    assert simulator.compare(given).current.cost_per_hour == 4


def test_compare_offers_no_row_that_would_scramble_a_checkpoint():
    table = var("t", 10**6, 64, lookup={"ids": 10**4, "routing": "mod"})
    given = scenario([table, var("w", 10**6)], ps=4, placement={"partitioner": fixed(2)})
    comparison = simulator.compare(given)
    counts = {s.count for row in comparison.rows for s in row.placement.shards if s.position == 0}
    assert counts == {2} and "`today_partitioner`" in comparison.recommendation


def test_size_warns_where_more_ps_change_the_shards_of_a_mod_table():
    table = var("t", 10**6, 64, lookup={"ids": 10**4, "routing": "mod"}, partitioner=fixed("ps"))
    for num_ps in 2, 4:
        found = warnings_by_code(simulator.size(scenario([table]), ps=num_ps), "recut_table")
        assert [(each.today, each.planned) for each in found] == [(2, 4)] * (num_ps == 4)


def test_the_range_is_on_the_timing():
    result = simulator.predict(job([3], 2, transport="grpc"))
    low, high = result.timing.worker_steps_per_s_range
    assert [low, high] == result.to_dict()["timing"]["worker_steps_per_s_range"] and low < high


def test_size_passes_over_a_size_whose_message_grpc_cannot_carry():
    given = scenario([var("w", 3 * 2**28, partitioner=fixed("ps"))])  # 3 GiB
    assert simulator.size(given, ps="1-3", goal="smallest").recommended.ps == 2
