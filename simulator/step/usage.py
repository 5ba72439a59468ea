"""What a shard takes: bytes in transit, memory, and the time of a core."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from simulator.config.scenario import Scenario
from simulator.model.shard import Shard
from simulator.model.storage import KEY_COST_BYTES
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES, is_float
from simulator.step.memory import footprint, stored_bytes
from strategies.interface import Memory as Memory

_MIN_MAPPED_BYTES = 32 << 20  # glibc recycles smaller arrays, so they cause no page faults
_BYTES_LIKE_A_ROW = 128
_OPS_TO_MERGE_ROWS, _OPS_OF_A_KERAS_UPDATE = 4, 10


class Access(NamedTuple):
    """How one step of one worker uses a variable that another task holds."""

    pulls: int
    """Of the whole variable."""
    pushes: int
    wire_dtype: str
    gathers: int = 0
    """Lookups for which ids go to the holder, and rows come back."""
    pushes_rows: bool = False
    unique_push: bool = False
    sends_ids: bool = False
    """With the push, since the holder does not have them from the pull."""
    arrays: int = 1
    """Whose rows travel each way: the table, and its slots if the optimizer runs on the worker."""
    initial_bytes: int = 0
    """Of first values, which go with each id that is looked up."""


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
    """One core's time for the rows in this gradient, and for this step's scans."""
    whole_update_s: float
    """One core's time for an update of the whole shard, however many gradients it sums."""
    temporary_bytes: float
    """What the update holds beside the weights, the slots and the gradient."""

    @property
    def bytes(self) -> float:
        return self.id_bytes + self.pull_bytes + self.push_bytes

    @property
    def tensors(self) -> int:
        return self.id_tensors + self.pull_tensors + self.push_tensors


