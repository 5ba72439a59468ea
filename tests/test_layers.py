"""Imports point down the table in docs/architecture.md, and each class has a name of its own."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter

from tests.support.data import ROOT

LAYERS = [
    {"cli", "__main__", "services"},
    {"report", "export"},
    {"advice"},
    {"studies"},
    {"engines", "capture"},
    {"placement"},
    {"step"},
    {"config", "readers"},
    {"rules", "cluster", "model", "kernels", "parsing", "findings", "display", "standalone"},
    {"bundle"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for package in ("simulator", "strategies")
    for path in (ROOT / package).rglob("*.py")
}


def imports(module):
    """Those inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_import_points_up():
    def depth(module):
        return DEPTH[module.split(".")[1]]

    inner = [module for module in MODULES if module.startswith("simulator.")]
    pairs = [(own, other) for own in inner for other in imports(own) if other in inner]
    assert pairs
    assert [(own, other) for own, other in pairs if depth(other) < depth(own)] == []


def test_imports_form_no_circle():
    graph = {module: set(imports(module)) & MODULES.keys() for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_two_classes_share_a_name():
    classes = (node for tree in MODULES.values() for node in tree.body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_strategies_stand_alone():
    own = [module for module in MODULES if module.startswith("strategies")]
    imported = {other.split(".")[0] for module in own for other in imports(module)}
    assert "strategies" in imported
    assert not imported & {"simulator", "ray", "tensorflow"}


def test_placing_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "simulator", "place"]
    done = subprocess.run(
        [*command, ROOT / "configs/resnet50.yaml"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"ray", "numba", "matplotlib", "pandas", "pyarrow", "tensorflow"}
