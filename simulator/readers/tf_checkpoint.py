"""TensorFlow 1 and 2 checkpoints, from their index."""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from simulator.finding import Finding
from simulator.parsing.errors import InputError, quoted
from simulator.parsing.files import read_text
from simulator.readers.inventory import Contents, StoredTensor, finding_about, natural_order
from simulator.readers.libraries import import_library, silenced, stored_dtype
from simulator.readers.slots import mark_by_name
from simulator.readers.tf_graph import OPAQUE_DTYPES
from simulator.readers.tf_objects import classify_objects

_OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"
_ATTRIBUTE_MARK = "/.ATTRIBUTES/"
_VALUE_SUFFIX = f"{_ATTRIBUTE_MARK}VARIABLE_VALUE"
_HASH_TABLE = re.compile(r"-(?:keys|values)$")


def read_latest_checkpoint(state_file: Path) -> Contents:
    """The checkpoint that a folder's `checkpoint` file names."""
    with silenced():
        state = import_library("tensorflow.python.training.checkpoint_state_pb2").CheckpointState()
        import_library("google.protobuf.text_format").Parse(read_text(state_file), state)
    # The recorded path is often that of the machine which trained; this class splits either kind.
    name = PureWindowsPath(state.model_checkpoint_path).name
    index = state_file.parent / f"{name}.index"
    if not index.is_file():
        raise InputError(f"names {quoted(name)}, which is not in its folder. Name an .index file.")
    contents = read_checkpoint(index)
    latest = Finding("latest_checkpoint", {"name": name})
    return replace(contents, assumed=[latest, *contents.assumed])


def read_checkpoint(index: Path) -> Contents:
    with silenced():
        reader, entries, has_data = _open(index)
        is_object_based = any(_ATTRIBUTE_MARK in key for key in entries)
        names = _variable_names(reader) if has_data and reader.has_tensor(_OBJECT_GRAPH) else {}
    if is_object_based:
        tensors, assumed = _object_based(entries, names)
    else:
        tensors, assumed = mark_by_name(list(entries.values())), []
    assumed += hash_table_assumed(tensors)
    if not has_data:
        assumed.append(Finding("index_only"))
    if (graph := index.with_suffix(".meta")).is_file():
        assumed.append(Finding("meta_graph_not_read", {"name": graph.name}))
    kind = f"TensorFlow {2 if is_object_based else 1} checkpoint"
    return Contents(kind, tensors, in_creation_order=False, assumed=assumed)


def read_hash_tables(index: Path) -> list[StoredTensor]:
    """The keys and values of mutable tables, which hold weights but are not variables."""
    _, entries, _ = _open(index)
    return _hash_tables(entries)


def hash_table_assumed(tensors: list[StoredTensor]) -> list[Finding]:
    tables = [each.name for each in tensors if _HASH_TABLE.search(each.name)]
    return finding_about("hash_tables_as_saved", tables)


def _open(index: Path) -> tuple[Any, dict[str, StoredTensor], bool]:
    """TensorFlow's reader, the index's entries, and whether every data file is there."""
    prefix = index.with_suffix("")
    reader = import_library("tensorflow").compat.v1.train.NewCheckpointReader(str(prefix))
    shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    entries = {
        key: StoredTensor(key, tuple(shapes[key]), stored_dtype(dtypes[key].name, key))
        for key in sorted(shapes, key=natural_order)
        if dtypes[key].name not in OPAQUE_DTYPES and key != _OBJECT_GRAPH
    }
    return reader, entries, _has_whole_data(prefix, entries)


def _has_whole_data(prefix: Path, entries: Mapping[str, StoredTensor]) -> bool:
    pattern = f"{glob.escape(prefix.name)}.data-*-of-{'[0-9]' * 5}"
    files = sorted(prefix.parent.glob(pattern))
    if not files or len(files) < int(files[0].name.rpartition("-")[2]):
        return False
    needed_bytes = sum(each.bytes for each in entries.values() if each.dtype != "string")
    found_bytes = sum(each.stat().st_size for each in files)
    if found_bytes < needed_bytes:
        raise InputError(
            f"its data is cut short: {found_bytes:,} bytes of {needed_bytes:,}. "
            "Copy it again, or give the .index file alone in a folder."
        )
    return True


def _variable_names(reader: Any) -> dict[str, str]:
    """The name that each variable had in the program, by its key in the checkpoint."""
    protos = import_library("tensorflow.core.protobuf.trackable_object_graph_pb2")
    graph = protos.TrackableObjectGraph.FromString(reader.get_tensor(_OBJECT_GRAPH))
    return {each.checkpoint_key: each.full_name for node in graph.nodes for each in node.attributes}


def _object_based(
    entries: Mapping[str, StoredTensor], names: Mapping[str, str]
) -> tuple[list[StoredTensor], list[Finding]]:
    variables = {
        key.removesuffix(_VALUE_SUFFIX): replace(tensor, name=names.get(key, ""))
        for key, tensor in entries.items()
        if key.endswith(_VALUE_SUFFIX)
    }
    tensors, assumed = classify_objects(variables)
    others = [
        tensor
        for key, tensor in entries.items()
        if not key.endswith(_VALUE_SUFFIX) and not _HASH_TABLE.search(key)
    ]
    # Strings are configs and iterators' positions. Numbers are some custom object's weights.
    weights = [each for each in others if each.dtype != "string"]
    assumed += finding_about("not_weights", [e.name for e in others if e.dtype == "string"])
    return [*tensors, *_hash_tables(entries), *weights], assumed


def _hash_tables(entries: Mapping[str, StoredTensor]) -> list[StoredTensor]:
    return [
        replace(tensor, name=key.replace(_ATTRIBUTE_MARK, "/"))
        for key, tensor in entries.items()
        if _HASH_TABLE.search(key)
    ]
