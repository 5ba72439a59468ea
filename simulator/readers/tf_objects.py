"""TensorFlow 2's object-based naming, where a tensor's path shows what owns it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from simulator.finding import Finding
from simulator.readers.inventory import StoredTensor, finding_about, natural_order, repeated
from simulator.readers.slots import (
    as_slot,
    as_unowned_state,
    keras_slot_owner,
    mark_by_name,
)

SLOT_MARK = "/.OPTIMIZER_SLOT/"
_BOOKKEEPING = re.compile(
    r"(?:^|/)(?:save_counter$|keras_api/metrics/|_(?:compile_)?metrics/|_loss_tracker/"
    r"|_?(?:seed|random)_generators?/|_(?:train|test|predict)_counter$)"
)
_RANDOM_STATE = re.compile(r"seed_generator_state(?:_\d+)?$")
# Keras 3 reaches a model's weights soonest through its optimizer's list of them.
_TRAINED = re.compile(r"(?:^|/)_trainable_variables/\d+$")


def classify_objects(
    by_path: Mapping[str, StoredTensor],
) -> tuple[list[StoredTensor], list[Finding]]:
    """Each tensor with its role, and what was left out."""
    left_out = [
        path
        for path, tensor in by_path.items()
        if _BOOKKEEPING.search(path) or _RANDOM_STATE.search(tensor.name)
    ]
    kept = _with_distinct_names({path: by_path[path] for path in by_path.keys() - set(left_out)})
    optimizers = _optimizer_paths(kept)
    paths = sorted(kept, key=natural_order)
    state = {path for path in paths if _is_state(path, optimizers)}
    own = mark_by_name([_own(path, kept[path], optimizers) for path in paths if path not in state])
    by_name = {each.name: each for each in own}
    by_flat_name = {each.name.replace("/", "_"): each for each in own}
    slots = [_state(path, kept, by_name, by_flat_name) for path in paths if path in state]
    return [*own, *slots], finding_about("bookkeeping_left_out", left_out)


def _with_distinct_names(by_path: Mapping[str, StoredTensor]) -> dict[str, StoredTensor]:
    """Eager variables need no name, and many are just `Variable`. Their paths tell them apart."""
    vague = {"", "Variable", "ShardedVariable", *repeated(each.name for each in by_path.values())}
    return {
        path: replace(tensor, name=path) if tensor.name in vague else tensor
        for path, tensor in by_path.items()
    }


def _optimizer_paths(by_path: Mapping[str, StoredTensor]) -> tuple[str, ...]:
    """Objects that own slots or an optimizer's step counter, as prefixes of paths."""
    found = set()
    for path in by_path:
        parent = path[: path.rfind("/") + 1]
        leaf = path.removeprefix(parent)
        if SLOT_MARK in path:
            escaped = path.partition(SLOT_MARK)[2].partition("/")[0]
            found.add(re.sub(r"\.([.S])", lambda m: "/" if m[1] == "S" else ".", escaped) + "/")
        elif leaf == "_iterations" or (leaf == "iter" and f"{parent}decay" in by_path):
            found.add(parent)
    return tuple(found)


def _is_state(path: str, optimizers: tuple[str, ...]) -> bool:
    return SLOT_MARK in path or (path.startswith(optimizers) and not _TRAINED.search(path))


def _own(path: str, tensor: StoredTensor, optimizers: tuple[str, ...]) -> StoredTensor:
    return replace(tensor, trainable=True) if path.startswith(optimizers) else tensor


def _state(
    path: str,
    by_path: Mapping[str, StoredTensor],
    by_name: Mapping[str, StoredTensor],
    by_flat_name: Mapping[str, StoredTensor],
) -> StoredTensor:
    tensor = by_path[path]
    if SLOT_MARK in path:
        owner = by_path.get(path.partition(SLOT_MARK)[0])
        return as_slot(tensor, owner.name if owner else None)
    name = tensor.name.partition("/")[2]
    owner = (
        keras_slot_owner(name, by_name)
        or keras_slot_owner(tensor.name, by_name)
        or _keras3_slot_owner(tensor.name.rpartition("/")[2], by_flat_name)
    )
    return as_slot(tensor, owner.name) if owner else as_unowned_state(tensor)


def _keras3_slot_owner(name: str, by_flat_name: Mapping[str, StoredTensor]) -> StoredTensor | None:
    """Keras 3 calls a slot of `dense/kernel` something like `dense_kernel_momentum`."""
    while name and name not in by_flat_name:
        name = name.rpartition("_")[0]
    return by_flat_name.get(name)
