"""Keras files, opened with h5py alone: loading one through Keras can run code from it."""

from __future__ import annotations

import io
import json
import struct
import zipfile
from pathlib import Path
from typing import IO, Any

from simulator.parsing.errors import InputError
from simulator.parsing.files import read_text
from simulator.parsing.limits import MAX_TEXT_FILE_BYTES, check_limit
from simulator.readers.inventory import Contents
from simulator.readers.keras_legacy import is_legacy, read_legacy
from simulator.readers.keras_positional import read_groups, read_positional
from simulator.readers.libraries import import_library
from simulator.readers.shard_index import read_weight_map, shard_files

_WEIGHTS, _CONFIG = "model.weights.h5", "config.json"
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


def read_keras(path: Path) -> Contents:
    h5py = import_library("h5py")
    with path.open("rb") as stream:
        if stream.read(2) == b"PK":
            return _read_archive(stream, h5py)
        with h5py.File(stream) as file:
            if is_legacy(file):
                return read_legacy(file)
            return read_positional(read_groups([file]), _config_beside(path))


def read_shards(index: Path) -> Contents:
    """Weights that `save_weights(max_shard_size=...)` spread over several files."""
    h5py = import_library("h5py")
    listed = read_weight_map(index).values()
    names = [name for each in listed for name in (each if isinstance(each, list) else [each])]
    files = (h5py.File(each) for each in shard_files(index, names))
    return read_positional(read_groups(files), _config_beside(index))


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
            return read_positional(read_groups([file]), config)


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
