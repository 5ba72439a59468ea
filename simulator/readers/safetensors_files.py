"""safetensors files, from their header."""

from __future__ import annotations

import json
from pathlib import Path

from simulator.parsing.errors import InputError
from simulator.parsing.limits import check_limit
from simulator.readers.inventory import Contents, Tensor
from simulator.readers.libraries import import_library, stored_dtype
from simulator.readers.slots import mark_by_name

_LENGTH_BYTES = 8
_MAX_HEADER_BYTES = 100_000_000  # the format's own limit


def read_safetensors(path: Path) -> Contents:
    try:
        entries = _through_library(path)
    except MemoryError:
        # The library maps the whole file, which a cap on address space (`ulimit -v`) forbids.
        entries = _from_header(path)
    tensors = [
        Tensor(name, tuple(shape), stored_dtype(dtype, name)) for name, shape, dtype in entries
    ]
    return Contents("safetensors", mark_by_name(tensors), in_creation_order=False)


def _through_library(path: Path) -> list[tuple[str, list[int], str]]:
    with import_library("safetensors").safe_open(path, framework="numpy") as file:
        names = file.keys()
        views = zip(names, map(file.get_slice, names), strict=True)
        return [(name, view.get_shape(), view.get_dtype()) for name, view in views]


def _from_header(path: Path) -> list[tuple[str, list[int], str]]:
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        check_limit(header_bytes, _MAX_HEADER_BYTES, "bytes of header")
        header = json.loads(file.read(header_bytes))
    header.pop("__metadata__", None)
    data_bytes = max(each["data_offsets"][1] for each in header.values())
    if path.stat().st_size < _LENGTH_BYTES + header_bytes + data_bytes:
        raise InputError("is cut short. Copy it again.")
    return [(name, each["shape"], each["dtype"]) for name, each in sorted(header.items())]
