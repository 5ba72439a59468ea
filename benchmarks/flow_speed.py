"""The flow model's speed beside SimGrid's and on large jobs, and the error of its shortcuts.

Run as `python -m benchmarks.flow_speed [simgrid] [large] [shortcuts]` on Linux. The exit status
is 1 if a target is missed.
"""

from __future__ import annotations

import resource
import statistics
import sys
import time
from unittest.mock import patch

import simulator
from benchmarks.simgrid_cases import run_simgrid, to_config, unequal_case
from simulator.engines.flow import messages, sampling
from simulator.engines.result import Result
from simulator.placement.placement import Placement

MODES = ("sync", "async")


def timed(placement: Placement, repeats: int = 1) -> tuple[Result, float]:
    """The whole of `predict`, and its median time."""
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        result = simulator.predict(placement)
        times_s.append(time.perf_counter() - started_s)
    return result, statistics.median(times_s)


def bert(ps: int, workers: int, transport: str = "grpc", **workload: object) -> Placement:
    config = {
        "cluster": {"ps": ps, "worker": workers},
        "hardware": {"default": {"network": "10 Gbit/s"}},
        "transport": transport,
        "model": "bert_base_uncased",
        "placement": {
            "strategy": "greedy",
            "partitioner": {"name": "min_size", "min_shard_bytes": "4 MiB", "max_shards": ps},
        },
        "workload": {"compute": "300 ms", "jitter": 0.1, **workload},
    }
    return simulator.place(simulator.load(config))


def beside_simgrid() -> bool:
    met = True
    for mode in MODES:
        case = unequal_case(16, 128, mode)
        peer = run_simgrid(case)
        result, took_s = timed(simulator.place(simulator.load(to_config(case))), repeats=5)
        ratio, error = peer["took_s"] / took_s, result.timing.step_s / peer["step_s"] - 1
        print(
            f"16 ps, 128 unequal workers, {mode}: SimGrid {peer['took_s']:.1f} s, "
            f"predict {took_s * 1e3:.0f} ms, {ratio:.0f} times (target 50); "
            f"step differs by {error:+.4%} (target 1%)"
        )
        met &= ratio >= 50 and abs(error) <= 0.01 and not result.details.is_approximate
    return met


def large_jobs() -> bool:
    met = True
    jobs = [(16, 128, "overlapped", 2), (64, 1024, "phased", 10), (64, 1024, "overlapped", 10)]
    for ps, workers, schedule, target_s in jobs:
        for mode in MODES:
            _, took_s = timed(bert(ps, workers, mode=mode, schedule=schedule))
            print(f"BERT, {ps} ps, {workers} workers, {mode}, {schedule}: ", end="")
            print(f"{took_s:.2f} s (target {target_s} s)")
            met &= took_s < target_s
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"Peak memory of the process: {peak_bytes / 1e6:.0f} MB (target 1,000 MB)")
    return met and peak_bytes < 1e9


def shortcuts() -> bool:
    """The same job with every budget lifted is the exact model."""
    unlimited = dict.fromkeys(["_MOST_MESSAGES", "_MOST_EXACT_VISITS"], 10**15)
    for ps, workers, schedule in [(16, 128, "overlapped"), (64, 1024, "phased")]:
        for mode in MODES:
            placement = bert(ps, workers, "ideal", mode=mode, schedule=schedule)
            quick = simulator.predict(placement)
            with (
                patch.multiple(sampling, **unlimited),
                patch.object(messages, "_MOST_MESSAGES_A_STEP", 10**15),
            ):
                exact = simulator.predict(placement)
            error = quick.timing.worker_steps_per_s / exact.timing.worker_steps_per_s - 1
            used = "approximate" if quick.details.is_approximate else "no shortcut needed"
            print(f"BERT, {ps} ps, {workers} workers, {mode}, {schedule}: {error:+.2%} ({used})")
    return True


def main() -> None:
    parts = {"simgrid": beside_simgrid, "large": large_jobs, "shortcuts": shortcuts}
    simulator.predict(bert(1, 1))  # compiles the event loop, or loads it from the cache
    met = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
