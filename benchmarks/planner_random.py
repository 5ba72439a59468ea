"""`balanced` against every other strategy, by the predicted step, on seeded random scenarios.

Run as `python -m benchmarks.planner_random [--captured] [first seed] [last seed + 1]`. The exit
status is 1 if it is ever over 3% slower than the best of them, or if a bound is above a step.
"""

from __future__ import annotations

import argparse
import random
import statistics
import sys
from typing import Any, NamedTuple

import simulator
from benchmarks.keras_rig.records import CAPTURED
from simulator import Scenario
from strategies import BUILT_IN

SCENARIOS = 500
MOST_SLOWER = 1.03


class Outcome(NamedTuple):
    ratio: float
    """The predicted step under `balanced`, over the shortest under another strategy."""
    bound_ratio: float
    """The highest of any strategy's `bound.achieved` over its predicted step."""


def random_scenario(seed: int) -> Scenario:
    """Shared hosts, racks, unequal hardware and lookups, under each mode, schedule and rule set."""
    draw = random.Random(seed)
    num_ps, num_workers = draw.randint(2, 4), draw.randint(1, 6)
    num_hosts = draw.choice([None, None, num_ps, num_ps + num_workers])
    hardware: dict[str, Any] = {
        "default": {
            "network": f"{draw.choice([1, 10, 10, 40])} Gbit/s",
            "latency": draw.choice(["0 s", "50 us", "1 ms"]),
        }
    }
    is_unequal, has_racks = draw.random() < 0.6, draw.random() < 0.2
    for job, count in (("ps", num_ps), ("worker", num_workers)):
        for task in range(count):
            own: dict[str, Any] = {}
            host = draw.randrange(num_hosts or 1000)
            if num_hosts:
                own["host"] = f"host{host}"
            if has_racks:
                own["rack"] = "ab"[host % 2]
            if is_unequal and draw.random() < 0.4:
                own["network"] = f"{draw.choice([1, 5, 25, 100])} Gbit/s"
            if is_unequal and draw.random() < 0.3:
                own |= {"cores": draw.choice([1, 2, 16]), "slowdown": draw.choice([1, 1.5, 4])}
            hardware[f"/job:{job}/task:{task}"] = own
    racks = {each["rack"] for each in hardware.values() if "rack" in each}
    return simulator.load(
        {
            "cluster": {"ps": num_ps, "worker": num_workers},
            "hardware": {device: own for device, own in hardware.items() if own},
            "racks": {rack: {"uplink": f"{draw.choice([2, 20])} Gbit/s"} for rack in sorted(racks)},
            "transport": draw.choice(["grpc", "grpc", "ideal"]),
            "model": {"variables": [_variable(draw, n) for n in range(draw.randint(1, 12))]},
            "placement": {
                "rules": draw.choice(["v1", "v2"]),
                "partitioner": draw.choice([None, None, None, "none"]),
            },
            "workload": {
                "mode": draw.choice(["sync", "async"]),
                "schedule": draw.choice(["phased", "overlapped"]),
                "compute": draw.choice(["1 ms", "10 ms", "50 ms", "300 ms"]),
                "optimizer": draw.choice(["sgd", "adagrad", "adam"]),
                "steps": 8,
            },
        }
    )


def _variable(draw: random.Random, index: int) -> dict[str, Any]:
    if draw.random() < 0.7:
        shape = [int(10 ** draw.uniform(1, 4.3)), draw.choice([16, 256, 1024])]
        return {"name": f"dense{index}", "shape": shape, "trainable": draw.random() < 0.9}
    lookup = {
        "ids": int(10 ** draw.uniform(2.5, 5)),
        "zipf": draw.choice([0, 0, 1.1]),
        "routing": draw.choice(["div", "mod"]),
        "dedup": draw.random() < 0.5,
    }
    shape = [int(10 ** draw.uniform(4, 6.5)), draw.choice([4, 32, 128])]
    return {"name": f"table{index}", "shape": shape, "lookup": lookup}


def captured_scenario(seed: int) -> Scenario:
    """A Keras program on a plain cluster, mostly async."""
    draw = random.Random(seed)
    paths = sorted(CAPTURED.glob("*.yaml"))
    path = draw.choice([p for p in paths if not p.name.startswith(("one_table", "mobilenet"))])
    return simulator.load(path).vary(
        ps=draw.randint(2, 6),
        workers=draw.choice([2, 3, 4, 8, 16]),
        network=draw.choice(["100 Mbit/s", "1 Gbit/s", "1 Gbit/s", "10 Gbit/s"]),
        mode=draw.choice(["async", "async", "async", "sync"]),
        partitioner="none" if draw.random() < 0.3 else None,
    )


def outcome(scenario: Scenario) -> Outcome:
    steps_s, bound_ratios, seen_s = {}, [], {}
    for name in BUILT_IN:
        placement = simulator.place(scenario, name)
        if (key := (placement.shards, placement.holders)) not in seen_s:
            seen_s[key] = simulator.predict(placement).timing.step_s
        steps_s[name] = seen_s[key]
        bound_ratios.append(placement.bound.achieved / steps_s[name])
    return Outcome(steps_s.pop("balanced") / min(steps_s.values()), max(bound_ratios))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captured", action="store_true", help="of the Keras programs")
    parser.add_argument("seeds", type=int, nargs="*", default=[SCENARIOS])
    given = parser.parse_args()
    seeds, make = range(*given.seeds), captured_scenario if given.captured else random_scenario
    outcomes = {seed: outcome(make(seed)) for seed in seeds}
    ratios, bound_ratios = zip(*outcomes.values(), strict=True)
    slower = {seed: f"{r:.3f}" for seed, (r, _) in outcomes.items() if r > MOST_SLOWER}
    print(f"{len(seeds)} scenarios: the step under balanced over the best other strategy's")
    print(f"  worst {max(ratios):.3f}, median {statistics.median(ratios):.3f}, ", end="")
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}")
    print(f"  over {MOST_SLOWER}, by seed: {slower or 'none'}")
    print(f"a bound over its predicted step: at most {max(bound_ratios):.3f}")
    return int(bool(slower) or max(bound_ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
