"""The features in TFRecord files of `Example`s or `SequenceExample`s, read without TensorFlow."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import google_crc32c
import pyarrow as pa
from google.protobuf import descriptor_pb2, message, message_factory

from simulator.parsing.errors import InputError, Location, quoted

_HEADER = struct.Struct("<8sI")  # a record's length, and the length's checksum
_BUFFER_BYTES = 1 << 20
_KINDS = {"int64_list": pa.int64(), "bytes_list": pa.binary(), "float_list": pa.float32()}
_INT_TENSORS = (b"\x08\x09\x12", b"\x08\x03\x12")  # how `tf.io.serialize_tensor` starts one
# Of TensorFlow's example.proto and feature.proto: each field's name and type, numbered from 1.
# An Example is a SequenceExample with no lists.
_MESSAGES = {
    "Example": {"context": "Features", "lists": "FeatureLists"},
    "Features": {"named": "repeated Features.NamedEntry"},
    "FeatureLists": {"named": "repeated FeatureLists.NamedEntry"},
    "FeatureList": {"steps": "repeated Feature"},
    "Feature": {"bytes_list": "Bytes", "float_list": "Floats", "int64_list": "Ints"},
    "Bytes": {"value": "repeated bytes"},
    "Floats": {"value": "repeated float"},
    "Ints": {"value": "repeated int64"},
}


@cache
def _example_class() -> Any:
    def describe(described: Any, fields: dict[str, str]) -> None:
        for number, (name, spelled) in enumerate(fields.items(), 1):
            kind = spelled.removeprefix("repeated ")
            label = "LABEL_OPTIONAL" if kind == spelled else "LABEL_REPEATED"
            typed = {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": kind}
            described.field.add(name=name, number=number, label=label, **typed)

    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        describe(described := file.message_type.add(name=name), fields)
        if "named" in fields:
            entry = described.nested_type.add(name="NamedEntry", options={"map_entry": True})
            describe(entry, {"key": "string", "value": name.removesuffix("s")})
    return message_factory.GetMessages([file])["Example"]


def _checksum(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _is_header(data: bytes) -> bool:
    return len(data) == _HEADER.size and _HEADER.unpack(data)[1] == _checksum(data[:8])


def _opened(path: Path) -> Any:
    """Returns None if it is no TFRecord file. Its name does not say whether it is compressed."""
    for compression in (None, "gzip"):  # which takes ZLIB too
        with suppress(OSError), pa.input_stream(path, compression) as stream:
            if _is_header(stream.read(_HEADER.size)):
                return pa.input_stream(path, compression, _BUFFER_BYTES)
    return None


def is_tfrecord(path: Path) -> bool:
    return _opened(path) is not None


def examples(path: Path) -> Iterator[Any]:
    number, parse = 0, _example_class().FromString
    with _opened(path) as stream:
        try:
            while header := stream.read(_HEADER.size):
                if not _is_header(header):
                    raise OSError
                data = stream.read(int.from_bytes(header[:8], "little"))
                if stream.read(4) != _checksum(data).to_bytes(4, "little"):
                    raise OSError
                yield parse(data)
                number += 1
            return
        except OSError:
            problem = "is damaged or cut short. Copy the whole file again."
        except message.DecodeError:
            problem = "is not a `tf.train.Example`. Use `capture` on the program."
    raise InputError(f"record {number + 1:,} {problem}", Location(str(path)))


def feature_names(parts: Sequence[Path], wanted: Collection[str]) -> list[str]:
    """Reads on until the wanted ones are found, since any example may lack any feature."""
    names: set[str] = set()
    for example in (each for part in parts for each in examples(part)):
        names.update(example.context.named, example.lists.named)
        if names.issuperset(wanted):
            break
    return sorted(names)


def feature_column(batch: Sequence[Any], name: str, file: Path) -> Any:
    """Returns an Arrow array with a list for each example."""
    values: list[Any] = []
    offsets, kinds = [0], set[str]()
    for example in batch:
        found = example.context.named.get(name)
        steps = found is None and example.lists.named.get(name)
        for feature in steps.steps if steps else [] if found is None else [found]:
            for field, listed in feature.ListFields():
                values += listed.value
                kinds.update([field.name] if listed.value else ())
        offsets.append(len(values))
    if len(kinds) > 1:
        problem = f"is both {' and '.join(sorted(kinds))}. Write it as one kind."
    elif kinds == {"bytes_list"} and all(each.startswith(_INT_TENSORS) for each in values):
        problem = "holds serialized tensors. Use `capture` on the program."
    else:
        items = pa.array(values, _KINDS[min(kinds, default="int64_list")])
        return pa.ListArray.from_arrays(offsets, items)
    raise InputError(f"the feature {quoted(name)} {problem}", Location(str(file)))
