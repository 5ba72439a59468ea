"""The captures of these programs against their link-limited records: bytes and rate.

`python -m benchmarks.jobs.captures` reads the recordings in recordings/. With `--record` it makes
them again first, and times that. The older TensorFlows are named by TF115_PYTHON and TF215_PYTHON.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import simulator
from simulator import Scenario
from simulator.bundle import bundle
from simulator.capture.analyse import analyse
from simulator.capture.reading import read_recording
from simulator.standalone.recording import write_recording

HERE = Path(__file__).resolve().parent
MODELLED = (
    "text_session-links",
    "text_session-sync",
    "wide_deep_estimator-links",
    "wide_deep_estimator-old",
    "ranking_fit-links",
    "towers_loop-links",
    "hashed_estimator-links",
)
PAYLOAD_SHARE = 1448 / 1547
"""Of the bytes on a shaped link: the rest are headers and acknowledgements."""
MAX_STORED_IDS = 200_000


def record_of(name: str) -> dict:
    return json.loads((HERE / f"runs/{name}.json").read_text())


def recording_path(name: str) -> Path:
    return HERE / f"recordings/{name}.rec"


def python_of(job: dict) -> str:
    return os.environ.get(f"TF{job['tensorflow'].replace('.', '')}_PYTHON", sys.executable)


def record_again(name: str, most_ids: int = MAX_STORED_IDS) -> float:
    """Returns the seconds that the recorder took."""
    job = record_of(name)["job"]
    cluster = {each: [f"{each}{i}:2222" for i in range(n)] for each, n in job["cluster"].items()}
    hosts = {f"{each}_hosts": ",".join(tasks) for each, tasks in cluster.items()}
    arguments = [each.format(dir="model", job="worker", index=0, **hosts) for each in job["args"]]
    python = python_of(job)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "record.py").write_text(bundle("record"))
        start = time.monotonic()
        subprocess.run(
            [python, "record.py", "--out", "job.rec", HERE / job["program"], *arguments],
            cwd=folder,
            env=os.environ | {"TF_CONFIG": json.dumps({"cluster": cluster})},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        took_s, recording = time.monotonic() - start, read_recording(Path(folder, "job.rec"))
    store(name, recording, most_ids)
    return took_s


def store(name: str, recording, most_ids: int = MAX_STORED_IDS) -> None:
    """Only evenly spaced batches are kept."""
    stride = 1 + sum(len(ids) for each in recording.step.tables for ids in each.batches) // most_ids
    recording.step.examples = recording.step.examples[::stride]
    for table in recording.step.tables:
        table.batches = table.batches[::stride]
    with recording_path(name).open("wb") as file:
        write_recording(recording, file)


def scenario_of(name: str, recording=None) -> Scenario:
    """Only the links' rate is typed."""
    captured = analyse(recording or read_recording(recording_path(name)))
    return captured.vary(network=f"{record_of(name)['job']['mbit']} Mbit/s")


def traffic_error(name: str, scenario: Scenario) -> float:
    """The largest error in what a ps sends or receives, over the most that any does."""
    tasks = {each["device"]: each for each in simulator.place(scenario).to_dict()["tasks"]}
    pairs = []
    for index, ps in enumerate(scenario.cluster.ps):
        for ours, theirs in (("sent", "tx"), ("received", "rx")):
            windows = (each["wire_bytes_per_worker_step"] for each in record_of(name)["results"])
            real = statistics.fmean(each[f"ps{index}"][theirs] for each in windows) * PAYLOAD_SHARE
            pairs.append((tasks[ps.device][f"network_{ours}_bytes"] / len(scenario.workers), real))
    return max(abs(ours - real) for ours, real in pairs) / max(real for _, real in pairs)


def rate_error(name: str, scenario: Scenario) -> float:
    real = statistics.fmean(each["worker_steps_per_s"] for each in record_of(name)["results"])
    timing = simulator.predict(simulator.place(scenario)).to_dict()["timing"]
    return timing["worker_steps_per_s"] / real - 1


def main(arguments: list[str]) -> None:
    errors = []
    for name in [each for each in arguments if each != "--record"] or MODELLED:
        took = f"  recorded in {record_again(name):.0f} s" if "--record" in arguments else ""
        scenario = scenario_of(name)
        errors.append(rate_error(name, scenario))
        print(
            f"{name:28} bytes {traffic_error(name, scenario):5.1%}  rate {errors[-1]:+6.1%}{took}"
        )
    sizes = [abs(each) for each in errors] or [0.0]
    print(f"rate: {statistics.median(sizes):.1%} at the median, and {max(sizes):.1%} at worst")


if __name__ == "__main__":
    main(sys.argv[1:])
