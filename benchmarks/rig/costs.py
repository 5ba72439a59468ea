"""Derive the `grpc` transport's measured figures. Timing the update kernels needs TensorFlow."""

from __future__ import annotations

import json
import math
import statistics
import timeit
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig.links import Json
from benchmarks.rig.records import measured_rate, read_records

_HERE = Path(__file__).parent
_UPDATED_FLOATS = 1 << 25


def payload_bytes(scenario: Json) -> int:
    """One way, in one worker-step of a dense float32 model."""
    return sum(4 * math.prod(variable["shape"]) for variable in scenario["variables"])


def efficiency() -> float:
    """Payload over the bytes that the shapers counted, headers and acknowledgements included."""
    return statistics.median(
        payload_bytes(record["scenario"])
        / sum(ps["tx"] for ps in record["results"][0]["ps_wire_bytes_per_worker_step"])
        for record in read_records("runs")
        if not any("lookup" in variable for variable in record["scenario"]["variables"])
    )


class Probe(NamedTuple):
    """Seconds for one step of every worker."""

    step_s: float
    alone_s: float


def probe(name: str) -> Probe:
    record = json.loads((_HERE / "probes" / f"{name}.json").read_text())
    workers = len(record["job"]["cluster"]["worker"])
    return Probe(workers / measured_rate(record), record["alone_step_s"])


def print_keras_costs() -> None:
    """Each from the difference between two probes that differ in one thing."""
    empty, many = probe("1x1-legacy_sgd-1ps"), probe("100x1-legacy_sgd-1ps")
    large, wall_s = probe("8x200000-legacy_sgd-1ps"), (many.step_s - empty.step_s) / 198
    moving_s = large.step_s - empty.step_s - large.alone_s - 14 * wall_s
    print(f"connection_rate {2 * 8 * 200_000 * 4 / moving_s / 1e9:.2f} GB/s")
    idle, ring_bytes = probe("1x1-allreduce2w-fast"), 1_500_000 * 4
    fast, slow, medium = (probe(f"1x1500000-allreduce2w-{link}") for link in ("fast", 100, 400))
    print(f"collective_time {(idle.step_s - idle.alone_s) * 1e3:.0f} ms")
    print(f"reduce_rate   {ring_bytes / (fast.step_s - idle.step_s) / 1e9:.2f} GB/s")
    wire_s = ring_bytes * 8 * (1 / 100e6 - 1 / 400e6) / efficiency()
    print(f"ring_efficiency {wire_s / (slow.step_s - medium.step_s):.2f}")


def goodputs(file: str, pattern: str) -> list[list[float]]:
    """The rates of a pattern's bulk flows, at each link rate where it was measured."""
    rates = json.loads((_HERE / file).read_text())["rates"]
    return [rate["goodput_mbit"][pattern] for rate in rates if pattern in rate["goodput_mbit"]]


def print_sharing() -> None:
    for name, file in (("BBR", "links_bbr.json"), ("CUBIC", "links.json")):
        spreads = [statistics.stdev(map(math.log, each)) for each in goodputs(file, "fan_in")]
        print("unfairness   ", *(f"{spread:.2f}" for spread in spreads), f"({name})")
    flows = goodputs("links_bbr.json", "against_fan_in")
    print("duplex_ratio ", *(f"{out / statistics.fmean(into):.2f}" for *into, out in flows))


def update_bytes_per_s() -> dict[str, float]:
    """Weights and slots that TensorFlow's own kernels rewrite in a second, on one thread."""
    import tensorflow as tf

    from benchmarks.rig.task import SLOTS, apply

    tf.config.threading.set_intra_op_parallelism_threads(1)
    gradient, rates = tf.ones([_UPDATED_FLOATS]), {}
    for optimizer, slots in SLOTS.items():
        state = [tf.Variable(gradient + 1) for _ in range(1 + slots)]
        arguments = optimizer, [variable.handle for variable in state], gradient, None
        times_s = timeit.repeat(lambda given=arguments: apply(*given), number=1, repeat=7)
        rates[optimizer] = 4 * _UPDATED_FLOATS * len(state) / statistics.median(times_s)
    return rates


def main() -> None:
    print(f"efficiency    {efficiency():.4f}")
    print_keras_costs()
    print_sharing()
    for optimizer, rate in update_bytes_per_s().items():
        print(f"update_rate   {rate / 1e9:.1f} GB/s ({optimizer})")


if __name__ == "__main__":
    main()
