"""Whole-process time and memory of `placesim place`, and how they grow with the model."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

PLACESIM = Path(sys.executable).with_name("placesim")
CONFIGS = Path(__file__).parents[1] / "configs"
HEAD = "cluster: {ps: 16, worker: 16}\nworkload: {optimizer: adam}\n"
VARIABLES = f"{HEAD}model:\n  variables:\n"
KERNEL = "  - {{name: layer{i}/kernel, shape: [{rows}, 64]}}\n"
WORKERS = "model: resnet50\ncluster:\n  ps: 2\n  worker:\n"


def measure(command: list[object], repeats: int, status: int = 0) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a process."""
    times_s, peak_mb = [], 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
        _, wait_status, usage = os.wait4(process.pid, 0)
        times_s.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        if process.returncode != status:
            raise SystemExit(f"{command} exited with {process.returncode}, not {status}")
        peak_mb = max(peak_mb, usage.ru_maxrss * 1024 / 1e6)
    return statistics.median(times_s), peak_mb


def listing(head: str, entry: str, count: int) -> Iterator[str]:
    """Line by line, since a child's peak memory starts from this process's."""
    yield head
    for i in range(count):
        yield entry.format(i=i, rows=i % 97 + 1)


def write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(lines)


def over_the_limits() -> dict[str, Iterable[str]]:
    bomb = "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(99))
    shards = "placement: {partitioner: {name: fixed, num_shards: 1000000}}\n"
    return {
        "aliases": f"a0: &a0 x\n{bomb}",
        "nesting": "[" * 1_000_000,
        "tasks": "cluster: {ps: 1e9, worker: 1}\nmodel: resnet50",
        "addresses": listing(WORKERS, "  - w{i}:2222\n", 1_000_000),
        "steps": "cluster: {ps: 1, worker: 1}\nmodel: resnet50\nworkload: {steps: 1e9}",
        "bytes": listing(VARIABLES, KERNEL, 1_000_001),
        # Short entries, so that the file stays under its own limit.
        "variables": listing(VARIABLES, "  - {{name: v{i}, shape: [1]}}\n", 1_000_001),
        "shards": f"{HEAD}{shards}model: dlrm_criteo_terabyte",
    }


def main() -> None:
    def report(label: str, figures: tuple[float, float]) -> None:
        print(f"{label:44} {figures[0]:6.2f} s {figures[1]:6.0f} MB")

    report("peer: python -c 'import numpy'", measure([sys.executable, "-c", "import numpy"], 11))
    for name in ("resnet50", "dlrm_terabyte"):
        report(f"place {name}", measure([PLACESIM, "place", CONFIGS / f"{name}.yaml"], 11))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        for count in (10_000, 100_000):
            write(path, listing(VARIABLES, KERNEL, count))
            report(f"place {count:,} variables in YAML", measure([PLACESIM, "place", path], 3))
        for what, text in over_the_limits().items():
            write(path, text)
            report(f"refuse too many {what}", measure([PLACESIM, "place", path], 1, status=2))


if __name__ == "__main__":
    main()
