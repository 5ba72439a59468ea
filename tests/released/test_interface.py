"""The first release's flags, names, arguments and documented attributes are still there."""

import inspect
import re
from operator import attrgetter
from pkgutil import resolve_name

import pytest

import simulator
from tests.released.samples import FOLDER, stored
from tests.support.cli import placesim

INTERFACE = stored("interface")
ANSWER = "to_dict to_frame warnings assumptions"
ROW = "label placement predicted measured ps workers pieces fits needed_bytes traffic_bytes step_s"
STUDY = f"{ANSWER} rows current recommended recommendation failures"


def has(value, attributes):
    return attrgetter(*attributes.split())(value)


@pytest.fixture(scope="module")
def scenario():
    return simulator.load(FOLDER / "rules_v2.yaml")


@pytest.mark.parametrize("command", INTERFACE["flags"])
@pytest.mark.slow
def test_a_command_keeps_its_flags(command):
    listed = re.findall(
        r"^\s+(?:-\w, )?(--[\w-]+)", placesim(command, "--help").stdout, re.MULTILINE
    )
    assert set(listed) >= {"--help", *INTERFACE["flags"][command]}


@pytest.mark.slow
@pytest.mark.parametrize("package", INTERFACE["names"])
def test_a_package_keeps_its_names(package):
    names = INTERFACE["names"][package]
    assert set(resolve_name(package).__all__) >= set(names)
    assert all(resolve_name(f"{package}:{name}") for name in names)


@pytest.mark.slow
@pytest.mark.parametrize("name", INTERFACE["calls"])
def test_a_call_that_worked_still_binds_alike(name):
    old = INTERFACE["calls"][name]
    new = list(inspect.signature(resolve_name(name.replace(".", ":", 1))).parameters.values())
    by_name = {each.name: each for each in new}
    for position, (argument, kind, has_default) in enumerate(old):
        if kind.startswith("VAR"):
            assert kind in {each.kind.name for each in new}
            continue
        parameter = by_name[argument] if kind == "KEYWORD_ONLY" else new[position]
        assert parameter.kind.name in (kind, "POSITIONAL_OR_KEYWORD")
        assert kind == "POSITIONAL_ONLY" or parameter.name == argument
        assert not has_default or parameter.default is not parameter.empty
    required = [e for e in new if e.default is e.empty and not e.kind.name.startswith("VAR")]
    assert len(required) <= sum(not default and "VAR" not in kind for _, kind, default in old)


def test_a_placement_keeps_its_attributes(scenario):
    has(scenario, "to_dict to_frame vary")
    placement = simulator.place(scenario.vary(ps=8), previous=simulator.place(scenario))
    has(placement, f"{ANSWER} imbalance fits save")
    has(placement.bound, "unit achieved lower gap")
    has(placement.moved, "bytes share added_bytes removed_bytes transfers")
    has(placement.locate("items", 7), "shard row device")
    has(placement.warnings[0], "code message device variable")
    assert all(isinstance(each, str) for each in placement.assumptions)
    assert {"device", "traffic_bytes"} <= set(placement.to_frame())


def test_a_strategy_is_still_told_the_same(scenario):
    def check(variables, servers):
        has(variables[0], "name shape dtype bytes stored_bytes needed_bytes traffic_bytes")
        has(variables[0], "service_s update_s pinned group")
        has(servers[0], "index bytes_per_s memory_bytes cores slowdown")
        return [0] * len(variables)

    assert simulator.place(scenario, check).to_dict()["strategy"] == "check"


def test_an_error_keeps_its_attributes():
    with pytest.raises(ValueError, match="model") as raised:
        simulator.load({"cluster": {"ps": 1, "worker": 1}})
    assert isinstance(raised.value, simulator.InputError)
    has(raised.value.problems[0], "message location")
    has(simulator.RunError("failed"), "device steps_done")


@pytest.mark.slow
def test_a_prediction_keeps_its_attributes(scenario):
    result = simulator.predict(simulator.place(scenario))
    has(result, f"{ANSWER} tasks imbalance weights_sum placement value")
    has(result.timing, "step_s worker_steps_per_s examples_per_s total_s")
    has(result.timing.phases, "pull_s compute_s push_s wait_s")
    has(result.timing.bottleneck, "code message device variable")
    has(result.details, "speedup_over_one_machine worker_steps_per_s_range")
    has(result.details.utilisation["/job:ps/task:0"], "send receive cpu")
    assert all(isinstance(each, str) for each in result.assumptions)


@pytest.mark.slow
def test_the_studies_keep_their_attributes():
    scenario = simulator.load(FOLDER / "one_variable.yaml")
    comparison, sizing = simulator.compare(scenario), simulator.size(scenario, ps=[1, 2])
    has(comparison, f"{STUDY} best speedup")
    has(sizing, f"{STUDY} smallest_fit knee worker_knees target_step_s")
    has(sizing.series[0], "workers smallest_fit knee on_target")
    for study in (comparison, sizing):
        has(study.rows[0], ROW)
        assert all(isinstance(each, str) for each in (study.recommendation, *study.assumptions))
    calibration = simulator.calibrate(comparison.current.placement, step_time="10 ms")
    has(calibration, "transport fitted measured_step_s warnings to_dict")
