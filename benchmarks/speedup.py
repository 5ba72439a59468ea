"""Predicted against measured speed-up over round robin, on real TensorFlow.

`python -m benchmarks.speedup` prints the table from the records in rig/speedup. `--record MODEL`
first places that model anew and measures it on the rig, which needs root. The exit status is 1 if
`balanced` misses its target.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

import simulator
from benchmarks.rig.links import Json, exit_on_signals
from benchmarks.rig.records import measured_rate, to_config, to_scenario
from benchmarks.rig.rig import Cluster

RECORDS = Path(__file__).with_name("rig") / "speedup"
STRATEGIES = ("round_robin", "greedy", "balanced")
TARGET = ("vgg16_quarter", 2.8)
"""What splitting each large variable over every ps gave."""
NOISE = 0.019
"""The median difference between two sync runs of one scenario in rig/runs."""


class Case(NamedTuple):
    ps: int
    workers: int
    mbit: int
    compute_s: float
    optimizer: str
    run: str | None = None
    """The run in rig/runs whose variables these are; None for a bundled model."""
    repeats: int = 3


# The links are slow enough that two cores can serve every task.
CASES = {
    "vgg16_quarter": Case(
        4, 4, 600, 0.1, "momentum", "vgg16_quarter-4ps4w-sync-phased-round_robin"
    ),
    "mobilenet_v2": Case(4, 4, 200, 0.2, "sgd"),
    "resnet50": Case(2, 2, 600, 0.3, "momentum", repeats=2),
    "wide_deep": Case(2, 2, 100, 0.05, "sgd", "wide_deep-2ps2w-sync-phased-greedy_div_dedup"),
}


def unplaced_variables(run: str) -> list[Json]:
    record = json.loads((RECORDS.with_name("runs") / f"{run}.json").read_text())
    return [
        {key: value for key, value in variable.items() if key not in ("device", "partitioner")}
        for variable in to_config(record["scenario"])["model"]["variables"]
    ]


def rig_scenario(model: str, strategy: str) -> Json:
    case = CASES[model]
    config = {
        "cluster": {"ps": case.ps, "worker": case.workers},
        "hardware": {"default": {"network": f"{case.mbit} Mbit/s"}},
        "model": {"variables": unplaced_variables(case.run)} if case.run else model,
        "workload": {"compute": case.compute_s, "optimizer": case.optimizer, "schedule": "phased"},
    }
    placement = simulator.place(simulator.load(config), strategy)
    return to_scenario(placement, f"{model}-{strategy}") | {"model": model}


def record(model: str) -> None:
    """The strategies take turns, so that a slow minute of the machine's hits them all."""
    case, scenarios = CASES[model], [rig_scenario(model, each) for each in STRATEGIES]
    results: list[list[Json]] = [[] for _ in scenarios]
    with Cluster(sys.executable, case.ps, case.workers, False, "bbr") as cluster:
        keys = [cluster.enter_context(cluster.prepared(each)) for each in scenarios]
        for _ in range(case.repeats):
            for scenario, key, measured in zip(scenarios, keys, results, strict=True):
                measured.append(cluster.measure(scenario, key))
        RECORDS.mkdir(exist_ok=True)
        for scenario, measured in zip(scenarios, results, strict=True):
            path = RECORDS / f"{scenario['name']}.json"
            path.write_text(cluster.record(scenario, measured) + "\n")


class Row(NamedTuple):
    pieces: int
    predicted_s: float
    measured_s: float
    spread: float
    """The slowest repeat to the fastest, over their mean."""


def recorded_row(model: str, strategy: str) -> Row:
    """The prediction is of the placement in the record, whatever the strategy would give today."""
    recorded = json.loads((RECORDS / f"{model}-{strategy}.json").read_text())
    placement = simulator.place(simulator.load(to_config(recorded["scenario"])))
    rates, mean = (
        [each["worker_steps_per_s"] for each in recorded["results"]],
        measured_rate(recorded),
    )
    return Row(
        len(placement.shards),
        simulator.predict(placement).timing.step_s,
        CASES[model].workers / mean,
        (max(rates) - min(rates)) / mean,
    )


def is_current(model: str, strategy: str) -> bool:
    recorded = json.loads((RECORDS / f"{model}-{strategy}.json").read_text())
    return recorded["scenario"] == rig_scenario(model, strategy)


def print_table(rows: dict[tuple[str, str], Row]) -> None:
    print("| Model | Strategy | Pieces | Predicted step | Measured step | Spread ", end="")
    print("| Predicted speed-up | Measured speed-up |\n|---|---|--:|--:|--:|--:|--:|--:|")
    for (model, strategy), row in rows.items():
        base = rows[model, STRATEGIES[0]]
        print(
            f"| {f'`{model}`' if row is base else ''} | `{strategy}` | {row.pieces} "
            f"| {row.predicted_s:.2f} s | {row.measured_s:.2f} s | {row.spread:.0%} "
            f"| {base.predicted_s / row.predicted_s:.2f} | {base.measured_s / row.measured_s:.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="+", default=[], choices=CASES, metavar="MODEL")
    arguments = parser.parse_args()
    exit_on_signals()
    for model in arguments.record:
        record(model)
    rows = {(model, each): recorded_row(model, each) for model in CASES for each in STRATEGIES}
    print_table(rows)
    for model, strategy in (key for key in rows if not is_current(*key)):
        print(f"{strategy} now places {model} otherwise: record it again.", file=sys.stderr)
    model, least = TARGET
    speedup = rows[model, "round_robin"].measured_s / rows[model, "balanced"].measured_s
    print(f"\n{model}: {speedup:.2f} times round robin; the target is {least}, within {NOISE:.1%}.")
    sys.exit(0 if speedup >= least * (1 - NOISE) else 1)


if __name__ == "__main__":
    main()
