"""Does the first action of `advise` gain what it says? Each is carried out on the rig.

`python -m benchmarks.advice` prints the table from the records in jobs/advice, and exits 1 if a
gain is outside its range. `--record [JOB ...]` first captures each program, asks for advice, and
runs the job as it is and as advised. That needs root, and about three minutes a job.

The rig has two cores, so the advice is asked for under a budget that the rig can run. On slow
links each task costs 1, and the budget is 8. Under a quota a task costs its cores and its 1 GiB,
and the budget is today's cost.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

import simulator
from benchmarks.end_to_end import PROGRAMS, capture, rate
from benchmarks.jobs import rig
from benchmarks.jobs.captures import python_of
from benchmarks.rig.links import exit_on_signals
from simulator.advice.levers import GIB_PER_CORE

RECORDS = PROGRAMS / "advice"
MODELS = "ranking_fit", "towers_loop", "wide_deep_estimator", "text_session", "hashed_estimator"
JOBS = [f"{model}-{limit}" for limit in ("links", "hot_ps") for model in MODELS]
JOBS += ["ranking_fit-slow_chief_1"]
MAX_TASKS = 8
UNSHAPED = "10 Gbit/s"
ON_THE_RIG = {"placement", "steps_per_execution", "count", "cores", "memory"}


def job_of(name):
    return json.loads((PROGRAMS / f"runs/{name}.json").read_text())["job"]


def advice_for(job, scenario):
    scenario = scenario.vary(network=f"{job['mbit']} Mbit/s" if job["mbit"] else UNSHAPED)
    if not job["cores"]:
        return simulator.advise(scenario.vary(price=1), budget=MAX_TASKS)
    hardware = {
        f"hardware./job:{kind}.{key}": value
        for kind in job["cluster"]
        for key, value in {
            "cores": job["cores"][kind],
            "memory": "1 GiB",
            "price": round(job["cores"][kind] + 1 / GIB_PER_CORE, 4),
        }.items()
    }
    scenario = scenario.vary(hardware)
    return simulator.advise(scenario, budget=scenario.cost_per_hour)


def carried_out(job, action):
    """The rig's job after the action, less its plan."""
    cluster = action.trial.placement.scenario.cluster
    changed = job | {"cluster": {kind: len(cluster.job(kind)) for kind in job["cluster"]}}
    if job["cores"]:
        changed["cores"] = {kind: cluster.job(kind)[0].hardware.cores for kind in job["cluster"]}
    if steps := action.set.get("workload.steps_per_execution"):  # the last flag wins
        changed["args"] = [*job["args"], "--steps_per_execution", str(steps)]
    return changed


def record(name, folder, args):
    job, config = job_of(name), folder / "job.yaml"
    if args.configs:
        config = args.configs / f"{name}.yaml"
    else:
        capture(job, config, folder)
    advice = advice_for(job, simulator.load(config))
    print(f"{name}: {advice.recommendation}", file=sys.stderr)
    if args.no_rig:
        return
    runs = {"job": job, "recommendation": advice.recommendation}
    if advice.actions and (others := {p.code for p in advice.actions[0].parts} - ON_THE_RIG):
        runs["not_run"] = f"{advice.actions[0].what} (needs: {', '.join(others)})"
    elif advice.actions:
        action, earlier = advice.actions[0], args.today and args.today / f"{name}.json"
        changed, through = carried_out(job, action), []
        if action.trial.placement.minds_memory:
            action.trial.placement.export(folder / "plan.py")
            through = [str(folder / "plan.py")]
        if earlier and earlier.exists() and "results" in (old := json.loads(earlier.read_text())):
            runs["results"] = old["results"]
        else:
            runs["results"] = rig.measure(job, python_of(job), PROGRAMS)["results"]
        runs["advised"] = rig.measure(changed, python_of(job), PROGRAMS, through)
        runs["action"] = action.to_dict() | {"what": action.what}
    (RECORDS / f"{name}.json").write_text(json.dumps(runs) + "\n")


def report(runs):
    """Prints the row, and says whether the gain is within its range."""
    name = runs["job"]["name"]
    if not (action := runs.get("action")):
        print(f"| `{name}` | {runs.get('not_run', 'None')} | | | not run | | |")
        return "not_run" not in runs
    measured = rate(runs["advised"]["results"]) / rate(runs["results"])
    (low, high), cost = action["speedup_range"], action["cost_ratio"]
    print(
        f"| `{name}` | {action['what']} | {action['speedup']:.2f} | {low:.2f} to {high:.2f} "
        f"| {measured:.2f} | {'yes' if low <= measured <= high else 'no'} "
        f"| {cost:.2f}, {cost * action['speedup'] / measured:.2f} |"
    )
    return low <= measured <= high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="*", choices=JOBS, metavar="JOB")
    parser.add_argument("--today", type=Path, help="a folder of this machine's runs, as JOB.json")
    parser.add_argument("--configs", type=Path, help="a folder of its captures, as JOB.yaml")
    parser.add_argument("--no-rig", action="store_true", help="only print each first action")
    args = parser.parse_args()
    exit_on_signals()
    for name in [] if args.record is None else args.record or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            record(name, Path(folder), args)
    print("| Job | First action | Speed-up | Range | Measured | Inside | Cost said, measured |")
    print("|---|---|--:|--:|--:|---|--:|")
    paths = (RECORDS / f"{name}.json" for name in JOBS)
    records = (json.loads(path.read_text()) for path in paths if path.exists())
    inside = [report(runs) for runs in records if "recommendation" in runs]
    sys.exit(not (inside and all(inside)))


if __name__ == "__main__":
    main()
