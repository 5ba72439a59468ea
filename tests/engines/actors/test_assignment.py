"""Actors and memory, on machines that are only described."""

import pytest

from simulator import InputError, RunError
from simulator.engines.actors.assignment import Node, assign, choose_scale, tightest_need
from simulator.engines.actors.packing import holders_of
from tests.engines.actors.reference import placed

GIB = 2**30
SMALL = [{"name": "w", "shape": [4]}]


def node(name="a", cores=2, memory_bytes=14 * GIB, store_bytes=8 * GIB):
    return Node(name, "10.0.0.1", 1, cores, memory_bytes, store_bytes)


def assigned(placement, *nodes):
    return assign(holders_of(placement.step(1)), placement.scenario.workers, nodes)


def need(placement, *nodes):
    return tightest_need(placement.step(1), assigned(placement, *nodes))


@pytest.mark.parametrize(
    "ps, workers, machine, actors",
    [
        (2, 2, node(), (2, 2)),
        (1, 100, node(), (1, 15)),
        (100, 1, node(), (15, 1)),
        (16, 240, node(), (8, 8)),
        (16, 240, node(cores=64, memory_bytes=256 * GIB), (16, 240)),
        (4, 4, node(memory_bytes=GIB // 2), (1, 1)),
    ],
)
def test_tasks_share_actors_only_when_the_machine_is_too_small(ps, workers, machine, actors):
    placement = placed(SMALL, ps, workers)
    assignment = assigned(placement, machine)
    assert (len(assignment.servers), len(assignment.workers)) == actors
    devices = sorted(task.device for each in assignment.actors for task in each.tasks)
    assert devices == sorted(placement.scenario.cluster.by_device)


def test_hosts_stay_whole_and_spread_over_the_nodes():
    hardware = {"/job:ps/task:1": {"host": "h"}, "/job:worker/task:0": {"host": "h"}}
    assignment = assigned(placed(SMALL, 2, 4, hardware=hardware), node("a"), node("b"))
    node_of = {task.label: each.node.id for each in assignment.actors for task in each.tasks}
    assert node_of["ps 0"] != node_of["ps 1"] == node_of["worker 0"]
    assert sorted(node_of.values()) == ["a"] * 3 + ["b"] * 3


def test_a_model_that_fits_is_not_scaled():
    assert choose_scale(need(placed("resnet50"), node()), None) == 1


def test_the_terabyte_dlrm_is_scaled_to_fit_a_16_gb_machine():
    placement = placed("dlrm_criteo_terabyte", ps=8, workers=8)
    stored_bytes = sum(load.stored_bytes for load in placement.loads)
    assert GIB < stored_bytes * choose_scale(need(placement, node()), None) < 7 * GIB


def test_slots_and_gradients_in_flight_count():
    model = [{"name": "w", "shape": [2**28]}]  # 1 GiB
    assert choose_scale(need(placed(model, 1, 1), node(memory_bytes=6 * GIB)), None) == 1
    for heavier in (placed(model, 1, 1, optimizer="adam"), placed(model, 1, 4)):
        assert choose_scale(need(heavier, node(memory_bytes=6 * GIB)), None) < 1


def test_a_small_object_store_scales_the_run_and_is_named():
    tight = need(placed("resnet50"), node(store_bytes=75 * 2**20))
    assert choose_scale(tight, None) == 0.1
    assert "/dev/shm" in str(tight)


def test_a_scale_that_would_exhaust_the_machine_is_refused_with_one_that_fits():
    with pytest.raises(InputError, match=r"scale of 0\.5 does not fit.*Use 0\.1,"):
        choose_scale(need(placed("dlrm_criteo_terabyte"), node()), 0.5)


def test_no_scale_helps_a_machine_that_cannot_hold_the_processes():
    with pytest.raises(RunError, match="at any scale"):
        choose_scale(need(placed(SMALL), node(memory_bytes=10**8)), None)
