"""Runs in a real Jupyter kernel, which is interrupted as its stop button does it."""

import tempfile
import time
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

pytestmark = pytest.mark.slow

PATIENCE_S = 120
START = """
import simulator

model = {"variables": [{"name": "w", "shape": [4]}]}
scenario = simulator.load({"cluster": {"ps": 1, "worker": 1}, "model": model})
simulator.run(simulator.place(scenario.vary(steps=100_000, compute="10 ms")))
"""
AGAIN = """
import ray

def states():
    return [actor["State"] for actor in ray._private.state.actors().values()]

assert states() == ["DEAD"] * 2, states()
simulator.run(simulator.place(scenario))
assert states() == ["DEAD"] * 4, states()  # the same Ray remembers the first two
"""


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # short enough for Ray's sockets
        monkeypatch.setenv("TMPDIR", name)
        yield Path(name)


def test_a_run_shows_progress_and_when_interrupted_leaves_ray_for_the_next(folder):
    kernel, client = start_new_kernel()
    bars, printed = [], []

    def interrupt_once_under_way(message):
        if message["msg_type"] == "stream":
            printed.append(message["content"]["text"])
        elif message["msg_type"] == "update_display_data":
            bars.append(message["content"]["data"]["text/plain"])
            if sum(not bar.startswith("0 of") for bar in bars) == 1:
                kernel.interrupt_kernel()

    try:
        first = client.execute_interactive(
            START, output_hook=interrupt_once_under_way, timeout=PATIENCE_S
        )
        second = client.execute_interactive(AGAIN, timeout=PATIENCE_S)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
    assert bars[0] == "0 of 100,003 worker-steps"
    assert first["content"]["ename"] == "KeyboardInterrupt"
    assert second["content"]["status"] == "ok", second["content"]
    assert printed == []
    deadline_s = time.monotonic() + PATIENCE_S / 4
    while list(folder.glob("placesim-*")):
        assert time.monotonic() < deadline_s, "Ray's folder outlived the kernel"
        time.sleep(0.1)
