"""What a shard asks of the task that holds it: memory, traffic and CPU time."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

from simulator.config.scenario import Scenario
from simulator.placement.optimizer_state import slot_suffixes
from simulator.placement.shards import Shard


class Demand(NamedTuple):
    """Traffic and one core's times are for one step of every worker."""

    stored_bytes: int = 0
    in_flight_bytes: float = 0
    traffic_bytes: float = 0
    service_s: float = 0
    update_s: float = 0

    @property
    def needed_bytes(self) -> int:
        return self.stored_bytes + math.ceil(self.in_flight_bytes)

    def plus(self, other: Demand) -> Demand:
        return Demand(*map(operator.add, self, other))


class Demands:
    """The demand of any shard under one scenario."""

    def __init__(self, scenario: Scenario) -> None:
        self._transport = scenario.transport
        self._num_workers = len(scenario.workers)
        self._copies = 1 + len(slot_suffixes(scenario))
        self._rewrites_whole_table = scenario.workload.optimizer.rewrites_whole_table
        self._whole_updates = 1 if scenario.workload.mode == "sync" else self._num_workers

    def stored_bytes(self, shard: Shard) -> int:
        """With its slots and any hash table overhead."""
        copies = self._copies if shard.variable.trainable else 1
        return shard.bytes * copies + shard.overhead_bytes

    def updates_whole(self, shard: Shard) -> bool:
        """Whether an update rewrites all of it, and not only the rows that were looked up."""
        return shard.rows_fetched is None or self._rewrites_whole_table

    def update_bytes(self, shard: Shard) -> float:
        """The weights and slots that applying one worker's gradient rewrites."""
        if not shard.variable.trainable:
            return 0
        return self._copies * (shard.bytes if self.updates_whole(shard) else shard.push_bytes)

    def of(self, shard: Shard) -> Demand:
        workers = self._num_workers
        traffic_bytes = workers * shard.traffic_bytes
        updates = self._whole_updates if self.updates_whole(shard) else workers
        requests = workers * (1 + shard.variable.trainable)
        return Demand(
            self.stored_bytes(shard),
            workers * shard.push_bytes,
            traffic_bytes,
            self._transport.service_s(requests=requests, wire_bytes=traffic_bytes, updated_bytes=0),
            updates * self.update_bytes(shard) / self._transport.update_bytes_per_s,
        )
