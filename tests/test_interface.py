"""What a newcomer meets first in Python."""

import pytest

import simulator
from tests.support.data import ROOT

CONFIG = ROOT / "configs/resnet50.yaml"


@pytest.mark.parametrize("function", ["run", "predict"])
def test_an_engine_given_a_scenario_says_to_place_it(function):
    with pytest.raises(simulator.InputError, match=r"simulator\.place\(scenario\)"):
        getattr(simulator, function)(simulator.load(CONFIG))


@pytest.mark.parametrize("function", ["place", "compare", "size"])
def test_placing_a_path_says_to_load_it(function):
    with pytest.raises(simulator.InputError, match=r"simulator\.load\(config\)"):
        getattr(simulator, function)(CONFIG)
