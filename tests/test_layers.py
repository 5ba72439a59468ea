"""Imports point down the table in docs/architecture.md."""

import ast
import subprocess
import sys

from tests.support.data import ROOT

LAYERS = [
    {"cli", "__main__"},
    {"report", "export"},
    {"advice"},
    {"studies"},
    {"engines"},
    {"placement", "step"},
    {"capture", "config", "readers"},
    {"rules", "cluster", "model", "kernels", "parsing"},
    {"display", "finding", "hooks"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module.split(".")
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_only_the_display_hooks_reach_up():
    upward = {
        (own, module[1])
        for path in (ROOT / "simulator").rglob("*.py")
        if (own := path.relative_to(ROOT).parts[1].removesuffix(".py")) != "__init__"
        for module in imports(path)
        if module[0] == "simulator" and DEPTH[module[1]] < DEPTH[own]
    }
    assert upward == {("display", "report")}


def test_strategies_stand_alone():
    paths = (ROOT / "strategies").rglob("*.py")
    imported = {module[0] for path in paths for module in imports(path)}
    assert "strategies" in imported
    assert not imported & {"simulator", "ray", "tensorflow"}


def test_placing_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "simulator", "place"]
    done = subprocess.run(
        [*command, ROOT / "configs/resnet50.yaml"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"ray", "numba", "altair", "pandas", "tensorflow"}
