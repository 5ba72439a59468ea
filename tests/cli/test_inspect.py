"""`placesim inspect`, as a process."""

import resource
import sys

import pytest

from benchmarks.readers import ROWS_FOR_50_GB, write_safetensors
from tests.readers.support import expected, sample_path
from tests.support.cli import placesim, placesim_json, write_config
from tests.support.data import INPUTS


def test_rows_are_those_of_place_with_trainability(tmp_path):
    config = write_config(tmp_path, {"cluster": {"ps": 1, "worker": 1}, "model": "vgg16"})
    placed = placesim_json("place", config)["variables"]
    assert placesim_json("inspect", "vgg16") == {
        "version": 1,
        "variables": [row | {"device": None, "trainable": True} for row in placed],
        "assumptions": [],
        "warnings": [],
    }


@pytest.mark.slow
def test_a_graph_is_shown_with_its_devices_and_without_tensorflows_logs():
    done = placesim("inspect", sample_path("meta_graph"))
    assert done.stderr == ""
    lines = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    for row in expected("meta_graph")["variables"][:8]:
        assert f"ps {row['device'][-1]}" in lines[row["name"]]
    assert "with dense/kernel" in lines["dense/bias"]


def test_a_long_model_shows_its_largest_variables_unless_asked_for_all():
    brief = placesim("inspect", "gpt2")
    assert "wte.weight" in brief.stdout
    assert "h.11.ln_2.bias" not in brief.stdout
    assert "looks like an embedding table" in brief.stderr
    assert "h.11.ln_2.bias" in placesim("inspect", "gpt2", "--all").stdout


def test_names_stay_text(tmp_path):
    (tmp_path / "m.txt").write_text("name,shape\n[red]w\x1b[2J,2\n")
    shown = placesim("inspect", tmp_path / "m.txt").stdout
    assert "[red]w" in shown
    assert "\x1b" not in shown


def test_a_cluster_comes_with_its_warnings():
    answer = placesim_json("inspect", INPUTS / "tf_config_sparse_ipv6.json")
    assert answer["cluster"] == {"master": 1, "ps": 3, "worker": 1, "evaluator": 1}
    assert [each["code"] for each in answer["warnings"]] == ["sparse_ps", "sparse_workers"]


def test_a_tfjob_shows_its_limits():
    lines = placesim("inspect", INPUTS / "tfjob.yaml").stdout.splitlines()
    assert ["ps", "3", "holds", "variables", "32", "GiB", "6"] in [line.split() for line in lines]


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a cap on memory")
def test_50_gb_are_read_under_a_4_gb_cap(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    answer = placesim_json("inspect", write_safetensors(tmp_path, ROWS_FOR_50_GB), preexec_fn=cap)
    assert sum(row["bytes"] for row in answer["variables"]) == 50 * 10**9
    assert answer["warnings"][0]["code"] == "creation_order_lost"


@pytest.mark.parametrize(
    ("name", "cause"), [("resnet5", "Did you mean 'resnet50'?"), ("a.json", "cannot be read")]
)
def test_bad_input_is_one_line(name, cause, tmp_path):
    [line] = placesim("inspect", name, cwd=tmp_path, status=2).stderr.splitlines()
    assert cause in line
