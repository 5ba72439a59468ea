"""Predicted against measured worker-steps a second, on ordinary Keras programs.

`python -m benchmarks.keras_accuracy` predicts each recorded job on shaped links from its program's
stored capture. `--live [NAME ...]` takes the unshaped and shared jobs, whose time is the machine's.
It captures each and runs it on the rig, one after the other. That needs root and an idle machine.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import simulator
from benchmarks.keras_rig.records import (
    CUBIC,
    HELD_OUT,
    RUNS,
    job_scenario,
    measured_rate,
    read_records,
)
from benchmarks.rig.links import Json
from simulator import Scenario

# A process of its own for each, since the rig forks and a capture starts TensorFlow.
_CAPTURE = """
import json, sys
import benchmarks.keras_rig.roles  # first, so that TensorFlow is set up as on the rig
from benchmarks.keras_rig.recapture import capture_job
print(json.dumps(capture_job(json.loads(sys.argv[1])).to_dict()))
"""


class Row(NamedTuple):
    name: str
    measured: float
    predicted: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def is_shaped(record: Json) -> bool:
    return all(record["job"]["mbit"].values())


def row_of(record: Json, captured: Scenario | None = None) -> Row:
    timing = simulator.predict(simulator.place(job_scenario(record, captured))).timing
    return Row(record["job"]["name"], measured_rate(record), timing.worker_steps_per_s)


def recorded(has_ps: bool, folder: Path = RUNS, congestion: str | None = None) -> list[Row]:
    """By default, each is predicted under the congestion control that it was recorded under."""
    records = (each for each in read_records(folder) if is_shaped(each))
    return [
        row_of(each | {"congestion": congestion or each["congestion"]})
        for each in records
        if ("ps" in each["job"]["cluster"]) == has_ps
    ]


def live(record: Json) -> tuple[Json, Json]:
    """A new record of the job, and its program's config."""

    def output(*arguments: object) -> Json:
        command = [sys.executable, *map(str, arguments)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    config = output("-c", _CAPTURE, json.dumps(record["job"]))
    return output("-m", "benchmarks.keras_rig.rig", RUNS / f"{record['job']['name']}.json"), config


def report(title: str, rows: list[Row]) -> None:
    for row in rows:
        print(f"  {row.name:44}{row.measured:8.2f}{row.predicted:8.2f}{row.error:+8.1%}")
    errors = [row.error for row in rows]
    print(
        f"{title} ({len(rows)}): median {statistics.median(map(abs, errors)):.1%}, "
        f"worst {max(errors, key=abs):+.1%}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live", nargs="*", metavar="NAME", help="parts of the jobs' names")
    names = parser.parse_args().live
    if names is None:
        for folder in (RUNS, HELD_OUT):
            report(f"{folder.name}, ParameterServerStrategy", recorded(True, folder))
            report(f"{folder.name}, the same by default", recorded(True, folder, "cubic"))
            report(f"{folder.name}, MultiWorkerMirroredStrategy", recorded(False, folder))
        report("cubic, ParameterServerStrategy", recorded(True, CUBIC))
        return
    jobs = [
        each for each in read_records() if not is_shaped(each) or "shared" in each["job"]["name"]
    ]
    pairs = [live(each) for each in jobs if any(n in each["job"]["name"] for n in names or [""])]
    report(
        "Beside their captures",
        [row_of(record, simulator.load(config)) for record, config in pairs],
    )


if __name__ == "__main__":
    main()
