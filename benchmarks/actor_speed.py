"""The actor engine's own speed, beside TensorFlow's parameter servers and the textbook Ray design.

    python -m benchmarks.actor_speed [resnet50] [mobilenet_v2] [tiny_2000]

Each has 2 ps and 2 async workers on this machine, with SGD and no compute time. The three take
turns, and the median of the rounds is shown. TensorFlow runs on the rig, so this needs root.

In all three a worker's gradient is the weights that it pulled: it reads every byte, and copies it
into its push. The last column is placesim alone with arithmetic in the worker as well.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import ray

import simulator
from benchmarks.rig.links import Json, exit_on_signals
from benchmarks.rig.records import to_config
from benchmarks.rig.rig import Cluster
from simulator.engines.actors.connection import connection
from simulator.kernels.maps import usable_cpus

RECORDS = Path(__file__).with_name("rig") / "runs"
TARGETS = {"resnet50": 2, "mobilenet_v2": 2, "tiny_2000": 30}
"""The least multiple of TensorFlow's rate."""
STEPS = {"resnet50": 30, "mobilenet_v2": 100, "tiny_2000": 400}
TEXTBOOK_S = 2.0
ARITHMETIC = "(x + 1) * x"
# Each byte of the model, in a worker-step: read and written into the pull's message, read and
# written into the push's, then gradient and weight read and weight written by the update.
PASSES = 7


@ray.remote(num_cpus=0)
class TextbookServer:
    def __init__(self, shapes: list[list[int]]) -> None:
        self.weights = [np.ones(shape, np.float32) for shape in shapes]

    def get_weights(self) -> list[np.ndarray]:
        return self.weights

    def apply_gradients(self, gradients: list[np.ndarray]) -> list[np.ndarray]:
        for weights, gradient in zip(self.weights, gradients, strict=True):
            weights -= 0.01 * gradient
        return self.weights


@ray.remote(num_cpus=0)
class TextbookWorker:
    def compute_gradients(self, *weights: list[np.ndarray]) -> tuple[list[np.ndarray], ...]:
        return weights


def textbook_rate(scenario: Json) -> float:
    """As Ray's documentation has it: an array a variable, and the driver hands out each step."""
    held = [
        [each["shape"] for each in scenario["variables"] if each["ps"] == [ps]]
        for ps in range(len(scenario["ps"]))
    ]
    servers = [TextbookServer.remote(shapes) for shapes in held]
    workers = [TextbookWorker.remote() for _ in scenario["workers"]]
    pending = {}

    def start(worker, weights) -> None:
        gradients = worker.compute_gradients.options(num_returns=len(servers)).remote(*weights)
        pending[gradients[0]] = worker, gradients

    def finish_a_step() -> None:
        worker, gradients = pending.pop(ray.wait(list(pending))[0][0])
        pairs = zip(servers, gradients, strict=True)
        start(worker, [server.apply_gradients.remote(each) for server, each in pairs])

    for worker in workers:
        start(worker, [server.get_weights.remote() for server in servers])
    ray.get(list(pending))
    for _ in range(scenario["warmup_steps"] * len(workers)):
        finish_a_step()
    steps, started_s = 0, time.perf_counter()
    while (took_s := time.perf_counter() - started_s) < TEXTBOOK_S:
        finish_a_step()
        steps += 1
    ray.wait(list(pending), num_returns=len(pending))
    for actor in (*servers, *workers):
        ray.kill(actor)
    return steps / took_s


def memory_bytes_per_s() -> float:
    """Read and written together, while every core copies arrays much larger than the caches."""
    pairs = [(np.ones(2**25, np.float64), np.ones(2**25, np.float64)) for _ in range(usable_cpus())]
    rates = []
    with ThreadPoolExecutor(len(pairs)) as pool:
        for _ in range(5):
            started_s = time.perf_counter()
            list(pool.map(lambda pair: np.copyto(*pair), pairs))
            rates.append(2 * len(pairs) * pairs[0][0].nbytes / (time.perf_counter() - started_s))
    return max(rates)


def compare(cluster: Cluster, scenario: Json, rounds: int) -> str:
    model = scenario["model"]
    config = simulator.load(to_config(scenario)).vary(steps=STEPS[model])
    placement, rates = simulator.place(config), []
    with cluster.prepared(scenario) as key, connection.open(None):
        for _ in range(rounds):
            tensorflow = cluster.measure(scenario, key)["worker_steps_per_s"]
            ours = simulator.run(placement).timing.worker_steps_per_s
            rates.append((tensorflow, textbook_rate(scenario), ours, memory_bytes_per_s()))
        mapped = simulator.run(simulator.place(config.vary(gradient=ARITHMETIC))).timing
    tensorflow, textbook, ours, bandwidth = map(statistics.median, zip(*rates, strict=True))
    share = PASSES * sum(shard.bytes for shard in placement.shards) * ours / bandwidth
    return (
        f"| {model} | {tensorflow:.1f} | {textbook:.1f} | {ours:.1f} "
        f"| {ours / tensorflow:.1f} (target {TARGETS[model]}) | {ours / textbook:.1f} "
        f"| {share:.0%} of {bandwidth / 1e9:.0f} GB/s | {mapped.worker_steps_per_s:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    recorded = (json.loads(path.read_text()) for path in RECORDS.glob("*-loopback.json"))
    scenarios = {each["scenario"]["model"]: each["scenario"] for each in recorded}
    exit_on_signals()
    print("Worker-steps a second")
    titles = "Model", "TensorFlow", "Textbook", "placesim", "x TensorFlow", "x textbook", "Memory"
    print(f"| {' | '.join(titles)} | With {ARITHMETIC}, one round |")
    with Cluster(sys.executable, ps=2, workers=2, loopback=True) as cluster:
        for model in arguments.models:
            print(compare(cluster, scenarios[model], arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
