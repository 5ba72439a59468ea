"""A step on its hardware, as the tables that a simulation starts from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulator.cluster.cluster import Task
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.cluster.transport import Transport
from simulator.engines.flow import state
from simulator.engines.flow.messages import Exchange, Message, Stream, describe_exchange
from simulator.engines.flow.state import IDS, PULL, Table, table
from simulator.engines.step import Step
from simulator.parsing.errors import InputError

_MOST_CONNECTIONS = 256 * 4096  # which take about 1.5 GB

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Layout:
    """Streams and flows are by worker, then in the exchange's order."""

    step: Step
    exchange: Exchange
    tasks: tuple[Task, ...]
    """Those that serve or train, in the order of `cpus`."""
    hosts: tuple[str, ...]
    links: Table
    flows: Table
    streams: Table
    messages: Table
    cpus: Table
    workers: Table

    def link_busy_s(self, steps: Floats) -> Floats:
        """Each link's time to carry so many steps of each worker."""
        sizes = np.outer(steps, [stream.bytes for stream in self.exchange.streams]).ravel()
        sizes[self.streams["local"] == 1] = 0
        ends = np.concatenate([self.flows["tx"], self.flows["rx"]])
        busy_s: Floats = (
            np.bincount(ends, np.tile(sizes, 2), len(self.links)) / self.links["capacity"]
        )
        return busy_s

    def cpu_busy_s(self, steps: Floats) -> Floats:
        """Each task's time, on all its cores, to serve or run so many steps of each worker."""
        streams, messages = self.streams, self.messages
        starts = streams["worker"] * messages.shape[1] + streams["first"]
        updates_s = messages["update_s"] + messages["last_update_s"] / len(self.workers)
        both_ends_s = streams["request_s"] + np.add.reduceat(messages["copy_s"].ravel(), starts)
        holder_s = both_ends_s + np.add.reduceat(updates_s.ravel(), starts)
        tasks = np.concatenate([streams["holder"], self.workers["cpu"][streams["worker"]]])
        core_s = np.concatenate([holder_s, both_ends_s]) * np.tile(steps[streams["worker"]], 2)
        busy_s: Floats = np.bincount(tasks, core_s, len(self.cpus)) / self.cpus["cores"]
        return busy_s


def lay_out(step: Step) -> Layout:
    _check_size(step)
    exchange = describe_exchange(step)
    tasks = tuple({task.device: task for task in step.servers + step.workers}.values())
    hosts = {host: index for index, host in enumerate(dict.fromkeys(t.host for t in tasks))}
    host_of = np.array([hosts[task.host] for task in tasks])
    workers = _workers(step, tasks, len(exchange.streams))
    streams = _streams(step, exchange, tasks, host_of, workers)
    messages = _messages(exchange, len(workers))
    _waive_own_costs(streams, messages, workers)
    workers["request_s"] = np.bincount(streams["worker"], streams["request_s"])
    flows = _flows(streams, host_of, workers)
    links = _links(step, tuple(hosts), flows[streams["local"] == 0])
    cpus = table(state.CPU, len(tasks), cores=[t.hardware.cores or DEFAULT_CORES for t in tasks])
    return Layout(
        step, exchange, tasks, tuple(hosts), links, flows, streams, messages, cpus, workers
    )


def _check_size(step: Step) -> None:
    holders, workers = len({tensor.server for tensor in step.tensors}), len(step.workers)
    if holders * workers > _MOST_CONNECTIONS:
        raise InputError(
            f"{holders:,} ps and {workers:,} workers make {holders * workers:,} connections, and a "
            f"prediction follows at most {_MOST_CONNECTIONS:,}. Use fewer of both, in the same "
            "ratio, which keeps the load on each link."
        )


def _workers(step: Step, tasks: Sequence[Task], num_streams: int) -> Table:
    index_of = {task.device: index for index, task in enumerate(tasks)}
    cpu = [index_of[worker.device] for worker in step.workers]
    first = np.arange(len(cpu)) * num_streams
    return table(state.WORKER, len(cpu), cpu=cpu, first=first, end=first + num_streams)


