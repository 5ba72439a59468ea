"""A placement simulator for parameter-server training.

The names here are the public interface. Each is imported on first use, so that Ray, Numba and
Matplotlib load only when they are needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# At once, or the subpackage of the same name would take its place. It imports nothing more.
from simulator.capture import capture as capture
from simulator.display import Displayed
from simulator.services import LazyServices

if TYPE_CHECKING:
    from simulator.advice.advise import advise as advise
    from simulator.cluster.device import DeviceSpec as DeviceSpec
    from simulator.cluster.spec import ClusterSpec as ClusterSpec
    from simulator.config.load import load as load
    from simulator.config.scenario import Scenario as Scenario
    from simulator.engines.actors.run import run as run
    from simulator.engines.actors.run_map import run_map as run_map
    from simulator.engines.flow.predict import predict as predict
    from simulator.engines.result import Result as Result
    from simulator.engines.result import RunError as RunError
    from simulator.kernels.maps import map_elementwise as map_elementwise
    from simulator.parsing.errors import InputError as InputError
    from simulator.placement.place import place as place
    from simulator.placement.placement import Placement as Placement
    from simulator.studies.calibrate import calibrate as calibrate
    from simulator.studies.compare import compare as compare
    from simulator.studies.size import size as size

_HOMES = {
    "ClusterSpec": "cluster.spec",
    "DeviceSpec": "cluster.device",
    "InputError": "parsing.errors",
    "Placement": "placement.placement",
    "Result": "engines.result",
    "RunError": "engines.result",
    "Scenario": "config.scenario",
    "advise": "advice.advise",
    "calibrate": "studies.calibrate",
    "compare": "studies.compare",
    "load": "config.load",
    "map_elementwise": "kernels.maps",
    "place": "placement.place",
    "predict": "engines.flow.predict",
    "run": "engines.actors.run",
    "run_map": "engines.actors.run_map",
    "size": "studies.size",
}
__all__ = ["capture", *_HOMES]

Displayed._services = LazyServices()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simulator' has no attribute {name!r}")
    return getattr(import_module(f"simulator.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
