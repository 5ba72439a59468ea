"""Whole programs with a table of 51 GB, recorded on each TensorFlow."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import simulator
from simulator.bundle import bundle
from simulator.capture.analyse import analyse
from simulator.capture.reading import read_recording
from tests.support.offline import needs_namespace, offline
from tests.support.tensorflows import case, on_tensorflow, python_with

pytestmark = needs_namespace

PROGRAMS = Path(__file__).with_name("programs")
CLUSTER = {"chief": ["c:1"], "ps": ["a:1", "b:1"], "worker": ["w:1"]}


def captured(folder, python, program, *arguments):
    """It fails if the recorder took 4 GiB."""
    (folder / "record.py").write_text(bundle("record"))
    command = offline(python, "record.py", "--out", "job.rec", PROGRAMS / program, *arguments)
    variables = os.environ | {"TF_CONFIG": json.dumps({"cluster": CLUSTER})}
    recorder = subprocess.Popen(command, cwd=folder, env=variables)
    _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
    assert recorder.returncode == 0
    assert 100 << 10 < usage.ru_maxrss < 4 << 20  # in KiB
    scenario = analyse(read_recording(folder / "job.rec"))
    return scenario, {each.name: each for each in scenario.model.variables}


@on_tensorflow()
def test_a_graph(python, tmp_path):
    scenario, variables = captured(tmp_path, python, "skip_gram.py", "--ps_hosts", "a:1,b:1")
    words, out, mix, bias = (variables[name] for name in ("words", "out", "mix", "bias"))
    assert (words.shape, scenario.optimizer_of(words).name) == ((400_000_000, 32), "adagrad")
    # All of its ids are even, and the lookup deals them out by their remainder.
    assert words.lookup.expected_rows(words.shape[0], 2) == pytest.approx([64, 0], abs=1)
    assert (out.lookup.ids, out.lookup.routing) == (64 + 20, "div")  # with the sampled negatives
    assert (mix.scans, bias.scans, bias.lookup.gradient) == (1, 1, "dense")
    assert {each.code for each in scenario.model.warnings} <= {
        "captured_fixed_devices",
        "captured_slow_input",
    }

    listing = [python, PROGRAMS / "skip_gram.py", "--ps_hosts", "a:1,b:1,c:1", "--list_devices"]
    real = json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)
    rows = simulator.place(scenario.vary(ps=3)).to_dict()["variables"]
    assert {row["name"]: row["device"] for row in rows} == real


@pytest.mark.parametrize("version, flags", [case("2.22", []), case("2.15", ["--legacy"])])
def test_a_coordinator_loop(version, flags, tmp_path):
    scenario, variables = captured(tmp_path, python_with(version), "wide_table.py", *flags)
    users = variables["users/embeddings"]
    assert (users.shape, len(scenario.optimizer_of(users).slot_names)) == ((400_000_000, 32), 1)
    assert (scenario.workload.steps_per_execution, scenario.workload.batch_size) == (3, 32)
    assert [each.chief_reads for each in variables.values() if each.chief_reads] == [1]
    assert "TensorFlow " + version in scenario.transport.timed_on
    assert users.lookup.expected_rows(users.shape[0], 4) == pytest.approx([8] * 4, rel=0.02)
