"""Capture the program of every record again, into captured/. Run it on a quiet machine.

`python -m benchmarks.keras_rig.recapture [PROGRAM ...]` takes about 8 s for each config.
"""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path

# As on the machine of the records, where TensorFlow leaves oneDNN off.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import simulator
from benchmarks.keras_rig import roles  # which sets TensorFlow's threads as the rig has them
from benchmarks.keras_rig.records import (
    CAPTURED,
    HELD_OUT,
    RUNS,
    UNUSUAL,
    captured_path,
    read_records,
)
from benchmarks.rig.links import Json
from simulator import Scenario
from simulator.capture.writing import config_text


def capture_job(job: Json) -> Scenario:
    job = {**job, "file": Path(__file__).with_name(Path(job["file"]).name)}
    return simulator.capture(partial(roles.build, job))


def main(programs: list[str]) -> None:
    CAPTURED.mkdir(exist_ok=True)
    folders = RUNS, HELD_OUT, UNUSUAL
    jobs = [record["job"] for folder in folders for record in read_records(folder)]
    for path, job in {captured_path(job): job for job in jobs}.items():
        if not programs or job["program"] in programs:
            source = f"{job['file']}:{job['program']}, with {job['optimizer']}"
            path.write_text(config_text(capture_job(job), source))
            print(path.name, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
