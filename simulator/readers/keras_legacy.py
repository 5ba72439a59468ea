"""The HDF5 layout of Keras 1 and 2, which names each weight."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from simulator.readers.inventory import Contents, Tensor
from simulator.readers.keras_config import Layer, dataset_tensor, is_chain, layers_of
from simulator.readers.keras_weights import is_learned
from simulator.readers.slots import as_slot, as_unowned_state, keras_slot_owner, owners_by_order
from simulator.readers.trainability import is_trainable

_MODELS_OWN_WEIGHTS = "top_level_model_weights"


def is_legacy(file: Any) -> bool:
    return "model_weights" in file or bool(_names(file, "layer_names"))


def read_legacy(file: Any) -> Contents:
    root = file.get("model_weights", file)
    layers = list(layers_of(json.loads(file.attrs.get("model_config", "null"))))
    by_place = {(_outermost(each).name, each.name): each for each in layers[1:]}
    groups = [each for each in [*_names(root, "layer_names"), _MODELS_OWN_WEIGHTS] if each in root]
    own = [_weight(tensor, group, by_place) for group in groups for tensor in _tensors(root[group])]
    state = _tensors(file["optimizer_weights"]) if "optimizer_weights" in file else []
    # A nested model lists its trainable weights before the others, whichever was made first.
    models = [each for each in layers if each.is_model]
    in_order = len(models) == 1 and is_chain(models[0])
    return Contents("Keras HDF5", [*own, *_optimizer_state(state, own)], in_order)


def _names(group: Any, attribute: str) -> list[str]:
    """Keras splits a list that is too long for one attribute into `name0`, `name1`, ..."""
    chunks = takewhile(group.attrs.__contains__, (f"{attribute}{i}" for i in count()))
    keys = [attribute] if attribute in group.attrs else chunks
    names = [name for key in keys for name in group.attrs[key]]
    return [name.decode() if isinstance(name, bytes) else str(name) for name in names]


def _tensors(group: Any) -> list[Tensor]:
    return [dataset_tensor(name, group[name]) for name in _names(group, "weight_names")]


def _outermost(layer: Layer) -> Layer:
    """The layer, or the nested model around it, that has a group in the file."""
    return _outermost(layer.parent) if layer.parent and layer.parent.parent else layer


def _weight(tensor: Tensor, group: str, by_place: Mapping[tuple[str, str], Layer]) -> Tensor:
    *scopes, leaf = tensor.name.removesuffix(":0").split("/")
    places = [(group, name) for name in [*reversed(scopes), group]]
    layer = next((by_place[each] for each in places if each in by_place), None)
    trainable = None
    if layer is not None:
        trainable = layer.trainable and _outermost(layer).trainable and is_learned(layer.kind, leaf)
    is_bare = not scopes and group != _MODELS_OWN_WEIGHTS
    name = f"{group}/{tensor.name}" if is_bare else tensor.name
    return replace(tensor, name=name, trainable=trainable)


def _optimizer_state(state: Sequence[Tensor], own: Sequence[Tensor]) -> list[Tensor]:
    by_name = {each.name.removesuffix(":0"): each for each in own}
    names = [each.name.removesuffix(":0").removeprefix("training/") for each in state]
    owners = [keras_slot_owner(name.partition("/")[2], by_name) for name in names]
    if not any(owners):
        return owners_by_order(state, list(filter(is_trainable, own)))
    return [
        as_slot(each, owner.name) if owner else as_unowned_state(each)
        for each, owner in zip(state, owners, strict=True)
    ]
