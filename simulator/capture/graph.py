"""The step as TensorFlow places and optimizes it, and variants of it that can be run.

That graph is flat: calls are inlined, and loops and conditions are Switch and Merge nodes. So a
tensor crosses the network exactly when a node on one side feeds a node on the other.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.ops import script_ops

from simulator.capture.functions import (
    Function,
    Node,
    as_function,
    output_of,
    runnable,
    without_xla_on_variables,
)
from simulator.capture.strategy import PS, WORKER
from simulator.capture.tracing import Batch

Run = Callable[[Batch], None]

_CONTROL_FLOW = {"Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "LoopCond"}
_SAME_VALUES = {"Identity", "Switch", "_SwitchN", "Enter", "Cast", "Reshape", "StopGradient"}


@dataclass(frozen=True)
class PlacedGraph:
    """A tensor is named `node:index`."""

    nodes: Mapping[str, Node]
    captured: Mapping[int, Any]
    """By index, the arguments that follow the batch: the variables' handles, among others."""
    library: Sequence[Function]
    had_xla: bool

    def node_of(self, tensor: str) -> Node:
        return self.nodes[tensor.lstrip("^").partition(":")[0]]

    def inputs(self, node: Node) -> list[str]:
        """Those that carry data."""
        return [name if ":" in name else f"{name}:0" for name in node.input if name[0] != "^"]

    def is_on_ps(self, tensor: str) -> bool:
        return bool(self.node_of(tensor).device == PS)

    @cached_property
    def crossing(self) -> list[str]:
        """Each crosses once whenever it is made, however many nodes use it."""
        found = (
            tensor
            for node in self.nodes.values()
            for tensor in self.inputs(node)
            if self.is_on_ps(tensor) != (node.device == PS)
        )
        return list(dict.fromkeys(found))

    def captured_by(self, node: Node) -> Any:
        """What an argument is given, or None for a part of the batch."""
        return self.captured.get(node.attr["index"].i)

    def origin(self, tensor: str) -> str:
        """The tensor that this one is a copy, cast or reshaping of."""
        while (node := self.node_of(tensor)).op in _SAME_VALUES or node.op == "IdentityN":
            tensor = self.inputs(node)[int(tensor.partition(":")[2]) * (node.op == "IdentityN")]
        return tensor

    def upstream(self, tensors: Iterable[str], follow: Callable[[Node], list[str]]) -> list[str]:
        """The tensors, and all that are reached from them by each node's `follow`."""
        seen, stack = {}, list(tensors)
        while stack:
            if (tensor := stack.pop()) not in seen:
                seen[tensor] = True
                stack += follow(self.node_of(tensor))
        return list(seen)

    def without_updates(self) -> PlacedGraph:
        """The worker does all of its work, and the ps only what the worker waits for."""
        roots = [
            node.name
            for node in self.nodes.values()
            if node.device != PS or node.op in (*_CONTROL_FLOW, "_Arg") or self._is_pivot(node)
        ]
        kept = {self.node_of(tensor).name for tensor in self.upstream(roots, self.inputs)}
        nodes = {
            name: node if name in kept else self._skipped(node) for name, node in self.nodes.items()
        }
        return replace(self, nodes=nodes)

    def _is_pivot(self, node: Node) -> bool:
        """What waits for such a node runs only in its branch."""
        return bool(node.op == "Identity" and "Switch" in self.node_of(node.input[0]).op)

    def _skipped(self, node: Node) -> Node:
        """It still waits for its inputs, so they are computed, and it stays inside its loop."""
        waits = dict.fromkeys(f"^{self.node_of(name).name}" for name in node.input)
        return Node(name=node.name, op="NoOp", input=list(waits), device=node.device)

    @contextlib.contextmanager
    def running(
        self,
        sizes: Mapping[str, Callable[[Any], None]] | None = None,
        values: Mapping[str, Callable[[Any], None]] | None = None,
        *,
        whole_step: bool = True,
    ) -> Iterator[Run]:
        """A function that runs a batch, and reports those tensors each time that one is made.

        Unless `whole_step`, it runs only what the reported tensors need.
        """
        taps: list[Node] = []
        for tensor, report in (sizes or {}).items():
            taps.append(size := Node(name=f"tap{len(taps)}", op="Size", input=[tensor]))
            size.attr["T"].type = self.dtype(tensor).as_datatype_enum
            size.attr["out_type"].type = tf.int64.as_datatype_enum
            size.device = self.node_of(tensor).device
            taps.append(_reporter(f"tap{len(taps)}", size.name, tf.int64, report))
        for tensor, report in (values or {}).items():
            taps.append(_reporter(f"tap{len(taps)}", tensor, self.dtype(tensor), report))
        graph = replace(self, nodes={**self.nodes, **{tap.name: tap for tap in taps}})
        wanted = graph.nodes if whole_step else [tap.name for tap in taps]
        needed = graph.upstream(wanted, lambda node: list(node.input))
        kept = {graph.node_of(tensor).name for tensor in needed}
        nodes = [node for node in graph.nodes.values() if node.name in kept]
        used = sorted(node.attr["index"].i for node in nodes if node.op == "_Arg")
        with runnable(as_function(nodes), self.library, is_optimized=True) as call:
            yield lambda batch: call(
                [batch[i] if i < len(batch) else self.captured[i] for i in used]
            )

    def dtype(self, tensor: str) -> Any:
        return output_of(self.node_of(tensor), int(tensor.partition(":")[2]))[1]


def _reporter(name: str, tensor: str, dtype: Any, report: Callable[[Any], None]) -> Node:
    node = Node(name=name, op="PyFunc", input=[tensor], device=WORKER)
    node.attr["token"].s = script_ops._py_funcs.insert(report).encode()
    node.attr["Tin"].list.type.append(dtype.as_datatype_enum)
    node.attr["Tout"].list.SetInParent()
    return node


def place_step(function: Any, batch: Batch) -> PlacedGraph:
    """Runs the step once, which is when TensorFlow places it."""
    library = function.graph.as_graph_def().library.function
    (step, *called), had_xla = without_xla_on_variables([function.function_def, *library])
    # A step that failed leaves its graph with TensorFlow, which would merge it into this one.
    # Any op that succeeds takes it away.
    with context.collect_graphs():
        tf.raw_ops.NoOp()
    with runnable(step, called, is_optimized=False) as call, context.collect_graphs() as graphs:
        call([*batch, *function.captured_inputs])
    placed = max(graphs, key=lambda graph: sum(node.device == PS for node in graph.node))
    nodes = {node.name: node for node in placed.node}
    captured = dict(enumerate(function.captured_inputs, len(batch)))
    return PlacedGraph(nodes, captured, called, had_xla)