def _streams(
    step: Step, exchange: Exchange, tasks: Sequence[Task], host_of: Table, workers: Table
) -> Table:
    each = exchange.streams
    holder, cpu = np.array([stream.holder for stream in each]), workers["cpu"][:, None]
    edges = np.cumsum([0, *(len(stream.messages) for stream in each)])
    local = host_of[holder] == host_of[cpu]
    declared_s = np.array([task.hardware.latency_s or 0.0 for task in tasks])
    latency_s = np.where(local, 0.0, np.maximum(declared_s[holder], declared_s[cpu]))
    return table(
        state.STREAM,
        local.shape,
        kind=[stream.kind for stream in each],
        worker=np.arange(len(workers))[:, None],
        holder=holder,
        local=local,
        first=edges[:-1],
        rows=edges[1:] - [stream.num_rows for stream in each],
        end=edges[1:],
        latency_s=latency_s,
        control_s=latency_s * [_control_trips(step.transport, stream) for stream in each],
        spread=[_spread(step.transport, stream) for stream in each],
        request_s=[stream.request_s for stream in each],
    ).ravel()


def _control_trips(transport: Transport, stream: Stream) -> int:
    """A pull is asked for, and a push confirmed. A holder must be started to ask for its ids."""
    if transport.name == "ideal":
        return 0
    return 2 if stream.kind == IDS else 1


def _spread(transport: Transport, stream: Stream) -> float:
    """Pulls share one sender, whose turns even out like a random walk; the rest compete."""
    if stream.kind != PULL:
        return transport.unfairness
    return min(math.sqrt(transport.burst_bytes / max(stream.bytes, 1)), transport.unfairness)


def _messages(exchange: Exchange, num_workers: int) -> Table:
    rows = np.array([message for stream in exchange.streams for message in stream.messages])
    columns = dict(zip(Message._fields, rows.T, strict=True))
    return table(state.MESSAGE, (num_workers, len(rows)), **columns)


def _waive_own_costs(streams: Table, messages: Table, workers: Table) -> None:
    """A worker needs no request and no copy to use a variable that it holds."""
    for index in np.flatnonzero(streams["holder"] == workers["cpu"][streams["worker"]]):
        stream = streams[index]
        stream["request_s"] = 0
        messages["copy_s"][stream["worker"], stream["first"] : stream["end"]] = 0


def _flows(streams: Table, host_of: Table, workers: Table) -> Table:
    holder, worker = host_of[streams["holder"]], host_of[workers["cpu"][streams["worker"]]]
    is_pull = streams["kind"] == PULL
    sender, receiver = np.where(is_pull, holder, worker), np.where(is_pull, worker, holder)
    return table(state.FLOW, len(streams), weight=1, tx=2 * sender, rx=2 * receiver + 1)


def _links(step: Step, hosts: Sequence[str], crossing: Table) -> Table:
    most_flows = np.bincount(np.append(crossing["tx"], crossing["rx"]), minlength=2 * len(hosts))
    rates = step.cluster.link_bytes_per_s
    used = [
        host for host, flows in zip(hosts, most_flows[::2] + most_flows[1::2], strict=True) if flows
    ]
    _check_rates_known(step, set(used) - rates.keys())
    capacity = [step.transport.payload_bytes_per_s(rates.get(host, math.inf)) for host in hosts]
    return table(
        state.LINK,
        len(most_flows),
        capacity=np.repeat(capacity, 2),
        duplex_ratio=[step.transport.duplex_ratio, math.inf] * len(hosts),
        full_level=math.inf,
        ack_level=math.inf,
        level=math.inf,
        first=np.cumsum(most_flows) - most_flows,
    )


def _check_rates_known(step: Step, unknown_hosts: set[str]) -> None:
    lacking = [task for task in step.cluster.tasks if task.host in unknown_hosts]
    if not lacking:
        return
    others = f" or {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
    for_whom = f" for {lacking[0].label}{others}" if step.cluster.link_bytes_per_s else ""
    raise InputError(
        f"A step time needs the link rate, and no `network` is declared{for_whom}. Add "
        "`hardware: {default: {network: 10 Gbit/s}}` to the config, or pass "
        "`--set hardware.default.network=10Gbit/s`, with your own rate."
    )
