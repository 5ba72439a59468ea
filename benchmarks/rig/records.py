"""The rig's records as placesim configs, and placesim's placements as scenarios for the rig."""

from __future__ import annotations

import json
import statistics
from itertools import groupby
from pathlib import Path

import simulator
from benchmarks.rig.links import Json
from simulator.model.shard import Shard
from simulator.placement.placement import Placement

TRANSPORTS = {"cubic": "grpc", "bbr": "grpc_bbr"}
"""By a record's congestion control."""
_BYTES_PER_MBIT = 1e6 / 8
_WINDOWS = {
    "sync": {"warmup_steps": 1, "min_steps": 3, "min_seconds": 4},
    "async": {"warmup_steps": 3, "min_steps": 6, "min_seconds": 25},
}


def read_records(folder: str) -> list[Json]:
    """Those of one of the rig's folders that were measured on rate-limited links."""
    paths = sorted(Path(__file__).with_name(folder).glob("*.json"))
    records = [json.loads(path.read_text()) for path in paths]
    return [record for record in records if record["scenario"]["ps"][0]["mbit"]]


def measured_rate(record: Json) -> float:
    """Worker-steps a second, over all of a record's repeats."""
    return statistics.fmean(result["worker_steps_per_s"] for result in record["results"])


def to_config(scenario: Json) -> Json:
    """A config with the scenario's links and every shard pinned, and defaults for the rest."""
    compute_s = min(worker["compute_s"] for worker in scenario["workers"])
    hardware = {
        f"/job:{job}/task:{index}": _hardware(task, compute_s)
        for job, key in (("ps", "ps"), ("worker", "workers"))
        for index, task in enumerate(scenario[key])
    }
    settings = {key: scenario[key] for key in ("mode", "schedule", "optimizer", "seed")}
    racks, variables = scenario.get("racks", {}), scenario["variables"]
    # The rig's workers sleep for as long at each variable.
    model = [_config_variable(v) | {"used_at": n / len(variables)} for n, v in enumerate(variables)]
    return {
        "cluster": {"ps": len(scenario["ps"]), "worker": len(scenario["workers"])},
        "hardware": hardware,
        "racks": {name: {"uplink": f"{mbit} Mbit/s"} for name, mbit in racks.items()},
        "model": {"variables": model},
        "workload": {**settings, "compute": compute_s},
    }


def to_placement(record: Json, transport: object = None) -> Placement:
    """By default, under the congestion control that it was recorded under."""
    transport = transport or TRANSPORTS[record["rig"]["congestion"]]
    return simulator.place(simulator.load(to_config(record["scenario"]) | {"transport": transport}))


def _hardware(task: Json, least_compute_s: float) -> Json:
    entry: Json = {"network": f"{task['mbit']} Mbit/s"} if task["mbit"] else {}
    if "rack" in task:
        entry["rack"] = task["rack"]
    if task.get("compute_s", least_compute_s) != least_compute_s:
        entry["slowdown"] = task["compute_s"] / least_compute_s
    return entry


def _config_variable(variable: Json) -> Json:
    entry = {key: variable[key] for key in ("name", "shape", "dtype")}
    devices = [f"/job:ps/task:{ps}" for ps in variable["ps"]]
    entry["device"] = devices if "sizes" in variable else devices[0]
    if "sizes" in variable:
        if max(variable["sizes"]) - min(variable["sizes"]) > 1:
            raise ValueError(f"{variable['name']}: a config can only split evenly")
        axis = variable.get("axis", 0)
        entry["partitioner"] = {"name": "fixed", "num_shards": len(devices), "axis": axis}
    if lookup := variable.get("lookup"):
        entry["lookup"] = {
            "ids": lookup["ids"],
            "zipf": lookup["zipf_s"],
            "routing": lookup["strategy"],
            "dedup": lookup["dedup"],
        }
    return entry


def to_scenario(placement: Placement, name: str) -> Json:
    """The rig trains every variable that it is given, so the others are left out."""
    scenario, workload = placement.scenario, placement.scenario.workload
    ps_index = {task.device: index for index, task in enumerate(scenario.cluster.ps)}
    mbit = {
        host: rate / _BYTES_PER_MBIT for host, rate in scenario.cluster.link_bytes_per_s.items()
    }
    placed = [
        (shard, ps_index[task.device])
        for shard, task in zip(placement.shards, placement.holders, strict=True)
        if shard.variable.trainable
    ]
    return {
        "name": name,
        "model": scenario.model.name,
        "placement": placement.strategy,
        "mode": workload.mode,
        "schedule": workload.schedule,
        "optimizer": workload.optimizer.name,
        "seed": workload.seed,
        **_WINDOWS[workload.mode],
        "ps": [{"mbit": mbit.get(task.host)} for task in scenario.cluster.ps],
        "workers": [
            {"mbit": mbit.get(task.host), "compute_s": workload.compute_s * task.slowdown}
            for task in scenario.workers
        ],
        "variables": [
            _rig_variable(list(pieces))
            for _, pieces in groupby(placed, lambda entry: entry[0].position)
        ],
    }


def _rig_variable(pieces: list[tuple[Shard, int]]) -> Json:
    first, variable = pieces[0][0], pieces[0][0].variable
    entry: Json = {"name": variable.name, "shape": list(variable.shape), "dtype": variable.dtype}
    if lookup := variable.lookup:
        entry["lookup"] = {
            "ids": lookup.ids,
            "zipf_s": lookup.zipf,
            "strategy": lookup.routing,
            "dedup": lookup.dedup,
        }
    if first.split:
        entry["sizes"] = [shard.shape[first.split.axis] for shard, _ in pieces]
        entry["axis"] = first.split.axis
    return entry | {"ps": [ps for _, ps in pieces]}
