"""A Ray of our own, which reaches nothing outside this machine and lets nobody else in.

Left to its defaults, `ray.init` asks the cloud metadata addresses who the provider is, aims a
socket at a public DNS server to learn its own address, and listens on every interface.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import logging
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.job_config import JobConfig

from simulator.engines.actors.messages import INLINE_BYTES

# The first is the reporter that probes the metadata addresses; the others only slow the start.
_UNWANTED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")
_LONGEST_FOLDER = 40  # Ray's socket paths go below it, and may have 103 bytes in all
# It waits for this process to end, and then for Ray's to stop writing.
_JANITOR = (
    "import shutil, sys, time; sys.stdin.read(); time.sleep(1); shutil.rmtree(sys.argv[1], True)"
)

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
    "RAY_AUTH_MODE": "token",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_event_stats": "0",
    "RAY_worker_niceness": "0",  # or whatever else runs on the machine is served before the actors
    "RAY_free_objects_period_milliseconds": "0",  # or each message lands on fresh, slow pages
    "RAY_max_direct_call_object_size": str(INLINE_BYTES),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class EmbeddedRay:
    """Ray's processes and their folder, from `start` to `stop`."""

    def __init__(self) -> None:
        parent = tempfile.gettempdir()
        fits = len(os.fsencode(parent)) + len("/placesim-12345678") <= _LONGEST_FOLDER
        self._folder = tempfile.mkdtemp(prefix="placesim-", dir=parent if fits else "/tmp")
        self._started: Future[None] = Future()
        self._stopped = threading.Event()
        self._node: Node | None = None
        self._janitor: subprocess.Popen[bytes] | None = None

    @property
    def is_connected(self) -> bool:
        """False once the user has shut it down, whether or not they then started their own."""
        return self._node is not None and ray._private.worker._global_node is self._node

    @property
    def is_usable(self) -> bool:
        return self.is_connected and self._node is not None and not self._node.dead_processes()

    def start(self, cores: int, store_bytes: int) -> None:
        # Linux kills Ray's processes when the thread that started them ends, so that thread must
        # outlive the caller's. Off the main thread, Ray also leaves the SIGTERM handler alone.
        threading.Thread(target=self._host, args=(cores, store_bytes), daemon=True).start()
        self._started.result()

    def stop(self) -> None:
        self._started.exception()  # a start that was interrupted is still going on
        if self.is_connected:
            processes = self._processes()
            ray.shutdown()
            _kill(processes)
        if not ray.is_initialized():
            _reload_settings()
        self._stopped.set()
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._janitor:
            self._janitor.kill()
            self._janitor.communicate()

    def _host(self, cores: int, store_bytes: int) -> None:
        try:
            self._janitor = _start_janitor(self._folder)
            with loopback_only():
                ray.init(
                    address="local",
                    num_cpus=cores,
                    num_gpus=0,
                    object_store_memory=store_bytes,
                    include_dashboard=False,
                    job_config=ActorImports(str(Path(__file__).parents[3])),
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _temp_dir=self._folder,
                )
            self._node = ray._private.worker._global_node
            self._started.set_result(None)
        except Exception as error:
            self._started.set_exception(error)
        self._stopped.wait()

    def _processes(self) -> list[psutil.Process]:
        assert self._node is not None
        found = []
        for _, child in self._node.live_processes():
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(child.pid)
                found += [process, *process.children(recursive=True)]
        return found


class ActorImports(JobConfig):
    """Actors import from these folders and from their Python's own, and from nowhere else.

    Ray would put the working directory first, where a user's `colorsys.py` hides the real one.
    """

    def __init__(self, *folders: str) -> None:
        super().__init__()
        self._folders = folders

    def _serialize(self) -> str:
        self._py_driver_sys_path = list(self._folders)
        return super()._serialize()


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started inside stay on this machine, and admit only this process and their own."""
    # Patching fails if a later Ray has dropped one of these names, so nothing starts unguarded.
    with ExitStack() as stack:
        for service in _UNWANTED_SERVICES:
            stack.enter_context(mock.patch.object(Node, service, lambda *_, **__: None))
        stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(without_side_effects())
        for name in [name for name in os.environ if name.startswith("RAY_")]:
            del os.environ[name]  # meant for the user's own Ray, and may name its servers
        os.environ.update(_SETTINGS, RAY_AUTH_TOKEN=secrets.token_hex(32))
        _reload_settings()
        yield


@contextmanager
def without_side_effects() -> Iterator[None]:
    """`ray.init` inside uploads no working directory, and leaves `os.environ` as it was.

    Nor does Ray then print the nodes' warnings among the JSON on stdout, or a stack on a signal.
    """
    before = dict(os.environ)
    try:
        with (
            mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            mock.patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
            mock.patch.object(ray._private.worker, "listen_error_messages", lambda *_: None),
        ):
            yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _start_janitor(folder: str) -> subprocess.Popen[bytes]:
    """Removes the folder if this process is killed, as a Jupyter kernel is when it shuts down."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _JANITOR, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _reload_settings() -> None:
    """Ray reads its settings and its token from the environment once, unless told to."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def _kill(processes: list[psutil.Process]) -> None:
    """Ray's agents, and an actor that hangs, would outlive the shutdown."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
