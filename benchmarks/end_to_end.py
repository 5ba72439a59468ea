"""From a program to a faster job: capture, plan, export, and train with the exported module.

`python -m benchmarks.end_to_end` prints the predicted and the measured gain over TensorFlow's own
placement, from the records in keras_rig/end_to_end. `--record [PROGRAM ...]` first does it all
again, which needs root and about two minutes for each program.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import simulator
from benchmarks.keras_rig.records import RUNS, job_scenario, measured_rate, read_records
from benchmarks.rig.links import Json

RECORDS = RUNS.with_name("end_to_end")
OPTIMIZERS = {"wide_deep": "legacy.Adagrad", "history_ranker": "Adagrad"}
_CLUSTER = {"chief": ["c"], "ps": ["p0", "p1", "p2"], "worker": ["w0", "w1", "w2"]}
_MBIT = 50  # slow enough that two cores can serve every task


def _run(*arguments: object) -> bytes:
    """In a process of its own, since the rig forks and a capture starts TensorFlow."""
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def record(program: str, folder: Path) -> Json:
    job = {
        "file": "programs.py",
        "program": program,
        "optimizer": OPTIMIZERS[program],
        "partitioner": None,
        "cluster": _CLUSTER,
        "mbit": {host: _MBIT for hosts in _CLUSTER.values() for host in hosts},
        "epochs": 2,
        "steps": 45,
    }
    source, config, module = (folder / name for name in ("train.py", "job.yaml", "placement.py"))
    source.write_text(
        f"from benchmarks.keras_rig import roles, programs  # roles sets the threads\n"
        f"def build(): return programs.{program}({job['optimizer']!r})\n"
    )
    _run("simulator", "capture", f"{source}:build", "--out", config)
    scenario = job_scenario({"job": job}, simulator.load(config))
    simulator.place(scenario, "balanced").export(module)
    runs = {}
    for strategy, plan in (("round_robin", None), ("balanced", str(module))):
        (path := folder / "job.json").write_text(json.dumps({**job, "name": program, "plan": plan}))
        run = json.loads(_run("benchmarks.keras_rig.rig", path))
        run["job"].pop("plan")
        predicted = simulator.predict(simulator.place(scenario, strategy))
        runs[strategy] = run | {"predicted_steps_per_s": predicted.timing.worker_steps_per_s}
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="*", choices=OPTIMIZERS, metavar="PROGRAM")
    if (programs := parser.parse_args().record) is not None:
        RECORDS.mkdir(exist_ok=True)
        for program in programs or OPTIMIZERS:
            with tempfile.TemporaryDirectory() as folder:
                runs = record(program, Path(folder))
            (RECORDS / f"{program}.json").write_text(json.dumps(runs) + "\n")
    print(f"{'worker-steps a second':28}{'default':>9}{'planned':>9}{'gain':>7}")
    for runs in read_records(RECORDS):
        pair = runs["round_robin"], runs["balanced"]
        rates = {
            "predicted": [run["predicted_steps_per_s"] for run in pair],
            "measured": [measured_rate(run) for run in pair],
        }
        for kind, (default, planned) in rates.items():
            name = pair[0]["job"]["name"]
            print(f"{name:16}{kind:12}{default:9.2f}{planned:9.2f}{planned / default:7.2f}")


if __name__ == "__main__":
    main()
