"""Exported modules on a real TensorFlow cluster. The cases are in on_cluster/."""

import subprocess
import sys

import pytest

from tests.support.data import ROOT
from tests.support.offline import needs_namespace, offline


@pytest.mark.slow
@needs_namespace
@pytest.mark.parametrize("api", ["graph", "strategy"])
def test_an_exported_module_on_a_real_cluster(api):
    cases = ROOT / f"tests/export/on_cluster/{api}_cases.py"
    command = offline(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases)
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
