"""Keras's layers: what a model's config says of them, and the weights of the built-in ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product
from typing import Any

from simulator.parsing.shapes import Shape
from simulator.readers.inventory import StoredTensor
from simulator.readers.libraries import stored_dtype

_MOVING = ("moving_mean", "moving_variance")
_WEIGHTS = {
    r"(?:einsum_|\w+_)?dense|(?:depthwise_)?conv\dd(?:_transpose)?": ("kernel", "bias"),
    r"separable_conv\dd": ("depthwise_kernel", "pointwise_kernel", "bias"),
    r"embedding": ("embeddings",),
    r"batch_normalization": ("gamma", "beta", *_MOVING),
    r"(?:layer|group)_normalization": ("gamma", "beta"),
    r"rms_normalization": ("scale",),
    r"normalization": ("mean", "variance", "count"),
    r"p_re_lu": ("alpha",),
    r"(?:\w+_)?cell|lstm|gru|simple_rnn|bidirectional": ("kernel", "recurrent_kernel", "bias"),
    r"multi_head_attention|group(?:ed)?_query_attention|time_distributed": ("kernel", "bias"),
}
WEIGHT_NAMES = frozenset(name for names in _WEIGHTS.values() for name in names)
_GATES = (4, 3, 1)  # of an LSTM, a GRU and a SimpleRNN
_SWITCHES = {"gamma": "scale", "beta": "center"}


@dataclass(frozen=True)
class Layer:
    kind: str
    """The class, in snake case."""
    settings: Mapping[str, Any]
    path: str
    """Where Keras 3 files its weights, such as `layers/dense_1`."""
    parent: Layer | None

    @property
    def name(self) -> str:
        return str(self.settings.get("name", ""))

    @property
    def trainable(self) -> bool:
        return bool(self.settings.get("trainable", True))

    @property
    def is_model(self) -> bool:
        return isinstance(self.settings.get("layers"), list)


def layers_of(config: Any, path: str = "", parent: Layer | None = None) -> Iterator[Layer]:
    """The model, and then every layer in it, in the model's order."""
    if not isinstance(config, dict) or "class_name" not in config:
        return
    settings = config.get("config") or {}
    settings = {"layers": settings} if isinstance(settings, list) else settings
    layer = Layer(_snake_case(config["class_name"]), settings, path, parent)
    yield layer
    seen: Counter[str] = Counter()
    for child in settings["layers"] if layer.is_model else []:
        if isinstance(child, dict) and "class_name" in child:
            kind = _snake_case(child["class_name"])
            numbered = f"{kind}_{seen[kind]}" if seen[kind] else kind
            seen[kind] += 1
            yield from layers_of(child, f"{path}/layers/{numbered}".removeprefix("/"), layer)


def is_chain(model: Layer) -> bool:
    """Whether the layers can only have been built in the order listed.

    A functional model lists them by depth, which says nothing of which branch was written first.
    """
    listed = [each for each in model.settings["layers"] if "inbound_nodes" in each]
    names = {each["name"] for each in listed}
    return all(
        names.intersection(_strings(layer["inbound_nodes"])) >= {previous["name"]}
        for previous, layer in pairwise(listed)
        if layer["inbound_nodes"]
    )


def dataset_tensor(name: str, dataset: Any) -> StoredTensor:
    """HDF5 has no bfloat16, so Keras stores opaque pairs of bytes."""
    dtype = dataset.dtype
    is_bfloat16 = dtype.kind == "V" and dtype.itemsize == 2
    known = "bfloat16" if is_bfloat16 else "string" if dtype.kind in "OS" else dtype.name
    return StoredTensor(name, tuple(dataset.shape), stored_dtype(known, name))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _snake_case(class_name: str) -> str:
    """
    >>> [_snake_case(name) for name in ("Conv2DTranspose", "LSTM", "Custom>MyLayer")]
    ['conv2d_transpose', 'lstm', 'my_layer']
    """
    words = re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", class_name.rpartition(">")[2])
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", words).lower()


def usual_weights(kind: str) -> tuple[str, ...]:
    return next((names for kinds, names in _WEIGHTS.items() if re.fullmatch(kinds, kind)), ())


def is_learned(kind: str, weight: str) -> bool | None:
    """Whether a trainable layer learns this weight; None if the layer or weight is not Keras's."""
    if weight not in usual_weights(kind):
        return None
    return kind != "normalization" and weight not in _MOVING


def weight_names(
    kind: str, settings: Mapping[str, Any], shapes: Sequence[Shape]
) -> Sequence[str] | None:
    """Names for a layer's weights, from its class, or else from a telling pattern of shapes."""
    names = [each for each in usual_weights(kind) if settings.get(_SWITCHES.get(each, ""), True)]
    if kind == "batch_normalization" and 2 <= len(shapes) <= len(names):
        return names[-len(shapes) :]
    if len(shapes) == len(names) or (len(shapes) + 1 == len(names) and names[-1] == "bias"):
        return names[: len(shapes)]
    if list(shapes) == [(settings.get("input_dim"), settings.get("output_dim"))]:
        return ("embeddings",)  # of a subclass
    if len(shapes) == 2 and len(shapes[0]) > 1 and shapes[1] == shapes[0][-1:]:
        return "kernel", "bias"
    if len(shapes) == 4 and len(set(shapes)) == 1 and len(shapes[0]) == 1:
        return usual_weights("batch_normalization")
    return None


def shard_counts(kind: str, settings: Mapping[str, Any], shapes: Sequence[Shape]) -> list[int]:
    """tf_keras files the shards of a layer's weights in one list. How many does each weight have?

    >>> shard_counts("lstm_cell", {}, [(3, 8), (2, 8), (1, 8), (1, 8), (8,)])
    [2, 2, 1]
    >>> shard_counts("cell", {}, [(5, 12), (2, 12), (2, 12), (2, 12)])
    [1, 2, 1]
    """
    names = [each for each in usual_weights(kind) if settings.get(_SWITCHES.get(each, ""), True)]
    whole = [1] * len(shapes)
    if not names or not all(shapes):
        return whole
    if kind.endswith("normalization"):  # its weights have one shape, and so are split alike
        is_split = settings and not len(shapes) % len(names)
        return [len(shapes) // len(names)] * len(names) if is_split else whole
    counts = [len(list(run)) for _, run in groupby(shapes, key=lambda shape: shape[1:])]
    if "recurrent_kernel" in names:
        return (_recurrent_shard_counts(shapes) if len(shapes) > len(names) else None) or whole
    return counts if len(counts) <= len(names) else whole


def _recurrent_shard_counts(shapes: Sequence[Shape]) -> list[int] | None:
    """Both kernels have a column for each gate of each unit, and the second a row for each unit."""
    rows = [shape[0] for shape in shapes if len(shape) == 2]
    # A GRU's bias is a matrix of two rows.
    biases = len(shapes) - len(rows) or {2: 1, 1: 2}.get(rows[-1], 0)
    kernels = rows[: len(shapes) - biases]
    for gates, first in product(_GATES, range(1, len(kernels))):
        if gates * sum(kernels[first:]) == shapes[0][1]:
            return [count for count in (first, len(kernels) - first, biases) if count]
    return None
