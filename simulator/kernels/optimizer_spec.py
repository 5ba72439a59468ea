"""Which optimizer, with what settings and slots: all that placing needs, without NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

# The argument names and defaults of tf.compat.v1.train. It has no default for `momentum` in
# MomentumOptimizer, nor for `learning_rate` outside Adam.
_ADAM: dict[str, float] = {"learning_rate": 0.001, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
DEFAULT_SETTINGS: Mapping[str, Mapping[str, float]] = {
    "sgd": {"learning_rate": 0.01},
    "momentum": {"learning_rate": 0.01, "momentum": 0.9, "use_nesterov": False},
    "adagrad": {"learning_rate": 0.01, "initial_accumulator_value": 0.1},
    "rmsprop": {
        "learning_rate": 0.01,
        "decay": 0.9,
        "momentum": 0.0,
        "epsilon": 1e-10,
        "centered": False,
    },
    "adam": _ADAM,
    "lazy_adam": _ADAM,
    "ftrl": {
        "learning_rate": 0.01,
        "learning_rate_power": -0.5,
        "initial_accumulator_value": 0.1,
        "l1_regularization_strength": 0.0,
        "l2_regularization_strength": 0.0,
        "l2_shrinkage_regularization_strength": 0.0,
    },
}

APIS = ("legacy", "keras")

_SLOTS = {
    "sgd": (),
    "momentum": ("momentum",),
    "adagrad": ("accumulator",),
    "rmsprop": ("rms", "momentum"),
    "adam": ("m", "v"),
    "lazy_adam": ("m", "v"),
    "ftrl": ("accum", "linear"),
}


@dataclass(frozen=True, slots=True)
class OptimizerSpec:
    """An optimizer by name; `spec["learning_rate"]` is a setting, or else its default."""

    name: str = "sgd"
    settings: tuple[tuple[str, float], ...] = ()
    api: str = "legacy"

    def __getitem__(self, setting: str) -> float:
        return dict(self.settings).get(setting, DEFAULT_SETTINGS[self.name][setting])

    @property
    def slot_names(self) -> tuple[str, ...]:
        """The arrays that it keeps beside each trainable variable, in TensorFlow's order."""
        if self.name == "rmsprop" and self["centered"]:
            return ("rms", "mg", "momentum")
        return _SLOTS[self.name]

    @property
    def rewrites_whole_table(self) -> bool:
        """Whether a sparse update touches every row, and not only the rows looked up."""
        return self.name == "adam" or (self.api == "keras" and self.name != "adagrad")

    def passes(self, sparse: bool) -> float:
        """The bytes that an update rewrites, in sizes of what it updates."""
        return 1 + len(self.slot_names)

    def temporaries(self, sparse: bool) -> float:
        """The extra copies of what it updates that an update holds at its peak."""
        return 2 if sparse and self.rewrites_whole_table else 0

    def to_dict(self) -> dict[str, object]:
        api = {} if self.api == "legacy" else {"api": self.api}
        return {"name": self.name, **api, **dict(self.settings)}
