"""A captured scenario as a config that a person can read and edit."""

from __future__ import annotations

import textwrap
from typing import Any

from simulator.config.dump import to_yaml
from simulator.config.scenario import Scenario
from simulator.parsing.units import format_seconds

_SIMULATION_KEYS = ("schedule", "steps", "warmup", "jitter", "seed", "gradient")
"""Of `workload`: they say nothing of the program."""
_ABOUT = {
    "cluster": "Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.",
    "hardware": "`predict` needs `network`, and the check of what fits needs `memory`.",
    "placement": "The default strategy replays the program's own placement. `today_partitioner`, "
    "here or on a variable, is how the program splits.",
    "workload": "`compute` is a worker's step, less the update. Correct it if your workers differ "
    "from the machine that it was timed on.",
    "transport": "What CPU work costs on that machine. Delete it to use the defaults.",
    "model": "In creation order. `reads` and `writes` count whole pulls and pushes in a step.",
}
_HARDWARE_EXAMPLE = "# hardware:\n#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}\n"


def config_text(scenario: Scenario, program: str) -> str:
    """`program` is what was captured, such as train.py."""
    config: dict[str, Any] = scenario.to_dict()
    workload = config["workload"] | {"compute": format_seconds(scenario.workload.compute_s)}
    config["workload"] = {
        key: each for key, each in workload.items() if key not in _SIMULATION_KEYS
    }
    if isinstance(transport := config["transport"], dict):
        transport |= {k: format_seconds(v) for k, v in transport.items() if k.endswith("_time")}
    head = _comment(f"Captured from {program}.")
    cluster = scenario.cluster  # the config no longer names its file, so later reports lack these
    notes = *scenario.model.warnings, *cluster.file_warnings, *cluster.assumptions
    head += "".join(_comment(f"Note: {each.message}") for each in notes)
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
