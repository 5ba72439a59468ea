"""A Ray of our own, which reaches nothing outside this machine and lets nobody else in.

Left to its defaults, `ray.init` asks the cloud metadata addresses who the provider is, aims a
socket at a public DNS server to learn its own address, and listens on every interface. Ray has no
public switch for some of this, so only this module and `host.py` use its private names.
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
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil
import ray
from ray._private import ray_constants, utils
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.job_config import JobConfig

from simulator.engines.actors import host
from simulator.engines.actors.messages import INLINE_BYTES
from simulator.engines.result import RunError
from simulator.kernels.maps import usable_cpus

_LONGEST_FOLDER = 40  # Ray's socket paths go below it, and may have 103 bytes in all

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
    "RAY_OVERRIDE_RESOURCES": '{"TPU": 0}',  # Ray asks the metadata address about TPUs it finds
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # older releases warn unless it is set
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    # On a busy machine Ray would give up on its own processes while they are only slow.
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_health_check_timeout_ms": "120000",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_event_stats": "0",
    "RAY_worker_niceness": "0",  # or whatever else runs on the machine is served before the actors
    "RAY_free_objects_period_milliseconds": "0",  # or each message lands on fresh, slow pages
    "RAY_max_direct_call_object_size": str(INLINE_BYTES),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# These are meant for the user's own Ray, and may name servers for it to call.
_IGNORED_PREFIXES = ("RAY_", "TPU_DEVICE_PLUGIN_ADDR")


class EmbeddedRay:
    """Ray's processes and their folder, from `start` to `stop`.

    A process of its own hosts them, so that a start can be given up at any moment.
    """

    def __init__(self) -> None:
        parent = tempfile.gettempdir()
        fits = len(os.fsencode(parent)) + len("/placesim-12345678") <= _LONGEST_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="placesim-", dir=parent if fits else "/tmp"))
        self._host: psutil.Popen | None = None
        self._address = ""

    @property
    def is_connected(self) -> bool:
        """False once the user has shut it down, whether or not they then started their own."""
        return ray.is_initialized() and ray.get_runtime_context().gcs_address == self._address

    @property
    def is_usable(self) -> bool:
        if not self.is_connected or self._host is None:
            return False
        processes = (self._host, *self._host.children())
        return all(process.status() != psutil.STATUS_ZOMBIE for process in processes)

    @staticmethod
    def free_memory_bytes() -> int:
        """This machine's, within its container's limit."""
        return int(min(utils.estimate_available_memory(), psutil.virtual_memory().available))

    def start(self) -> None:
        """Raises RunError, and keeps Ray's logs, if it does not come up."""
        environment = guarded_environment()
        try:
            self._address = self._start_host(environment)
            if not self._address:
                lines = (self._folder / "host.log").read_text(errors="replace").splitlines()
                raise ConnectionError(lines[-1] if lines else "its process was killed")
            with on_loopback(environment):
                ray.init(
                    self._address,
                    job_config=_ActorImports(),
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _temp_dir=str(self._folder),
                )
        except (OSError, RuntimeError, ray.exceptions.RayError) as error:
            self._end_processes()
            raise RunError(
                f"Ray did not start: {str(error).strip().rstrip('.')}.\nThis usually means that "
                "the machine is too busy or short of memory. Try again, or use `placesim "
                f"predict`, which needs no Ray. Ray's logs are kept in {self._folder}."
            ) from None
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._end_processes()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start_host(self, environment: Mapping[str, str]) -> str:
        """Returns Ray's address, or nothing if the host ended without one."""
        arguments = map(str, (self._folder, _cores(), _store_bytes()))
        with (self._folder / "host.log").open("w") as log:
            self._host = psutil.Popen(
                [sys.executable, "-P", host.__file__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                text=True,
                start_new_session=True,
            )
        return str(self._host.stdout.readline().strip())

    def _end_processes(self) -> None:
        if self.is_connected or not ray.is_initialized():
            ray.shutdown()
            _reload_settings()
        if self._host:
            with self._host:  # it is waited for last, so its number cannot be used again yet
                self._host.kill()
                host.kill_followers(self._host.pid)
            self._host = None


class _ActorImports(JobConfig):
    """Actors import from this package's folder and from their Python's own, and nowhere else.

    Ray would put the working directory first, where a user's `colorsys.py` hides the real one.
    """

    def _serialize(self) -> str:
        self._py_driver_sys_path = [str(Path(__file__).parents[3])]
        return super()._serialize()


def guarded_environment() -> dict[str, str]:
    """This process's environment, with what keeps Ray on loopback, and a new token."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_IGNORED_PREFIXES)}
    return kept | _SETTINGS | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def on_loopback(environment: Mapping[str, str]) -> Iterator[None]:
    """Ray takes these settings inside, although it read its own when it was imported."""
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        mock.patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True, create=True),
        # Or Ray prints the nodes' warnings in a notebook, and takes over SIGTERM.
        mock.patch.object(ray._private.worker, "listen_error_messages", lambda *_: None),
        mock.patch.object(utils, "set_sigterm_handler", lambda *_: None),
    ):
        _reload_settings()
        yield


def _store_bytes() -> int:
    """As large as any later run could use: the store takes memory only as it is written to."""
    if sys.platform == "linux":
        most_bytes = utils.get_shared_memory_bytes() * 0.9
    else:
        most_bytes = ray_constants.MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT
    least_bytes = ray_constants.OBJECT_STORE_MINIMUM_MEMORY_BYTES
    return int(max(min(most_bytes, EmbeddedRay.free_memory_bytes() * 0.6), least_bytes))


def _cores() -> int:
    return max(1, min(usable_cpus(), int(utils.get_num_cpus(override_docker_cpu_warning=True))))


def _reload_settings() -> None:
    """Ray reads its settings and its token from the environment once, unless told to."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
