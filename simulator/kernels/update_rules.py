"""The arithmetic of the optimizers of tf.compat.v1.train and of Keras, in place on one block.

A rule is called as `rule(settings, gradient, spare, weights, *slots)`, with the slots in the order
of `OptimizerSpec.slot_names`. It may overwrite `spare`, and never writes `gradient`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from simulator.kernels.blocks import Array
from simulator.kernels.optimizer_spec import OptimizerSpec

# Rank-0 arrays, which a ufunc takes faster than scalars.
Settings = Mapping[str, Array]
Rule = Callable[..., None]


def rule_for(spec: OptimizerSpec) -> Rule:
    """The update that a dense gradient, or one row of a sparse one, causes."""
    if spec.api == "keras":
        return _keras_rule(spec)
    if spec.name == "momentum" and spec["use_nesterov"]:
        return _nesterov
    if spec.name == "rmsprop" and spec["centered"]:
        return _centered_rmsprop
    return _RULES[spec.name]


def _keras_rule(spec: OptimizerSpec) -> Rule:
    if spec.name in ("sgd", "momentum"):
        return _keras_nesterov if spec["use_nesterov"] else _keras_sgd
    if spec.name == "rmsprop":
        return partial(_keras_rmsprop, bool(spec["momentum"]), bool(spec["centered"]))
    return _keras_adagrad if spec.name == "adagrad" else _RULES[spec.name]


def _sgd(s: Settings, gradient: Array, spare: Array, weights: Array) -> None:
    weights -= np.multiply(gradient, s["learning_rate"], spare)


def _momentum(s: Settings, gradient: Array, spare: Array, weights: Array, velocity: Array) -> None:
    velocity *= s["momentum"]
    velocity += gradient
    _sgd(s, velocity, spare, weights)


def _nesterov(s: Settings, gradient: Array, spare: Array, weights: Array, velocity: Array) -> None:
    velocity *= s["momentum"]
    velocity += gradient
    np.multiply(velocity, s["momentum"], spare)
    spare += gradient
    _sgd(s, spare, spare, weights)


def _adagrad(s: Settings, gradient: Array, spare: Array, weights: Array, squares: Array) -> None:
    squares += np.square(gradient, spare)
    np.divide(gradient, np.sqrt(squares, spare), spare)
    _sgd(s, spare, spare, weights)


def _move_toward(average: Array, target: Array, rate: Array, spare: Array) -> None:
    np.subtract(target, average, spare)
    spare *= rate
    average += spare


def _rmsprop(
    s: Settings, gradient: Array, spare: Array, weights: Array, rms: Array, velocity: Array
) -> None:
    _move_toward(rms, np.square(gradient, spare), s["1 - decay"], spare)
    _rmsprop_step(s, gradient, np.add(rms, s["epsilon"], spare), weights, velocity)


def _centered_rmsprop(
    s: Settings,
    gradient: Array,
    spare: Array,
    weights: Array,
    rms: Array,
    mean: Array,
    velocity: Array,
) -> None:
    _move_toward(rms, np.square(gradient, spare), s["1 - decay"], spare)
    _move_toward(mean, gradient, s["1 - decay"], spare)
    np.subtract(rms, np.square(mean, spare), spare)
    spare += s["epsilon"]
    _rmsprop_step(s, gradient, spare, weights, velocity)


def _rmsprop_step(
    s: Settings, gradient: Array, variance: Array, weights: Array, velocity: Array
) -> None:
    step = np.divide(gradient, np.sqrt(variance, variance), variance)
    step *= s["learning_rate"]
    velocity *= s["momentum"]
    velocity += step
    weights -= velocity


def _adam(s: Settings, gradient: Array, spare: Array, weights: Array, m: Array, v: Array) -> None:
    _move_toward(m, gradient, s["1 - beta1"], spare)
    _move_toward(v, np.square(gradient, spare), s["1 - beta2"], spare)
    _adam_step(s, spare, weights, m, v)


def adam_coast(s: Settings, spare: Array, weights: Array, m: Array, v: Array) -> None:
    """Adam's update where the gradient is zero: the rows that a sparse step does not name."""
    m *= s["beta1"]
    v *= s["beta2"]
    _adam_step(s, spare, weights, m, v)


def _adam_step(s: Settings, spare: Array, weights: Array, m: Array, v: Array) -> None:
    np.sqrt(v, spare)
    spare += s["epsilon"]
    np.divide(m, spare, spare)
    spare *= s["corrected_rate"]
    weights -= spare


def _ftrl(
    s: Settings, gradient: Array, spare: Array, weights: Array, squares: Array, linear: Array
) -> None:
    rate, power = s["learning_rate"], -float(s["learning_rate_power"])
    l1, l2 = s["l1_regularization_strength"], s["l2_regularization_strength"]
    before = squares**power
    squares += np.square(gradient, spare)
    after = squares**power
    np.subtract(after, before, spare)
    spare /= rate
    spare -= 2 * s["l2_shrinkage_regularization_strength"]
    spare *= weights
    linear += np.subtract(gradient, spare, spare)
    after /= rate
    after += 2 * l2
    np.subtract(linear.clip(-l1, l1, spare), linear, spare)
    np.divide(spare, after, weights)
    if not after.all():  # 0 / 0, where no gradient has reached an accumulator that began at 0.
        weights[spare == 0] = 0


def _keras_sgd(s: Settings, gradient: Array, spare: Array, weights: Array, m: Array) -> None:
    """Keras folds the learning rate into the velocity."""
    m *= s["momentum"]
    _sgd(s, gradient, spare, m)
    weights += m


def _keras_nesterov(s: Settings, gradient: Array, spare: Array, weights: Array, m: Array) -> None:
    m *= s["momentum"]
    _sgd(s, gradient, spare, m)
    _sgd(s, gradient, spare, weights)
    weights += np.multiply(m, s["momentum"], spare)


def _keras_adagrad(
    s: Settings, gradient: Array, spare: Array, weights: Array, squares: Array
) -> None:
    squares += np.square(gradient, spare)
    np.sqrt(np.add(squares, s["epsilon"], spare), spare)
    _sgd(s, np.divide(gradient, spare, spare), spare, weights)


def _keras_rmsprop(
    has_momentum: bool, is_centered: bool, s: Settings, gradient: Array, spare: Array, *state: Array
) -> None:
    weights, rms = state[:2]
    _move_toward(rms, np.square(gradient, spare), s["1 - decay"], spare)
    if is_centered:
        _move_toward(state[-1], gradient, s["1 - decay"], spare)
        rms = np.subtract(rms, np.square(state[-1], spare), spare)
    variance = np.add(rms, s["epsilon"], spare)
    if has_momentum:
        _rmsprop_step(s, gradient, variance, weights, state[2])
    else:
        _sgd(s, np.divide(gradient, np.sqrt(variance, spare), spare), spare, weights)


def _adamw(s: Settings, gradient: Array, spare: Array, weights: Array, m: Array, v: Array) -> None:
    _sgd(s, np.multiply(weights, s["weight_decay"], spare), spare, weights)
    _adam(s, gradient, spare, weights, m, v)


_RULES: Mapping[str, Rule] = {
    "sgd": _sgd,
    "momentum": _momentum,
    "adagrad": _adagrad,
    "rmsprop": _rmsprop,
    "adam": _adam,
    "lazy_adam": _adam,
    "adamw": _adamw,
    "ftrl": _ftrl,
}
