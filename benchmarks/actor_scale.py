"""`placesim run` as a whole process: its time, and the memory of everything that it starts.

    python -m benchmarks.actor_scale [resnet50] [wide] [terabyte] [long] [faults]

Memory is the sum of the processes' proportional set sizes, so the object store counts once.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import simulator

PLACESIM = Path(sys.executable).with_name("placesim")
CONFIGS = Path(__file__).parents[1] / "configs"
SMALL_MODEL = {"variables": [{"name": f"layer_{i}", "shape": [64, 64]} for i in range(64)]}


def memory_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def run_command(config: Path | dict, *, sample_s: float = 1.0) -> tuple[dict, float, int]:
    """The JSON, the seconds that it took, and the peak memory."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        if isinstance(config, dict):
            (path := Path(folder, "config.yaml")).write_text(json.dumps(config))
        else:
            path = config
        started_s, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen([PLACESIM, "run", path, "--json"], stdout=output)
        while process.poll() is None:
            peak_bytes = max(peak_bytes, memory_bytes([process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                process.wait(sample_s)
        took_s = time.perf_counter() - started_s
        output.seek(0)
        return json.load(output), took_s, peak_bytes


def resnet50() -> str:
    _, took_s, peak_bytes = run_command(CONFIGS / "resnet50.yaml")
    return f"configs/resnet50.yaml: {took_s:.1f} s (target 15 s), {peak_bytes / 1e9:.1f} GB"


def wide() -> str:
    config = {"cluster": {"ps": 16, "worker": 240}, "model": SMALL_MODEL}
    result, took_s, peak_bytes = run_command(config, sample_s=3)
    return (
        f"16 ps and 240 workers, a 1 MiB model at scale {result['scale']:g}: "
        f"{took_s:.1f} s (target 60 s), {peak_bytes / 1e9:.1f} GB (target 8 GB)"
    )


def terabyte() -> str:
    config = CONFIGS / "dlrm_terabyte.yaml"
    # Holding the rest leaves the run what it would find free on a 16 GB machine.
    ballast = np.ones(max(psutil.virtual_memory().available - 15 * 10**9, 0), np.uint8)
    result, took_s, peak_bytes = run_command(config, sample_s=2)
    del ballast
    loads = simulator.place(simulator.load(config)).ps_loads
    moved_by_device = {task["device"]: task["moved_bytes"] for task in result["tasks"]}
    moved = np.array([moved_by_device[load.task.device] for load in loads])
    planned = np.array([load.traffic_bytes for load in loads])
    error = np.abs(moved / moved.sum() * planned.sum() / planned - 1).max()
    return (
        f"configs/{config.name} with 15 GB free: scale {result['scale']:g}, {took_s:.1f} s, "
        f"{peak_bytes / 1e9:.1f} GB; each ps's share of the bytes moved is within {error:.2%} "
        "of the full-size plan's (target 2%)"
    )


def long() -> str:
    table = {"name": "items", "shape": [100_000, 16], "lookup": {"ids": 512, "zipf": 1.1}}
    config = {
        "cluster": {"ps": 2, "worker": 2},
        "model": {"variables": [{"name": "dense", "shape": [600, 600]}, table]},
        "workload": {"steps": 2000},
    }
    samples = {}

    def sample(done: int, total: int) -> None:
        if 0 < done < total and (tenth := done * 10 // total) not in samples:
            own = psutil.Process()
            samples[tenth] = memory_bytes([own, *own.children(recursive=True)])

    simulator.run(simulator.place(simulator.load(config)), progress=sample)
    megabytes = ", ".join(f"{each / 1e6:.0f}" for each in samples.values())
    return f"2,000 steps, MB in each tenth: {megabytes}"


def find_actor(run: psutil.Process, name: str) -> psutil.Process:
    while run.status() != psutil.STATUS_ZOMBIE:
        for child in run.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if " ".join(child.cmdline()).startswith(f"ray::{name}"):
                    return child
        time.sleep(0.2)
    raise SystemExit(f"The run ended before it had a {name}.")


def seconds_to_end(killed_actor: str | None) -> float:
    """From a kill in mid-run, or from Ctrl-C if no actor is named, to the command's exit."""
    command = [PLACESIM, "run", CONFIGS / "resnet50.yaml", "--set", "workload.steps=1000"]
    run = psutil.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
    actor = find_actor(run, killed_actor or "Worker")
    time.sleep(8)  # past filling the weights
    started_s = time.perf_counter()
    if killed_actor:
        actor.kill()
    else:
        os.killpg(run.pid, signal.SIGINT)
    if (status := run.wait()) != (1 if killed_actor else 130):
        raise SystemExit(f"The run ended with status {status}.")
    return time.perf_counter() - started_s


def faults() -> str:
    ps_s, worker_s, interrupt_s = map(seconds_to_end, ("ParameterServer", "Worker", None))
    return (
        f"Ends {ps_s:.1f} s after a ps is killed, {worker_s:.1f} s after a worker is "
        f"(target 15 s), and {interrupt_s:.1f} s after Ctrl-C"
    )


def main() -> None:
    cases = {case.__name__: case for case in (resnet50, wide, terabyte, long, faults)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    for name in parser.parse_args().cases:
        print(cases[name](), flush=True)


if __name__ == "__main__":
    main()
