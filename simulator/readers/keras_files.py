"""Keras files, opened with h5py alone: loading one through Keras can run code from it."""

from __future__ import annotations

import io
import json
import struct
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import IO, Any

from simulator.parsing.errors import InputError
from simulator.parsing.files import read_text
from simulator.parsing.limits import MAX_TEXT_FILE_BYTES, check_limit
from simulator.readers.inventory import Contents, StoredTensor, is_trainable
from simulator.readers.keras_layers import Layer, dataset_tensor, is_chain, is_learned, layers_of
from simulator.readers.keras_positional import read_groups, read_positional
from simulator.readers.libraries import import_library
from simulator.readers.optimizers import compiled_optimizer
from simulator.readers.safetensors_files import read_weight_map, shard_files
from simulator.readers.shards import mark_shards
from simulator.readers.slots import as_slot, as_unowned_state, keras_slot_owner, owners_by_order

_WEIGHTS, _CONFIG = "model.weights.h5", "config.json"
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field
_MODELS_OWN_WEIGHTS = "top_level_model_weights"


def read_keras(path: Path) -> Contents:
    h5py = import_library("h5py")
    with path.open("rb") as stream:
        if stream.read(2) == b"PK":
            return _read_archive(stream, h5py)
        with h5py.File(stream) as file:
            if _is_legacy(file):
                return _read_legacy(file)
            return _read_weights([file], _config_beside(path))


def read_shards(index: Path) -> Contents:
    """Weights that `save_weights(max_shard_size=...)` spread over several files."""
    h5py = import_library("h5py")
    listed = read_weight_map(index).values()
    names = [name for each in listed for name in (each if isinstance(each, list) else [each])]
    files = (h5py.File(each) for each in shard_files(index, names))
    return _read_weights(files, _config_beside(index))


def _read_weights(files: Iterable[Any], config: Any) -> Contents:
    groups = read_groups(files)
    # tf_keras writes this layout too, but without the layers' names.
    is_keras_3 = any(each.name for each in groups.values()) or '"batch_shape"' in json.dumps(config)
    return read_positional(groups, config, is_keras_3)


def _config_beside(weights: Path) -> Any:
    """A model saved with `zipped=False` is a folder of the files that an archive would hold."""
    config = weights.with_name(_CONFIG)
    is_unzipped = weights.name.startswith("model.weights.") and config.is_file()
    return json.loads(read_text(config)) if is_unzipped else None


def _read_archive(stream: IO[bytes], h5py: Any) -> Contents:
    with zipfile.ZipFile(stream) as archive:
        if not {_WEIGHTS, _CONFIG} <= set(archive.namelist()):
            raise InputError(f"is a zip file without {_WEIGHTS} and {_CONFIG}. Give a Keras model.")
        check_limit(archive.getinfo(_CONFIG).file_size, MAX_TEXT_FILE_BYTES, f"bytes of {_CONFIG}")
        config = json.loads(archive.read(_CONFIG))
        member = archive.getinfo(_WEIGHTS)
        is_stored = member.compress_type == zipfile.ZIP_STORED
        with h5py.File(
            _StoredMember(stream, member) if is_stored else archive.open(member)
        ) as file:
            return _read_weights([file], config)


class _StoredMember(io.RawIOBase):
    """An uncompressed member, read in place. To seek, zipfile would read all that it passes."""

    def __init__(self, archive: IO[bytes], member: zipfile.ZipInfo) -> None:
        archive.seek(member.header_offset)
        lengths = _ZIP_HEADER.unpack(archive.read(_ZIP_HEADER.size))
        self._archive = archive
        self._start = archive.seek(sum(lengths), io.SEEK_CUR)
        self._size = member.file_size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self.tell(), io.SEEK_END: self._size}[whence]
        return self._archive.seek(self._start + origin + offset) - self._start

    def tell(self) -> int:
        return self._archive.tell() - self._start

    def readinto(self, buffer: Any) -> int:
        data = self._archive.read(len(buffer))
        memoryview(buffer).cast("B")[: len(data)] = data
        return len(data)


def _is_legacy(file: Any) -> bool:
    return "model_weights" in file or bool(_names(file, "layer_names"))


def _read_legacy(file: Any) -> Contents:
    root = file.get("model_weights", file)
    layers = list(layers_of(json.loads(file.attrs.get("model_config", "null"))))
    by_place = {(_outermost(each).name, each.name): each for each in layers[1:]}
    groups = [each for each in [*_names(root, "layer_names"), _MODELS_OWN_WEIGHTS] if each in root]
    own = [_weight(tensor, group, by_place) for group in groups for tensor in _tensors(root[group])]
    state = _tensors(file["optimizer_weights"]) if "optimizer_weights" in file else []
    # A nested model lists its trainable weights before the others, whichever was made first.
    models = [each for each in layers if each.is_model]
    in_order = len(models) == 1 and is_chain(models[0])
    tensors, _ = mark_shards([*own, *_optimizer_state(state, own)], {})
    is_keras_3 = str(root.attrs.get("keras_version")).startswith("3")
    training = json.loads(file.attrs.get("training_config", "null"))
    optimizer = compiled_optimizer(training, is_keras_3)
    return Contents("Keras HDF5", tensors, in_order, (), (), is_keras_3, optimizer)


def _names(group: Any, attribute: str) -> list[str]:
    """Keras splits a list that is too long for one attribute into `name0`, `name1`, ..."""
    chunks = takewhile(group.attrs.__contains__, (f"{attribute}{i}" for i in count()))
    keys = [attribute] if attribute in group.attrs else chunks
    names = [name for key in keys for name in group.attrs[key]]
    return [name.decode() if isinstance(name, bytes) else str(name) for name in names]


def _tensors(group: Any) -> list[StoredTensor]:
    return [dataset_tensor(name, group[name]) for name in _names(group, "weight_names")]


def _outermost(layer: Layer) -> Layer:
    """The layer, or the nested model around it, that has a group in the file."""
    return _outermost(layer.parent) if layer.parent and layer.parent.parent else layer


def _weight(
    tensor: StoredTensor, group: str, by_place: Mapping[tuple[str, str], Layer]
) -> StoredTensor:
    *scopes, leaf = tensor.name.removesuffix(":0").split("/")
    places = [(group, name) for name in [*reversed(scopes), group]]
    layer = next((by_place[each] for each in places if each in by_place), None)
    trainable = None
    if layer is not None:
        trainable = layer.trainable and _outermost(layer).trainable and is_learned(layer.kind, leaf)
    is_bare = not scopes and group != _MODELS_OWN_WEIGHTS
    name = f"{group}/{tensor.name}" if is_bare else tensor.name
    return replace(tensor, name=name, trainable=trainable)


def _optimizer_state(
    state: Sequence[StoredTensor], own: Sequence[StoredTensor]
) -> list[StoredTensor]:
    by_name = {each.name.removesuffix(":0"): each for each in own}
    names = [each.name.removesuffix(":0").removeprefix("training/") for each in state]
    owners = [keras_slot_owner(name.partition("/")[2], by_name) for name in names]
    if not any(owners):
        return owners_by_order(state, list(filter(is_trainable, own)))
    return [
        as_slot(each, owner.name) if owner else as_unowned_state(each)
        for each, owner in zip(state, owners, strict=True)
    ]
