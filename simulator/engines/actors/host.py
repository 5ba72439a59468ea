"""The process that hosts the embedded Ray: `python host.py FOLDER CORES STORE_BYTES`.

It prints Ray's address, and lasts until its input is closed, which is at the latest when the
process that started it ends. It then leaves nothing behind, even if that process was killed.
"""

from __future__ import annotations

import logging
import os
import shutil
import signal
import socket
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import psutil
import ray
from ray._private.node import Node

# The first is the reporter that probes the metadata addresses; the others only slow the start.
_UNWANTED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")


@contextmanager
def without_reporter() -> Iterator[None]:
    # Patching fails if a later Ray has dropped one of these names, so nothing starts unguarded.
    with ExitStack() as stack:
        for service in _UNWANTED_SERVICES:
            stack.enter_context(mock.patch.object(Node, service, lambda *_, **__: None))
        yield


def _unused_port(_node: Node, allocated_ports: Collection[int] = ()) -> int:
    """Older releases look for free ports by binding on every interface."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port: int = probe.getsockname()[1]
        if port not in allocated_ports:
            return port


def kill_followers(leader: int) -> None:
    """Kill the rest of the host's session, which has even the actors of a raylet that died."""
    for pid in psutil.pids():
        with suppress(ProcessLookupError):
            if pid != leader and os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


def main(folder: str, cores: str, store_bytes: str) -> None:
    with without_reporter(), mock.patch.object(Node, "_get_unused_port", _unused_port):
        ray.init(
            address="local",
            num_cpus=int(cores),
            num_gpus=0,
            object_store_memory=int(store_bytes),
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            _temp_dir=folder,
        )
    with suppress(BrokenPipeError):
        print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdout = sys.stderr  # nobody reads the pipe any more, and Ray prints its warnings
    sys.stdin.read()
    kill_followers(os.getpid())
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # an orderly exit would wait for the processes that are gone


if __name__ == "__main__":
    main(*sys.argv[1:])
