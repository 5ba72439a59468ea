"""Stand-ins for `tf.contrib.training`, for `replica_device_setter(ps_strategy=...)`.

They read only an op's attributes, so they work without importing TensorFlow.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from strategies.heuristics import task_by_hash

_STRING_BYTES = 8  # TensorFlow 1 weighs a string as a pointer; TensorFlow 2 gives it no size


class RandomStrategy:
    """Picks a ps task by hashing the op's name, so that every worker picks the same one."""

    def __init__(self, num_ps_tasks: int, seed: int = 0) -> None:
        self._num_tasks = _checked(num_ps_tasks)
        self._seed = seed

    def __call__(self, op: Any) -> int:
        return task_by_hash(op.name, self._seed, self._num_tasks)


class GreedyLoadBalancingStrategy:
    """Picks the ps task with the least load so far, as `load_fn` weighs each op."""

    def __init__(self, num_tasks: int, load_fn: Callable[[Any], float]) -> None:
        self._loads = [0.0] * _checked(num_tasks)
        self._load_fn = load_fn

    def __call__(self, op: Any) -> int:
        task = self._loads.index(min(self._loads))
        self._loads[task] += self._load_fn(op)
        return task


def byte_size_load_fn(op: Any) -> int:
    """The bytes of the variable that `op` makes, be it a ref or a resource variable."""
    if len(op.outputs) != 1:
        raise ValueError(f"Op {op.name} must have a single output, but has {len(op.outputs)}.")
    dtype, shape = op.outputs[0].dtype, op.outputs[0].shape
    # A resource variable's output is only a handle: its own type and shape are attributes.
    if op.type == "VarHandleOp":
        dtype = op.get_attr("dtype")
    if op.type == "VarHandleOp" or not shape.is_fully_defined():
        shape = type(shape)(op.get_attr("shape"))
    if not shape.is_fully_defined():
        raise ValueError(f"Op {op.name} has the open shape {shape}, so its size is unknown.")
    item_bytes = _STRING_BYTES if dtype.base_dtype.name == "string" else dtype.base_dtype.size
    return int(math.prod(shape.as_list()) * item_bytes)


def _checked(num_tasks: int) -> int:
    if num_tasks < 1:
        raise ValueError(f"There must be at least one ps task, but {num_tasks} was given.")
    return num_tasks
