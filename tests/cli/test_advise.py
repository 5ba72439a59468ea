import json
import os
import re
import shlex

import pytest

from tests.support.cli import placesim, placesim_json, write_config

JOB = {
    "cluster": {"ps": 2, "worker": 4},
    "hardware": {"default": {"network": "10 Gbit/s", "price": 0.4, "cores": 4, "memory": "4 GiB"}},
    "model": {
        "variables": [
            {"name": "a.b/items", "shape": [100_000, 64], "lookup": {"ids": 30_000, "zipf": 1.2}},
            {"name": "dense", "shape": [300, 300]},
        ]
    },
    "workload": {"compute": "20 ms", "batch_size": 512, "steps": 4},
    "job": {"examples": "100M"},
}
THEIRS = "--set", "hardware.default.network=1 Gbit/s"


@pytest.mark.slow
def test_each_set_reproduces_its_figures_and_each_command_runs(tmp_path):
    config = write_config(tmp_path, JOB, "my job's.yaml").name
    advice = placesim_json("advise", config, *THEIRS, cwd=tmp_path)
    today, (first, *others) = advice["today"], advice["actions"]
    assert others and "placement" in first["code"]
    for action in first, others[-1]:
        flags = [w for k, v in action["set"].items() for w in ("--set", f"{k}={json.dumps(v)}")]
        job = placesim_json("predict", config, *THEIRS, *flags, cwd=tmp_path)["job"]
        assert today["job"]["duration_s"] / job["duration_s"] == pytest.approx(action["speedup"])
        assert job["cost"] / today["job"]["cost"] == pytest.approx(action["cost_ratio"])

    narrow = os.environ | {"COLUMNS": "80"}
    done = placesim("advise", config, *THEIRS, "--html", "page.html", cwd=tmp_path, env=narrow)
    assert sum(-(-len(line) // 80) or 1 for line in done.stdout.splitlines()) <= 30
    assert done.stderr == "Wrote page.html\n"
    assert "balanced" in re.search("<h1.*</h1>", (tmp_path / "page.html").read_text())[0]
    commands = re.findall(r"`(placesim [^`]*)`", done.stdout)
    assert commands
    for command in commands:
        placesim(*shlex.split(command)[1:], cwd=tmp_path)
        assert THEIRS[1] in shlex.split(command)
    assert "planned by placesim" in (tmp_path / "plan.py").read_text()
