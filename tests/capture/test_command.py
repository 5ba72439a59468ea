"""`placesim capture`, as a process."""

import json
import subprocess

import pytest

import simulator
from tests.support.cli import PLACESIM, placesim
from tests.support.offline import needs_namespace

PROGRAM = """\
import tensorflow as tf

def build():
    print("the program's own output")
    weight = tf.Variable(tf.ones([4]), name="weight")

    def step(batch):
        weight.assign_sub(tf.reduce_mean(batch * weight, 0))

    return step, tf.data.Dataset.from_tensors(tf.ones([16, WIDTH]))

WIDTH = 4
"""


@pytest.mark.slow
@needs_namespace
def test_the_config_goes_to_stdout_with_the_cluster_and_needs_no_network(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    tasks = {"chief": ["c:1"], "ps": ["a:1", "b:1"], "worker": ["d:1", "e:1", "f:1"]}
    (tmp_path / "tf_config.json").write_text(json.dumps({"cluster": tasks}))
    # Even loopback is down in a new namespace.
    command = ["unshare", "--net", "--map-root-user", PLACESIM, "capture", "train.py:build"]
    done = subprocess.run(
        [*command, "--cluster", "tf_config.json"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (tmp_path / "job.yaml").write_text(done.stdout)
    scenario = simulator.load(tmp_path / "job.yaml")
    assert (len(scenario.cluster.ps), len(scenario.workers)) == (2, 3)
    assert (scenario.model.variables[0].name, scenario.workload.batch_size) == ("weight", 16)
    assert "the program's own output" in done.stderr


@pytest.mark.slow
def test_an_error_in_a_traced_step_is_given_at_its_line(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM.replace("WIDTH = 4", "WIDTH = 5"))
    done = placesim("capture", "train.py:build", "--out", "job.yaml", cwd=tmp_path, status=2)
    error = done.stderr.partition("error: ")[2]
    assert error.startswith("train.py:8: the training step failed: ValueError: Dimensions")
    assert "simulator" not in error
    assert not (tmp_path / "job.yaml").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "source, arguments, message",
    [
        ("def build(): pass", "train.py", "like train.py:build"),
        ("def build(): pass", "train.py:biuld", "Did you mean 'build'?"),
        ("def build(): pass", "train.py:build --out train.py", "train.py"),
        ("def build(): pass", "train.py:build --cluster none.json", "none.json"),
        ("\ndef build(:", "train.py:build", "train.py:2: could not be loaded: SyntaxError"),
        ("\n\n1 / 0", "train.py:build", "train.py:3: could not be loaded: ZeroDivisionError"),
        ("raise SystemExit(0)", "train.py:build", "train.py:1: could not be loaded: SystemExit"),
    ],
)
def test_mistakes_are_found_before_tensorflow_starts(tmp_path, source, arguments, message):
    (tmp_path / "train.py").write_text(source)
    assert message in placesim("capture", *arguments.split(), cwd=tmp_path, status=2).stderr
    assert (tmp_path / "train.py").read_text() == source
