"""GraphDefs and MetaGraphs, which keep creation order, devices, colocation and shards."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.parsing.errors import InputError
from simulator.readers.inventory import Contents, Tensor, remark
from simulator.readers.libraries import import_library, silenced
from simulator.readers.slots import MOVING_AVERAGE, as_slot, mark_by_name
from simulator.readers.tf_nodes import VARIABLE_OPS, Nodes, node_name
from simulator.readers.tf_protos import dtype_of, open_shape_warning, parse_proto, shape_of
from simulator.readers.tf_shards import Slice, mark_shards, saver_slices

_UPDATE_OP = re.compile(r"(?:Resource)?(?:Sparse)?Apply\w+")
_SPARSE_UPDATE_OPS = ("ScatterSub", "ResourceScatterAdd", "ResourceScatterSub")
_HASH_TABLE_OP = re.compile(r"Mutable\w*HashTable|KvVarHandleOp|TFRA>\w*HashTable")
_META_GRAPH_TEXT = re.compile(rb"^(?:meta_info_def|graph_def)\b", re.MULTILINE)


def read_graph(path: Path) -> Contents:
    with silenced():
        graphs = import_library("tensorflow").compat.v1
    if not _is_meta_graph(path):
        return graph_contents(parse_proto(path, graphs.GraphDef), {})
    meta = parse_proto(path, graphs.MetaGraphDef)
    return replace(graph_contents(meta.graph_def, meta.collection_def), format="MetaGraph")


def _is_meta_graph(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".meta" or bool(_META_GRAPH_TEXT.search(file.read(4096)))


def graph_contents(graph: Any, collections: Mapping[str, Any]) -> Contents:
    if not graph.node:
        raise InputError("holds no graph. It may be cut short, or of another format.")
    nodes = Nodes(graph)
    shared, local = (
        _collection(collections, "variables"),
        _collection(collections, "local_variables"),
    )
    left_out = [name for name in local if name not in shared]
    tensors, unsized = _variables(graph, set(left_out))
    if not (tensors or unsized or any(_HASH_TABLE_OP.match(each.op) for each in graph.node)):
        raise InputError(
            "has no variables: it may be a frozen graph, whose weights became constants. "
            "Give the training graph or a checkpoint."
        )
    if shared:
        trained = _collection(collections, "trainable_variables")
        tensors = [replace(each, trainable=each.name in trained) for each in tensors]
    tensors, training_remarks = _mark_training(mark_by_name(tensors), nodes)
    tensors, shard_remarks = mark_shards(tensors, saver_slices(nodes) | _declared_slices(shared))
    tables = [each.name for each in graph.node if _HASH_TABLE_OP.match(each.op)]
    remarks = [*remark("Local variables are left out", left_out), *training_remarks, *shard_remarks]
    return Contents("GraphDef", tensors, True, remarks, open_shape_warning([*unsized, *tables]))


def _collection(collections: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A collection's VariableDefs, by the name of their node."""
    if key not in collections:
        return {}
    parse = import_library("tensorflow.core.framework.variable_pb2").VariableDef.FromString
    definitions = map(parse, collections[key].bytes_list.value)
    return {node_name(each.variable_name): each for each in definitions}


def _declared_slices(definitions: Mapping[str, Any]) -> dict[str, Slice]:
    return {
        name: Slice(each.save_slice_info_def.full_name, tuple(each.save_slice_info_def.var_offset))
        for name, each in definitions.items()
        if each.save_slice_info_def.full_name
    }


def _variables(graph: Any, left_out: set[str]) -> tuple[list[Tensor], list[str]]:
    """The variables in the graph's order, and the names of those with no fixed size."""
    tensors, unsized = [], []
    for node in graph.node:
        if node.op not in VARIABLE_OPS or node.name in left_out:
            continue
        shape = shape_of(node.attr["shape"].shape)
        if shape is None:
            unsized.append(node.name)
        elif dtype := dtype_of(node.attr["dtype"].type, node.name):
            groups = tuple(sorted(each.decode() for each in node.attr["_class"].list.s))
            device = node.device or None
            tensors.append(Tensor(node.name, shape, dtype, device=device, groups=groups))
    return tensors, unsized


def _mark_training(tensors: list[Tensor], nodes: Nodes) -> tuple[list[Tensor], list[str]]:
    """What the optimizer's ops show: the variables that they update, and with which slots."""
    updates = [node for node in nodes if _UPDATE_OP.fullmatch(node.op)]
    if not updates:
        return tensors, []
    owners = {
        slot: nodes.variable_behind(node.input[0])
        for node in updates
        for slot in map(node_name, node.input[1:])
    }
    shapes: dict[str | None, object] = {each.name: each.shape for each in tensors}
    marked = [
        as_slot(each, owners[each.name])
        if each.role == "variable"
        and each.shape
        and each.shape == shapes.get(owners.get(each.name))
        else each
        for each in tensors
    ]
    updates += [node for node in nodes if node.op in _SPARSE_UPDATE_OPS]
    trained = {nodes.variable_behind(node.input[0]) for node in updates}
    trained |= {each.of for each in marked if MOVING_AVERAGE not in each.name}
    frozen = [each.name for each in marked if each.trainable is None and each.name not in trained]
    return [
        replace(each, trainable=each.name in trained) if each.trainable is None else each
        for each in marked
    ], remark("Taken as not trainable, since no optimizer in the graph updates them", frozen)
