"""`placesim run` as a process. Signals go only to processes that the test started."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.cli import PLACESIM, placesim, write_config
from tests.support.offline import needs_namespace, offline

pytestmark = pytest.mark.slow

CONFIG = {
    "cluster": {"ps": 1, "worker": 1},
    "model": {"variables": [{"name": "[red]w", "shape": [1000], "init": 1.0}]},
    "workload": {"steps": 3},
}
PATIENCE_S = 120
SHOWS_PROGRESS = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}

# Ray finds four chips, and what it would ask of the metadata address is written down instead.
A_TPU_HOST = """
import pathlib, sys

if any(word.endswith("host.py") for word in sys.orig_argv):
    from ray._private.accelerators import tpu

    asked = pathlib.Path(__file__).with_name("asked").open("w", buffering=1)
    tpu._get_tpu_metadata = lambda key: print(key, file=asked)
    tpu.TPUAcceleratorManager.get_current_node_num_accelerators = staticmethod(lambda: 4)
"""


class LongRun:
    """A run that would go on for an hour, in a process group and a temporary folder of its own."""

    def __init__(self, tmp_path, *arguments):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))
        self._stdout, self._stderr = tmp_path / "stdout", tmp_path / "stderr"
        settings = ["--set", "workload.steps=360000", "--set", "workload.compute=10ms"]
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = psutil.Popen(
                [PLACESIM, "run", write_config(tmp_path, CONFIG), *settings, *arguments],
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **SHOWS_PROGRESS, "TMPDIR": str(self.folder)},
                start_new_session=True,
                # A shell makes its background jobs, and so their children, ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.started = []

    @property
    def stderr(self):
        return re.sub(r"\x1b\[[0-9;?]*\w", "", self._stderr.read_text())

    @property
    def steps_done(self):
        return max(map(int, re.findall(r"(\d+)/360003", self.stderr)), default=0)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.stderr
            time.sleep(0.05)
        self.started = self.process.children(recursive=True)

    def wait_for_steps(self):
        self.wait_until(lambda: self.steps_done)

    def named(self, name):
        """One of its processes, by what its command line holds."""
        for each in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if any(name in word for word in each.cmdline()[:3]):
                    return each
        return None

    def ends_cleanly(self, keeps_logs=False):
        """Its exit status, having left no traceback, process or temporary file."""
        status = self.process.wait(PATIENCE_S)
        assert "Traceback" not in self.stderr
        assert self._stdout.read_text() == ""  # Ray would report a death there
        assert [each for each in self.started if not has_ended(each)] == []
        assert any(self.folder.iterdir()) == keeps_logs
        return status


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        for _ in range(40):  # a kill takes a moment
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True


@pytest.fixture
def long_run(tmp_path):
    runs = []

    def start(*arguments):
        runs.append(LongRun(tmp_path, *arguments))
        return runs[-1]

    yield start
    for run in runs:
        for process in [run.process, *run.started]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(run.folder)


@pytest.mark.parametrize("actor, job", [("ParameterServer", "ps"), ("Worker", "worker")])
def test_a_killed_actor_fails_the_run_naming_the_task_and_the_steps(long_run, actor, job):
    run = long_run()
    run.wait_for_steps()
    run.named(f"ray::{actor}").kill()
    assert run.ends_cleanly() == 1
    assert re.search(rf"error: /job:{job}/task:0 died .* after [1-9][\d,]* of 360,003", run.stderr)


def test_a_hung_actor_meets_the_timeout(long_run):
    run = long_run("--timeout", "3s")
    run.wait_for_steps()
    run.named("ray::ParameterServer").suspend()
    assert run.ends_cleanly() == 1
    assert "error: /job:ps/task:0 hung, and the run timed out (3 s)" in run.stderr


def test_a_step_that_is_only_slow_is_not_called_hung(long_run):
    run = long_run("--timeout", "3s", "--set", "workload.compute=1000s")
    assert run.ends_cleanly() == 1
    assert "finished no step in 3 s" in run.stderr and "only slow" in run.stderr


def test_a_killed_raylet_is_not_blamed_on_a_task(long_run):
    run = long_run()
    run.wait_for_steps()
    run.named("raylet/raylet").kill()
    assert run.ends_cleanly() == 1
    assert re.search(r"error: The Ray node .* went down after .* raylet", run.stderr)


def test_a_ray_that_does_not_start_is_explained_and_its_logs_are_kept(long_run):
    run = long_run()
    run.wait_until(lambda: run.named("gcs_server"))
    run.named("host.py").kill()
    assert run.ends_cleanly(keeps_logs=True) == 1
    kept = re.search(r"error: Ray did not start.*logs are kept in (\S+)\.", run.stderr, re.DOTALL)
    assert list(Path(kept[1]).glob("session_latest/logs"))


def test_ctrl_c_stops_the_run(long_run):
    run = long_run()
    run.wait_for_steps()
    os.killpg(run.process.pid, signal.SIGINT)  # as a terminal does
    assert run.ends_cleanly() == 130


def test_ctrl_c_does_not_wait_for_a_start_that_is_stuck(long_run):
    run = long_run()
    run.wait_until(lambda: run.named("gcs_server"))
    run.named("host.py").suspend()
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.ends_cleanly() == 130


def test_a_run_outlives_another_beside_it_and_cleans_up_when_terminated(long_run, tmp_path):
    run = long_run()
    run.wait_for_steps()
    other = placesim("run", write_config(tmp_path, CONFIG), "--json")
    assert json.loads(other.stdout)["weights_sum"] == pytest.approx(1000 * 0.99**6)
    steps_before = run.steps_done
    run.wait_until(lambda: run.steps_done > steps_before)
    run.process.terminate()
    assert run.ends_cleanly() == 130


def test_the_report_comes_from_a_folder_whose_files_hide_modules_and_does_not_fit(tmp_path):
    for name in ("strategies", "colorsys", "simulator", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    config = {
        **CONFIG,
        "cluster": {"ps": 2, "worker": 1},
        "hardware": {"default": {"memory": "1 KiB"}},
        "workload": {
            "mode": "async",
            "input": [{"range": 100}, {"map": "x * x"}],
            "disable_intra_op_parallelism": True,
        },
    }
    done = placesim("run", write_config(tmp_path, config), cwd=tmp_path, status=3)
    assert re.search(r"ps 0 +3\.91 KiB █+ +7\.81 KiB █+ +[\d.]+ .s █", done.stdout)
    for expected in ("over its memory", "[red]w", "DOES NOT FIT", "staleness: mean 0.0", "a step"):
        assert expected in done.stdout
    assert "map(x * x) -> max_intra_op_parallelism(1)" in done.stdout
    assert len(done.stdout.splitlines()) <= 24


@needs_namespace
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_run_binds_and_connects_to_loopback_only(tmp_path):
    log, calls = tmp_path / "calls", "trace=bind,connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", log]
    command = offline(*strace, PLACESIM, "run", write_config(tmp_path, CONFIG))
    (tmp_path / "sitecustomize.py").write_text(A_TPU_HOST)
    # What is meant for the user's own Ray must not lead ours astray.
    theirs = {
        "RAY_ADDRESS": "127.0.0.2:6379",
        "RAY_USAGE_STATS_ENABLED": "1",
        "HOME": str(tmp_path),
        "PYTHONPATH": str(tmp_path),
    }
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **theirs})
    assert done.returncode == 0, done.stderr
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', log.read_text())
    assert addresses
    assert set(addresses) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not (tmp_path / ".ray").exists()
    assert (tmp_path / "asked").read_text() == ""


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--scale", "2"], "at most 1"),
        (["--timeout", "soon"], "--timeout"),
        (["--address", "local"], "not a Ray address"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, message):
    assert message in placesim("run", write_config(tmp_path, CONFIG), *arguments, status=2).stderr


def test_an_address_where_no_ray_answers_is_refused(tmp_path):
    with socket.socket() as held:  # ours, and not listening
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        done = placesim("run", write_config(tmp_path, CONFIG), "--address", address, status=2)
    assert "No Ray answers" in done.stderr


def test_only_a_run_needs_ray_and_it_starts_no_release_that_was_not_checked(tmp_path):
    def with_ray(setting, command):
        code = f"import sys; {setting}; from simulator.cli.main import main; main()"
        config = write_config(tmp_path, CONFIG | {"hardware": {"default": {"network": "1 GbE"}}})
        arguments = [sys.executable, "-c", code, command, config]
        return subprocess.run(arguments, capture_output=True, text=True)

    assert with_ray("sys.modules['ray'] = None", "predict").returncode == 0
    refused = with_ray("import ray; ray.__version__ = '2.51.2'", "run")
    assert refused.returncode == 1
    assert "this is Ray 2.51.2" in refused.stderr
