"""A placed model and its workload, to the operations of a step.

- `phased`: all pulls, then all of the compute time, then all pushes.
- `overlapped`: all pulls are requested at once. The forward pass runs each stage of the compute
  profile once its tensors have arrived. The backward pass releases each stage's gradients as it
  finishes it. Counters and metrics hold up no stage, and are pushed last.
- `sync`: a holder applies the mean of a quorum of gradients once, and all workers wait for that.
- `async`: a holder applies each gradient as it arrives, and a worker waits only for its own.
- Replicated gradients go round the ring when the backward pass has ended, since
  MultiWorkerMirroredStrategy packs them all into one tensor.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simulator.cluster.cluster import Task
from simulator.cluster.topology import Topology
from simulator.config.scenario import Scenario
from simulator.model.profile import FORWARD_SHARE, NO_STAGE
from simulator.model.shard import Shard
from simulator.step.step import (
    COORDINATOR,
    NEXT,
    SELF,
    Kind,
    Op,
    Phase,
    Step,
    Template,
    update_slowdown,
)
from simulator.step.usage import Traffic, Usages, is_replicated

_GATHER_IDLENESS = 1.75
"""Over a dense ring's: a table's shapes, ids and rows are gathered one after another. Chosen on
the Keras rig's `wide_deep` ring."""


class _Bundle(NamedTuple):
    """Shards that travel together."""

    stage: int
    holder: int
    shards: tuple[int, ...]
    is_table: bool


_Read = tuple[int, int, float]
"""A shard that the coordinator reads, its holder, and how often for each step."""


def describe_step(
    scenario: Scenario,
    shards: Sequence[Shard],
    holders: Sequence[Task],
    most_stages: int | None = None,
) -> Step:
    """With `most_stages`, neighbouring variables share a stage, and all that one task holds for a
    stage travels together. That changes when things happen, and no total."""
    index_of = {task.device: index for index, task in enumerate(scenario.cluster.tasks)}
    held_by = tuple(
        SELF if is_replicated(scenario, shard.variable) else index_of[task.device]
        for shard, task in zip(shards, holders, strict=True)
    )
    usages = Usages(scenario)
    shares, bundles = _stages(scenario, shards, held_by, most_stages)
    traffic = {
        accelerators: [usages.traffic(shard, accelerators) for shard in shards]
        for accelerators in usages.worker_kinds
    }
    kinds = list(traffic)
    # A slot's rows that need only their ids come while the table's first values are still going.
    slots_first = {
        index
        for index, variable in enumerate(shard.variable for shard in shards)
        if variable.storage
        if 0 < (it := usages.access(variable)).initial_bytes < it.arrays * variable.row_bytes
    }
    read = [
        (index, held_by[index]) for index, each in enumerate(shards) if each.variable.chief_reads
    ]
    reads = [(*each, usages.chief_reads(shards[each[0]])) for each in read]
    return Step(
        scenario,
        Topology(scenario.cluster, scenario.transport),
        usages,
        tuple(shards),
        held_by,
        tuple(index_of[worker.device] for worker in scenario.workers),
        tuple(
            _Writer(scenario, usages, traffic, kind, slots_first).write(shares, bundles, reads)
            for kind in kinds
        ),
        tuple(kinds.index(worker.accelerators) for worker in scenario.workers),
    )


def holder_start_s(usages: Usages) -> float:
    """One core's time, at each end, to start a holder's part of a step."""
    transport, tensors = usages.scenario.transport, 1 + usages.scenario.workload.shared_tensors
    run_s = transport.function_s if usages.has_coordinator else transport.partition_s
    return run_s + tensors * transport.request_s


def _stages(
    scenario: Scenario, shards: Sequence[Shard], holders: Sequence[int], most: int | None
) -> tuple[list[float], list[_Bundle]]:
    """Each stage's share of the compute time, and the bundles in the order that they are pulled."""
    overlaps = scenario.workload.schedule == "overlapped" and max(holders) != SELF
    profile = scenario.profile.merged(most if overlaps else 1)
    groups: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
    for index, (shard, holder) in enumerate(zip(shards, holders, strict=True)):
        lookup, stage = shard.variable.lookup, profile.stage_of[shard.position]
        if holder == SELF:
            key = (0 if lookup and lookup.gradient == "sparse" else -1), 0, SELF
        else:  # Rows come last, since they must wait for their ids.
            key = (shard.position if lookup and not most else -1), stage, holder
        groups[key].append(index)
    return profile.shares, [
        _Bundle(stage, holder, tuple(members), is_table=table >= 0)
        for (table, stage, holder), members in sorted(groups.items())
    ]


