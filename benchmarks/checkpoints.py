"""Saves on real TensorFlow servers, beside the predicted save and the training that it costs.

    python -m benchmarks.checkpoints                             # the stored records
    python -m benchmarks.checkpoints --measure NAME... --python PYTHON   # root; 40 s each

Each ps has a disk of its own, in effect: its writes are synchronous, and throttled by the `blkio`
controller of cgroup v1. The temporary folder must be on ext4, on a whole device. Each program's
`rate` is timed in its `-rate` job, on one ps and a table of another size, which is not judged.
The Estimator needs TensorFlow 2.15.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import simulator
from benchmarks.jobs.rig import HERE, SILENCE_S, Job
from benchmarks.rig.links import exit_on_signals

RECORDS = HERE / "saves.jsonl"
BLKIO = Path("/sys/fs/cgroup/blkio")
WIDTH = 64
COMPUTE_S = {"estimator": 0.2, "keras": 0.05}  # Keras prefetches through a pause, so less hides
ROWS = {"rate": [100_000], "even": [70_000] * 3, "lopsided": [170_000, 20_000, 20_000]}
NAMES = [f"{api}-{case}" for api in ("estimator", "keras") for case in ROWS]
NAMES += ["estimator-lopsided-sync"]


def job_of(name):
    api, case, *sync = name.split("-")
    rows = ROWS[case]
    return {
        "name": name,
        "api": api,
        "sync": bool(sync),
        "rows": rows,
        "cluster": {"chief": 1, "ps": len(rows), "worker": 1 if case == "rate" else 2},
        "mbit": None,
        "congestion": "cubic",
        "cores": None,
        "disk_bytes_per_s": 20_000_000,
    }


class SavingJob(Job):
    def _start(self, task, command):
        if not task.startswith("ps"):
            return super()._start(task, command)
        subprocess.run(["chattr", "+S", self.folder], check=True)
        group, disk = BLKIO / f"{self.net.switch}-{task}", self.folder.stat().st_dev
        group.mkdir()
        self.callback(group.rmdir)
        limit = f"{os.major(disk)}:{os.minor(disk)} {self.job['disk_bytes_per_s']}"
        (group / "blkio.throttle.write_bps_device").write_text(limit)
        super()._start(task, command)
        return (group / "cgroup.procs").write_text(str(self.procs[task].pid))

    def _listen(self, task):
        for line in self.procs[task].stdout:
            self.steps.put(line)
        self.steps.put(f"{task} ended:\n{(self.folder / f'{task}.log').read_text()[-3000:]}")


def measure(job, python):
    is_estimator = job["api"] == "estimator"
    command = [python, HERE / "saving.py", "--dir", "{dir}", "--rows", *job["rows"]]
    command += ["--width", WIDTH, "--compute_s", COMPUTE_S[job["api"]], "--saves", 3]
    command += ["--every_s", 7 if is_estimator else 3]
    command += ["--estimator"] * is_estimator + ["--sync"] * job["sync"]
    with SavingJob(job, [*map(str, command)]) as run:
        if not (line := run.steps.get(timeout=SILENCE_S)).startswith("["):
            raise RuntimeError(line)
        return {"job": job, "periods": json.loads(line)}


def measured(record):
    """The median save, and the seconds of the whole cluster's training that one costs."""
    plain = [each for each in record["periods"] if not each["save_s"]]
    saving = [each for each in record["periods"] if each["save_s"]]
    step_s = sum(each["seconds"] for each in plain) / sum(each["steps"] for each in plain)
    return (
        statistics.median(each["save_s"] for each in saving),
        statistics.median(each["seconds"] - each["steps"] * step_s for each in saving),
    )


def predicted(job, bytes_per_s):
    """The same two: the second from the share of an hour that one save in each takes."""
    tables = [
        {"name": f"table{n}", "shape": [rows, WIDTH], "lookup": {"ids": 8}}
        for n, rows in enumerate(job["rows"])
    ]
    config = {
        "cluster": job["cluster"],
        "hardware": {"default": {"network": "10 Gbit/s"}},
        "model": {"variables": tables},
        "placement": {"rules": "v1" if job["api"] == "estimator" else "v2"},
        "workload": {"compute": COMPUTE_S[job["api"]], "batch_size": 8, "optimizer": "adagrad"},
        "job": {"examples": "1B", "checkpoint": {"every": "1 h", "rate": f"{bytes_per_s} B/s"}},
    }
    scenario = simulator.load(config).vary(mode="sync" if job["sync"] else "async")
    whole = simulator.predict(simulator.place(scenario)).job
    return whole.checkpoint_s, whole.lost_share * 3600


def compared():
    """Yields each judged job's name, its measured save and pause, and the predicted ones."""
    records = {
        each["job"]["name"]: each for each in map(json.loads, RECORDS.read_text().splitlines())
    }
    for name, record in records.items():
        if not name.endswith("-rate"):
            alone = records[f"{record['job']['api']}-rate"]
            saved_bytes = alone["job"]["rows"][0] * WIDTH * 4 * 2  # float32, and Adagrad's slot
            yield name, measured(record), predicted(record["job"], saved_bytes / measured(alone)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", nargs="+", choices=NAMES, help="print their records")
    parser.add_argument("--python", default=sys.executable, type=Path)
    args = parser.parse_args()
    exit_on_signals()
    for name in args.measure or ():
        print(json.dumps(measure(job_of(name), args.python.absolute())), flush=True)
    for name, real, model in () if args.measure else compared():
        parts = zip(("save", "pause"), real, model, strict=True)
        cells = (
            f"{what} {a:.2f} s, predicted {b:.2f} s ({b / a - 1:+.0%})" for what, a, b in parts
        )
        print(f"{name:24}", "; ".join(cells))
