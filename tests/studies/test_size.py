import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator.studies.counts import checked_counts
from tests.support.scenarios import ps, scenario, var, warnings_by_code

MIB = 2**20
TRANSFER_S = 2 * 24 * MIB * 8 / 1e9
"""To pull and push the whole model over one link."""


def dense(memory=None, variables=None, strategy="balanced", **sections):
    hardware = {"network": "1 Gbit/s", "latency": 0} | ({"memory": memory} if memory else {})
    sections = {"hardware": {"default": hardware}, "placement": {"strategy": strategy}} | sections
    return scenario(variables or [var("w", 6144, 1024)], workers=4, transport="ideal", **sections)


def counts(row):
    return row.ps, row.workers


def test_steps_follow_the_closed_form_and_the_knee_is_where_ps_match_workers():
    sizing = simulator.size(dense(), ps=[1, 2, 3, 4, 6, 8], workers=[2, 4])
    for row in sizing.rows:
        assert row.step_s == pytest.approx(TRANSFER_S * max(row.workers / row.ps, 1), rel=0.01)
    assert [counts(each.knee) for each in sizing.series] == [(2, 2), (4, 4)]
    assert counts(sizing.knee) == counts(sizing.recommended) == (4, 4)
    assert sizing.recommendation.endswith("More workers may still help.")


def test_the_largest_size_tried_is_no_knee():
    sizing = simulator.size(dense(), ps=range(1, 4))
    assert sizing.knee is None and sizing.recommended.ps == 3
    assert sizing.recommendation.endswith("More ps may still help.")


def test_a_sweep_of_workers_alone_has_its_own_knee():
    sizing = simulator.size(dense(), ps=2, workers="1,2,4,8")
    assert counts(sizing.knee) == (2, 2)
    assert sizing.to_dict()["worker_knees"] == [1]


def test_memory_is_weights_slots_and_a_gradient_from_each_worker():
    sizing = simulator.size(dense("75 MiB", workload={"optimizer": "momentum"}), ps="1-4")
    answer = sizing.to_dict()
    assert [each["fits"] for each in answer["results"]] == [False, False, True, True]
    for each in answer["results"]:
        assert each["ps_memory_bytes"] == (2 + 4) * 24 * MIB / each["ps"]
    assert answer["results"][answer["smallest_fit"]]["ps"] == 3


def test_the_default_sweep_reaches_as_far_as_memory_needs():
    variables = [var(f"v{i}", 256, 1024) for i in range(48)]
    sizing = simulator.size(scenario(variables, hardware={"default": {"memory": "10 MiB"}}))
    assert sizing.smallest_fit.ps == 24  # two variables each, and two gradients of them held twice


def test_when_no_size_fits_it_says_by_how_much():
    sizing = simulator.size(dense("10 MiB"), ps=[2, 4])
    assert not sizing.fits and sizing.recommended is None
    assert "4 ps and 4 workers, is 32 MiB over" in sizing.recommendation


@pytest.mark.parametrize("memory, fewest", [(None, 2), ("60 MiB", 3)])
def test_a_target_picks_the_smallest_that_meets_it_and_fits(memory, fewest):
    sizing = simulator.size(dense(memory), ps="1-6", target_step_s=2.1 * TRANSFER_S)
    assert sizing.recommended.ps == fewest


@pytest.mark.parametrize(
    "compute_s, fix", [(0, "Try more ps, faster links"), (1, "Compute alone takes 1 s")]
)
def test_a_target_that_is_missed_says_what_to_change(compute_s, fix):
    sizing = simulator.size(dense(workload={"compute": compute_s}), ps="1-2", target_step_s=0.5)
    assert sizing.recommended is None and fix in sizing.recommendation


def test_a_target_needs_link_rates():
    with pytest.raises(simulator.InputError, match=r"hardware\.default\.network"):
        simulator.size(scenario([var("w", 8)]), target_step_s=1)


@pytest.mark.parametrize(
    "strategy, pin, fixes",
    [
        ("greedy", {}, ["Try `--strategy balanced`."]),
        ("balanced", {"device": ps(0)}, ["Remove the pins."]),
        ("balanced", {}, []),
    ],
)
def test_a_knee_that_the_placement_causes_is_told_apart(strategy, pin, fixes):
    sizing = simulator.size(dense(None, [var("w", 6144, 1024, **pin)], strategy), ps=[1, 4, 8])
    found = warnings_by_code(sizing, "placement_limits_size")
    assert all(each.message.endswith(fix) for each, fix in zip(found, fixes, strict=True))


def priced(**options):
    return dense(**options).vary(price=1)


def test_the_fewest_workers_that_are_as_fast_are_found_and_recommended():
    case = priced(workload={"compute": 3 * TRANSFER_S, "mode": "async"}).vary(ps=1, workers=20)
    every = simulator.size(case, ps=1, workers="1-20").rows
    fewest = next(row for row in every if row.slowness <= 1.05 * every[-1].slowness)
    sizing = simulator.size(case, ps=1)
    assert sizing.rows == (sizing.current,)
    saving = 1 - fewest.relative_cost / every[-1].relative_cost
    assert f"{fewest.workers} workers as with 20, for {saving:.0%} less" in sizing.recommendation
    pinned = priced(variables=[var("w", 6144, 1024, device=ps(0))], strategy="greedy")
    assert counts(simulator.size(pinned).recommended) == (1, 1)  # one worker fills that link


