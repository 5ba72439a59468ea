"""Which Ray a run uses: the user's own, a cluster at an address, or else the embedded one.

A Ray that is not ours is reached through its public interface alone.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import atexit
import logging
import os
import socket
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib import metadata
from typing import TYPE_CHECKING, Any
from unittest import mock
from urllib.parse import urlsplit

import psutil
import ray
from ray.job_config import JobConfig

from simulator.engines.actors.assignment import Node
from simulator.engines.actors.supervisor import on_node
from simulator.engines.result import RunError
from simulator.parsing.errors import InputError, quoted

if TYPE_CHECKING:
    from simulator.engines.actors.embedded import EmbeddedRay

OLDEST_RAY, NEWEST_RAY = (2, 52), (2, 61)
"""The releases that were seen to stay on loopback. Tokens came with the oldest."""

_CONNECT_TIMEOUT_S = 5
_PROBE_TIMEOUT_S = 300


class _RayConnection:
    """A process has one connection to Ray, which the runs on its threads share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._embedded: EmbeddedRay | None = None
        self._joined: str | None = None
        self._runs = 0

    @contextmanager
    def open(self, address: str | None) -> Iterator[list[Node]]:
        """Yields the nodes that a run may use. The embedded Ray is then kept for the next run."""
        with self._lock:
            self._connect(address)
            self._runs += 1
        try:
            yield _working_nodes(self._free_memory_bytes())
        finally:
            with self._lock:
                self._runs -= 1
                if self._joined and not self._runs:
                    self._joined = None
                    ray.shutdown()  # this only disconnects from a cluster that was joined

    def check_installed(self, nodes: list[Node]) -> None:
        """Raise unless each node has this version of placesim."""
        if not self._embedded:
            _check_installed(nodes)

    def stop_embedded(self) -> None:
        if self._embedded:
            self._embedded.stop()
            self._embedded = None

    def _connect(self, address: str | None) -> None:
        if self._embedded and not self._runs and (address or not self._embedded.is_usable):
            self.stop_embedded()
        if ray.is_initialized():
            connected_to = ray.get_runtime_context().gcs_address
            if address not in (None, "auto", self._joined, connected_to):
                raise InputError(
                    f"This process is connected to the Ray at {connected_to}, so it cannot join "
                    f"{quoted(address)}. Leave the address out, or call ray.shutdown() first."
                )
        elif address:
            _join(address)
            self._joined = address
        else:
            _check_version()
            from simulator.engines.actors.embedded import EmbeddedRay  # needs a checked release

            embedded = EmbeddedRay()
            embedded.start()
            self._embedded = embedded

    def _free_memory_bytes(self) -> int:
        if self._embedded:
            return self._embedded.free_memory_bytes()
        return int(psutil.virtual_memory().available)


class _NothingUploaded(JobConfig):
    """Under `uv run`, Ray would upload the working directory, and have uv start each actor."""

    def set_runtime_env(self, runtime_env: Any, validate: bool = False) -> None:
        is_from_uv = "py_executable" in (runtime_env or {})
        super().set_runtime_env(None if is_from_uv else runtime_env, validate)


def _join(address: str) -> None:
    if address != "auto":
        _check_reachable(address)
    try:
        # Ray puts the working directory first on the actors' path, where a user's `colorsys.py`
        # would hide the real one. It also writes to the environment.
        with chdir(sysconfig.get_path("stdlib")), mock.patch.dict(os.environ):
            ray.init(
                address,
                job_config=_NothingUploaded(),
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(
            f"Cannot join the Ray cluster at {quoted(address)}: {error}\nRun placesim on one of "
            "its nodes, with the cluster's versions of Python and Ray, and its RAY_AUTH_TOKEN."
        ) from None


def _check_reachable(address: str) -> None:
    """Ray itself would retry for minutes, and take `local` as an order to start a cluster."""
    fix = "Give the head node's HOST:PORT, as `ray start --head` printed it, or `auto`."
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_TIMEOUT_S).close()
    except ValueError:
        raise InputError(f"{quoted(address)} is not a Ray address. {fix}") from None
    except OSError as error:
        raise InputError(f"No Ray answers at {quoted(address)}: {error}. {fix}") from None


def _check_version() -> None:
    release = tuple(map(int, ray.__version__.split(".")[:2]))
    if not OLDEST_RAY <= release <= NEWEST_RAY:
        oldest, newest = (f"{major}.{minor}" for major, minor in (OLDEST_RAY, NEWEST_RAY))
        raise RunError(
            f"placesim starts a Ray of its own only from Ray {oldest} to {newest}, which it can "
            f"keep on this machine, and this is Ray {ray.__version__}. Install one of those, or "
            "join a cluster that you started with --address."
        )


def _check_installed(nodes: list[Node]) -> None:
    def installed_version() -> str:  # nested, so that Ray sends its code and not its name
        from importlib import import_module, metadata

        try:
            import_module("simulator.engines.actors.worker")
            return f"has placesim {metadata.version('placesim')}"
        except ImportError as error:
            return f"cannot import placesim ({error})"

    version = metadata.version("placesim")
    probe = ray.remote(num_cpus=0)(installed_version)
    for node, call in [(node, probe.options(**on_node(node)).remote()) for node in nodes]:
        try:
            found = ray.get(call, timeout=_PROBE_TIMEOUT_S)
        except ray.exceptions.RayError as error:
            found = f"could not run a task ({type(error).__name__})"
        if found != f"has placesim {version}":
            raise RunError(
                f"The Ray node {node.name} {found}. Install placesim {version} in the Python "
                "that runs Ray on every node."
            )


def _working_nodes(free_here_bytes: int) -> list[Node]:
    """The cluster's live nodes. One with no CPUs, as heads often have, is kept free of work."""
    alive = sorted((node for node in ray.nodes() if node["Alive"]), key=lambda n: n["NodeID"])
    working = [node for node in alive if node["Resources"].get("CPU")] or alive
    own_address = ray.util.get_node_ip_address()
    neighbours = sum(node["NodeManagerAddress"] == own_address for node in working)
    nodes = []
    for node in working:
        resources, address = node["Resources"], node["NodeManagerAddress"]
        store_bytes = int(resources.get("object_store_memory", 0))
        memory_bytes = int(resources.get("memory", 0)) + store_bytes
        if address == own_address:
            memory_bytes = min(memory_bytes, free_here_bytes // neighbours)
        cores = max(int(resources.get("CPU", 0)), 1)
        port = node["NodeManagerPort"]
        nodes.append(Node(node["NodeID"], address, port, cores, memory_bytes, store_bytes))
    return nodes


connection = _RayConnection()
# Registered after Ray's own exit hook, so it runs first, while there is still a Ray to stop.
atexit.register(connection.stop_embedded)
