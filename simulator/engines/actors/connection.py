"""Which Ray a run uses: the user's own, a cluster at an address, or else the embedded one."""

from __future__ import annotations

import atexit
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import ray

from simulator.engines.actors.embedded import ActorImports, EmbeddedRay, without_side_effects
from simulator.engines.actors.nodes import embedded_store_bytes, local_cores
from simulator.parsing.errors import InputError, quoted

_CONNECT_TIMEOUT_S = 5


class _Connection:
    """A process has one connection to Ray, which the runs on its threads share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._embedded: EmbeddedRay | None = None
        self._joined: str | None = None
        self._runs = 0

    @contextmanager
    def open(self, address: str | None) -> Iterator[bool]:
        """Yields whether it is the embedded Ray, which is then kept for the next run."""
        with self._lock:
            self._connect(address)
            self._runs += 1
        try:
            yield self._embedded is not None
        finally:
            with self._lock:
                self._runs -= 1
                if self._joined and not self._runs:
                    self._joined = None
                    ray.shutdown()  # this only disconnects from a cluster that was joined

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
            self._embedded = EmbeddedRay()
            self._embedded.start(local_cores(), embedded_store_bytes())


def _join(address: str) -> None:
    if address != "auto":
        _check_reachable(address)
    try:
        with without_side_effects():
            ray.init(
                address, job_config=ActorImports(), logging_level=logging.ERROR, log_to_driver=False
            )
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(
            f"Cannot join the Ray cluster at {quoted(address)}: {error}\nRun placesim on one of "
            "its nodes, with the cluster's versions of Python and Ray, and its RAY_AUTH_TOKEN."
        ) from None


def _check_reachable(address: str) -> None:
    """Ray itself would retry for minutes, and take `local` as an order to start a cluster."""
    mend = "Give the head node's HOST:PORT, as `ray start --head` printed it, or `auto`."
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_TIMEOUT_S).close()
    except ValueError:
        raise InputError(f"{quoted(address)} is not a Ray address. {mend}") from None
    except OSError as error:
        raise InputError(f"No Ray answers at {quoted(address)}: {error}. {mend}") from None


connection = _Connection()
# Registered after Ray's own exit hook, so it runs first, while there is still a Ray to stop.
atexit.register(connection.stop_embedded)
