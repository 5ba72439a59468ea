"""From an unedited program to a faster job: capture, plan, export, and run it with and without.

`python -m benchmarks.end_to_end` prints each job's predicted and measured gain, from the records in
jobs/plans, and exits 1 if they miss their targets. `--record [JOB ...]` first does it all again on
the rig, which needs root and about three minutes a job; `--only STAGE ...` repeats just part of it.
TF115_PYTHON and TF215_PYTHON name the Pythons of the older TensorFlows.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import simulator
from benchmarks.jobs import rig
from benchmarks.jobs.captures import python_of
from benchmarks.rig.links import exit_on_signals
from simulator.model.shard import Split
from simulator.placement.shards import make_shards

PROGRAMS = Path(rig.__file__).parent
RECORDS = PROGRAMS / "plans"
STAGES = ("capture", "own", "planned")
MAX_MEDIAN_ERROR, MAX_ERROR = 0.10, 0.15
NOISE = 0.05
"""Two async runs of one job differ by 2.5% at the median, and often by twice that."""
WALKTHROUGH = {
    "name": "walkthrough",
    "program": "../../examples/train.py",
    "args": ["--model_dir", "{dir}"],
    "tensorflow": "2.22",
    "cluster": {"chief": 1, "ps": 4, "worker": 4},
    "mbit": 25,
    "congestion": "cubic",
    "cores": None,
    "seconds": 15,
}
ON_ONE_PS = WALKTHROUGH | {
    "name": "hashed_on_one_ps",
    "program": "hashed_on_one_ps.py",
    "tensorflow": "2.15",
    "cluster": {"chief": 1, "ps": 3, "worker": 2},
}
# `fit` joins its workers after each epoch, and they then pull and push together for some 20 steps.
LONG_EPOCHS = WALKTHROUGH | {
    "name": "ranking_fit-long_epochs",
    "program": "ranking_fit.py",
    "args": ["--model_dir", "{dir}", "--max_shards", "2", "--steps_per_epoch", "300"],
    "cluster": {"chief": 1, "ps": 2, "worker": 3},
    "mbit": 50,
}


def jobs():
    """Those on slow links, whose rates hold on any machine."""
    recorded = (json.loads(path.read_text())["job"] for path in sorted(PROGRAMS.glob("runs/*")))
    every = (*recorded, WALKTHROUGH, ON_ONE_PS, LONG_EPOCHS)
    return {job["name"]: job for job in every if job["mbit"]}


def capture(job, config, folder):
    hosts = {kind: [f"{kind}{i}:2222" for i in range(n)] for kind, n in job["cluster"].items()}
    (cluster := folder / "cluster.json").write_text(json.dumps({"cluster": hosts}))
    words = {f"{kind}_hosts": ",".join(each) for kind, each in hosts.items()}
    words |= {"job": "worker", "index": 0, "dir": "model"}
    program = [python_of(job), job["program"], *(each.format(**words) for each in job["args"])]
    command = [sys.executable, "-m", "simulator", "capture", "--cluster", cluster, "--out", config]
    env = os.environ | rig.THREADS | {"PYTHONPATH": str(PROGRAMS.parents[1])}
    subprocess.run([*command, "--", *program], cwd=PROGRAMS, env=env, check=True)


def scenario_of(job):
    return simulator.load(RECORDS / f"{job['name']}.yaml").vary(network=f"{job['mbit']} Mbit/s")


def record(job, stages, folder):
    path = RECORDS / f"{job['name']}.json"
    runs = json.loads(path.read_text()) if path.exists() else {"job": job}
    if "capture" in stages:
        capture(job, path.with_suffix(".yaml"), folder)
    if "own" in stages:
        runs["own"] = rig.measure(job, python_of(job), PROGRAMS)["results"]
    if "planned" in stages:
        plan = simulator.place(scenario_of(job), "balanced")
        plan.export(module := folder / "plan.py")
        runs["planned"] = rig.measure(job, python_of(job), PROGRAMS, [str(module)])["results"]
        runs["pieces"] = pieces(plan)
    path.write_text(json.dumps(runs) + "\n")


def rate(windows):
    return statistics.mean(each["worker_steps_per_s"] for each in windows)


def cpu_s(windows):
    return statistics.mean(sum(each["cpu_s_per_worker_step"].values()) for each in windows)


def pieces(placement):
    pairs = zip(placement.shards, placement.holders, strict=True)
    return [f"{shard.name} {list(shard.shape)} {task.label}" for shard, task in pairs]


def plan_of(runs):
    """The plan that was run, whatever `balanced` would choose today."""
    own = simulator.place(scenario := scenario_of(runs["job"]))
    stored = [re.fullmatch(r"(.+) (\[.*\]) (.+)", each).groups() for each in runs["pieces"]]
    shapes, splits = (json.loads(shape) for _, shape, _ in stored), {}
    for position, variable in enumerate(scenario.model.variables):
        parts = [next(shapes)]
        if axes := [n for n, length in enumerate(variable.shape) if parts[0][n] != length]:
            while sum(part[axes[0]] for part in parts) < variable.shape[axes[0]]:
                parts.append(next(shapes))
            lengths = [part[axes[0]] for part in parts]
            starts = (0, *accumulate(lengths[:-1])) if max(lengths) - min(lengths) > 1 else ()
            splits[position] = Split(len(parts), axes[0], starts)
    tasks = {task.label: task for task in scenario.cluster.tasks}
    holders = tuple(tasks[label] for *_, label in stored)
    return replace(own, shards=make_shards(scenario, splits), holders=holders)


def report(runs):
    """Prints the row, and returns the gains."""
    name, own = runs["job"]["name"], simulator.place(scenario_of(runs["job"]))
    pair = own, plan_of(runs)
    before, after = (simulator.predict(each).timing.worker_steps_per_s for each in pair)
    predicted, measured = after / before, rate(runs["planned"]) / rate(runs["own"])
    print(
        f"| `{name}` | {len(own.shards)} to {len(runs['pieces'])} "
        f"| {before:.1f} to {after:.1f} | {rate(runs['own']):.1f} to {rate(runs['planned']):.1f} "
        f"| {predicted:.2f} | {measured:.2f} | {predicted / measured - 1:+.0%} "
        f"| {cpu_s(runs['planned']) / cpu_s(runs['own']):.2f} |"
    )
    return predicted, measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="*", choices=jobs(), metavar="JOB")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    args = parser.parse_args()
    exit_on_signals()
    for name in [] if args.record is None else args.record or jobs():
        with tempfile.TemporaryDirectory() as folder:
            record(jobs()[name], args.only, Path(folder))
    if args.record is not None and args.only != STAGES:
        return
    print(
        "| Job | Pieces | Predicted steps/s | Measured | Predicted gain | Measured | Error | CPU |"
    )
    print("|---|---|---|---|--:|--:|--:|--:|")
    records = (json.loads(path.read_text()) for path in sorted(RECORDS.glob("*.json")))
    gains = [report(runs) for runs in records if "own" in runs and "planned" in runs]
    errors = [abs(predicted / measured - 1) for predicted, measured in gains]
    median, worst, least = statistics.median(errors), max(errors), min(each for _, each in gains)
    print(f"\nErrors: {median:.1%} at the median, {worst:.1%} at worst. Least gain: {least:.2f}.")
    sys.exit(median > MAX_MEDIAN_ERROR or worst > MAX_ERROR or least < 1 - NOISE)


if __name__ == "__main__":
    main()
