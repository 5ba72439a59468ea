"""TensorFlow's FunctionDef: made from a graph's nodes, freed of XLA, and called."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.core.framework import function_pb2
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_def_registry

Node: TypeAlias = tf.compat.v1.NodeDef
Function: TypeAlias = function_pb2.FunctionDef

_XLA = "_XlaMustCompile"
_RESOURCE = tf.resource.as_datatype_enum
_CONTROL_FLOW = ("If", "StatelessIf", "While", "StatelessWhile", "Case", "StatelessCase")
_serial = itertools.count()  # TensorFlow caches a function by its name


def output_of(node: Node, index: int) -> tuple[str, Any]:
    """What a function calls a node's output, and its dtype."""
    if node.op == "_Arg":
        return node.name, tf.as_dtype(node.attr["T"].type)
    for output in op_def_registry.get(node.op).output_arg:
        if output.type_list_attr:
            types = list(node.attr[output.type_list_attr].list.type)
        else:
            count = node.attr[output.number_attr].i if output.number_attr else 1
            types = [output.type or node.attr[output.type_attr].type] * count
        if index < len(types):
            return f"{node.name}:{output.name}:{index}", tf.as_dtype(types[index])
        index -= len(types)
    raise IndexError(node.name)


def as_function(nodes: Sequence[Node]) -> Function:
    """It takes the graph's arguments, runs every node, and returns nothing."""
    by_name = {node.name: node for node in nodes}

    def renamed(tensor: str) -> str:
        name, _, index = tensor.partition(":")
        return tensor if name[0] == "^" else output_of(by_name[name], int(index or 0))[0]

    function = Function()
    function.signature.name = f"placesim_step_{next(_serial)}"
    function.signature.is_stateful = True
    for node in sorted((n for n in nodes if n.op == "_Arg"), key=lambda n: n.attr["index"].i):
        function.signature.input_arg.add(name=node.name, type=node.attr["T"].type)
    used = {name.lstrip("^").partition(":")[0] for node in nodes for name in node.input}
    for node in (each for each in nodes if each.op != "_Arg"):
        added = function.node_def.add(name=node.name, op=node.op, device=node.device)
        added.input.extend(map(renamed, node.input))
        if node.op == "_Retval":
            added.op = "Identity"
        for key in node.attr.keys() - {"_class", "_output_shapes"}:
            if (node.op, key) != ("_Retval", "index"):
                added.attr[key].CopyFrom(node.attr[key])
        if node.name not in used:
            function.signature.control_output.append(node.name)
            function.control_ret[node.name] = node.name
    return function


def without_xla_on_variables(functions: Sequence[Function]) -> tuple[list[Function], bool]:
    """Copies of the functions that take variables, never compiled, and whether any was before.

    XLA cannot reach a variable on another device. It is left to the functions of plain tensors.
    """
    suffix = f"_placesim_{next(_serial)}"
    copies = [copy.deepcopy(each) for each in functions if _takes_variables(each)]
    names = {each.signature.name for each in copies}
    had_xla = False
    for function in copies:
        function.signature.name += suffix
        if _XLA in function.attr and function.attr[_XLA].b:
            had_xla = True
            del function.attr[_XLA]
            function.attr.pop("_noinline", None)
        for node in function.node_def:
            called = [each for each in functions_called(node) if each.name in names]
            for each in called:
                each.name += suffix
            if called and _XLA in node.attr:
                del node.attr[_XLA]
                node.attr.pop("_noinline", None)
            if called and node.op in _CONTROL_FLOW:
                node.attr["_lower_using_switch_merge"].b = True  # XLA's tracing leaves it out
    return copies, had_xla


def _takes_variables(function: Function) -> bool:
    return any(argument.type == _RESOURCE for argument in function.signature.input_arg)


def functions_called(node: Node) -> list[Any]:
    named = (each for attr in node.attr.values() for each in (attr.func, *attr.list.func))
    return [each for each in named if each.name]


@contextlib.contextmanager
def runnable(
    function: Function, library: Sequence[Function], *, is_optimized: bool
) -> Iterator[Callable[[list[Any]], None]]:
    """A graph that is optimized already is run as it stands, with nothing pruned or moved."""
    eager = context.context()
    config = tf.compat.v1.ConfigProto.FromString(
        eager.function_call_options.config_proto_serialized
    )
    rewrites = config.graph_options.rewrite_options
    rewrites.disable_meta_optimizer |= is_optimized
    # It would call specialized copies of functions, and the placed graph comes without them.
    rewrites.function_optimization = rewrites.OFF
    options = ("executor_type", "", "config_proto", config.SerializeToString())
    name, outputs = function.signature.name, len(function.signature.output_arg)
    with contextlib.ExitStack() as added:
        for each in (*library, function):
            eager.add_function_def(each)
            added.callback(eager.remove_function, each.signature.name)
        yield lambda inputs: execute.execute(name, outputs, inputs, options, eager)