class Usage(NamedTuple):
    """What a shard takes of its holder in one step of every worker, if none of them is local."""

    memory: Memory
    sent_bytes: float
    received_bytes: float
    service_s: float
    """One core's time to serve requests and copy bytes. The workers' cores pay as much."""
    update_s: float
    """One core's time to apply updates, before any slowdown."""
    checkpoint_bytes: float = 0
    restart_bytes: float = 0
    """As in `Footprint`."""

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
        self.scenario, self._transport = scenario, scenario.transport
        self._wire_dtype = scenario.workload.wire_dtype or ""
        self._wire_item_bytes = ITEM_BYTES.get(self._wire_dtype, math.inf)
        self._workers = len(scenario.workers)
        self.has_coordinator = scenario.rules.has_coordinator and not scenario.workload.replicates
        self.worker_kinds = Counter(worker.accelerators for worker in scenario.workers)
        """How many workers have each number of accelerators."""
        self.quorum = (
            self._workers - scenario.workload.backup_workers
            if scenario.workload.mode == "sync"
            else None
        )
        """How many workers' gradients make one update; None if each is applied as it comes."""

    def access(self, variable: VariableSpec, accelerators: int = 1) -> Access:
        """A worker pushes once for all its accelerators, and looks up all their ids."""
        lookup, pulls, pushes = variable.lookup, variable.pulls, variable.pushes
        # A session sends a tensor once to each task. In a coordinator's function each replica
        # reads for itself. `benchmarks/replicas.py` measures both.
        if self.scenario.rules.has_coordinator:
            pulls *= accelerators
        if lookup and (storage := variable.storage) and storage.updates_on_worker:
            slots = self.scenario.optimizer_of(variable).slot_names * variable.trainable
            if (initial_rows := variable.initial_rows) is None:
                initial_rows = storage.sends_first_values
            by_rows = lookup.uses, True, lookup.unique_push, True
            sizes = 1 + len(slots), initial_rows * variable.row_bytes
            return Access(pulls, pushes, variable.dtype, *by_rows, *sizes)
        narrows = is_float(variable.dtype) and self._wire_item_bytes < ITEM_BYTES[variable.dtype]
        wire_dtype = self._wire_dtype if narrows else variable.dtype
        if replicated := is_replicated(self.scenario, variable):
            pulls = 0
            pushes *= variable.trainable  # Moving averages stay each worker's own.
        if not lookup:
            return Access(pulls, pushes, wire_dtype)
        gathers = lookup.uses * (lookup.gather == "ps" and not replicated)
        if lookup.gradient == "dense":
            return Access(pulls, pushes, wire_dtype, gathers)
        # An optimizer makes ids unique only after the ring has gathered them.
        unique = lookup.unique_pull if replicated else lookup.unique_push
        sends_ids = gathers != 1 or unique != lookup.unique_pull or (unique and accelerators > 1)
        return Access(pulls, pushes, wire_dtype, gathers, True, unique, sends_ids)

    def traffic(self, shard: Shard, accelerators: int = 1) -> Traffic:
        """Of a replicated shard nothing is pulled, and the push is what a worker gives the ring."""
        variable, lookup = shard.variable, shard.variable.lookup
        access = self.access(variable, accelerators)
        pulls, pushes, wire_dtype, gathers, pushes_rows, unique_push, sends_ids, arrays, _ = access
        narrowing = ITEM_BYTES[wire_dtype] / ITEM_BYTES[variable.dtype]
        id_bytes, pull_bytes, rows = 0.0, pulls * shard.bytes * narrowing, 0.0
        row_bytes = arrays * variable.row_bytes * narrowing
        if lookup and gathers:
            rows = accelerators * shard.mean_rows(lookup.unique_pull)
            id_bytes = rows * (lookup.id_bytes + access.initial_bytes)
            pull_bytes += rows * row_bytes
        push_bytes, updated_bytes, is_whole = shard.bytes * narrowing, float(shard.bytes), True
        if lookup and pushes_rows:
            rows = shard.mean_rows(unique_push, accelerators)
            push_bytes = rows * (row_bytes + sends_ids * lookup.id_bytes)
            if not (is_whole := self._rewrites_whole_table(variable)):
                updated_bytes = rows * variable.row_bytes
        update_s, temporary_bytes = self._update(variable, updated_bytes, pushes_rows)
        scanned_bytes = float(variable.scans * shard.bytes)
        if variable.storage:  # each key is found to be read, and again to be written
            scanned_bytes += (1 + pushes) * arrays * rows * (KEY_COST_BYTES + variable.row_bytes)
            update_s *= not variable.storage.updates_on_worker
        row_s = scanned_bytes / self._transport.update_bytes_per_s
        if pushes_rows and not variable.storage:
            row_s += (
                pushes * rows * (1 + variable.row_bytes / _BYTES_LIKE_A_ROW) * self._transport.row_s
            )
        ops_s = pushes * self.ops(variable, pushes_rows) * self._transport.op_s
        return Traffic(
            id_bytes,
            pull_bytes,
            pushes * push_bytes,
            gathers * (1 + access.initial_bytes // max(variable.row_bytes, 1)),
            pulls + gathers * arrays,
            pushes * (arrays + sends_ids) + bool(pushes) * variable.extra_tensors,
            row_s + (0.0 if is_whole else pushes * update_s),
            ops_s + (pushes * update_s if is_whole else 0.0),
            temporary_bytes if pushes else 0.0,
        )

    def ops(self, variable: VariableSpec, by_rows: bool) -> int:
        """Of one update of a shard."""
        is_keras = variable.trainable and self.scenario.optimizer_of(variable).api == "keras"
        usual = 1 + by_rows * _OPS_TO_MERGE_ROWS + is_keras * _OPS_OF_A_KERAS_UPDATE
        return usual + variable.extra_ops

    def chief_reads(self, shard: Shard) -> float:
        """For each step of a worker."""
        reads = shard.variable.chief_reads * self.has_coordinator
        return reads / self.scenario.workload.steps_per_execution

    def of(self, shard: Shard) -> Usage:
        sent = pushed = ids = tensors = row_update_s = whole_update_s = temporary = 0.0
        for accelerators, workers in self.worker_kinds.items():
            each = self.traffic(shard, accelerators)
            sent += workers * each.pull_bytes
            pushed += workers * each.push_bytes
            ids += workers * each.id_bytes
            tensors += workers * each.tensors
            row_update_s += workers * each.row_update_s
            whole_update_s, temporary = each.whole_update_s, max(temporary, each.temporary_bytes)
        if self.quorum:
            update_s = whole_update_s + row_update_s * self.quorum / self._workers
        else:
            update_s = whole_update_s * self._workers + row_update_s
        if shard.variable.chief_reads:
            update_s += self._workers * self.chief_reads(shard) * self._transport.remote_read_s
        service_s = self._transport.transfer_s(tensors, sent + pushed + ids)
        lookup, in_flight = shard.variable.lookup, pushed
        is_sparse = lookup and lookup.gradient == "sparse"
        if is_replicated(self.scenario, shard.variable) and not is_sparse:
            in_flight /= self._workers  # a ring sums in place
        memory, *rest = footprint(self.scenario, shard, in_flight, temporary, not self.quorum)
        return Usage(memory, sent, pushed + ids, service_s, update_s, *rest)

    def memory(self, shard: Shard) -> Memory:
        return self.of(shard).memory

    def stored_bytes(self, shard: Shard) -> int:
        return stored_bytes(self.scenario, shard)

    def _rewrites_whole_table(self, variable: VariableSpec) -> bool:
        return variable.trainable and self.scenario.optimizer_of(variable).rewrites_whole_table

    def _update(
        self, variable: VariableSpec, size_bytes: float, sparse: bool
    ) -> tuple[float, float]:
        """One core's time to update so many bytes, and the temporaries that it then holds."""
        transport = self._transport
        if not variable.trainable:
            return size_bytes / transport.update_bytes_per_s, 0.0
        optimizer = self.scenario.optimizer_of(variable)
        passes = optimizer.passes(sparse)
        core_s = passes * size_bytes / transport.update_bytes_per_s
        if size_bytes >= _MIN_MAPPED_BYTES:
            core_s += optimizer.allocations(sparse) * size_bytes / transport.allocation_bytes_per_s
        return core_s, optimizer.temporaries(sparse) * size_bytes
