"""The changes that `compare` advises, made to real programs: each does what its row predicts."""

import pytest

import simulator
from simulator.studies.changes import program_changes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_timing")]


@pytest.fixture(scope="module")
def recipes():
    from tests.capture import recipe_programs

    return recipe_programs


def placed(build):
    return simulator.place(simulator.capture(build))


@pytest.mark.parametrize(
    "program, code",
    [
        ("repeated_ids", "dedup"),
        ("padded_ids", "padding"),
        ("full_precision", "float16"),
        ("regularized_table", "whole_table"),
        ("keras_3_table", "whole_table"),
        ("shared_layer", "repeated_reads"),
        ("looped_weight", "repeated_reads"),
        ("frozen_trunk", "frozen_weights"),
    ],
)
def test_the_changed_program_sends_what_was_predicted(recipes, program, code):
    build = getattr(recipes, program)
    before, after = placed(lambda: build(changed=False)), placed(lambda: build(changed=True))
    (change,) = (each for each in program_changes(before) if each.code == code)
    assert change.traffic_saved > 0.2
    assert after.ps_loads[0].traffic_bytes == pytest.approx(change.trial.traffic_bytes, rel=0.03)


def test_a_mixed_precision_policy_alone_narrows_nothing(recipes):
    scenario = simulator.capture(recipes.mixed_policy)
    assert scenario.workload.wire_dtype is None
    assert "captured_some_casts" not in {each.code for each in scenario.model.warnings}


def test_a_cast_of_the_pull_alone_is_reported(recipes):
    scenario = simulator.capture(lambda: recipes.full_precision(changed=True, back_on_ps=False))
    assert scenario.workload.wire_dtype is None
    assert "captured_some_casts" in {each.code for each in scenario.model.warnings}
