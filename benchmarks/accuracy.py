"""Predicted against measured worker-steps a second, on the recorded runs of real TensorFlow.

Run as `python -m benchmarks.accuracy [--plot docs/images/accuracy.png]`. The exit status is 1 if
a target is missed on the BBR runs.
"""

from __future__ import annotations

import argparse
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import simulator
from benchmarks.rig.records import measured_rate, read_records, to_placement
from simulator.cluster.transport import MAX_DUPLEX_RATIO

TARGETS = {"sync": (0.03, 0.10), "async": (0.06, 0.20)}
"""The median and the worst error."""
FOLDERS = {
    "runs": "BBR",
    "extra": "BBR",
    "held_out": "BBR, held out",
    "racks": "BBR, held out",
    "cubic": "CUBIC",
}
CHANGES = [
    {"unfairness": 0},
    {"unfairness": 0.3},
    {"unfairness": 0.7},
    {"burst": 0},
    {"queue": 0},
    {"duplex_ratio": 1.6},
    {"duplex_ratio": MAX_DUPLEX_RATIO},
    {"name": "ideal"},
]


class Row(NamedTuple):
    folder: str
    name: str
    mode: str
    measured: float
    predicted: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def compare(folder: str, transport: object = None) -> list[Row]:
    rows = []
    for record in read_records(folder):
        scenario = record["scenario"]
        result = simulator.predict(to_placement(record, transport))
        rates = measured_rate(record), result.timing.worker_steps_per_s
        rows.append(Row(folder, scenario["name"], scenario["mode"], *rates))
    return rows


def median_and_worst(rows: list[Row], mode: str) -> tuple[float, float]:
    """The worst keeps its sign: negative is predicted too slow."""
    errors = [row.error for row in rows if row.mode == mode]
    return statistics.median(map(abs, errors)), max(errors, key=abs)


def meets_targets(rows: list[Row]) -> bool:
    return all(
        abs(error) <= target
        for mode, targets in TARGETS.items()
        for error, target in zip(median_and_worst(rows, mode), targets, strict=True)
    )


def summary(rows: list[Row]) -> str:
    figures = {mode: median_and_worst(rows, mode) for mode in TARGETS}
    return "; ".join(f"{m}: median {a:.1%}, worst {b:+.1%}" for m, (a, b) in figures.items())


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    edges, ticks = (0.6, 8), [1, 2, 3, 5, 8]
    figure = Figure((9, 4.5), layout="constrained")
    for mode, axes in zip(TARGETS, figure.subplots(1, len(TARGETS)), strict=True):
        for ratio in 0.9, 1, 1.1:
            axes.loglog(edges, [edge * ratio for edge in edges], color="#999", linewidth=0.7)
        for kind, marker in zip(sorted({*FOLDERS.values()}), "os^Dv", strict=False):
            own = [row for row in rows if (row.mode, FOLDERS[row.folder]) == (mode, kind)]
            x, y = [row.measured for row in own], [row.predicted for row in own]
            axes.plot(x, y, marker, fillstyle="none", label=kind)
        axes.set(xlim=edges, ylim=edges, title=f"{mode} (lines: exact, and 10% either way)")
        for axis, name in (axes.xaxis, "Measured"), (axes.yaxis, "Predicted"):
            axis.set_ticks(ticks, map(str, ticks))
            axis.set_ticks([], minor=True)
            axis.set_label_text(f"{name} (worker-steps/s)")
    axes.legend()
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, metavar="PNG", help="also draw the runs")
    path = parser.parse_args().plot
    sets = {folder: compare(folder) for folder in FOLDERS}
    for folder, rows in sets.items():
        for row in rows:
            print(f"  {row.name:64}{row.measured:6.2f}{row.predicted:6.2f}{row.error:+8.1%}")
        print(f"{folder} ({len(rows)}): {summary(rows)}")
        if folder != "cubic":
            print(f"with the default transport: {summary(compare(folder, 'grpc'))}\n")
    print("On `runs`, with one figure changed:")
    for change in CHANGES:
        print(f"  {change}: {summary(compare('runs', {'name': 'grpc_bbr'} | change))}")
    if path:
        plot([row for rows in sets.values() for row in rows], path)
    sys.exit(0 if all(meets_targets(sets[name]) for name in FOLDERS if name != "cubic") else 1)


if __name__ == "__main__":
    main()