def test_no_fewer_workers_are_offered_where_each_counts_or_their_count_is_given():
    busy = priced(workload={"compute": 100 * TRANSFER_S})
    for sizing in simulator.size(busy, ps="1-2"), simulator.size(priced(), ps=1, workers=4):
        assert {row.workers for row in sizing.rows} == {4}


def test_a_budget_keeps_only_the_sizes_within_it_and_drops_workers_to_meet_it():
    busy = priced(workload={"compute": 100 * TRANSFER_S})
    stated = simulator.size(busy, ps="1-6", workers=[2, 4], budget=5)
    assert [*map(counts, stated.rows)] == [(1, 2), (2, 2), (3, 2), (1, 4)]
    free = simulator.size(busy, ps="1-6", budget=4)
    assert {*map(counts, free.rows)} == {(1, 3), (2, 2), (3, 1)}
    assert counts(free.recommended) == (1, 3)
    with pytest.raises(simulator.InputError, match=r"1 ps and 1 worker, costs 2\.00"):
        simulator.size(busy, budget=1.5)


@pytest.mark.parametrize("coordinated", [{}, {"cluster.chief": 1, "placement.rules": "v2"}])
def test_all_reduce_is_charged_for_its_workers_alone_and_knows_its_current_size(coordinated):
    case = priced(workload={"architecture": "all_reduce"}).vary(coordinated)
    sizing = simulator.size(case, workers=[2, 4])
    assert [row.cost_per_hour for row in sizing.rows] == [2, 4] and sizing.current.workers == 4


def test_a_size_that_lacks_a_pinned_task_is_reported_and_left_out():
    pinned = scenario([var("w", 8, device=ps(2))], ps=3)
    sizing = simulator.size(pinned, ps="2-4")
    assert [row.ps for row in sizing.rows] == [3, 4]
    assert "'/job:ps/task:2' is not in the cluster" in sizing.to_dict()["failures"][0]["reason"]
    with pytest.raises(simulator.InputError, match="is not in the cluster"):
        simulator.size(pinned, ps="1-2")


def test_kept_tasks_keep_their_hosts_and_new_ones_take_the_weakest_hardware():
    config = {
        "cluster": {"ps": ["a:1", "b:1"], "worker": ["a:2", "b:2"]},
        "hardware": {
            "/job:worker": {"network": "8 Gbit/s"},
            "/job:ps": {"cores": 4},
            ps(0): {"network": "8 Gbit/s", "memory": "1 GiB", "slowdown": 2},
            ps(1): {"network": "4 Gbit/s", "memory": "2 GiB", "cores": 1},
        },
        "model": {"variables": [var("w", 1024)]},
    }
    small, large = simulator.size(simulator.load(config), ps=[1, 3]).rows
    tasks = large.placement.scenario.cluster.ps
    assert small.placement.scenario.cluster.ps == tasks[:1]
    assert [task.host for task in tasks] == ["a", "b", "ps/2"]
    new = tasks[2].hardware
    assert (new.network_bytes_per_s, new.memory_bytes, new.cores) == (5e8, 2**30, 4)
    assert new.slowdown is None and large.step_s


@pytest.mark.parametrize("rules, in_worker_job", [("v1", 2), ("v2", 3)])
def test_a_chief_counts_as_a_worker_only_where_it_trains(rules, in_worker_job):
    config = {
        "cluster": {"chief": 1, "ps": 1, "worker": 1},
        "model": {"variables": [var("w", 8)]},
        "placement": {"rules": rules},
    }
    (row,) = simulator.size(simulator.load(config), ps=1, workers=3).rows
    assert (row.workers, len(row.placement.scenario.cluster.job("worker"))) == (3, in_worker_job)


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 30), st.integers(1, 5)), min_size=1))
def test_counts_as_text_equal_pythons_ranges(spans):
    text = ", ".join(f"{first}-{first + length}:{stride}" for first, length, stride in spans)
    ranges = [range(first, first + length + 1, stride) for first, length, stride in spans]
    assert checked_counts(text, "--ps") == sorted(set().union(*ranges))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"ps": 0}, "ps: 0 is not a count"),
        ({"ps": "8-2"}, "Write 2-8"),
        ({"ps": "many"}, "'many' is not a count or a range"),
        ({"ps": []}, "from 1 to 1,024 counts"),
        ({"ps": "1-999999999"}, "from 1 to 1,024 counts"),
        ({"workers": [1.5]}, "workers: 1.5 is not a count"),
        ({"ps": "1-100", "workers": "1-100"}, "cluster sizes"),
        ({"target_step_s": "1s"}, "Give a number of seconds"),
        ({"strategy": "gredy"}, "greedy"),
        ({"budget": 0}, "an hour's cost above 0"),
        ({"budget": 12}, "needs the hourly price"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(simulator.InputError, match=message):
        simulator.size(dense(), **options)
