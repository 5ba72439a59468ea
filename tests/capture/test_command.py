"""`placesim capture` and record.py, as processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import simulator
from tests.support.cli import PLACESIM, placesim
from tests.support.folders import contents, plant
from tests.support.offline import needs_namespace, offline
from tests.support.tensorflows import OLD, on_tensorflow

pytestmark = pytest.mark.slow

BUILD = """\
import tensorflow as tf

def build():
    print("the program's own output")
    weight = tf.Variable(tf.ones([4]), name="weight")

    def step(batch):
        weight.assign_sub(tf.reduce_mean(batch * weight, 0))

    return step, tf.data.Dataset.from_tensors(tf.ones([16, WIDTH]))

WIDTH = 4
"""
TASKS = {"chief": ["c:1"], "ps": ["a:1", "b:1"], "worker": ["d:1", "e:1", "f:1"]}


@pytest.fixture
def job(tmp_path):
    """The folder of a program that would change it."""
    folder = tmp_path / "job"
    plant(folder, "train.log", "model/checkpoint", "model/model.ckpt-0.index", "model/eval/events")
    shutil.copy(Path(__file__).parent / "programs/careless.py", folder / "train.py")
    (folder / "ids.yaml").write_text("".join(f"{i * i % 1000}\n" for i in range(4000)))
    (folder / "tf_config.json").write_text(json.dumps({"cluster": TASKS}))
    return folder


def run(*command, cwd, **variables):
    done = subprocess.run(
        offline(*command), cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@needs_namespace
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@on_tensorflow()
def test_a_capture_changes_no_file_and_opens_no_socket(python, job, tmp_path):
    before, trace = contents(job), tmp_path / "trace"
    (scratch := tmp_path / "scratch").mkdir()
    strace = "strace", "-f", "--seccomp-bpf", "-e", "socket,execve", "-o", trace
    capture = PLACESIM, "capture", "--cluster", "tf_config.json", "--", python, "-u", "train.py"
    done = run(*strace, *capture, cwd=job, TMPDIR=str(scratch))
    assert contents(job) == before
    assert not contents(scratch)
    assert '["echo", ' in trace.read_text()  # so it followed the program
    assert not re.findall(r"socket\(AF_INET.*", trace.read_text())
    assert "own output" in done.stderr and "subprocess's output" in done.stderr
    (tmp_path / "job.yaml").write_text(done.stdout)
    scenario = simulator.load(tmp_path / "job.yaml")
    assert scenario.cluster.spec.as_dict() == TASKS
    assert (scenario.model.variables[0].name, scenario.workload.batch_size) == ("table", 16)


@needs_namespace
@on_tensorflow("1.15")
def test_a_recording_made_without_placesim_gives_the_same_config(python, job):
    ps = json.dumps({"cluster": TASKS, "task": {"type": "ps", "index": 1}})
    placesim("recorder", "record.py", cwd=job)
    assert subprocess.run([python, "-c", "import simulator"], cwd=job).returncode
    run(python, "record.py", "--out", "job.rec", "train.py", cwd=job, TF_CONFIG=ps)
    placesim("capture", "job.rec", "--out", "apart.yaml", cwd=job)
    run(PLACESIM, "capture", "--out", "job.yaml", "--", python, "train.py", cwd=job, TF_CONFIG=ps)
    apart, direct = (simulator.load(job / f"{name}.yaml").to_dict() for name in ("apart", "job"))
    for config in (apart, direct):  # each was timed by itself
        config["workload"] = {k: v for k, v in config["workload"].items() if "compute" not in k}
        config["transport"] = config["transport"]["timed_on"]
    assert apart == direct


@needs_namespace
def test_out_does_not_replace_what_tensorflow_read(job):
    before = contents(job)
    arguments = ["--cluster", "tf_config.json", "--out", "ids.yaml", "--"]
    capture = offline(PLACESIM, "capture", *arguments, sys.executable, "train.py")
    done = subprocess.run(capture, cwd=job, capture_output=True, text=True)
    assert (done.returncode, contents(job)) == (2, before)
    assert "ids.yaml: the program reads it" in done.stderr


@needs_namespace
@on_tensorflow(*OLD)
def test_a_package_that_exports_to_a_bucket_before_it_trains(python, job):
    shutil.copytree(Path(__file__).parent / "programs/trainer", job / "trainer")
    before, program = contents(job), (python, "-m", "trainer.task", "--model_dir=gs://bucket/run")
    config = run(PLACESIM, "capture", "--cluster", "tf_config.json", "--", *program, cwd=job).stdout
    assert contents(job) == before
    (job / "job.yaml").write_text(config)
    scenario = simulator.load(job / "job.yaml")
    assert [each.shape for each in scenario.model.variables] == [(), (5000, 24), (24, 1)]
    assert scenario.workload.batch_size == 200


UNDER_STRATEGY = """\
import tensorflow.compat.v1 as tf
strategy = tf.distribute.experimental.ParameterServerStrategy()
config = tf.estimator.RunConfig("new", train_distribute=strategy)
estimator = tf.estimator.DNNClassifier([4], [tf.feature_column.numeric_column("x")], config=config)
data = lambda: tf.data.Dataset.from_tensors(({"x": [[1.0]] * 8}, [[1]] * 8)).repeat()
specs = tf.estimator.TrainSpec(data), tf.estimator.EvalSpec(data)
tf.estimator.train_and_evaluate(estimator, *specs)
"""


@needs_namespace
@on_tensorflow(*OLD)
def test_an_estimator_under_a_strategy_is_captured_with_an_untrained_global_step(python, job):
    (job / "train.py").write_text(UNDER_STRATEGY)
    options = "--cluster", "tf_config.json", "--out", "job.yaml"
    run(PLACESIM, "capture", *options, "--", python, "train.py", cwd=job)
    variables = simulator.load(job / "job.yaml").model.variables
    assert [each.trainable for each in variables] == [False, True, True, True, True]


def test_a_function_is_captured_with_the_cluster(job):
    (job / "train.py").write_text(BUILD)
    placesim("capture", "train.py:build", "--cluster", "tf_config.json", "--out", "j.yaml", cwd=job)
    scenario = simulator.load(job / "j.yaml")
    assert (len(scenario.cluster.ps), len(scenario.workers)) == (2, 3)
    assert (scenario.model.variables[0].name, scenario.workload.batch_size) == ("weight", 16)


def test_what_was_assumed_of_a_manifest_is_noted_in_the_config(tmp_path):
    example = Path(__file__).parents[2] / "examples/tfjob.yaml"
    (tmp_path / "tfjob.yaml").write_text(example.read_text().replace("limits", "requests"))
    recording = Path(__file__).parent / "unknown_hash_tables.rec"
    config = placesim("capture", recording, "--cluster", "tfjob.yaml", cwd=tmp_path).stdout
    assert "# Note: The file sets no memory limit for" in config
    assert "requests.cpu" in config


def test_an_error_in_a_traced_step_is_given_at_its_line(tmp_path):
    (tmp_path / "train.py").write_text(BUILD.replace("WIDTH = 4", "WIDTH = 5"))
    done = placesim("capture", "train.py:build", "--out", "job.yaml", cwd=tmp_path, status=2)
    error = done.stderr.partition("error: ")[2]
    assert error.startswith("train.py:8: ValueError: Dimensions")
    assert "record.py" not in error
    assert not (tmp_path / "job.yaml").exists()


BLOCKED = """\
import signal, subprocess, threading
signal.signal(signal.SIGINT, signal.SIG_IGN)
subprocess.Popen(["sleep", "600"])
def batches():
    threading.Event().wait()
