"""SavedModels, from their description alone: nothing in them is loaded or run."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.parsing.errors import InputError
from simulator.readers.inventory import Contents, StoredTensor, warning_about
from simulator.readers.libraries import import_library, silenced
from simulator.readers.tf_checkpoint import hash_table_assumed, read_hash_tables
from simulator.readers.tf_graph import dtype_of, graph_contents, parse_proto, shape_of
from simulator.readers.tf_objects import SLOT_MARK, classify_objects


def read_saved_model(path: Path) -> Contents:
    with silenced():
        protos = import_library("tensorflow.core.protobuf.saved_model_pb2")
        meta_graphs = parse_proto(path, protos.SavedModel).meta_graphs
        if not meta_graphs:
            raise InputError("holds no graph. Save the model again.")
        index = path.parent / "variables" / "variables.index"
        tables = read_hash_tables(index) if index.is_file() else []
    # TensorFlow 1 can save several graphs, of which the one for training says the most.
    chosen = max(meta_graphs, key=lambda each: "train" in each.meta_info_def.tags)
    if chosen.object_graph_def.nodes:
        contents = _from_objects(chosen.object_graph_def.nodes)
    else:
        contents = graph_contents(chosen.graph_def, chosen.collection_def)
    return replace(
        contents,
        format="SavedModel",
        tensors=[*contents.tensors, *tables],
        assumed=[*contents.assumed, *hash_table_assumed(tables)],
    )


def _from_objects(nodes: Any) -> Contents:
    by_path, unsized = {}, []
    for node_id, path in _paths(nodes).items():
        if not nodes[node_id].HasField("variable"):
            continue
        saved = nodes[node_id].variable
        shape = shape_of(saved.shape)
        if shape is None:
            unsized.append(saved.name)
        elif dtype := dtype_of(saved.dtype, saved.name):
            device = saved.device or None
            by_path[path] = StoredTensor(saved.name, shape, dtype, saved.trainable, device=device)
    tensors, assumed = classify_objects(by_path)
    return Contents("SavedModel", tensors, False, assumed, warning_about("unknown_size", unsized))


def _paths(nodes: Any) -> dict[int, str]:
    """Each object's shortest path from the root, which is how a checkpoint would key it."""
    paths = {0: ""}
    waiting = deque([0])
    while waiting:
        parent = waiting.popleft()
        for child in nodes[parent].children:
            if child.node_id not in paths:
                paths[child.node_id] = f"{paths[parent]}/{child.local_name}".removeprefix("/")
                waiting.append(child.node_id)
    for node_id, path in list(paths.items()):
        optimizer = path.replace(".", "..").replace("/", ".S")
        for slot in nodes[node_id].slot_variables:
            variable = paths[slot.original_variable_node_id]
            paths[slot.slot_variable_node_id] = f"{variable}{SLOT_MARK}{optimizer}/{slot.slot_name}"
    return paths
