"""Cases that both SimGrid and the ideal flow model can run.

`python -m benchmarks.simgrid_cases` records SimGrid's answers for the tests. It needs Debian's
python3-simgrid.
"""

from __future__ import annotations

import json
import random
import subprocess
from pathlib import Path

from benchmarks.rig.links import Json

RECORDED = Path(__file__).parents[1] / "tests/data/simgrid.json"
_PEER = ["/usr/bin/python3", str(Path(__file__).with_name("simgrid_peer.py"))]
_TEN_GBIT = 1.25e9


def unequal_case(ps: int, workers: int, mode: str, latency_s: float = 0.0) -> Json:
    """Ten steps of a 100 MB model. No two ps have the same load, nor two workers the same speed."""
    rng = random.Random(ps * workers)
    return {
        "mode": mode,
        "steps": 10,
        "latency_s": latency_s,
        "ps": [
            {"bytes_per_s": _TEN_GBIT, "bytes": 4 * round(rng.uniform(0.5, 1.5) * 25e6 / ps)}
            for _ in range(ps)
        ],
        "workers": [
            {
                "bytes_per_s": _TEN_GBIT * rng.choice([1, 1, 0.5, 0.1]),
                "compute_s": round(rng.uniform(0.1, 0.3), 6),
            }
            for _ in range(workers)
        ],
    }


def racked_case(ps: int, workers: int, mode: str) -> Json:
    """The same, dealt into three racks with unequal uplinks."""
    case = unequal_case(ps, workers, mode)
    for index, task in enumerate(case["ps"] + case["workers"]):
        task["rack"] = "abc"[index % 3]
    return case | {"racks": {"a": 0.3 * _TEN_GBIT, "b": _TEN_GBIT, "c": 2 * _TEN_GBIT}}


def to_config(case: Json) -> Json:
    hardware: Json = {"default": {"latency": case["latency_s"]}}
    for job, tasks in (("ps", case["ps"]), ("worker", case["workers"])):
        for index, task in enumerate(tasks):
            entry = {"network": f"{task['bytes_per_s']} B/s", "slowdown": task.get("compute_s", 1)}
            hardware[f"/job:{job}/task:{index}"] = entry | {"rack": task.get("rack")}
    variables = [
        {"name": f"v{index}", "shape": [ps["bytes"] // 4]} for index, ps in enumerate(case["ps"])
    ]
    return {
        "cluster": {"ps": len(case["ps"]), "worker": len(case["workers"])},
        "hardware": hardware,
        "racks": {name: {"uplink": f"{rate} B/s"} for name, rate in case.get("racks", {}).items()},
        "transport": "ideal",
        "model": {"variables": variables},
        "workload": {
            "mode": case["mode"],
            "schedule": "phased",
            "steps": case["steps"],
            "warmup": 0,
            "compute": 1,
        },
    }


def run_simgrid(case: Json) -> Json:
    """SimGrid's `version`, `total_s`, mean `step_s`, and the time that its engine `took_s`."""
    done = subprocess.run(_PEER, input=json.dumps(case), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stderr}SimGrid failed. It needs Debian's python3-simgrid.")
    answer = json.loads(done.stdout)
    last_ends_s = [ends[-1] for ends in answer.pop("ends_s")]
    step_s = sum(last_ends_s) / len(last_ends_s) / case["steps"]
    return {**answer, "total_s": max(last_ends_s), "step_s": step_s}


def main() -> None:
    shapes = [(1, 3, 0.0), (2, 5, 0.0), (4, 4, 0.0), (3, 12, 0.002), (8, 24, 0.0)]
    cases = [unequal_case(p, w, mode, s) for p, w, s in shapes for mode in ("sync", "async")]
    cases += [racked_case(p, w, mode) for p, w in [(2, 5), (5, 16)] for mode in ("sync", "async")]
    rows = [{"case": case, **run_simgrid(case)} for case in cases]
    lines = [json.dumps({k: v for k, v in row.items() if k != "took_s"}) for row in rows]
    RECORDED.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
