"""safetensors files, from their header."""

from __future__ import annotations

from pathlib import Path

from simulator.readers.inventory import Contents, Tensor
from simulator.readers.libraries import import_library, stored_dtype
from simulator.readers.slots import mark_by_name


def read_safetensors(path: Path) -> Contents:
    with import_library("safetensors").safe_open(path, framework="numpy", backend="pread") as file:
        views = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        tensors = [
            Tensor(name, tuple(view.get_shape()), stored_dtype(view.get_dtype(), name))
            for name, view in views.items()
        ]
    return Contents("safetensors", mark_by_name(tensors), in_creation_order=False)
