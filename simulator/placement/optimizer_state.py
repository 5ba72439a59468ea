"""The variables that an optimizer adds: slots beside each shard, and a few scalars."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simulator.config.scenario import Scenario
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.placement.shards import Shard

_V1_SLOT_NAMES = {
    "momentum": "Momentum",
    "adagrad": "Adagrad",
    "rmsprop": "RMSProp",
    "adam": "Adam",
    "lazy_adam": "Adam",
    "ftrl": "Ftrl",
}
# tf_keras.optimizers.legacy makes a variable of each hyperparameter, in alphabetical order.
_V2_HYPERPARAMETERS = {
    "sgd": "decay learning_rate momentum",
    "momentum": "decay learning_rate momentum",
    "adagrad": "decay learning_rate",
    "rmsprop": "decay learning_rate momentum rho",
    "adam": "beta_1 beta_2 decay learning_rate",
    "lazy_adam": "beta_1 beta_2 decay learning_rate",
    "ftrl": "beta decay l1_regularization_strength l2_regularization_strength learning_rate "
    "learning_rate_power",
}


@dataclass(frozen=True, slots=True)
class Scalar:
    """A step counter, a hyperparameter, or one of Adam's powers."""

    name: str
    dtype: str
    beside: int | None
    """The index of the shard that it lives with; None if it takes a turn of its own."""

    @property
    def bytes(self) -> int:
        return ITEM_BYTES[self.dtype]


def slot_suffixes(scenario: Scenario) -> tuple[str, ...]:
    """What follows a trainable shard's name in the name of each of its slots."""
    optimizer = scenario.workload.optimizer
    if scenario.placement.rules == "v1":
        return tuple(_V1_SLOT_NAMES[optimizer.name] for _ in optimizer.slot_names)
    if optimizer.name == "rmsprop":
        extra = {"momentum": optimizer["momentum"], "mg": optimizer["centered"]}
        return ("rms", *(name for name, is_used in extra.items() if is_used))
    return ("accumulator", "linear") if optimizer.name == "ftrl" else optimizer.slot_names


def slots(scenario: Scenario, shards: Sequence[Shard]) -> Iterator[tuple[int, str]]:
    """Each slot's shard index and suffix, in the order that TensorFlow creates them."""
    trainable = [index for index, shard in enumerate(shards) if shard.variable.trainable]
    suffixes = slot_suffixes(scenario)
    if scenario.placement.rules == "v2" and scenario.workload.optimizer.name != "ftrl":
        return ((index, suffix) for suffix in suffixes for index in trainable)
    return ((index, suffix) for index in trainable for suffix in suffixes)


def scalars(scenario: Scenario, shards: Sequence[Shard]) -> tuple[Scalar, ...]:
    optimizer = scenario.workload.named_optimizer
    trainable = [index for index, shard in enumerate(shards) if shard.variable.trainable]
    if optimizer is None or not trainable:
        return ()
    if scenario.placement.rules == "v2":
        names = _V2_HYPERPARAMETERS[optimizer.name].split()
        return (Scalar("iter", "int64", None), *(Scalar(name, "float32", None) for name in names))
    if optimizer.name not in ("adam", "lazy_adam"):
        return ()
    first = min(trainable, key=lambda index: f"{shards[index].name}:0")  # by tensor name
    return Scalar("beta1_power", "float32", first), Scalar("beta2_power", "float32", first)
