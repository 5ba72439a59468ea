"""Launch whole programs as a cluster would, on shaped links and CPU quotas; print their records."""

import argparse
import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.rig.links import Network, exit_on_signals, small_burst

HERE = Path(__file__).resolve().parent
UNSHAPED_MBIT = 100_000  # the shaper still counts bytes
CGROUPS = Path("/sys/fs/cgroup/cpu")  # version 1
PERIOD_US = 20_000
SILENCE_S = 300
WARM_BYTES = 20_000
# One thread computes. The others are for waiting: with too few, a remote step deadlocks.
THREADS = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "8", "OMP_NUM_THREADS": "1"}


class Job(contextlib.ExitStack):
    """One host, process and control group for each task."""

    def __init__(self, job, command):
        super().__init__()
        self.job, self.procs, self.groups, self.steps = job, {}, {}, queue.Queue()
        self.tasks = {
            f"{kind}{i}": (kind, i) for kind, n in job["cluster"].items() for i in range(n)
        }
        try:
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
            self.net = self.enter_context(Network(list(self.tasks), congestion=job["congestion"]))
            self.spec = {
                kind: [f"{self.net.ip[f'{kind}{i}']}:2222" for i in range(n)]
                for kind, n in job["cluster"].items()
            }
            for task in self.tasks:
                self.net.shape(task, mbit := job["mbit"] or UNSHAPED_MBIT, small_burst(mbit))
                self._start(task, command)
        except BaseException:
            self.close()
            raise

    def _start(self, task, command):
        kind, index = self.tasks[task]
        words = {"job": kind, "index": index, "dir": self.folder / "model"}
        words |= {f"{name}_hosts": ",".join(hosts) for name, hosts in self.spec.items()}
        env = {
            key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")
        }
        env |= THREADS | {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONDONTWRITEBYTECODE": "1"}
        env["TF_CONFIG"] = json.dumps(
            {"cluster": self.spec, "task": {"type": kind, "index": index}}
        )
        log = self.enter_context((self.folder / f"{task}.log").open("w"))
        argv = [
            "ip",
            "netns",
            "exec",
            self.net.ns[task],
            *(word.format(**words) for word in command),
        ]
        self.procs[task] = proc = subprocess.Popen(
            argv, env=env, stdout=subprocess.PIPE, stderr=log, text=True, cwd=self.folder
        )
        if self.job["cores"]:
            self.groups[task] = CGROUPS / f"{self.net.switch}-{task}"
            self.groups[task].mkdir()
            self.callback(self.groups[task].rmdir)
            (self.groups[task] / "cgroup.procs").write_text(str(proc.pid))
        self.callback(proc.wait)
        self.callback(proc.kill)
        threading.Thread(target=self._listen, args=(task,), daemon=True).start()

    def _listen(self, task):
        for line in self.procs[task].stdout:
            if found := re.match(r"step (\d+)", line):
                self.steps.put({**self.meters(), "step": int(found[1])})
        self.steps.put(task)

    def next_step(self):
        reading = self.steps.get(timeout=SILENCE_S)
        if isinstance(reading, str):
            raise RuntimeError(
                f"{reading} ended:\n{(self.folder / f'{reading}.log').read_text()[-3000:]}"
            )
        return reading

    def limit_cores(self):
        for task, group in self.groups.items():
            (group / "cpu.cfs_period_us").write_text(str(PERIOD_US))
            (group / "cpu.cfs_quota_us").write_text(
                str(round(PERIOD_US * self.job["cores"][self.tasks[task][0]]))
            )

    def meters(self):
        tick, out = os.sysconf("SC_CLK_TCK"), {"clock": time.monotonic()}
        for task, proc in self.procs.items():
            fields = Path(f"/proc/{proc.pid}/stat").read_text().rsplit(")")[-1].split()
            out["cpu", task] = (int(fields[11]) + int(fields[12])) / tick
        ticks = [int(x) for x in Path("/proc/stat").read_text().split()[1:9]]
        out["machine"] = sum(ticks[:3] + ticks[5:7]) / tick
        return out | {
            ("wire", task, way): n
            for task in self.procs
            for way, n in self.net.counters(task).items()
        }

    def peak_bytes(self, task):
        return (
            int(
                Path(f"/proc/{self.procs[task].pid}/status")
                .read_text()
                .partition("VmHWM:")[2]
                .split()[0]
            )
            * 1024
        )

    def warm_up(self):
        """Until every worker moves data between two reports: Estimators start seconds apart."""
        workers, before = (
            [task for task in self.tasks if task.startswith("worker")],
            self.next_step(),
        )
        while True:
            now = self.next_step()
            if all(
                now["wire", task, "tx"] - before["wire", task, "tx"] > WARM_BYTES
                for task in workers
            ):
                return now
            before = now

    def wait(self, since, seconds):
        while (now := self.next_step())["clock"] < since["clock"] + seconds:
            pass
        return now


def window(run, before, after):
    used = {key: after[key] - before[key] for key in after}
    steps = used["step"] * run.job.get("worker_steps_per_step", 1)
    return {
        "worker_steps": steps,
        "worker_steps_per_s": round(steps / used["clock"], 3),
        "wire_bytes_per_worker_step": {
            t: {way: round(used["wire", t, way] / steps) for way in ("tx", "rx")} for t in run.tasks
        },
        "cpu_s_per_worker_step": {t: round(used["cpu", t] / steps, 5) for t in run.tasks},
        "machine_cpu": round(used["machine"] / used["clock"] / os.cpu_count(), 2),
    }


def measure(job, python, programs, before=()):
    """`before` goes between Python and the program, to launch it through something else."""
    with Job(job, [python, *before, str(programs / job["program"]), *job["args"]]) as run:
        reading = run.warm_up()
        run.limit_cores()
        readings = [run.wait(reading, 4)]
        for _ in range(2):
            readings.append(run.wait(readings[-1], job["seconds"]))
        peaks = {task: run.peak_bytes(task) for task in run.tasks if task.startswith("ps")}
        return {
            "job": job,
            "ps_peak_bytes": peaks,
            "results": [window(run, *pair) for pair in pairwise(readings)],
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="jobs, or records to measure again")
    parser.add_argument(
        "--programs", type=Path, default=HERE, help="the folder of each job's program"
    )
    parser.add_argument(
        "--python", default=sys.executable, help="one that has the job's TensorFlow"
    )
    parser.add_argument(
        "--through", type=Path, help="a script that launches the program, such as an exported plan"
    )
    args = parser.parse_args()
    exit_on_signals()
    for path in args.files:
        content = json.loads(path.read_text())
        through = [str(args.through.resolve())] if args.through else []
        print(
            json.dumps(
                measure(content.get("job", content), args.python, args.programs.resolve(), through)
            ),
            flush=True,
        )
