"""A step on its hardware, as the tables that a simulation starts from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from simulator.cluster.topology import NONE
from simulator.engines.flow import state
from simulator.engines.flow.state import Records, records
from simulator.engines.result import check_rates
from simulator.parsing.errors import InputError
from simulator.step.step import COORDINATOR, SELF, Kind, Op, Step

_MOST_CONNECTIONS = 256 * 4096  # which take about 1.5 GB
_MOST_QUEUED_BYTES = 128 << 10  # A calibrated `burst` may be huge, and says nothing of queues.


@dataclass(frozen=True, slots=True)
class Layout:
    """The fields are those of `Network` and `Run`. Lanes and flows are by worker."""

    step: Step
    links: Records
    flows: Records
    hops: Records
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
        lanes = self.lanes
        return bool(lanes["spread"].any() or (lanes["shuffled_end"] - lanes["first"] > 1).any())


def lay_out(step: Step) -> Layout:
    ops = list(step.templates[0].ops())
    columns = sorted({op.peer for op in ops})
    _check_size(sum(peer >= 0 for peer in columns), len(step.workers))
    check_rates(step)
    members = _lane_members(step, ops)
    own = np.array(step.workers)[:, None]
    peer_tasks = step.peer_tasks(columns)
    column_of = {peer: column for column, peer in enumerate(columns)}
    leading = [ops[each[0]] for each in members]
    others = peer_tasks[:, [column_of[op.peer] for op in leading]]
    is_pull = np.array([op.kind == Kind.PULL for op in leading], bool)
    routes = step.topology.routes(np.where(is_pull, others, own), np.where(is_pull, own, others))
    directions = routes.directions.reshape(others.size, routes.directions.shape[-1])
    op_records, successors = _ops(step, ops, members, column_of)
    return Layout(
        step,
        _links(step, directions),
        records(state.FLOW, others.size, weight=1, ceiling=routes.ceiling_bytes_per_s.ravel()),
        records(state.HOP, directions.shape, link=directions),
        op_records,
        successors,
        _lanes(step, ops, members, (routes.directions != NONE).any(axis=-1)),
        np.tile(np.fromiter(chain.from_iterable(members), np.int64), (len(own), 1)),
        records(
            state.PEER,
            peer_tasks.shape,
            cores=np.where(
                np.equal(columns, COORDINATOR), len(step.topology.cores) - 1, peer_tasks
            ),
            latency_s=step.topology.routes(own, peer_tasks).latency_s,
        ),
        _cores(step),
        records(
            state.WORKER,
            len(own),
            task=step.workers,
            template=step.template_of,
            step=-1,
            compute_cores=[step.compute_cores(worker) for worker in range(len(own))],
        ),
    )


def _check_size(holders: int, workers: int) -> None:
    if holders * workers > _MOST_CONNECTIONS:
        raise InputError(
            f"{holders:,} ps and {workers:,} workers make {holders * workers:,} connections, and a "
            f"prediction follows at most {_MOST_CONNECTIONS:,}. Use fewer of both, in the same "
            "ratio, which keeps the load on each link."
        )


def _lane_members(step: Step, ops: Sequence[Op]) -> list[list[int]]:
    """What competes needs the clock: for cores, the coordinator or a place in a quorum."""
    on_cores = step.compute_cores(0) > 0
    racing = {op.waits_for[0] for op in ops if op.kind == Kind.JOIN and step.kept_share < 1}
    lanes = defaultdict(list)
    for index, op in enumerate(ops):
        if op.kind.is_transfer:
            lanes[op.peer, op.kind].append(index)
        elif index in racing or op.peer == COORDINATOR or (op.kind == Kind.COMPUTE and on_cores):
            lanes[SELF, Kind.COMPUTE].append(index)
    return [lanes[key] for key in sorted(lanes)]


def _ops(
    step: Step, ops: Sequence[Op], members: Sequence[Sequence[int]], column_of: dict[int, int]
) -> tuple[Records, Records]:
    lane = np.full(len(ops), NONE)
    for number, indices in enumerate(members):
        lane[indices] = number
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
        peer=[column_of[op.peer] for op in ops],
        lane=lane,
        needs=[op.quorum if op.kind == Kind.JOIN else len(op.waits_for) for op in ops],
        first_successor=edges[:-1],
        end_successor=edges[1:],
    )
    return rows, np.fromiter(chain.from_iterable(successors), np.int64)


def _lanes(
    step: Step, ops: Sequence[Op], members: Sequence[Sequence[int]], has_links: Records
) -> Records:
    transport = step.scenario.transport

    def shuffled(lane: Sequence[int]) -> int:
        """Pulls that wait for no ids are all ready at once."""
        is_shuffled = transport.shuffled_pulls and ops[lane[0]].kind == Kind.PULL
        return is_shuffled * sum(ops[ops[index].waits_for[0]].kind != Kind.IDS for index in lane)

    def spread(lane: Sequence[int]) -> float:
        """Pulls share one sender, whose turns even out like a random walk; the rest compete."""
        if ops[lane[0]].kind != Kind.PULL:
            return transport.unfairness * ops[lane[0]].kind.is_transfer
        size_bytes = max(sum(ops[index].bytes for index in lane), 1)
        return min(math.sqrt(transport.burst_bytes / size_bytes), transport.unfairness)

    edges = np.cumsum([0, *map(len, members)])
    return records(
        state.LANE,
        has_links.shape,
        spread=list(map(spread, members)),
        worker=np.arange(len(step.workers))[:, None],
        has_links=has_links,
        first=edges[:-1],
        shuffled_end=edges[:-1] + list(map(shuffled, members)),
        end=edges[1:],
        cursor=edges[1:],
    ).ravel()


def _cores(step: Step) -> Records:
    cores, hosts = step.topology.cores, step.topology.host_cores
    return records(
        state.CORES,
        len(cores),
        count=[each.capacity for each in cores],
        host=hosts + [NONE] * (len(cores) - len(hosts)),
    )


def _links(step: Step, directions: Records) -> Records:
    links, transport = step.topology.links, step.scenario.transport
    ratio = transport.duplex_ratio
    most_flows = np.bincount(directions[directions != NONE], minlength=2 * len(links))
    return records(
        state.LINK,
        len(most_flows),
        capacity=np.repeat([link.capacity or math.inf for link in links], 2),
        duplex_ratio=np.ravel([(ratio if k.kind == "link" else math.inf, math.inf) for k in links]),
        # A full link queues about a burst. A transfer waits there, and so do the two exchanges
        # that start and end it.
        queue_bytes=min(transport.burst_bytes, _MOST_QUEUED_BYTES)
        * (1 + 2 * transport.control_messages),
        full_level=math.inf,
        ack_level=math.inf,
        level=math.inf,
        first=np.cumsum(most_flows) - most_flows,
    )
