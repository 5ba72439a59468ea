"""What a cluster takes: the memory to request, and money."""

from __future__ import annotations

import math

from simulator.config.scenario import Scenario
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement

IDLE_TASK_BYTES = 700_000_000
"""What a TensorFlow server holds before it has any variable."""
HEADROOM = 0.10
_REQUEST_UNIT_BYTES = 64 << 20


def ps_request_bytes(placement: Placement) -> int:
    """Returns the memory to ask for, the same for every ps; with no ps, for every worker."""
    most_bytes = max(map(_with_runtime, placement.ps_loads or placement.loads))
    return math.ceil(most_bytes * (1 + HEADROOM) / _REQUEST_UNIT_BYTES) * _REQUEST_UNIT_BYTES


def _with_runtime(load: TaskLoad) -> int:
    reserved_bytes = load.task.hardware.reserved_bytes
    return load.needed_bytes + (IDLE_TASK_BYTES if reserved_bytes is None else reserved_bytes)


def cost_per_hour(scenario: Scenario) -> float | None:
    """Returns None unless every ps and worker has a price. Other tasks count if they have one."""
    cluster = scenario.cluster
    if any(task.hardware.price_per_hour is None for task in (*cluster.ps, *scenario.workers)):
        return None
    return math.fsum(task.hardware.price_per_hour or 0 for task in cluster.tasks)
