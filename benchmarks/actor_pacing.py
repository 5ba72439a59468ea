"""`run --paced` beside `predict`, and beside TensorFlow's recorded sync runs.

    python -m benchmarks.actor_pacing [NAME ...]

A name is the start of a scenario's or a record's; `predict` and `tensorflow` pick a whole group.
Tensors are scaled down, which changes no paced time. Errors are in worker-steps a second.
"""

from __future__ import annotations

import argparse

import simulator
from benchmarks.rig.records import measured_rate, read_records, to_config

SCALE = 1e-3
STEPS = {"sync": {"warmup": 1, "steps": 4}, "async": {"warmup": 3, "steps": 12}}
TARGETS = {"sync": 0.10, "async": 0.15}

FAST = {"default": {"network": "10 Gbit/s", "latency": "100 us"}}
TABLE = {
    "name": "items",
    "shape": [2_000_000, 64],
    "lookup": {"ids": 60_000, "zipf": 1.05, "dedup": "push"},
    "partitioner": {"name": "fixed", "num_shards": 2},
}
RANKER = {"variables": [TABLE, *({"name": f"dense_{i}", "shape": [1024, 1024]} for i in range(4))]}
UNEQUAL = FAST | {"/job:ps/task:0": {"network": "4 Gbit/s"}, "/job:worker/task:1": {"slowdown": 2}}
RACKS = {
    "hardware": {"default": FAST["default"] | {"rack": "a"}, "/job:ps": {"rack": "b"}},
    "racks": {"a": {"uplink": "8 Gbit/s"}, "b": {"uplink": "40 Gbit/s"}},
}
EITHER_MODE = {
    "resnet50": {},
    "overlapped": {"workload.schedule": "overlapped"},
    "hot_ps": {"model": "vgg16"},
    "unequal": {"hardware": UNEQUAL, "workload.jitter": 0.1},
    "racks": RACKS,
    "lookups": {"model": RANKER, "workload.wire_dtype": "float16", "workload.compute": "20 ms"},
}
SYNC_ONLY = {
    "all_reduce": {"workload.architecture": "all_reduce"},
    "hybrid": {"workload.architecture": "hybrid", "model": RANKER, "workload.compute": "20 ms"},
    "backup": {"workload.backup_workers": 1, "hardware": UNEQUAL, "workload.jitter": 0.2},
    "accelerators": {"model": RANKER, "hardware": FAST | {"/job:worker": {"accelerators": 4}}},
}


def scenarios() -> dict[str, simulator.Scenario]:
    found = {}
    for mode, cases in (("sync", EITHER_MODE | SYNC_ONLY), ("async", EITHER_MODE)):
        for name, changes in cases.items():
            workload = {"mode": mode, "schedule": "phased", "compute": "150 ms", **STEPS[mode]}
            config = {"cluster": {"ps": 2, "worker": 3}, "hardware": FAST, "model": "resnet50"}
            sections = {key: value for key, value in changes.items() if "." not in key}
            scenario = simulator.load(config | sections | {"workload": workload})
            found[f"{mode}_{name}"] = scenario.vary({k: v for k, v in changes.items() if "." in k})
    return found


def row(name: str, scenario: simulator.Scenario, recorded_rate: float | None = None) -> str:
    placement = simulator.place(scenario)
    expected = recorded_rate or simulator.predict(placement).timing.worker_steps_per_s
    result = simulator.run(placement, paced=True, scale=SCALE)
    rate, target = result.timing.worker_steps_per_s, TARGETS[scenario.workload.mode]
    is_late = any(warning.code == "pacing_late" for warning in result.warnings)
    return (
        f"| {name} | {expected:.3g} | {rate:.3g} | {rate / expected - 1:+.1%} "
        f"| {target:.0%} | {result.details.clock_factor:g}{', fell behind' * is_late} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["predict", "tensorflow"])
    names = tuple(parser.parse_args().names)
    print("| Scenario | Predicted or recorded | Paced | Error | Target | Clock factor |")
    for name, scenario in scenarios().items():
        if "predict" in names or name.startswith(names):
            print(row(name, scenario), flush=True)
    for record in read_records("runs"):
        job = record["scenario"]
        if job["mode"] == "sync" and ("tensorflow" in names or job["name"].startswith(names)):
            scenario = simulator.load(to_config(job)).vary(warmup=0, steps=3)
            print(row(job["name"], scenario, measured_rate(record)), flush=True)


if __name__ == "__main__":
    main()
