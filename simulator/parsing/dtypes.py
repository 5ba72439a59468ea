"""Element types: their sizes, and the spellings of TensorFlow, PyTorch and safetensors."""

from __future__ import annotations

import re

from simulator.parsing.errors import InputError, did_you_mean, quoted

ITEM_BYTES = {
    "float32": 4,
    "float16": 2,
    "bfloat16": 2,
    "float64": 8,
    "int8": 1,
    "int16": 2,
    "int32": 4,
    "int64": 8,
    "uint8": 1,
    "uint16": 2,
    "uint32": 4,
    "uint64": 8,
    "bool": 1,
    "complex64": 8,
    "complex128": 16,
    "float8_e4m3fn": 1,
    "float8_e5m2": 1,
    "float8_e4m3fnuz": 1,
    "float8_e5m2fnuz": 1,
    "float8_e8m0fnu": 1,
    "string": 8,  # a pointer, as TensorFlow 1's byte_size_load_fn weighs it
}

_ALIASES = {
    "float": "float32",
    "single": "float32",
    "double": "float64",
    "half": "float16",
    "bf16": "bfloat16",
    "long": "int64",
    "boolean": "bool",
    "c64": "complex64",
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "f8_e4m3fnuz": "float8_e4m3fnuz",
    "f8_e5m2fnuz": "float8_e5m2fnuz",
    "f8_e8m0": "float8_e8m0fnu",
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_DECORATION = re.compile(r"^(?:<dtype: ?'|(?:tf|torch|np|numpy|jnp)\.|dt_)|(?:_ref)?(?:'>)?$")


def parse_dtype(value: object) -> str:
    """The NumPy-style name of a type.

    >>> [parse_dtype(text) for text in ("float32_ref", "DT_FLOAT", "F32", "torch.half", "bf16")]
    ['float32', 'float32', 'float32', 'float16', 'bfloat16']
    """
    name = str(getattr(value, "__name__", value))
    if name not in ITEM_BYTES:
        name = _DECORATION.sub("", name.strip().lower())
        name = _ALIASES.get(name, name)
    if name not in ITEM_BYTES:
        raise InputError(f"{quoted(value)} is not a known dtype. {did_you_mean(name, ITEM_BYTES)}")
    return name


def is_float(dtype: str) -> bool:
    return "float" in dtype
