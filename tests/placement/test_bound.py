"""The bound against the load table, against every placement, and against predicted steps."""

from itertools import product

import pytest

import simulator
from benchmarks.planner_random import random_scenario
from tests.support.scenarios import placed, ps, var


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("own", [{}, {"cores": 1, "slowdown": 5}])
def test_a_step_takes_at_least_half_of_the_busiest_load(mode, own):
    variables = [var(f"w{i}", 2000, 100 * i, trainable=i < 9) for i in range(1, 11)]
    variables.append(var("table", 10**6, 32, lookup={"ids": 9000, "zipf": 1.1, "dedup": True}))
    hardware = {"default": {"network": "40 Gbit/s"}, ps(0): own}
    workload = {"mode": mode, "optimizer": "adam"}
    placement = placed(variables, ps=1, workers=3, hardware=hardware, workload=workload)
    # The load table also has what starts each ps, which no placement changes.
    busy_s = placement.load_table.limit_of(0).busy_s
    assert placement.bound.achieved == pytest.approx(busy_s / 2, rel=0.02)


@pytest.mark.parametrize("seed", range(25))
def test_no_placement_of_the_same_pieces_gets_below_it(seed):
    case = random_scenario(seed).vary(partitioner="none")
    variables = case.model.to_dict()["variables"][:3]
    case = case.vary(model={"variables": variables})
    bounds = [
        simulator.place(case, lambda vs, _, plan=plan: [*plan, *[0] * (len(vs) - len(plan))]).bound
        for plan in product(range(len(case.cluster.ps)), repeat=len(variables))
    ]
    # `lower` is never reported above `achieved`, so a wrong one would vary with the placement.
    assert max(each.lower for each in bounds) == pytest.approx(min(each.lower for each in bounds))


def test_the_gap_shows_a_plan_that_leaves_the_workers_host():
    cluster = {"ps": ["a:1", "b:1"], "worker": ["a:2", "a:3", "a:4", "c:1"]}
    hardware = {"default": {"network": "10 Gbit/s"}}
    model = [var(f"w{i}", 10**6) for i in range(4)]
    options = {"cluster": cluster, "hardware": hardware, "transport": "ideal"}
    assert placed(model, lambda *_: [0] * 4, **options).bound.gap == pytest.approx(0)
    assert placed(model, "round_robin", **options).bound.gap == pytest.approx(1)


def test_only_what_is_on_a_ps_counts():
    model = [var("table", 1000, 8, lookup=100), var("dense", 10**6)]
    hybrid = placed(model, workload={"architecture": "hybrid"})
    assert hybrid.bound.achieved == placed(model[:1]).bound.achieved
    assert placed(model, workload={"architecture": "all_reduce"}).bound is None
