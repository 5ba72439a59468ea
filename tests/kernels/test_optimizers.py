import numpy as np
import pytest

from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.kernels.optimizers import Optimizer
from tests.support.data import case_id, oracle_cases


def assert_state(optimizer, expected, tolerance):
    actual = {**optimizer.slots, **optimizer.powers}
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        recorded = np.array(values, actual[name].dtype)
        np.testing.assert_allclose(actual[name], recorded, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("case", oracle_cases("optimizers"), ids=case_id)
def test_every_step_gives_what_tensorflow_gave(case):
    given, dtype = case["input"], case["input"]["dtype"]
    tolerance = {"float32": 2e-6, "float64": 1e-13}[dtype]
    weights = np.array(given["initial"], dtype)
    optimizer = Optimizer(OptimizerSpec(given["optimizer"], tuple(given["hyper"].items())), weights)
    assert_state(optimizer, case["expected"]["initial_slots"], tolerance)
    for step, expected in zip(given["steps"], case["expected"]["steps"], strict=True):
        gradient = np.array(step["gradient"], dtype)
        if step["ids"] is None:
            optimizer.apply_dense(gradient)
        else:
            optimizer.apply_sparse(np.array(step["ids"]), gradient)
        np.testing.assert_allclose(weights, expected["variable"], rtol=tolerance, atol=tolerance)
        assert_state(optimizer, expected["slots"], tolerance)
