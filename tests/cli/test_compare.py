import contextlib
import json
import os
import re
import subprocess
import time

import psutil
import pytest

from tests.support.cli import PLACESIM, placesim, write_config
from tests.support.data import ROOT

TINY = {
    "cluster": {"ps": 2, "worker": 1},
    "hardware": {"default": {"network": "1 Gbit/s"}},
    "model": {"variables": [{"name": "w", "shape": [1000]}]},
    "workload": {"steps": 2, "warmup": 1},
}


@pytest.mark.slow
def test_the_verdict_comes_first_and_equal_rows_are_only_counted(tmp_path):
    source = "def hoard(variables, servers):\n    return [0] * len(variables)\n"
    (tmp_path / "mine.py").write_text(source)
    arguments = "compare", ROOT / "configs/vgg16.yaml", "--strategy", "mine.py:hoard"
    report = placesim(*arguments, cwd=tmp_path, env=os.environ | {"COLUMNS": "80"}).stdout
    placements = report.partition("change to the program")[0]
    rows = [line for line in placements.splitlines() if line.rstrip().endswith("x")]
    (hidden,) = re.findall(r"^(\d+) more$", report, re.MULTILINE)
    assert len(rows) + int(hidden) == 14 and any("hoard + min_size" in row for row in rows)
    assert [row.split()[1] for row in rows if row[0] in ">="] == ["balanced", "greedy"]
    assert report.splitlines()[2].startswith("Use balanced with `partitioner: auto`")
    assert "`placesim advise " in report


def test_the_report_is_still_printed_when_nothing_fits(tmp_path):
    config = write_config(tmp_path, TINY)
    done = placesim("compare", config, "--set", "hardware.default.memory=1KiB", status=3)
    assert "Nothing fits" in done.stdout


@pytest.mark.slow
def test_measure_counts_the_planned_bytes_of_each_row_that_fits_on_one_ray(tmp_path):
    hardware = TINY["hardware"] | {"/job:ps/task:1": {"memory": "5000 B"}}
    model = {"variables": [{"name": "a", "shape": [1000]}, {"name": "b", "shape": [100]}]}
    config = write_config(tmp_path, TINY | {"hardware": hardware, "model": model})
    command, rays = [PLACESIM, "compare", config, "--measure", "--json"], set()
    with (tmp_path / "out").open("w") as out, subprocess.Popen(command, stdout=out) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                children = psutil.Process(process.pid).children(recursive=True)
                # By session, since what a raylet forks has its name for a moment.
                rays |= {os.getsid(child.pid) for child in children if child.name() == "raylet"}
            time.sleep(0.1)
    assert (process.returncode, len(rays)) == (0, 1)
    results = json.loads((tmp_path / "out").read_text())["results"]
    assert {(each["fits"], bool(each["measured"])) for each in results} == {
        (True, True),
        (False, False),
    }
    for result in (each for each in results if each["fits"]):
        counted, planned = result["measured"]["tasks"], result["tasks"]
        assert [task["sent_bytes"] for task in counted] == [task["sent_bytes"] for task in planned]
        assert result["measured"]["timing"]["step_s"] > 0
