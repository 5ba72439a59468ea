"""What a shard takes: bytes in transit, memory, and the time of a core."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from simulator.config.scenario import Scenario
from simulator.model.shard import Shard
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES, is_float


class Traffic(NamedTuple):
    """What one step of one worker moves for a shard, and the update that follows."""

    id_bytes: float
    """To the holder, before the pull."""
    pull_bytes: float
    push_bytes: float
    """Gradients or new values, with their ids if those are not the ones that were pulled."""
    id_tensors: int
    pull_tensors: int
    push_tensors: int
    row_update_s: float
    """One core's time for the rows in this gradient."""
    whole_update_s: float
    """One core's time for an update of the whole shard, however many gradients it sums."""

    @property
    def bytes(self) -> float:
        return self.id_bytes + self.pull_bytes + self.push_bytes

    @property
    def tensors(self) -> int:
        return self.id_tensors + self.pull_tensors + self.push_tensors


class Memory(NamedTuple):
    """What shards take of their task's memory."""

    stored_bytes: int = 0
    """With slots and any hash table overhead."""
    in_flight_bytes: float = 0
    """The gradients of all workers."""
    update_bytes: float = 0
    """The temporaries of an update. Updates take turns, so only the largest counts."""
    initial_bytes: float = 0
    """Likewise for the temporaries of an initializer, which are gone before training starts."""

    @property
    def needed_bytes(self) -> int:
        return self.stored_bytes + round(self.in_flight_bytes)

    @property
    def peak_bytes(self) -> int:
        extra_bytes = max(self.in_flight_bytes + self.update_bytes, self.initial_bytes)
        return self.stored_bytes + round(extra_bytes)

    def plus(self, other: Memory) -> Memory:
        return Memory(
            self.stored_bytes + other.stored_bytes,
            self.in_flight_bytes + other.in_flight_bytes,
            max(self.update_bytes, other.update_bytes),
            max(self.initial_bytes, other.initial_bytes),
        )


class Usage(NamedTuple):
    """What a shard takes of its holder in one step of every worker, if none of them is local."""

    memory: Memory
    sent_bytes: float
    received_bytes: float
    service_s: float
    """One core's time to serve requests and copy bytes. The workers' cores pay as much."""
    update_s: float
    """One core's time to apply updates, before any slowdown."""

    @property
    def traffic_bytes(self) -> float:
        return self.sent_bytes + self.received_bytes


def is_replicated(scenario: Scenario, variable: VariableSpec) -> bool:
    """Whether every worker holds the variable whole, and no ps does."""
    architecture = scenario.workload.architecture
    return architecture == "all_reduce" or (architecture == "hybrid" and not variable.lookup)


class Usages:
    """The usage of any shard under one scenario."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._transport = scenario, scenario.transport
        self._wire_item_bytes = ITEM_BYTES.get(scenario.workload.wire_dtype or "", math.inf)
        self._workers = len(scenario.workers)
        self.worker_kinds = Counter(worker.accelerators for worker in scenario.workers)
        """How many workers have each number of accelerators."""
        self.quorum = (
            self._workers - scenario.workload.backup_workers
            if scenario.workload.mode == "sync"
            else None
        )
        """How many workers' gradients make one update; None if each is applied as it comes."""

    def traffic(self, shard: Shard, accelerators: int = 1) -> Traffic:
        """A worker pulls and pushes once for all its accelerators, and looks up all their ids.

        Of a replicated shard nothing is pulled, and the push is what the worker adds to the ring.
        """
        variable, lookup = shard.variable, shard.variable.lookup
        narrowing = self._narrowing(variable.dtype)
        pulls, pushes = variable.pulls, variable.pushes
        replicated = is_replicated(self._scenario, variable)
        if replicated:  # Each worker keeps its own moving averages and metrics.
            pulls, pushes = 0, pushes * variable.trainable
        id_bytes, pull_bytes, uses = 0.0, pulls * shard.bytes * narrowing, 0
        if lookup and lookup.gather == "ps" and not replicated:
            rows, uses = accelerators * shard.mean_rows(lookup.unique_pull), lookup.uses
            id_bytes = rows * lookup.id_bytes
            pull_bytes += rows * variable.row_bytes * narrowing
        pulled = id_bytes, pull_bytes
        if not lookup or lookup.gradient == "dense":
            update_s = pushes * self._update_s(variable, shard.bytes, sparse=False)
            push_bytes = pushes * shard.bytes * narrowing
            return Traffic(*pulled, push_bytes, uses, pulls + uses, pushes, 0.0, update_s)
        # An optimizer makes ids unique only after the ring has gathered them.
        unique = lookup.unique_pull if replicated else lookup.unique_push
        rows = pushes * shard.mean_rows(unique, accelerators)
        sends_ids = uses != 1 or unique != lookup.unique_pull or (unique and accelerators > 1)
        push_bytes = rows * (variable.row_bytes * narrowing + sends_ids * lookup.id_bytes)
        tensors = uses, pulls + uses, pushes * (1 + sends_ids)
        if self._rewrites_whole_table(variable):
            update_s = pushes * self._update_s(variable, shard.bytes, sparse=True)
            return Traffic(*pulled, push_bytes, *tensors, 0.0, update_s)
        update_s = self._update_s(variable, rows * variable.row_bytes, sparse=True)
        return Traffic(*pulled, push_bytes, *tensors, update_s, 0.0)

    def of(self, shard: Shard) -> Usage:
        sent = pushed = ids = tensors = row_update_s = whole_update_s = 0.0
        for accelerators, workers in self.worker_kinds.items():
            each = self.traffic(shard, accelerators)
            sent += workers * each.pull_bytes
            pushed += workers * each.push_bytes
            ids += workers * each.id_bytes
            tensors += workers * each.tensors
            row_update_s += workers * each.row_update_s
            whole_update_s = each.whole_update_s
        if self.quorum:
            update_s = whole_update_s + row_update_s * self.quorum / self._workers
        else:
            update_s = whole_update_s * self._workers + row_update_s
        service_s = self._transport.transfer_s(tensors, sent + pushed + ids)
        return Usage(self._memory(shard, pushed), sent, pushed + ids, service_s, update_s)

    def memory(self, shard: Shard) -> Memory:
        kinds = self.worker_kinds.items()
        return self._memory(shard, sum(n * self.traffic(shard, k).push_bytes for k, n in kinds))

    def stored_bytes(self, shard: Shard) -> int:
        return shard.bytes * self._copies(shard.variable) + shard.overhead_bytes

    def _memory(self, shard: Shard, pushed_bytes: float) -> Memory:
        variable, lookup = shard.variable, shard.variable.lookup
        if is_replicated(self._scenario, variable) and not (lookup and lookup.gradient == "sparse"):
            pushed_bytes /= self._workers  # a ring sums in place
        return Memory(self.stored_bytes(shard), pushed_bytes)

    def _copies(self, variable: VariableSpec) -> int:
        return 1 + variable.trainable * len(self._scenario.optimizer_of(variable).slot_names)

    def _narrowing(self, dtype: str) -> float:
        """The wire type applies to the floats that are wider than it."""
        return min(self._wire_item_bytes / ITEM_BYTES[dtype], 1) if is_float(dtype) else 1

    def _rewrites_whole_table(self, variable: VariableSpec) -> bool:
        return variable.trainable and self._scenario.optimizer_of(variable).rewrites_whole_table

    def _update_s(self, variable: VariableSpec, updated_bytes: float, sparse: bool) -> float:
        return self._copies(variable) * updated_bytes / self._transport.update_bytes_per_s
