"""The first release's JSON keys are still there, and its saved plans still open."""

import pytest

import simulator
from tests.released.samples import FOLDER, stored
from tests.support.cli import placesim_json

COMMANDS = stored("commands")
KINDS = {int: "number", float: "number"}
VARYING = ("warnings[]", "bottleneck.device", "bottleneck.variable", "bottleneck_variables[]")
QUICK = ("place", "inspect")


def keys(value, path=""):
    """Every path to a value that is not null, with that value's kind."""
    if value is not None:
        yield path, KINDS.get(type(value), type(value).__name__)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}", "key"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name.startswith(QUICK) else pytest.mark.slow)
        for name in COMMANDS
    ],
)
def test_a_command_still_gives_every_key(name):
    found = set(keys(placesim_json(*COMMANDS[name].split(), cwd=FOLDER)))
    paths = {path for path, _ in found}
    lost = {
        (path, kind)
        for path, kind in set(keys(stored(name))) - found
        # Which warnings are given may change, and so may what is blamed. Their keys may not.
        if not any(part in path for part in VARYING)
        or (kind == "key" and path.rpartition(".")[0] in paths)
    }
    assert not lost


def test_a_warning_still_has_its_keys():
    config = {
        "cluster": {"ps": 2, "worker": 1},
        "model": {"variables": [{"name": "w", "shape": []}]},
    }
    warnings = simulator.place(simulator.load(config)).to_dict()["warnings"]
    idle = next(warning for warning in warnings if warning["code"] == "idle_ps")
    assert idle.keys() >= {"code", "message", "device", "variable"}
    assert idle["device"] == "/job:ps/task:1"


@pytest.mark.parametrize("rules", ["v1", "v2"])
@pytest.mark.parametrize("kind", ["rules", "plan"])
def test_a_config_and_its_saved_plan_still_give_their_placement(kind, rules):
    expected = stored(f"place_{rules}")
    found = simulator.place(simulator.load(FOLDER / f"{kind}_{rules}.yaml")).to_dict()
    for table in ("variables", "tasks"):
        for row, old in zip(found[table], expected[table], strict=True):
            assert {key: row[key] for key in old} == old


@pytest.mark.parametrize("rules", ["v1", "v2"])
def test_a_saved_plan_keeps_the_schedule_that_it_states(rules):
    workload = simulator.load(FOLDER / f"plan_{rules}.yaml").to_dict()["workload"]
    assert (workload["schedule"], workload["compute"]) == ("phased", 0.005)
