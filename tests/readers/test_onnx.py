"""ONNX graphs beyond the samples."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from simulator.readers.models import read_model
from tests.readers.support import listing


def graph(nodes, **initializers):
    stored = [numpy_helper.from_array(np.ones(s, "float32"), n) for n, s in initializers.items()]
    return helper.make_graph(nodes, "g", [], [], stored)


def test_roles_come_from_the_operators_and_branches_are_searched(tmp_path):
    branch = graph([helper.make_node("MatMul", ["z", "inner"], ["out"])], inner=(2, 2))
    nodes = [
        helper.make_node("BatchNormalization", ["x", "a", "b", "c", "d"], ["y"]),
        helper.make_node("Resize", ["y", "", "scales"], ["z"]),
        helper.make_node("If", ["flag"], ["out"], then_branch=branch, else_branch=graph([])),
    ]
    onnx.save(helper.make_model(graph(nodes, a=2, b=2, c=2, d=2, scales=4)), tmp_path / "m.onnx")
    assert listing(read_model(tmp_path / "m.onnx")) == [
        ("a", (2,), True),
        ("b", (2,), True),
        ("c", (2,), False),
        ("d", (2,), False),
        ("inner", (2, 2), True),
    ]
