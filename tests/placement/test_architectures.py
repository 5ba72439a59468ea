"""What is on a ps under each architecture, and shard counts that follow the ps count."""

import pytest

import simulator
from tests.support.scenarios import devices, fixed, placed, ps, scenario, var

MODEL = [var("dense", 8, 8), var("a", 100, 8, lookup=10), var("bias", 8), var("b", 90, 8, lookup=9)]


@pytest.mark.parametrize("num_ps", [0, 2])
@pytest.mark.parametrize("rules", ["v1", "v2"])
@pytest.mark.parametrize("strategy", ["round_robin", "balanced"])
def test_under_all_reduce_every_worker_holds_everything(num_ps, rules, strategy):
    workload = {"architecture": "all_reduce", "optimizer": "adam"}
    placement = placed(MODEL, strategy, ps=num_ps, placement={"rules": rules}, workload=workload)
    assert set(devices(placement).values()) == {"/job:worker"}
    all_bytes = sum(row.bytes for row in placement.variables)
    assert [load.stored_bytes for load in placement.loads] == [0] * num_ps + [all_bytes] * 2


def test_under_hybrid_only_tables_take_turns(tmp_path):
    model = [*MODEL, var("c", 5, 8, lookup=3, colocate_with="dense")]
    placement = placed(model, workload={"architecture": "hybrid"})
    on_workers = dict.fromkeys(["dense", "bias"], "/job:worker")
    assert devices(placement) == on_workers | {"a": ps(0), "b": ps(1), "c": ps(0)}
    placement.save(tmp_path / "plan.yaml")
    assert simulator.place(simulator.load(tmp_path / "plan.yaml")).variables == placement.variables


@pytest.mark.parametrize(
    "partitioner", [fixed("ps"), {"name": "min_size", "min_shard_bytes": 4, "max_shards": "ps"}]
)
def test_a_shard_count_can_follow_the_ps_count(partitioner):
    case = scenario([var("w", 100, partitioner=partitioner)])
    assert [len(simulator.place(case.vary(ps=count)).shards) for count in (2, 7)] == [2, 7]