class _Writer:
    """Writes the template of one kind of worker."""

    def __init__(
        self,
        scenario: Scenario,
        usages: Usages,
        traffic: dict[int, list[Traffic]],
        accelerators: int,
        slots_first: set[int],
    ) -> None:
        self._slots_first = slots_first
        self._scenario, self._transport = scenario, scenario.transport
        self._traffic, self._own = traffic, traffic[accelerators]
        self._kinds, self._quorum = usages.worker_kinds, usages.quorum or 0
        self._workers = len(scenario.workers)
        self._trips = int(scenario.transport.control_messages)
        self._has_coordinator = usages.has_coordinator
        self._holder_start_s = holder_start_s(usages)
        self._ops: list[Op] = []
        self._started: set[int] = {NEXT}

    def write(
        self, shares: Sequence[float], bundles: Sequence[_Bundle], reads: Iterable[_Read]
    ) -> Template:
        held, start = [bundle for bundle in bundles if bundle.holder != SELF], self._start()
        ends = self._chief_reads(reads, start)
        released = self._compute(shares, self._pull(held, start))
        ends += [released[0], *self._push(held, released)]
        for bundle in bundles:
            if bundle.holder == SELF:
                ends += self._ring(bundle.shards, not bundle.is_table, released[0])
        core_s = self._transport.dispatch_s / self._scenario.workload.steps_per_execution
        if self._has_coordinator and core_s:  # for the next step
            ends = [self._add(Op(Kind.WORK, Phase.WAIT, tuple(ends), COORDINATOR, core_s=core_s))]
        done = self._add(Op(Kind.WAIT, Phase.WAIT, tuple(ends)))
        if self._quorum:
            self._join(done)
        return Template(*zip(*self._ops, strict=True))

    def _add(self, op: Op) -> int:
        self._ops.append(op)
        return len(self._ops) - 1

    def _join(self, op: int) -> int:
        return self._add(Op(Kind.JOIN, Phase.WAIT, (op,), quorum=self._quorum))

    def _start(self) -> int:
        transport = self._transport
        has_ring = self._scenario.workload.replicates and self._workers > 1
        core_s = transport.step_s + has_ring * transport.collective_s
        if self._has_coordinator:  # It takes the function, which is half of the work of a call.
            core_s += transport.function_s / 2 / self._scenario.workload.steps_per_execution
        return self._add(Op(Kind.WORK, Phase.PULL, core_s=core_s))

    def _chief_reads(self, reads: Iterable[_Read], start: int) -> list[int]:
        """The program's loop runs ahead of the workers, so they wait only if it falls behind."""
        costs = self._transport.read_s, self._transport.remote_read_s
        return [
            self._add(Op(Kind.WORK, Phase.WAIT, (start,), peer, (shard,), core_s=times * core_s))
            for shard, holder, times in reads
            for peer, core_s in zip((COORDINATOR, holder), costs, strict=True)
            if times * core_s
        ]

    def _pull(self, bundles: Iterable[_Bundle], start: int) -> dict[int, list[int]]:
        """Returns what each stage waits for."""
        arrivals: defaultdict[int, list[int]] = defaultdict(list, {0: [start]})
        for stage, holder, shards, _ in bundles:
            total = _total(self._own[shard] for shard in shards)
            if not total.pull_tensors:
                continue
            # A holder is asked for its values. For rows it is started, and then asks for the ids.
            after, trips = start, self._trips
            if total.id_tensors:
                asked = tuple(shard for shard in shards if self._own[shard].id_tensors)
                ids = self._transfer(Kind.IDS, holder, asked, total.id_bytes, total.id_tensors)
                after, trips = self._add(ids._replace(waits_for=(start,), trips=2 * trips)), 0
                if self._slots_first.intersection(asked):
                    arrivals[stage].append(after)
                    after, trips = start, 2 * self._trips
            pulled = tuple(shard for shard in shards if self._own[shard].pull_tensors)
            pull = self._transfer(Kind.PULL, holder, pulled, total.pull_bytes, total.pull_tensors)
            shuffled = self._transport.shuffled_pulls and not total.id_tensors and stage != NO_STAGE
            pull = pull._replace(waits_for=(after,), trips=trips, shuffled=shuffled)
            arrivals[stage].append(self._add(pull))
        return arrivals

    def _compute(self, shares: Sequence[float], arrivals: dict[int, list[int]]) -> list[int]:
        """Returns what releases each stage's gradients."""
        counters = arrivals.get(NO_STAGE, [])
        if len(shares) == 1:
            return [self._add(Op(Kind.COMPUTE, Phase.COMPUTE, (*arrivals[0], *counters), share=1))]
        done: list[int] = []
        passes = [(share * FORWARD_SHARE, arrivals.get(n, ())) for n, share in enumerate(shares)]
        passes += [(share * (1 - FORWARD_SHARE), ()) for share in reversed(shares)]
        passes[-1] = passes[-1][0], counters
        for share, needed in passes:
            waits_for = (*done[-1:], *needed)
            done.append(self._add(Op(Kind.COMPUTE, Phase.COMPUTE, waits_for, share=share)))
        return done[: len(shares) - 1 : -1]

    def _push(self, bundles: Iterable[_Bundle], released: Sequence[int]) -> list[int]:
        """Returns each holder's confirmation."""
        applied: defaultdict[int, list[int]] = defaultdict(list)
        for stage, holder, shards, _ in sorted(bundles, key=lambda bundle: -bundle.stage):
            if not (pushed := tuple(shard for shard in shards if self._own[shard].push_tensors)):
                continue
            total = _total(self._own[shard] for shard in pushed)
            push = self._transfer(Kind.PUSH, holder, pushed, total.push_bytes, total.push_tensors)
            after = self._add(push._replace(waits_for=(released[max(stage, 0)],)))
            row_update_s = total.row_update_s
            if self._quorum:
                after, row_update_s = self._join(after), self._quorum_total(pushed).row_update_s
            slowdown = update_slowdown(self._scenario.cluster.tasks[holder])
            core_s = (total.whole_update_s + row_update_s) * slowdown
            update = self._update(after, holder, pushed, core_s)
            applied[holder].append(self._add(update._replace(quorum=self._quorum)))
        return [self._confirm(holder, tuple(updates)) for holder, updates in applied.items()]

    def _confirm(self, holder: int, updates: tuple[int, ...]) -> int:
        if self._quorum and len(updates) > 1:  # so that each worker hears once
            updates = (self._add(Op(Kind.WAIT, Phase.WAIT, updates, holder, quorum=self._quorum)),)
        phase = Phase.WAIT if self._quorum else Phase.PUSH
        return self._add(Op(Kind.WAIT, phase, updates, holder, trips=self._trips))

    def _ring(self, shards: Sequence[int], is_dense: bool, computed: int) -> list[int]:
        """Every round waits for the slowest link, so a ring is one transfer between two joins."""
        if not (pushed := tuple(shard for shard in shards if self._own[shard].push_tensors)):
            return []
        own, everyone = _total(self._own[shard] for shard in pushed), self._quorum_total(pushed)
        after, others = computed, self._workers - 1
        if others:
            kind, rounds = (Kind.REDUCE, 2 * others) if is_dense else (Kind.GATHER, others)
            round_bytes = (own if is_dense else everyone).push_bytes / self._workers
            tensors = rounds * (1 if is_dense else own.push_tensors)
            ring = self._transfer(kind, NEXT, pushed, rounds * round_bytes, tensors)
            idle = (1 / self._transport.ring_efficiency - 1) * (1 if is_dense else _GATHER_IDLENESS)
            link_bytes = ring.bytes * (1 + idle)
            ring = ring._replace(waits_for=(self._join(computed),), link_bytes=link_bytes)
            after = self._add(ring._replace(trips=rounds - 1))
            if self._scenario.workload.compute_cores:  # Accelerators do their own summing.
                core_s = ring.bytes / self._transport.reduce_bytes_per_s
                after = self._add(Op(Kind.WORK, Phase.PUSH, (after,), core_s=core_s))
            after = self._join(after)
        core_s = own.whole_update_s + everyone.row_update_s
        return [self._add(self._update(after, SELF, pushed, core_s))]

    def _update(self, after: int, holder: int, shards: tuple[int, ...], core_s: float) -> Op:
        """Shards are updated side by side, each on at most `update_cores`."""
        each_s = [self._own[n].whole_update_s + self._own[n].row_update_s for n in shards]
        most = self._transport.update_cores * (sum(each_s) / max(each_s) if any(each_s) else 1)
        return Op(Kind.UPDATE, Phase.PUSH, (after,), holder, shards, core_s=core_s, most_cores=most)

    def _transfer(
        self, kind: Kind, peer: int, shards: tuple[int, ...], size_bytes: float, tensors: int
    ) -> Op:
        phase = Phase.PULL if kind <= Kind.PULL else Phase.PUSH
        requests_s = self._transport.transfer_s(tensors, 0)
        if peer not in self._started:
            self._started.add(peer)
            requests_s += self._holder_start_s
        core_s = requests_s + self._transport.transfer_s(0, size_bytes)
        # What limits the copies of one connection is its rate.
        most = self._transport.connection_cores * core_s / requests_s if requests_s else math.inf
        return Op(
            kind,
            phase,
            (),
            peer,
            shards,
            size_bytes,
            core_s,
            link_bytes=size_bytes,
            most_cores=most,
        )

    def _quorum_total(self, shards: Sequence[int]) -> Traffic:
        """Of as many average workers as make one update."""
        weights = {kind: n * self._quorum / self._workers for kind, n in self._kinds.items()}
        totals = {kind: _total(self._traffic[kind][shard] for shard in shards) for kind in weights}
        return _total(Traffic._make(x * weights[k] for x in each) for k, each in totals.items())


def _total(traffic: Iterable[Traffic]) -> Traffic:
    return Traffic._make(map(sum, zip(*traffic, strict=True)))
