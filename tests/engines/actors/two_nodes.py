"""Uses a real Ray cluster as its owner would, and writes what happened as JSON.

`test_cluster.py` runs it in a network namespace that has only loopback.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import simulator
from simulator.engines.actors.embedded import guarded_environment, on_loopback
from simulator.engines.actors.host import without_reporter
from tests.support.cli import PLACESIM, write_config

CONFIG = {
    "cluster": {"ps": ["a:1", "b:1"], "worker": ["b:2", "a:2"]},
    "model": {"variables": [{"name": name, "shape": [400_000], "init": 1.0} for name in "vw"]},
    "workload": {"steps": 3, "warmup": 1},
}


def command(folder, address):
    arguments = [PLACESIM, "run", write_config(folder, CONFIG), "--address", address, "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    return {"status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


def in_the_owners_process(address):
    ray.init(address, log_to_driver=False)
    environment = dict(os.environ)
    result = simulator.run(simulator.place(simulator.load(CONFIG).vary(mode="async")))
    seen = {
        "nodes": result.details.nodes,
        "environment_kept": dict(os.environ) == environment,
        "still_works": ray.get(ray.put(7)) == 7,
        "actor_states": [actor["State"] for actor in ray._private.state.actors().values()],
    }
    ray.shutdown()
    return seen


def main(folder):
    os.environ["RAY_TMPDIR"] = str(folder)
    cluster = Cluster(initialize_head=True)
    try:
        cluster.add_node()
        seen = {"joined": command(folder, cluster.address)}
        seen["owner"] = in_the_owners_process(cluster.address)
        (folder / "simulator.py").write_text("raise ImportError('No module named simulator')")
        bare = cluster.add_node(env_vars={"PYTHONPATH": str(folder)})
        CONFIG["cluster"] = {"ps": 2, "worker": 1}
        seen["bare_node"] = bare.node_id
        seen["lacking"] = command(folder, cluster.address)
    finally:
        cluster.shutdown()
    Path(sys.argv[1]).write_text(json.dumps(seen))


if __name__ == "__main__":
    with (
        on_loopback(guarded_environment()),
        without_reporter(),
        tempfile.TemporaryDirectory(dir="/tmp") as name,
    ):
        main(Path(name))
