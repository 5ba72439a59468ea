"""A GraphDef's nodes, and the variable that an input comes from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
_FORWARDING_OPS = ("Identity", "ReadVariableOp", "Switch", "RefSwitch", "Enter", "RefEnter")
_MOST_HOPS = 100


def node_name(tensor: str) -> str:
    return tensor.partition(":")[0]


class Nodes:
    def __init__(self, graph: Any) -> None:
        self._by_name = {node.name: node for node in graph.node}

    def __iter__(self) -> Iterator[Any]:
        return iter(self._by_name.values())

    def variable_behind(self, tensor: str) -> str | None:
        for _ in range(_MOST_HOPS):
            node = self._by_name.get(node_name(tensor))
            if node is None or node.op not in _FORWARDING_OPS:
                return node.name if node is not None and node.op in VARIABLE_OPS else None
            tensor = node.input[0]
        return None

    def strings(self, constant: str) -> list[str]:
        node = self._by_name[node_name(constant)]
        return [each.decode() for each in node.attr["value"].tensor.string_val]
