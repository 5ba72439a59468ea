"""The CPU costs in simulator/cluster/grpc.toml, from the programs of cases.py on the jobs' rig.

`python -m benchmarks.cpu_costs` derives them from measured.json. `--record PART ...` first measures
those parts again, in about a minute each; that needs root and an idle machine.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.cpu_costs.cases import CASES, OF_THE_STRATEGY
from benchmarks.jobs.captures import python_of
from benchmarks.jobs.rig import Job, window
from benchmarks.rig.links import exit_on_signals

HERE = Path(__file__).resolve().parent
MEASURED = HERE / "measured.json"
_QUOTAS = {"chief": 0.4, "ps": 0.15, "worker": 0.45}
_GRAPH = "graph", {"ps": 2, "worker": 2}, _QUOTAS, [*CASES]
_STRATEGY = "strategy", {"chief": 1, "ps": 2, "worker": 2}, _QUOTAS, [*CASES, *OF_THE_STRATEGY]
_ON_THE_RIG = {
    "strategy": ("2.22", *_STRATEGY),
    "graph": ("2.22", *_GRAPH),
    "graph_2.15": ("2.15", *_GRAPH),
    "graph_1.15": ("1.15", *_GRAPH),
    "one_connection": ("2.22", "graph", {"ps": 1, "worker": 1}, None, ["dense_24", "dense_large"]),
}


def on_the_rig(version, style, cluster, quotas, names):
    job = {"cluster": cluster, "mbit": None, "congestion": "cubic", "cores": quotas}
    windows = {}
    with Job(
        job, [python_of({"tensorflow": version}), str(HERE / "cases.py"), style, *names]
    ) as run:
        for name in names:
            before = run.next_step()
            run.limit_cores()
            windows[name] = window(run, before, run.next_step())
            del windows[name]["wire_bytes_per_worker_step"]
            for group in run.groups.values():  # so that the next case is built quickly
                (group / "cpu.cfs_quota_us").write_text("-1")
    return windows


def updates():
    """Each count of threads needs a process of its own."""
    command = [sys.executable, "-m", "benchmarks.cpu_costs.updates"]
    return {n: json.loads(subprocess.check_output([*command, n])) for n in ("1", "2")}


def print_costs(cases):
    def cpu_us(case, job):
        tasks = cases[case]["cpu_s_per_worker_step"]
        return 1e6 * sum(each for task, each in tasks.items() if task.startswith(job))

    def more_us(case, than, job):
        return cpu_us(case, job) - cpu_us(than, job)

    def show(name, text):
        print(f"  {name:15}{text}")

    for job in ("ps", "worker"):
        dense, table = (
            more_us("dense_24", "bare", job) / 44,
            more_us("tables_16", "tables_2", job) / 42,
        )
        show(
            "request_time", f"{dense:.0f} us for weights and {table:.0f} us for tables, on a {job}"
        )
        show("copy_rate", f"{6400 / more_us('dense_large', 'bare', job):.2f} GB/s on a {job}")
        show("function_time", f"{(cpu_us('bare', job) - 6 * dense) / 2e3:.1f} ms on a {job}")
    show("op_time", f"{more_us('many_ops', 'bare', 'ps') / 300:.1f} us in a chain")
    for name, row_bytes in (("many_ids", 8), ("wide_rows", 256)):
        rows = 2 * CASES[name]["ids"]
        row_us = more_us(name, "tables_2", "ps") / rows - 2e-3 * (row_bytes + 8)  # less the copies
        show("row_time", f"{row_us / (1 + row_bytes / 64):.2f} us with rows of {row_bytes} bytes")
    if "new_dense" in cases:
        show("op_time", f"{more_us('new_dense', 'dense_24', 'ps') / 240:.1f} us under Keras")
        show("dispatch_time", f"{cpu_us('bare', 'chief') / 1e3:.1f} ms in a loop")
        show("read_time", f"{more_us('chief_reads', 'bare', 'chief') / 1e3:.1f} ms without Keras")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="+", default=[], choices=[*_ON_THE_RIG, "updates"])
    exit_on_signals()
    measured = json.loads(MEASURED.read_text())
    for part in parser.parse_args().record:
        measured[part] = updates() if part == "updates" else on_the_rig(*_ON_THE_RIG[part])
        MEASURED.write_text(json.dumps(measured) + "\n")
    for part in ("strategy", "graph", "graph_2.15", "graph_1.15"):
        print(f"{part}:")
        print_costs(measured[part])
    print("On two cores:")
    for name, each in measured["one_connection"].items():
        cores = (
            cpu_s * each["worker_steps_per_s"] for cpu_s in each["cpu_s_per_worker_step"].values()
        )
        print(
            f"  connection_cores  the ends use {' and '.join(f'{n:.2f}' for n in cores)} ({name})"
        )
    one, two = measured["updates"].values()
    for name, time_s in one["update_s"].items():
        print(f"  update_cores      {time_s / two['update_s'][name]:.2f} times as fast ({name})")
    print(f"unit_times on {two['machine']}: {two['unit_times']}")


if __name__ == "__main__":
    main()
