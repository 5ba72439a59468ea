"""Each config in configs/ works, and does what its comments say."""

import pytest

import simulator
from tests.support.data import ROOT

CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


def load(name):
    return simulator.load(ROOT / f"configs/{name}.yaml")


def step_s(scenario, strategy=None):
    return simulator.predict(simulator.place(scenario, strategy)).timing.step_s


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_places_predicts_and_runs(path, monkeypatch):
    # Each actor is a process to start, so the tasks share two.
    monkeypatch.setattr("simulator.engines.actors.assignment._most_actors", lambda node: 2)
    scenario = simulator.load(path).vary(steps=1, warmup=0)
    assert simulator.place(scenario).fits
    if len(scenario.workers) > 4:
        scenario = scenario.vary(workers=2)
    placement = simulator.place(scenario)
    assert simulator.predict(placement).timing.step_s > scenario.workload.compute_s
    model_bytes = sum(load.stored_bytes for load in placement.loads)
    result = simulator.run(placement, scale=min(1, 50e6 / model_bytes))
    assert result.imbalance["traffic"] == pytest.approx(placement.imbalance["traffic"], rel=0.1)


def test_vgg16_needs_a_split():
    scenario = load("vgg16")
    assert simulator.place(scenario.vary(partitioner="none"), "balanced").imbalance["traffic"] > 2.9
    assert simulator.place(scenario, "balanced").imbalance["traffic"] < 1.05


def test_the_terabyte_dlrm_does_not_fit_whole():
    assert not simulator.place(load("dlrm_terabyte"), "round_robin").fits


def test_balanced_spares_the_slow_link():
    scenario = load("slow_link_and_straggler")
    assert step_s(scenario, "balanced") < 0.6 * step_s(scenario)
