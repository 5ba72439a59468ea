"""TensorFlow 1: a graph under `replica_device_setter`, with tf.compat.v1.train's optimizers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.rules.base import Rules, Scalar, Trained, slots_in_order

# Every slot is called after its optimizer, and the graph numbers the repeats.
_SLOT_NAMES = {
    "sgd": "GradientDescent",
    "momentum": "Momentum",
    "adagrad": "Adagrad",
    "rmsprop": "RMSProp",
    "adam": "Adam",
    "lazy_adam": "Adam",
    "ftrl": "Ftrl",
}


class DeviceSetterRules(Rules):
    name = "v1"
    title = "replica_device_setter"
    training_jobs = ("worker", "chief", "master")
    modes = ("sync", "async")
    has_coordinator = False
    workers_hold_variables = True
    builds_graph = True
    splits_any_axis = True
    splits_colocated = True
    keeps_single_shard = True
    routings = ("mod", "div")

    def takes_turn(self, *, pinned_job: str | None, is_colocated: bool) -> bool:
        return pinned_job in (None, "ps")

    def optimizer(self, spec: OptimizerSpec) -> OptimizerSpec:
        return spec

    def legacy_slots(self, spec: OptimizerSpec, trained: Trained) -> Iterator[tuple[int, str]]:
        for index, _ in slots_in_order(spec, trained):
            yield index, f"{trained[index]}/{_SLOT_NAMES[spec.name]}"

    def legacy_scalars(self, spec: OptimizerSpec, trained: Trained) -> Sequence[Scalar]:
        if spec.name not in ("adam", "lazy_adam"):
            return ()
        first = min(trained, key=lambda index: f"{trained[index]}:0")  # by tensor name
        return Scalar("beta1_power", "float32", first), Scalar("beta2_power", "float32", first)
