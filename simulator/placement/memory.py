"""When a task does not fit in its memory: by how much, why, and what would."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

from simulator.parsing.errors import quoted
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_bytes, format_bytes_up
from simulator.placement.demand import Demands
from simulator.placement.placement import Placement


def memory_warnings(placement: Placement) -> Iterator[Notice]:
    demands = Demands(placement.scenario)
    for load in placement.loads:
        if load.excess_bytes:
            largest = heapq.nlargest(3, load.shards, key=demands.stored_bytes)
            named = ", ".join(
                f"{quoted(shard.name)} ({format_bytes(demands.stored_bytes(shard))})"
                for shard in largest
            )
            yield Notice(
                "out_of_memory",
                f"{load.task.label} needs {format_bytes(load.needed_bytes)}, which is "
                f"{format_bytes(load.excess_bytes)} more than its memory. Largest there, with "
                f"slots: {named}. It would fit in {format_bytes_up(load.needed_bytes)}.",
                load.task.device,
                largest[0].name if largest else None,
            )
