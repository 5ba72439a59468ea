import os
import subprocess
import sys

import pytest

import simulator
from tests.support.cli import placesim, placesim_json, write_config
from tests.support.data import INPUTS, ROOT
from tests.support.scenarios import var

RESNET = ROOT / "configs/resnet50.yaml"


def test_json_is_the_librarys_answer_with_the_flags_applied():
    found = placesim_json("place", RESNET, "--strategy", "greedy", "--set", "cluster.ps=3")
    assert found == simulator.place(simulator.load(RESNET).vary(ps=3), "greedy").to_dict()


def test_the_report_fits_one_screen_even_for_many_ps():
    lines = placesim("place", RESNET, "--set", "cluster.ps=64").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert any("is hot" in line for line in lines)


def test_too_little_memory_exits_3_after_the_report():
    done = placesim("place", RESNET, "--set", "hardware.default.memory=300MiB", status=3)
    assert "DOES NOT FIT" in done.stdout
    assert "ps 0" in done.stderr
    assert "fits: `--strategy balanced` on the same cluster" in done.stderr


@pytest.mark.parametrize("command", ["place", "run", "predict"])
def test_a_bad_config_exits_2_with_file_and_line(command):
    done = placesim(command, INPUTS / "six_mistakes.yaml", status=2)
    assert "six_mistakes.yaml:14: " in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    "content", [None, b"", b"\x89PNG\r\n\x1a\n\0", b"just words", b"cluster: ["]
)
def test_a_file_that_is_no_config_gets_one_line(tmp_path, content):
    if content is not None:
        (tmp_path / "c.yaml").write_bytes(content)
    [line] = placesim("place", tmp_path / "c.yaml", status=2).stderr.splitlines()
    assert "c.yaml" in line


def test_names_stay_text_in_any_terminal(tmp_path):
    model = {"variables": [var("[/bold]\x1b[2J:smile:\u00e9", 9), var("b", 1)]}
    config = write_config(tmp_path, {"cluster": {"ps": 2, "worker": 1}, "model": model})
    done = placesim("place", config, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert r"[/bold]\x1b[2J:smile:" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_place_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "simulator", "place", RESNET]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "simulator.placement.place" in imported
    assert not imported & {"ray", "numba", "matplotlib", "pandas", "tensorflow", "numpy"}


def test_init_writes_a_working_config_and_never_replaces_one(tmp_path):
    placesim("init", "mine.yaml", cwd=tmp_path)
    assert (tmp_path / "mine.yaml").read_text() == placesim("init").stdout
    assert simulator.place(simulator.load(tmp_path / "mine.yaml")).fits
    assert "exists already" in placesim("init", "mine.yaml", cwd=tmp_path, status=2).stderr


def test_a_saved_plan_is_a_config_and_tells_what_moves(tmp_path):
    plan, balanced = (
        tmp_path / "plan.yaml",
        # Under `grpc`, a 17th ps gains too little to be worth a move.
        ("--strategy", "balanced", "--set", "cluster.worker=32", "--set", "transport=ideal"),
    )
    first = placesim_json("place", RESNET, *balanced, "--set", "cluster.ps=16", "--save", plan)
    assert placesim_json("place", plan)["variables"] == first["variables"]
    grown = "place", RESNET, *balanced, "--set", "cluster.ps=17", "--from", plan
    moved = placesim_json(*grown)["moved"]
    assert 0 < moved["share"] < 2 / 17
    report = placesim(*grown, "--save", tmp_path / "grown.yaml").stdout
    assert f"moves ({moved['share']:.1%} of the weights and slots)" in report
    assert "could gain about" in report
    assert max(map(len, report.splitlines())) <= 80
    assert "nothing moves" in placesim(*grown[:-1], tmp_path / "grown.yaml").stdout


@pytest.mark.parametrize("flag", ["--save", "--from"])
def test_a_plan_in_no_folder_gets_one_line(tmp_path, flag):
    done = placesim("place", RESNET, flag, tmp_path / "missing/plan.yaml", status=2)
    [line] = done.stderr.splitlines()
    assert "plan.yaml" in line
