"""Runs on a Ray cluster of two nodes that is not ours."""

import json
import subprocess
import sys

import pytest

from tests.support.data import ROOT
from tests.support.offline import needs_namespace, offline

pytestmark = [needs_namespace, pytest.mark.slow]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    path = tmp_path_factory.mktemp("cluster") / "seen.json"
    command = offline(sys.executable, "-m", "tests.engines.actors.two_nodes", path)
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text())


def test_an_address_spreads_hosts_over_the_nodes_and_trains_the_same(seen):
    assert seen["joined"]["status"] == 0, seen["joined"]["stderr"]
    result = json.loads(seen["joined"]["stdout"])
    ps_0, ps_1, worker_0, worker_1 = (task["node"] for task in result["tasks"])
    assert ps_0 == worker_1 != ps_1 == worker_0
    assert result["weights_sum"] == pytest.approx(800_000 * 0.99**4)
    assert result["tasks"][0]["sent_bytes"] == 2 * 400_000 * 4


def test_the_owners_ray_is_used_and_left_running_without_our_actors(seen):
    owner = seen["owner"]
    assert len(owner["nodes"]) == 2
    assert owner["still_works"]
    assert owner["environment_kept"]
    assert owner["actor_states"] == ["DEAD"] * 8  # the command's four, and these


def test_a_node_that_lacks_placesim_is_named_with_the_fix(seen):
    assert seen["lacking"]["status"] == 1
    error = seen["lacking"]["stderr"]
    assert f"({seen['bare_node'][:8]}) cannot import placesim" in error
    assert "Install placesim" in error
    assert "Traceback" not in error
