"""A captured scenario as a config that a person can read and edit."""

from __future__ import annotations

import textwrap
from typing import Any

from simulator.config.dump import to_yaml
from simulator.config.scenario import Scenario
from simulator.parsing.units import format_seconds

_CAPTURED_KEYS = ("batch_size", "compute", "compute_cores", "timed_on", "optimizer", "wire_dtype")
_ABOUT = {
    "cluster": "Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.",
    "hardware": "`predict` needs `network`, and the check of what fits needs `memory`.",
    "placement": "Add your strategy's partitioner, like `partitioner: {name: fixed, num_shards: 4}`"
    ", and round robin replays your job's placement.",
    "workload": "`compute` is a worker's step, less the update. Correct it if your workers differ "
    "from the machine that it was timed on.",
    "transport": "How fast that machine updated the large variables.",
    "model": "In creation order. `reads` and `writes` count whole pulls and pushes in a step.",
}
_HARDWARE_EXAMPLE = "# hardware:\n#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}\n"


def config_text(scenario: Scenario, program: str) -> str:
    """`program` is what was captured, such as train.py:build."""
    config: dict[str, Any] = scenario.to_dict()
    workload = config["workload"] | {"compute": format_seconds(scenario.workload.compute_s)}
    config["workload"] = {key: workload[key] for key in _CAPTURED_KEYS if key in workload}
    head = _comment(f"Captured from {program}.")
    head += "".join(_comment(f"Note: {each.message}") for each in scenario.model.warnings)
    sections = [
        _comment(about) + (to_yaml({key: config[key]}) if key in config else _HARDWARE_EXAMPLE)
        for key, about in _ABOUT.items()
        if key != "transport" or isinstance(config[key], dict)
    ]
    return "\n".join([f"{head}version: {config['version']}\n", *sections])


def _comment(text: str) -> str:
    """A name may hold a line break, which would end the comment."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, 98))
