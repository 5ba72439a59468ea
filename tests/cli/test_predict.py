"""`placesim predict` and `placesim calibrate`, as processes."""

import json
import os

import pytest
from pytest import approx

from tests.support.cli import placesim, placesim_json, write_config

NAME = "[bold]big[/bold]"
CONFIG = {
    "cluster": {"ps": 2, "worker": 4},
    "hardware": {"default": {"network": "1 Gbit/s"}},
    "model": {"variables": [{"name": NAME, "shape": [3_125_000]}, {"name": "b", "shape": [10]}]},
    "workload": {"compute": "200 ms", "batch_size": 64},
}


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path, CONFIG)


def test_json_and_trace_hold_the_closed_form(config, tmp_path):
    trace = tmp_path / "trace.json"
    answer = placesim_json("predict", config, "--set", "transport=ideal", "--trace", trace)
    timing = answer["timing"]
    assert answer["engine"] == "predict"
    assert timing["step_s"] == approx(4 * 0.1 + 0.2 + 4 * 0.1)
    assert timing["examples_per_s"] == approx(4 * 64)
    assert timing["bottleneck"]["variable"] == NAME
    assert json.loads(trace.read_text())


def test_the_report_explains_itself_on_one_screen(config):
    arguments = "predict", config, "--set", "workload.mode=async"
    report = placesim(*arguments, env=os.environ | {"COLUMNS": "80"}).stdout
    for words in (
        "examples/s",
        "Likely range",
        "one machine alone",
        "pull",
        "wait",
        "link out",
        NAME,
    ):
        assert words in " ".join(report.split())
    assert len(report.splitlines()) <= 36


def test_a_placement_that_does_not_fit_is_still_predicted(config):
    done = placesim("predict", config, "--set", "hardware.default.memory=1MB", status=3)
    assert "Predicted" in done.stdout
    assert "DOES NOT FIT" in done.stdout


def test_the_fix_for_a_missing_link_rate_works(tmp_path):
    config = write_config(tmp_path, CONFIG | {"hardware": {}})
    message = placesim("predict", config, status=2).stderr
    fix = message.split("`")[-2].split()
    assert placesim_json("predict", config, *fix)["timing"]["step_s"] > 0.2


def test_all_that_calibrate_prints_can_be_pasted(config):
    printed = placesim("calibrate", config, "--step-time", "2.5s").stdout
    config.write_text(config.read_text() + printed)
    assert placesim_json("predict", config)["timing"]["step_s"] == approx(2.5, rel=0.002)
    again = placesim_json("calibrate", config, "--step-time", "2500 ms")
    assert again["uncalibrated_step_s"] == approx(again["measured_step_s"], rel=0.002)


@pytest.mark.parametrize(
    ("step_time", "words"), [("0.3s", "No fit is physically possible"), ("soon", "--step-time")]
)
def test_calibrate_refuses_with_status_2(config, step_time, words):
    done = placesim("calibrate", config, "--step-time", step_time, status=2)
    assert words in done.stderr
    assert not done.stdout
