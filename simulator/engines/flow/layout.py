"""A step on its hardware, as the tables that a simulation starts from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from simulator.cluster.topology import NONE
from simulator.engines.flow import state
from simulator.engines.flow.state import Network, Records, new_timers, records
from simulator.engines.result import check_rates
from simulator.parsing.errors import InputError
from simulator.step.sharing import Lane, Sharing
from simulator.step.step import COORDINATOR, SELF, Kind, Op, Step

_MAX_CONNECTIONS = 256 * 4096  # which take about 1.5 GB


class Wires(NamedTuple):
    """The links, and a flow for each lane of each worker."""

    links: Records
    flows: Records
    hops: Records

    @classmethod
    def of(cls, sharing: Sharing, spare_lanes: int = 0) -> Wires:
        """Each worker gets `spare_lanes` more, which cross no link."""
        directions, _, caps = sharing.routes
        directions = np.pad(directions, [(0, 0), (0, spare_lanes), (0, 0)], constant_values=NONE)
        caps = np.pad(caps, [(0, 0), (0, spare_lanes)], constant_values=math.inf).ravel()
        counts = np.bincount(directions[directions != NONE], minlength=len(sharing.duplex_ratios))
        links = records(
            state.LINK,
            len(counts),
            capacity=sharing.link_bytes_per_s,
            duplex_ratio=sharing.duplex_ratios,
            queue_bytes=sharing.queue_bytes,
            neighbours_bytes=sharing.neighbours_bytes,
            first=np.cumsum(counts) - counts,
            **dict.fromkeys(["full_level", "ack_level", "level"], math.inf),
        )
        hops = directions.reshape(len(caps), directions.shape[-1])
        flows = records(state.FLOW, len(caps), weight=1, ceiling=caps)
        return cls(links, flows, records(state.HOP, hops.shape, link=hops))

    def network(self, more_timers: int) -> Network:
        """At time 0, with nothing flowing."""
        return Network(
            records(state.CLOCK, 1, first_stale=NONE),
            new_timers(len(self.links) + more_timers),
            self.links.copy(),
            records(state.MEMBER, int((self.hops["link"] != NONE).sum())),
            self.flows.copy(),
            self.hops.copy(),
        )


@dataclass(frozen=True, slots=True)
class Layout:
    """The records are those of `Run`. Lanes are by worker."""

    step: Step
    sharing: Sharing
    wires: Wires
    ops: Records
    successors: Records
    lanes: Records
    order: Records
    peers: Records
    cores: Records
    workers: Records

    @property
    def transfers(self) -> int:
        """In one step of every worker."""
        return len(self.workers) * int((self.ops[0]["kind"] <= Kind.GATHER).sum())

    @property
    def is_random(self) -> bool:
        """Whether the transfers of two runs can differ."""
        shuffled = self.lanes["end_shuffled"] - self.lanes["first_shuffled"]
        spreads = self.lanes["turn_spread"] + self.lanes["own_spread"]
        return bool(spreads.any() or (shuffled > 1).any())


def lay_out(step: Step) -> Layout:
    ops, workers = list(step.templates[0].ops()), range(len(step.workers))
    _check_size(sum(peer >= 0 for peer in set(step.templates[0].peer)), len(workers))
    check_rates(step)
    sharing, clocked = Sharing(step), _clocked(step, ops)
    wires, lanes = Wires.of(sharing, len(clocked)), sharing.lanes + clocked
    peers = {"cores": sharing.peer_cores, "latency_s": sharing.peer_latency_s}
    return Layout(
        step,
        sharing,
        wires,
        *_ops(step, ops, lanes, sharing.column_of),
        _lanes(ops, lanes, len(workers), (wires.hops["link"] != NONE).any(axis=-1)),
        np.tile(np.array([op for lane in lanes for op in lane.ops], np.int64), (len(workers), 1)),
        records(state.PEER, sharing.peer_cores.shape, **peers),
        records(
            state.CORES,
            len(sharing.cores),
            count=sharing.cores,
            top=sharing.top_cores,
            lead_s=sharing.lead_s,
            host=sharing.host_cores,
        ),
        records(
            state.WORKER,
            len(workers),
            task=step.workers,
            template=step.template_of,
            step=-1,
            compute_cores=list(map(step.compute_cores, workers)),
        ),
    )


def _check_size(holders: int, workers: int) -> None:
    if holders * workers > _MAX_CONNECTIONS:
        raise InputError(
            f"{holders:,} ps and {workers:,} workers make {holders * workers:,} connections, and a "
            f"prediction follows at most {_MAX_CONNECTIONS:,}. Use fewer of both, in the same "
            "ratio, which keeps the load on each link."
        )


def _clocked(step: Step, ops: Sequence[Op]) -> list[Lane]:
    """A lane for what else competes: for cores, the coordinator or a place in a quorum."""
    on_cores = step.compute_cores(0) > 0
    racing = {op.waits_for[0] for op in ops if op.kind == Kind.JOIN and step.kept_share < 1}
    clocked = tuple(
        index
        for index, op in enumerate(ops)
        if not op.kind.is_transfer
        if index in racing or op.peer == COORDINATOR or (op.kind == Kind.COMPUTE and on_cores)
    )
    return [Lane(SELF, Kind.COMPUTE, clocked)] if clocked else []


def _ops(
    step: Step, ops: Sequence[Op], lanes: Sequence[Lane], column_of: dict[int, int]
) -> tuple[Records, Records]:
    lane = np.full(len(ops), NONE)
    for number, each in enumerate(lanes):
        lane[list(each.ops)] = number
    successors: list[list[int]] = [[] for _ in ops]
    for index, op in enumerate(ops):
        for earlier in op.waits_for:
            successors[earlier].append(index)
    edges, first = np.cumsum([0, *map(len, successors)]), step.templates[0]
    rows = records(
        state.OP,
        (len(step.templates), len(ops)),
        **{
            name: [getattr(each, name) for each in step.templates]
            for name in ("link_bytes", "core_s")
        },
        **{name: getattr(first, name) for name in ("share", "kind", "phase", "trips", "quorum")},
        alone_s=[np.divide(each.core_s, each.most_cores) for each in step.templates],
        peer=[column_of[op.peer] for op in ops],
        lane=lane,
        needs=[op.quorum if op.kind == Kind.JOIN else len(op.waits_for) for op in ops],
        first_successor=edges[:-1],
        end_successor=edges[1:],
    )
    return rows, np.fromiter(chain.from_iterable(successors), np.int64)


def _lanes(ops: Sequence[Op], lanes: Sequence[Lane], workers: int, has_links: Records) -> Records:
    edges, worker = np.cumsum([0, *(len(lane.ops) for lane in lanes)]), np.arange(workers)[:, None]
    flags = [[ops[index].shuffled for index in lane.ops] for lane in lanes]
    first_shuffled = edges[:-1] + [(*each, True).index(True) for each in flags]
    return records(
        state.LANE,
        (workers, len(lanes)),
        step_bytes=[sum(ops[index].link_bytes for index in lane.ops) for lane in lanes],
        turn_spread=[lane.turn_spread for lane in lanes],
        own_spread=[lane.own_spread for lane in lanes],
        worker=worker,
        key=(worker << 32) + [lane.peer * len(Kind) + lane.kind for lane in lanes],
        turn_key=(worker << 32) + (1 << 31),
        has_links=has_links.reshape(workers, len(lanes)),
        first=edges[:-1],
        first_shuffled=first_shuffled,
        end_shuffled=first_shuffled + list(map(sum, flags)),
        end=edges[1:],
        cursor=edges[1:],
    ).ravel()
