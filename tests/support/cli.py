"""Running the command line as a user does: as a process."""

import json
import subprocess
import sys
from pathlib import Path

import yaml

PLACESIM = Path(sys.executable).with_name("placesim")


def placesim(*arguments, cwd=None, status=0, **options):
    """Runs the command, and checks its exit status and that it shows no traceback."""
    done = subprocess.run(
        [PLACESIM, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def placesim_json(*arguments, **options):
    return json.loads(placesim(*arguments, "--json", **options).stdout)


def write_config(folder, config, name="config.yaml"):
    path = folder / name
    path.write_text(config if isinstance(config, str) else yaml.safe_dump(config), encoding="utf-8")
    return path
