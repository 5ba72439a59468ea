"""The named bottleneck, against what relieving it does."""

import pickle

import pytest
from pytest import approx

import simulator
from benchmarks import bottlenecks
from simulator.engines.flow import bottleneck
from tests.engines.flow.jobs import ideal_but, predicted, worker
from tests.support.cli import placesim_json
from tests.support.data import ROOT
from tests.support.scenarios import ps

FILES = ROOT / "tests/data/bottlenecks"


def timing(scenario, relief=None, **short):
    return simulator.predict(simulator.place(scenario.vary(relief, **short))).timing


@pytest.mark.parametrize(
    "path, changes, codes, min_gain",
    [
        (FILES / "one_connection.yaml", {}, ["connection_rate"], 1.8),
        (FILES / "not_the_cpu.yaml", {}, ["worker_link"], 1.2),
        (FILES / "not_the_jitter.yaml", {}, ["ps_cpu"], 1.2),
        (FILES / "tied_with_uplink.yaml", {}, ["ps_link", "uplink"], 1.6),
        (FILES / "faster_link_is_slower.yaml", {}, ["ps_cpu"], 1.5),
        (ROOT / "configs/all_reduce_or_ps.yaml", {}, ["ps_link"], 1.3),
        (
            ROOT / "configs/all_reduce_or_ps.yaml",
            {"architecture": "all_reduce"},
            ["connection_rate"],
            1.3,
        ),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_the_relief_gains_what_is_said(path, changes, codes, min_gain):
    scenario = simulator.load(path).vary(**changes)
    now = timing(scenario)
    found = now.bottleneck
    assert [found.code, *(tie.code for tie in found.ties)] == codes
    gain = timing(scenario, found.relief).worker_steps_per_s / now.worker_steps_per_s
    assert found.gain == approx(gain)
    assert gain >= min_gain


def test_a_relief_can_be_typed_after_set():
    path = FILES / "tied_with_uplink.yaml"
    now = placesim_json("predict", path)["timing"]
    settings = [f"--set={key}={value}" for key, value in now["bottleneck"]["relief"].items()]
    then = placesim_json("predict", path, *settings)["timing"]
    assert then["worker_steps_per_s"] / now["worker_steps_per_s"] == approx(
        now["bottleneck"]["gain"]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_faster_link_is_not_slower(seed):
    scenario = simulator.load(FILES / "faster_link_is_slower.yaml").vary(seed=seed)
    slow, fast = (timing(scenario, network=f"{rate} Gbit/s").step_s for rate in (25, 50))
    assert fast <= 1.01 * slow


def test_two_equal_links_in_a_row_are_both_named():
    found = predicted([1]).timing.bottleneck
    assert found.message.startswith("The link of ps 0 and the link of worker 0 limit it together")
    assert (found.device, found.to_dict()["ties"]) == (
        ps(0),
        [{"code": "worker_link", "device": worker(0)}],
    )
    assert found.gain == approx(2)


def test_where_nothing_alone_would_help_it_says_so():
    # Four resources each take the whole of a transfer's time.
    transport = ideal_but(connection_rate="1 MB/s", copy_rate="1 MB/s")
    found = predicted(
        [1], transport=transport, hardware={"default": {"cores": 1}}
    ).timing.bottleneck
    assert (found.code, found.relief, found.gain) == ("none", {}, 1)
    assert found.message.startswith("Nothing limits it alone")


def test_nothing_is_tried_until_the_bottleneck_is_read(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(bottleneck, "suspects")
        result = predicted([3, 1], 4)
        assert result.timing.step_s == approx(24)
    assert pickle.loads(pickle.dumps(result)).timing.bottleneck.device == ps(0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_random_scenario(seed):
    assert bottlenecks.outcome(bottlenecks.scenario_of(seed)).is_right
