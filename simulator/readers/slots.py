"""Optimizer state in files that record nothing but names and shapes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from simulator.readers.inventory import StoredTensor

MOVING_AVERAGE = "ExponentialMovingAverage"
# `tf.compat.v1.train` names a slot VARIABLE/OPTIMIZER; BERT's optimizer uses adam_m and adam_v.
_V1_SLOT = re.compile(
    r"(?:(?:Lazy|Proximal)?(?:N?[aA]dam(?:W|ax|Async)?|Adagrad(?:DA|Decay)?)|AdaMax|Adadelta"
    r"|Adafactor|MomentumW?|RMSProp|Ftrl|LAMB|LARS|AddSign|PowerSign)(?:Optimizer)?(?:_\d+)?"
    rf"|adam_[mv]|adafactor_(?:m|v|vr|vc)|{MOVING_AVERAGE}"
)
# Keras 2 optimizers name it OPTIMIZER/VARIABLE/SLOT, or OPTIMIZER/SLOT/VARIABLE since 2.11.
_KERAS_OPTIMIZER = re.compile(
    r"(?:training(?:_\d+)?/)?(?:SGD|Adam|AdamW|Adamax|Nadam|Adagrad|Adadelta|Adafactor|RMSprop"
    r"|Ftrl|Lion)(?:_\d+)?/(.+)"
)
_TORCH_SLOT = re.compile(r"(.+)\.(?:(?:max_)?exp_avg(?:_sq)?|momentum_buffer|square_avg)")
_V1_POWER = re.compile(r"beta[12]_power(?:_\d+)?")
_PART = re.compile(r"/part_\d+(?=/|$)")
_OUTPUT_SUFFIX = ":0"


def mark_by_name(tensors: Sequence[StoredTensor]) -> list[StoredTensor]:
    """Give TensorFlow's slots their role. A name alone is not enough: its variable must be there.

    >>> names = ["w", "w/Adam", "head/Adam"]
    >>> tensors = [StoredTensor(name, (2,), "float32") for name in names]
    >>> [each.role for each in mark_by_name(tensors)]
    ['variable', 'slot', 'variable']
    """
    by_name = {each.name.removesuffix(_OUTPUT_SUFFIX): each for each in tensors}
    own_names = _own_optimizer_names(by_name)
    return [each if each.trainable else _marked(each, by_name, own_names) for each in tensors]


def without_part(name: str) -> str:
    return _PART.sub("", name)


def as_slot(tensor: StoredTensor, of: str | None) -> StoredTensor:
    return replace(tensor, role="slot", of=of, trainable=False)


def as_optimizer_state(tensor: StoredTensor) -> StoredTensor:
    return replace(tensor, role="optimizer", of=None, trainable=False)


def owners_by_order(
    state: Sequence[StoredTensor], trained: Sequence[StoredTensor]
) -> list[StoredTensor]:
    """Roles for an optimizer's unnamed tensors: counters first, then the slots in a regular order.

    Slots come variable by variable, or kind by kind. If neither fits, they get no owner.
    """
    for kinds in range(len(state) // len(trained) if trained else 0, 0, -1):
        first = len(state) - kinds * len(trained)
        for owners in ([each for each in trained for _ in range(kinds)], list(trained) * kinds):
            pairs = list(zip(state[first:], owners, strict=True))
            if all(slot.shape == owner.shape for slot, owner in pairs):
                slots = [as_slot(slot, owner.name) for slot, owner in pairs]
                return [*map(as_unowned_state, state[:first]), *slots]
    return list(map(as_unowned_state, state))


def as_unowned_state(tensor: StoredTensor) -> StoredTensor:
    return as_slot(tensor, None) if tensor.shape else as_optimizer_state(tensor)


def _own_optimizer_names(by_name: Mapping[str, StoredTensor]) -> set[str]:
    """An optimizer can have any name. It shows as the same twin under several variables."""
    twins = Counter(
        leaf
        for name, tensor in by_name.items()
        for scope, _, leaf in [name.rpartition("/")]
        if scope in by_name and by_name[scope].shape == tensor.shape
    )
    return {leaf for leaf, count in twins.items() if count > 1}


def _marked(
    tensor: StoredTensor, by_name: Mapping[str, StoredTensor], own_names: set[str]
) -> StoredTensor:
    name = tensor.name.removesuffix(_OUTPUT_SUFFIX)
    scope, _, leaf = name.rpartition("/")
    if not tensor.shape and _V1_POWER.fullmatch(leaf):
        return as_optimizer_state(tensor)
    # A checkpoint has a split variable whole, though its slots may each be named for a shard.
    for each in (scope, without_part(scope)):
        if _V1_SLOT.fullmatch(leaf) and (owner := _owner(each, by_name, "/")):
            return as_slot(tensor, owner.name)
        if each in by_name and (leaf in own_names or each != scope):
            return as_slot(tensor, by_name[each].name)
    if (match := _TORCH_SLOT.fullmatch(name)) and (owner := _owner(match[1], by_name, ".")):
        return as_slot(tensor, owner.name)
    if match := _KERAS_OPTIMIZER.fullmatch(name):
        if owner := keras_slot_owner(match[1], by_name):
            return as_slot(tensor, owner.name)
        if not tensor.shape:
            return as_optimizer_state(tensor)
    return tensor


def keras_slot_owner(name: str, by_name: Mapping[str, StoredTensor]) -> StoredTensor | None:
    """The variable of a slot named VARIABLE/SLOT or SLOT/VARIABLE."""
    owners = name.rpartition("/")[0], name.partition("/")[2]
    return next(filter(None, map(by_name.get, [*owners, *map(without_part, owners)])), None)


def _owner(scope: str, by_name: Mapping[str, StoredTensor], separator: str) -> StoredTensor | None:
    """An optimizer that was made inside a variable scope puts that scope before its slots."""
    while scope and scope not in by_name:
        scope = scope.partition(separator)[2]
    return by_name.get(scope)