threading.Thread(target=batches).start()
print("blocked", flush=True)
threading.Event().wait()
"""


@pytest.mark.parametrize("awaited", ["blocked", "at train.py:5 and train.py:8"])
def test_ctrl_c_stops_a_blocked_program_and_all_that_it_started(tmp_path, awaited):
    (tmp_path / "train.py").write_text(BLOCKED)
    command = [PLACESIM, "capture", "--out", "job.yaml", "--", sys.executable, "train.py"]
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen(command, cwd=tmp_path, env=variables, stderr=subprocess.PIPE) as capture:
        assert any(awaited.encode() in line for line in capture.stderr)
        started = capture.children(recursive=True)
        capture.send_signal(signal.SIGINT)
        assert (capture.wait(10), capture.stderr.read()) == (130, b"")
    alive = psutil.wait_procs(started, 1)[1]
    assert len(started) == 3 and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert list(contents(tmp_path)) == ["train.py"]


@pytest.mark.parametrize(
    "source, arguments, message",
    [
        ("pass", "train.py", "Name the Python that runs 'train.py'"),
        ("pass", "-- ./train.py --rate 1", "Name the Python that runs"),
        ("pass", "-- python9 train.py", "python9: cannot be run"),
        ("pass", "-- PYTHON -u", "names no script"),
        ("pass", "-- PYTHON train.py", "training step"),
        ("pass", "--out notes.csv -- PYTHON train.py", "notes.csv: is not a config"),
        ("pass", "--out a.yaml -- PYTHON train.py --params=a.yaml", "a.yaml: is an input"),
        ("pass", "notes.csv", "notes.csv"),
        ("\nimport absent", "-- PYTHON -m train", "train.py:2: ModuleNotFoundError"),
        ("exit('no data')", "-- PYTHON train.py", "train.py:1: the program exited before a"),
        ("{}['TF_CONFIG']", "-- PYTHON train.py", "Give `--cluster FILE`"),
        ("import os; os.abort()", "-- PYTHON train.py", "killed by SIGABRT"),
        ("def build(): pass", "train.py:biuld", "Did you mean 'build'?"),
        ("def build(): pass", "train.py:build --out train.py", "train.py: is not a config"),
        ("def build(): pass", "train.py:build --cluster none.json", "none.json"),
        ("\ndef build(:", "train.py:build", "train.py:2: SyntaxError"),
        ("\n\n1 / 0", "train.py:build", "train.py:3: ZeroDivisionError"),
    ],
)
def test_a_mistake_is_named_and_costs_no_file(tmp_path, source, arguments, message):
    plant(tmp_path, "notes.csv", "a.yaml")
    (tmp_path / "train.py").write_text(source)
    before, words = contents(tmp_path), arguments.replace("PYTHON", sys.executable).split()
    assert message in placesim("capture", *words, cwd=tmp_path, status=2).stderr
    assert contents(tmp_path) == before


def test_neither_recorder_nor_recording_replaces_another_file(tmp_path):
    plant(tmp_path, "train.py", "train.csv")
    assert "would be lost" in placesim("recorder", "train.py", cwd=tmp_path, status=2).stderr
    for _ in range(2):
        placesim("recorder", "record.py", cwd=tmp_path)
    before = contents(tmp_path)
    record = [sys.executable, "record.py", "--out", "train.csv", "train.py"]
    done = subprocess.run(record, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, contents(tmp_path)) == (2, before)
    assert "train.csv: is not a recording" in done.stderr
