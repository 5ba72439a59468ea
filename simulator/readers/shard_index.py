"""A model saved in several safetensors or PyTorch files, through the index that lists them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from simulator.parsing.errors import InputError, Location, quoted
from simulator.parsing.files import read_text
from simulator.readers.inventory import Contents, some
from simulator.readers.safetensors_files import read_safetensors
from simulator.readers.torch_files import read_torch


def read_shard_index(path: Path) -> Contents:
    files_by_tensor = read_weight_map(path)
    files = shard_files(path, files_by_tensor.values())
    parts = [(read_safetensors if e.suffix == ".safetensors" else read_torch)(e) for e in files]
    tensors = [tensor for part in parts for tensor in part.tensors]
    if files[0].suffix == ".safetensors":
        found = {each.name for each in tensors}
        if missing := [name for name in files_by_tensor if name not in found]:
            raise InputError(f"lists {some(missing)}, which no shard holds. Copy the model again.")
    return Contents(
        f"{parts[0].format}, sharded",
        tensors,
        all(part.in_creation_order for part in parts),
        list(dict.fromkeys(each for part in parts for each in part.assumptions)),
    )


def read_weight_map(path: Path) -> dict[str, str]:
    index = json.loads(read_text(path))
    if not (isinstance(index, dict) and isinstance(index.get("weight_map"), dict)):
        raise InputError("has no `weight_map`. Give the index that was saved with the shards.")
    if not index["weight_map"]:
        raise InputError("lists no tensors. Save the model again.")
    return dict(index["weight_map"])


def shard_files(index: Path, names: Iterable[str]) -> list[Path]:
    files = [index.parent / name for name in sorted(set(names))]
    for file in files:
        if not file.is_file():
            message = f"lists {quoted(file.name)}, which is not beside it. Copy that shard too."
            raise InputError(message, Location(str(index)))
    return files
