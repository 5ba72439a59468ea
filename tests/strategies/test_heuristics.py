import pytest

import simulator
from tests.support.scenarios import devices, placed, ps, scenario, var

MODEL = [var(f"layer{i}/kernel", 8) for i in range(2000)]


@pytest.mark.parametrize("count", [4, 32])
def test_a_new_ps_takes_its_share_and_nothing_else_moves(count):
    case = scenario(MODEL, ps=count)
    before = simulator.place(case, "rendezvous")
    moved = simulator.place(case.vary(ps=count + 1), "rendezvous", before).moved
    share = 1 / (count + 1)
    assert moved.share == pytest.approx(share, abs=3 * (share / len(MODEL)) ** 0.5)
    assert {target for _, target in moved.transfers} == {ps(count)}


def test_losing_a_ps_from_the_middle_moves_only_what_it_held():
    case = scenario(MODEL[:200], ps=4)
    without = case.vary(ps={0: "a:1", 2: "c:1", 3: "d:1"})
    moved = simulator.place(without, "rendezvous", simulator.place(case, "rendezvous")).moved
    assert {source for source, _ in moved.transfers} == {ps(1)}


def test_the_seed_changes_the_draw():
    case = scenario(MODEL[:50], ps=4, placement={"strategy": "rendezvous"})
    seeded = case.vary(strategy={"name": "rendezvous", "seed": 1})
    assert simulator.place(case).holders != simulator.place(seeded).holders


def test_split_large_spreads_a_million_elements_and_hashes_the_rest():
    model = [var("large", 1000, 1000), var("small", 999, 1001), var("bias", 8)]
    case = scenario(model, ps=4)
    found, hashed = (devices(simulator.place(case, name)) for name in ("split_large", "random"))
    del hashed["large"]
    assert found == hashed | {f"large/part_{task}": ps(task) for task in range(4)}


@pytest.mark.parametrize(
    "variable, num_shards",
    [
        (var("w", 3, 10**6), 3),
        (var("w", 1000, 1000, partitioner="none"), 1),
        (var("w", 1000, 1000, device=ps(1)), 1),
        (var("w", 2**20, 2**11 + 1), 8),  # five would do for gRPC, but not evenly
    ],
)
def test_split_large_makes_only_the_splits_that_tensorflow_runs(variable, num_shards):
    placement = placed([variable], "split_large", ps=4, placement={"rules": "v2"})
    assert len(placement.shards) == num_shards
    assert len(set(placement.holders)) == min(num_shards, 4)
