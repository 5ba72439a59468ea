"""The memory to request for a cluster's tasks."""

from __future__ import annotations

import math

from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement
from simulator.step.memory import runtime_bytes

HEADROOM = 0.10
_REQUEST_UNIT_BYTES = 64 << 20


def holders(placement: Placement) -> tuple[TaskLoad, ...]:
    """Returns the ps's loads; where they hold nothing, those of the tasks that do."""
    if any(load.shards for load in placement.ps_loads):
        return placement.ps_loads
    return tuple(load for load in placement.loads if load.stored_bytes) or placement.loads


def ps_request_bytes(placement: Placement) -> int:
    """Returns the memory to ask for, the same for every ps; with no ps, for every worker."""
    loads = placement.ps_loads or holders(placement)
    most_bytes = max(load.restart_bytes + runtime_bytes(load.task) for load in loads)
    return math.ceil(most_bytes * (1 + HEADROOM) / _REQUEST_UNIT_BYTES) * _REQUEST_UNIT_BYTES
