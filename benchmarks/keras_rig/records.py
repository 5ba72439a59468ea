"""The Keras rig's records, and the scenario of each record's job."""

from __future__ import annotations

import json
import statistics
from pathlib import Path

import simulator
from benchmarks.rig.links import Json
from benchmarks.rig.records import TRANSPORTS
from simulator import Scenario

RUNS = Path(__file__).with_name("runs")
HELD_OUT = Path(__file__).with_name("held_out")
CUBIC = Path(__file__).with_name("cubic")
"""Jobs of `held_out` under CUBIC. The other folders' are under BBR."""
UNUSUAL = Path(__file__).with_name("unusual")
"""Runs of unusual_programs.py on a busy machine: only their bytes and placements count."""
CAPTURED = Path(__file__).with_name("captured")
UNSHAPED_MBIT = 100_000
"""What the rig sets where a job has no limit, since the shaper still counts bytes."""
PAYLOAD_SHARE = 1448 / 1514
"""Of the bytes on the wire: the rest are Ethernet, IP and TCP headers."""
PAYLOAD_SHARE_OF_CUT_PACKETS = 1448 / 1547
"""A small bucket cuts offloaded packets up, and every second one is then acknowledged."""
_PARTITIONERS = {
    "FixedShardsPartitioner": "fixed",
    "MinSizePartitioner": "min_size",
    "MaxSizePartitioner": "max_size",
}


def read_records(folder: Path = RUNS) -> list[Json]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def measured_rate(record: Json) -> float:
    """Worker-steps a second, over a record's counted epochs."""
    return statistics.fmean(result["worker_steps_per_s"] for result in record["results"])


def measured_payload(record: Json, host: str, way: str) -> float:
    """Bytes that a host sends (`tx`) or receives (`rx`) for one step of every worker."""
    wire = (result["wire_bytes_per_worker_step"][host][way] for result in record["results"])
    is_cut = record["job"]["mbit"][host] and record["job"]["file"] != "unusual_programs.py"
    share = PAYLOAD_SHARE_OF_CUT_PACKETS if is_cut else PAYLOAD_SHARE
    return statistics.fmean(wire) * share * len(record["job"]["cluster"]["worker"])


def captured_path(job: Json) -> Path:
    """Where `benchmarks.keras_rig.recapture` keeps the config of a job's program."""
    return CAPTURED / f"{job['program']}-{job['optimizer'].lower().replace('.', '_')}.yaml"


def job_scenario(record: Json, captured: Scenario | None = None) -> Scenario:
    """A captured program on a record's cluster. The default is the program's stored capture."""
    job = record["job"]
    hardware = {
        f"/job:{name}/task:{index}": _hardware(job, host)
        for name, hosts in job["cluster"].items()
        for index, host in enumerate(hosts)
    }
    settings: Json = {
        "cluster": {name: len(hosts) for name, hosts in job["cluster"].items()},
        "hardware": hardware,
        "transport.name": TRANSPORTS[record["congestion"]],
    }
    if "ps" not in job["cluster"]:
        settings |= {"workload.architecture": "all_reduce", "workload.mode": "sync"}
    if partitioner := job.get("partitioner"):
        arguments = {key: value for key, value in partitioner.items() if key != "class"}
        name = _PARTITIONERS[partitioner["class"]]
        settings["placement.partitioner"] = {"name": name, **arguments}
    return (captured or simulator.load(captured_path(job))).vary(settings)


def _hardware(job: Json, host: str) -> Json:
    entry: Json = {"host": host, "network": f"{job['mbit'][host] or UNSHAPED_MBIT} Mbit/s"}
    return entry | ({"cores": 1} if host in job.get("core", {}) else {})
