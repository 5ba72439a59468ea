"""Every declared key reaches its field, and survives each way of writing a scenario out."""

import json
from contextlib import suppress
from typing import Literal, get_args, get_origin

import jsonschema
import pytest

import simulator
from simulator import InputError
from simulator.cluster.hardware import Hardware, Rack
from simulator.cluster.transport import Transport
from simulator.config.load import load_file
from simulator.config.scenario import Checkpoint, Job, Model, PlacementSettings
from simulator.config.schema.config import json_schema
from simulator.config.workload import Workload
from simulator.model.lookup import Lookup
from simulator.model.variable import VariableSpec
from simulator.parsing.keys import keys_of
from tests.support.cli import write_config

TABLE = {"name": "t", "shape": [40, 4], "lookup": {"ids": 5, "hashed": True}}
BASE = {
    "cluster": {"ps": 2, "worker": 4},
    "racks": {"a": {"uplink": "1 Gbit/s"}},
    "model": {"variables": [{"name": "first", "shape": [8], "growth": "1/month"}, TABLE]},
    "workload": {"batch_size": 2},
    "job": {"checkpoint": {"rate": "1 MB/s"}},
}
# Each dataclass, a place where a config gives its keys, and where a scenario then holds it.
PLACES = [
    (Hardware, "hardware.default", lambda s: s.cluster.ps[0].hardware),
    (Rack, "racks.a", lambda s: s.cluster.racks["a"]),
    (Transport, "transport", lambda s: s.transport),
    (Model, "model", lambda s: s.model),
    (VariableSpec, "model.variables.1", lambda s: s.model.variables[1]),
    (VariableSpec, "model.overrides.t", lambda s: s.model.variables[1]),
    (Lookup, "model.variables.1.lookup", lambda s: s.model.variables[1].lookup),
    (Lookup, "model.overrides.t.lookup", lambda s: s.model.variables[1].lookup),
    (PlacementSettings, "placement", lambda s: s.placement),
    (Workload, "workload", lambda s: s.workload),
    (Job, "job", lambda s: s.job),
    (Checkpoint, "job.checkpoint", lambda s: s.job.checkpoint),
]
# A new key needs an entry here only if it takes none of the usual values.
USUAL = ["3", "2", "0.5", "7 Gbit/s", "7 GiB", True, False, "float16", "int32", "a", "5%/month"]
SPECIAL = {
    "after": "6 months",
    "checkpoint": {"every": "1 h", "rate": "200 MB/s"},
    "colocate_with": "first",
    "device": "/job:ps/task:1",
    "from": "vgg16",
    "gradient": "x * 2",
    "input": [{"range": 8}, {"batch": 2}, {"map": "x + 1"}],
    "lookup": {"ids": 9, "zipf": 1.5},
    "optimizer": {"name": "adam", "api": "keras", "slots": 3, "beta1": 0.5},
    "overrides": {"t": {"init": 2}},
    "partitioner": {"name": "min_size", "min_shard_bytes": "8 B", "max_shards": 2},
    "strategy": {"name": "random", "seed": 7},
    "today_device": "/job:ps/task:1",
    "today_partitioner": {"name": "fixed", "num_shards": 2},
    "variables": [{"name": "other", "shape": [2]}],
}
NEED_A_FILE = {"sample", "columns", "summary"}  # tested with samples
REFUSED = {"model.overrides.t.name", "model.variables.1.lookup.ids_per_example"}  # it has `ids`
SETTLED_BY_A_PLAN = {"after", "device", "from", "overrides", "partitioner", "variables"}
SETTLED_BY_A_PLAN |= {"grow", "missing", "today_device", "today_partitioner"}
CASES = [
    pytest.param(f"{place}.{name}", key, holder, id=f"{place}.{name}")
    for declaring, place, holder in PLACES
    for name, key in keys_of(declaring).items()
    if name not in NEED_A_FILE and f"{place}.{name}" not in REFUSED
]


def changed_by(setting, key, holder, path):
    """The first scenario in which `--set` gives the key's field a new value."""
    before = getattr(holder(load_file(path)), key.field)
    choices = (
        get_args(key.kind.accepts) if key.kind and get_origin(key.kind.accepts) is Literal else []
    )
    for value in choices or ([SPECIAL[key.name]] if key.name in SPECIAL else USUAL):
        with suppress(InputError):
            changed = load_file(path, [f"{setting}={json.dumps(value)}"])
            if getattr(holder(changed), key.field) != before:
                return changed
    pytest.fail(f"no value changes {setting}")


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize("setting, key, holder", CASES)
def test_no_key_is_dropped(setting, key, holder, validator, tmp_path):
    changed = changed_by(setting, key, holder, write_config(tmp_path, BASE))
    config = json.loads(json.dumps(changed.to_dict()))
    validator.validate(config)
    assert simulator.load(config) == changed
    assert changed.vary(ps=2) == changed
    if key.name not in SETTLED_BY_A_PLAN:
        simulator.place(changed).save(tmp_path / "plan.yaml")
        saved = simulator.load(tmp_path / "plan.yaml")
        assert getattr(holder(saved), key.field) == getattr(holder(changed), key.field)
