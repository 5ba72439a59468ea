import tracemalloc

import numpy as np
import pytest

from simulator.kernels.optimizer_spec import SETTINGS_BY_API, OptimizerSpec
from simulator.kernels.optimizers import Optimizer
from tests.kernels.keras_optimizers import KERAS_SPECS, in_keras
from tests.support.data import case_id, oracle_cases

pytestmark = pytest.mark.filterwarnings("error:.*encountered:RuntimeWarning")

SPECS = {name: OptimizerSpec(name) for name in SETTINGS_BY_API["legacy"]} | {
    "nesterov": OptimizerSpec("momentum", (("use_nesterov", True),)),
    "centered": OptimizerSpec("rmsprop", (("centered", True), ("momentum", 0.5))),
    "tuned_ftrl": OptimizerSpec(
        "ftrl",
        (
            ("learning_rate_power", -0.7),
            ("l1_regularization_strength", 0.5),
            ("l2_regularization_strength", 0.2),
            ("l2_shrinkage_regularization_strength", 0.1),
        ),
    ),
}
TENSORFLOW_CLASSES = {
    "sgd": "GradientDescentOptimizer",
    "momentum": "MomentumOptimizer",
    "adagrad": "AdagradOptimizer",
    "rmsprop": "RMSPropOptimizer",
    "adam": "AdamOptimizer",
    "ftrl": "FtrlOptimizer",
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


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


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SPECS if name != "lazy_adam"])
def test_many_blocks_and_hot_rows_agree_with_live_tensorflow(name):
    import tensorflow as tf

    spec, weights = SPECS[name], normal(3000, 5, 7)
    variable, ours = tf.Variable(weights.copy()), Optimizer(spec, weights)
    theirs = getattr(tf.compat.v1.train, TENSORFLOW_CLASSES[spec.name])(**spec.values)
    rows = np.random.default_rng(0).zipf(1.1, 6000) % 3000
    dense, sparse = normal(3000, 5, 7, seed=1), normal(6000, 5, 7, seed=2)
    dense.flags.writeable = sparse.flags.writeable = False
    for scale in 1.0, 0.25:
        ours.apply_sparse(rows, sparse, gradient_scale=scale)
        slices = tf.IndexedSlices(tf.constant(sparse * scale), tf.constant(rows), variable.shape)
        theirs.apply_gradients([(slices, variable)])
        ours.apply_dense(dense, gradient_scale=scale)
        theirs.apply_gradients([(tf.constant(dense * scale), variable)])
    np.testing.assert_allclose(weights, variable.numpy(), rtol=1e-9, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("spec", KERAS_SPECS, ids=str)
def test_the_keras_api_agrees_with_live_keras(spec):
    import tensorflow as tf

    weights = normal(300, 7).astype(np.float32)
    variable, ours, theirs = tf.Variable(weights.copy()), Optimizer(spec, weights), in_keras(spec)
    for step in range(3):
        rows = np.random.default_rng(step).zipf(1.3, 200) % 300
        dense, sparse = (normal(count, 7, seed=step).astype(np.float32) for count in (300, 200))
        ours.apply_sparse(rows, sparse)
        slices = tf.IndexedSlices(tf.constant(sparse), tf.constant(rows), tf.shape(variable))
        theirs.apply_gradients([(slices, variable)])
        ours.apply_dense(dense)
        theirs.apply_gradients([(tf.constant(dense), variable)])
    np.testing.assert_allclose(weights, variable.numpy(), rtol=2e-5, atol=2e-6)
    for mine, real in zip(ours.slots.values(), theirs.variables[1:], strict=True):
        np.testing.assert_allclose(mine, real.numpy(), rtol=2e-5, atol=2e-6 * abs(mine).max())


def test_lazy_adam_is_adam_on_the_named_rows_alone():
    start = normal(4, 3)
    lazy = Optimizer(SPECS["lazy_adam"], start.copy())
    early, late = (Optimizer(SPECS["adam"], start[row].copy()) for row in (0, 2))
    first, second = normal(1, 3, seed=1), normal(1, 3, seed=2)
    lazy.apply_sparse(np.array([0]), first)
    lazy.apply_sparse(np.array([2]), second)
    early.apply_dense(first[0])
    late.apply_dense(np.zeros(3))  # The powers advance for every row.
    late.apply_dense(second[0])
    np.testing.assert_array_equal(lazy.weights, [early.weights, start[1], late.weights, start[3]])


@pytest.mark.parametrize("name", SPECS)
def test_no_rows_moves_the_weights_only_under_adam(name):
    optimizer, twin = (Optimizer(SPECS[name], normal(4, 3)) for _ in range(2))
    for each in optimizer, twin:
        each.apply_dense(normal(4, 3, seed=1))
    optimizer.apply_sparse(np.array([], int), np.empty((0, 3)))
    if name == "adam":
        twin.apply_dense(np.zeros((4, 3)))
    np.testing.assert_allclose(optimizer.weights, twin.weights, rtol=1e-14)
    assert optimizer.powers.get("beta1_power", 0.729) == pytest.approx(0.729)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", SPECS)
def test_half_floats_round_one_float32_step(name, dtype):
    start, gradient = normal(6, 3).astype(dtype), normal(6, 3, seed=1).astype(dtype)
    gradient[0] = 0  # In float16 arithmetic, epsilon would vanish and this row would be 0 / 0.
    wide = Optimizer(SPECS[name], start.astype(np.float32))
    dense, sparse = (Optimizer(SPECS[name], start.copy()) for _ in range(2))
    for slot, values in dense.slots.items():
        assert values.dtype == dtype
        wide.slots[slot][...] = values
    wide.apply_dense(gradient.astype(np.float32))
    dense.apply_dense(gradient)
    sparse.apply_sparse(np.arange(6), gradient)
    assert np.isfinite(wide.weights).all()
    for optimizer in dense, sparse:
        assert optimizer.weights.tolist() == wide.weights.astype(dtype).tolist()


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize("view", [np.s_[0, 0, ...], np.s_[:0], np.s_[:, :0], np.s_[::2, ::-1]])
def test_rank_zero_empty_and_strided_weights_are_updated_in_place(name, view):
    start, gradient = normal(4, 3), normal(4, 3, seed=1)
    whole, expected = Optimizer(SPECS[name], start.copy()), start.copy()
    whole.apply_dense(gradient)
    expected[view] = whole.weights[view]
    Optimizer(SPECS[name], start[view]).apply_dense(gradient[view])
    np.testing.assert_allclose(start, expected, rtol=1e-14)


def test_ftrl_from_an_empty_accumulator_gives_zero_and_not_nan():
    optimizer = Optimizer(OptimizerSpec("ftrl", (("initial_accumulator_value", 0.0),)), np.ones(2))
    optimizer.apply_dense(np.zeros(2))
    assert optimizer.weights.tolist() == [0, 0]


@pytest.mark.parametrize("name", ["adam", "tuned_ftrl"])
def test_an_update_makes_no_full_size_temporary(name):
    optimizer = Optimizer(SPECS[name], np.ones((1 << 17, 64), np.float32))
    gradient = np.ones_like(optimizer.weights)
    tracemalloc.start()
    optimizer.apply_dense(gradient, gradient_scale=0.5)
    optimizer.apply_sparse(np.arange(100), gradient[:100])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < gradient.nbytes / 4


def test_a_bad_gradient_changes_nothing():
    optimizer = Optimizer(SPECS["adam"], np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"needs \(2, 3\)"):
        optimizer.apply_dense(np.ones(3))
    for row in -1, 2:
        with pytest.raises(IndexError, match="among the 2"):
            optimizer.apply_sparse(np.array([0, row]), np.ones((2, 3)))
    assert (optimizer.weights == 1).all()
    assert optimizer.powers["beta1_power"] == np.float32(0.9)
