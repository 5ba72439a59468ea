"""The weights of Keras's own layers, which Keras 3 files by position alone."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from simulator.parsing.shapes import Shape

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
_SWITCHES = {"gamma": "scale", "beta": "center"}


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
    if len(shapes) == 2 and len(shapes[0]) > 1 and shapes[1] == shapes[0][-1:]:
        return "kernel", "bias"
    if len(shapes) == 4 and len(set(shapes)) == 1 and len(shapes[0]) == 1:
        return usual_weights("batch_normalization")
    return None
