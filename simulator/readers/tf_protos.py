"""TensorFlow's protocol buffers, in binary or as text, and the shapes and types in them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simulator.parsing.files import read_text
from simulator.parsing.limits import check_limit
from simulator.parsing.notice import Notice
from simulator.parsing.shapes import Shape
from simulator.readers.inventory import some
from simulator.readers.libraries import MAX_PROTO_BYTES, import_library, stored_dtype

OPAQUE_DTYPES = ("variant", "resource")
_MAX_TEXT_PROTO_BYTES = 512 << 20


def parse_proto(path: Path, message_type: Any) -> Any:
    if path.suffix.lower() == ".pbtxt":
        text = read_text(path, _MAX_TEXT_PROTO_BYTES)
        parse = import_library("google.protobuf.text_format").Parse
        return parse(text, message_type(), allow_unknown_field=True)
    check_limit(path.stat().st_size, MAX_PROTO_BYTES, "bytes")
    return message_type.FromString(path.read_bytes())


def shape_of(proto: Any) -> Shape | None:
    """None if the size is left open until the program runs."""
    shape = tuple(each.size for each in proto.dim)
    return None if proto.unknown_rank or any(size < 0 for size in shape) else shape


def dtype_of(number: int, tensor: str) -> str | None:
    """None for handles, which hold no weights."""
    name = import_library("tensorflow").as_dtype(number).base_dtype.name
    return None if name in OPAQUE_DTYPES else stored_dtype(name, tensor)


def open_shape_warning(names: Sequence[str]) -> list[Notice]:
    if not names:
        return []
    message = (
        f"The file gives no size for {some(names)}, so that load is not counted. "
        "Add each under `model.variables`, or read a checkpoint."
    )
    return [Notice("unknown_size", message, variable=names[0])]
