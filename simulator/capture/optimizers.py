"""A live optimizer, as a config names it."""

from __future__ import annotations

import numbers
from dataclasses import replace
from typing import Any

from simulator.kernels.optimizer_spec import Api, OptimizerSpec

# By class, less "Optimizer" and in lower case.
_NAMES = {
    "sgd": "sgd",
    "gradientdescent": "sgd",
    "momentum": "momentum",
    "adagrad": "adagrad",
    "rmsprop": "rmsprop",
    "adam": "adam",
    "adamw": "adamw",
    "lazyadam": "lazy_adam",
    "ftrl": "ftrl",
}
_SETTINGS = {"nesterov": "use_nesterov", "beta_1": "beta1", "beta_2": "beta2", "rho": "decay"}


def known_name(optimizer: Any) -> str | None:
    classes = (each.__name__.lower().removesuffix("optimizer") for each in type(optimizer).__mro__)
    return next((_NAMES[each] for each in classes if each in _NAMES), None)


def optimizer_spec(optimizer: Any, slots: int, rewrites: bool) -> OptimizerSpec:
    """One that has no name here gets the nearest, by its slots and whether it rewrites a table."""
    api: Api = "legacy" if hasattr(optimizer, "_resource_apply_dense") else "keras"
    if name := known_name(optimizer):
        given = _settings(optimizer)
        spec = OptimizerSpec(
            "momentum" if name == "sgd" and given.get("momentum") else name, api=api
        )
        changed = {
            key: given[key] for key, usual in spec.values.items() if given.get(key, usual) != usual
        }
        spec = replace(spec, settings=tuple(changed.items()))
    else:
        spec = _nearest(api, slots, rewrites)
    usual_slots = replace(spec, is_keras_legacy=True).slot_names
    return spec if slots == len(usual_slots) else replace(spec, slots=slots)


def _nearest(api: Api, slots: int, rewrites: bool) -> OptimizerSpec:
    if slots >= 2:
        return OptimizerSpec("adam", api=api) if rewrites else OptimizerSpec("lazy_adam")
    if rewrites:
        return OptimizerSpec("momentum", api="keras")
    return OptimizerSpec("adagrad", api=api) if slots else OptimizerSpec("sgd")


def _settings(optimizer: Any) -> dict[str, float]:
    """Its plain numbers: a schedule leaves the learning rate at our default."""
    try:
        config = optimizer.get_config()
    except (AttributeError, NotImplementedError):  # tf.compat.v1.train, or a schedule of its own
        return {}
    config.pop("decay", None)  # of the learning rate; RMSprop's own is `rho`
    return {
        _SETTINGS.get(key, key): value if isinstance(value, bool) else float(f"{value:.6g}")
        for key, value in config.items()
        if isinstance(value, numbers.Real)
    }
