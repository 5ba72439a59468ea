"""Run a command in a network namespace that has only loopback.

TensorFlow's servers listen on every interface whatever their address, so tests start them here.
"""

import shutil
import subprocess

import pytest

_UNSHARE = ["unshare", "--net", "--map-root-user"]


def offline(*command):
    """The argument list that runs `command` in a namespace of its own, under the same pid."""
    return [*_UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "offline", *map(str, command)]


def _available():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    return subprocess.run(offline("true"), capture_output=True).returncode == 0


needs_namespace = pytest.mark.skipif(
    not _available(), reason="needs Linux network namespaces, with unshare and iproute2"
)
