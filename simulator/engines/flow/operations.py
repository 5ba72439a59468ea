"""Performing a step's operations in simulated time, each when what it waits for is done.

Only what shares links, or must happen in the clock's order, goes through a lane and a timer. Any
other operation's end is worked out as soon as it is ready, which saves most events.
"""

from __future__ import annotations

import math

import numpy as np

from simulator.cluster.topology import NONE
from simulator.engines.flow.fairness import (
    behind_neighbours_s,
    extend_flow,
    queueing_s,
    start_flow,
    stop_flow,
)
from simulator.engines.flow.state import Network, Records, Run, compiled, set_timer
from simulator.step.step import Kind, Phase

_PULL = int(Kind.PULL)
_LAST_TRANSFER, _COMPUTE, _WAIT = int(Kind.GATHER), int(Kind.COMPUTE), int(Phase.WAIT)


@compiled
def begin_steps(net: Network, run: Run, owner: int, now_s: float) -> None:
    """Of one worker, or of all if `owner` is past the last."""
    is_all = owner == len(run.workers)
    first, end = (0, owner) if is_all else (owner, owner + 1)
    for row in range(first, end + is_all):
        for index in range(run.progress.shape[1]):
            progress = run.progress[row, index]
            progress.ready_s, progress.needs = now_s, run.ops[0, index].needs
    for worker in range(first, end):
        _reset_lanes(net, run, worker)
        run.workers[worker].step += 1
        run.marks_s[worker, run.workers[worker].step, 0] = now_s
    for worker in range(first, end):
        _start(net, run, worker, 0, now_s, now_s)
        _tell_successors(net, run, now_s)


@compiled
def wake_lane(net: Network, run: Run, index: int, now_s: float) -> None:
    """An idle lane's next operation has become ready."""
    lane = run.lanes[index]
    op_index = run.order[lane.worker, lane.cursor]
    op = run.ops[run.workers[lane.worker].template, op_index]
    lane.is_busy = True
    if op.kind > _LAST_TRANSFER:
        _push(net, run, lane.worker, op_index, _perform(run, lane.worker, op, now_s, now_s))
        _tell_successors(net, run, now_s)
        lane.cursor += 1
        _await_next(net, run, index, now_s)
    elif lane.has_links:
        size_bytes = _send(net, run, index, now_s)
        lane.earliest_s = max(lane.earliest_s, now_s + behind_neighbours_s(net, index))
        start_flow(net, index, size_bytes)
    else:
        sent_s = now_s + _copy(run, lane, now_s) / net.flows[index].ceiling
        _deliver(net, run, lane, sent_s, now_s)
        _await_next(net, run, index, sent_s)


@compiled
def finish_transfer(net: Network, run: Run, index: int, now_s: float) -> None:
    """A lane's transfer has left the wire; the next follows at once if it is ready."""
    lane = run.lanes[index]
    _deliver(net, run, lane, now_s, now_s)
    if _next_ready_s(run, lane) <= now_s:
        extend_flow(net, index, _send(net, run, index, now_s))
    else:
        stop_flow(net, index)
        _await_next(net, run, index, now_s)


@compiled
def _reset_lanes(net: Network, run: Run, worker: int) -> None:
    count = len(run.lanes) // len(run.workers)
    for index in range(worker * count, (worker + 1) * count):
        lane = run.lanes[index]
        if lane.is_busy:  # The step ended without this worker.
            stop_flow(net, index)
        if lane.cursor < lane.end:
            set_timer(net.timers, len(net.links) + index, math.inf)
        lane.cursor, lane.is_busy = lane.first, False
        step = run.workers[worker].step + 1
        net.flows[index].later_bytes = lane.step_bytes
        by_turn = _deviate(net, lane.turn_key, step, lane.turn_spread)
        net.flows[index].weight = math.exp(by_turn + _deviate(net, lane.key, step, lane.own_spread))
        shuffled = run.order[worker, lane.first_shuffled : lane.end_shuffled]
        for last in range(len(shuffled) - 1, 0, -1):
            other = int(_chance(net, lane.key, step, 1 + last) * (last + 1))
            shuffled[last], shuffled[other] = shuffled[other], shuffled[last]


@compiled
def _deviate(net: Network, key: int, step: int, spread: float) -> float:
    """Normal, by Box and Muller."""
    if not spread:
        return 0.0
    radius = spread * math.sqrt(-2 * math.log(_chance(net, key, step, 0)))
    return radius * math.cos(2 * math.pi * _chance(net, key, step, 1))


@compiled
def _chance(net: Network, key: int, step: int, turn: int) -> float:
    """Uniform between 0 and 1, by SplitMix64's hash of what it is for.

    With one stream of numbers, any change to a job would shift them all, and chance would hide
    what the change itself does.
    """
    bits = np.uint64(net.clock[0].seed) + np.uint64(key * 0x2545F4914F6CDD1D)
    bits += np.uint64((step << 24) + turn) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (float((bits ^ bits >> np.uint64(31)) >> np.uint64(12)) + 0.5) / 2.0**52


@compiled
def _next_ready_s(run: Run, lane: Records) -> float:
    if lane.cursor == lane.end:
        return math.inf
    progress = run.progress[lane.worker, run.order[lane.worker, lane.cursor]]
    return math.inf if progress.needs else float(progress.ready_s)


@compiled
def _await_next(net: Network, run: Run, index: int, free_s: float) -> None:
    lane = run.lanes[index]
    lane.is_busy = False
    ready_s = _next_ready_s(run, lane)
    if ready_s < math.inf:
        set_timer(net.timers, len(net.links) + index, max(ready_s, free_s))


@compiled
def _send(net: Network, run: Run, index: int, now_s: float) -> float:
    size_bytes = _copy(run, run.lanes[index], now_s)
    net.flows[index].later_bytes -= size_bytes
    return size_bytes


@compiled
def _copy(run: Run, lane: Records, now_s: float) -> float:
    """Both ends copy a transfer while it travels. Returns its bytes."""
    worker = run.workers[lane.worker]
    op = run.ops[worker.template, run.order[lane.worker, lane.cursor]]
    peer, lane.earliest_s = run.peers[lane.worker, op.peer], now_s
    if op.core_s and peer.cores != worker.task:
        peer.free_s = max(peer.free_s, now_s) + op.alone_s
        lane.earliest_s = max(
            peer.free_s,
            _occupy(run, peer.cores, op.core_s, now_s, now_s),
            _occupy(run, worker.task, op.core_s, now_s, now_s),
        )
    return float(op.link_bytes)


@compiled
def _deliver(net: Network, run: Run, lane: Records, sent_s: float, now_s: float) -> None:
    index = run.order[lane.worker, lane.cursor]
    latency_s = run.peers[lane.worker, run.ops[0, index].peer].latency_s
    _push(net, run, lane.worker, index, max(sent_s, lane.earliest_s) + latency_s)
    _tell_successors(net, run, now_s)
    lane.cursor += 1
    net.clock[0].delivered += 1


@compiled
def _occupy(run: Run, task: int, core_s: float, ready_s: float, now_s: float) -> float:
    """Queue work for a task's cores and its host's, which take one job at a time together.

    The time is booked from now, so that no cores stand idle for work that is not ready yet.
    """
    cores = run.cores[task]
    end_s: float = max(_book(cores, core_s, now_s), ready_s + core_s / cores.top)
    if cores.host != NONE:
        end_s = max(end_s, _book(run.cores[cores.host], core_s, now_s))
    return end_s


@compiled
def _book(cores: Records, core_s: float, now_s: float) -> float:
    cores.free_s = max(cores.free_s, now_s) + core_s / cores.count
    cores.top_free_s = max(cores.top_free_s, now_s) + core_s / cores.top
    return float(max(cores.free_s - cores.lead_s, cores.top_free_s))


@compiled
def _perform(run: Run, index: int, op: Records, ready_s: float, now_s: float) -> float:
    """Any operation but a transfer. Returns its end."""
    if op.kind != _COMPUTE:
        if not op.core_s:
            return ready_s
        end_s = _occupy(run, run.peers[index, op.peer].cores, op.core_s, ready_s, now_s)
        return float(max(end_s, ready_s + op.alone_s))
    worker = run.workers[index]
    took_s: float = op.share * run.compute_s[index, worker.step]
    if worker.compute_cores:
        end_s = _occupy(run, worker.task, took_s * worker.compute_cores, ready_s, now_s)
        took_s = max(took_s, end_s - ready_s)
    run.computed_s[index, worker.step] += took_s
    return ready_s + took_s


@compiled
def _start(net: Network, run: Run, worker: int, index: int, ready_s: float, now_s: float) -> None:
    op = run.ops[run.workers[worker].template, index]
    if op.trips:
        ready_s += op.trips * run.peers[worker, op.peer].latency_s
    if op.lane == NONE:
        _push(net, run, worker, index, _perform(run, worker, op, ready_s, now_s))
        return
    run.progress[worker, index].ready_s = ready_s
    lane_index = worker * (len(run.lanes) // len(run.workers)) + op.lane
    lane = run.lanes[lane_index]
    if not lane.is_busy and run.order[worker, lane.cursor] == index:
        if op.trips and op.kind <= _PULL:  # The request queues behind the peer's pushes.
            ready_s += queueing_s(net, lane_index, op.kind == _PULL)
        set_timer(net.timers, len(net.links) + lane_index, ready_s)


@compiled
def _push(net: Network, run: Run, worker: int, index: int, end_s: float) -> None:
    top = run.finished[net.clock[0].finished]
    top.worker, top.op, top.end_s = worker, index, end_s
    net.clock[0].finished += 1


@compiled
def _tell_successors(net: Network, run: Run, now_s: float) -> None:
    """An operation that happens once counts for the worker that it last waited for."""
    clock, everyone = net.clock[0], len(run.workers)
    while clock.finished:
        clock.finished -= 1
        top = run.finished[clock.finished]
        worker, index, end_s = top.worker, top.op, top.end_s
        op, step = run.ops[0, index], run.workers[worker].step
        if op.phase != _WAIT:
            marks_s = run.marks_s[worker, step]
            marks_s[1 + op.phase] = max(marks_s[1 + op.phase], end_s)
        if index == run.ops.shape[1] - 1:
            _end_step(net, run, everyone if op.quorum else worker, step, end_s)
        for place in range(op.first_successor, op.end_successor):
            successor = run.successors[place]
            is_once = run.ops[0, successor].quorum != 0
            first, end = (0, everyone) if op.quorum and not is_once else (worker, worker + 1)
            for each in range(first, end):
                progress = run.progress[everyone if is_once else each, successor]
                progress.ready_s = max(progress.ready_s, end_s)
                progress.needs -= 1
                if progress.needs == 0:
                    _start(net, run, each, successor, progress.ready_s, now_s)


@compiled
def _end_step(net: Network, run: Run, owner: int, step: int, end_s: float) -> None:
    first, end = (0, owner) if owner == len(run.workers) else (owner, owner + 1)
    for worker in range(first, end):
        run.marks_s[worker, step, -1] = end_s
    if step + 1 < run.marks_s.shape[1]:
        set_timer(net.timers, len(net.links) + len(run.lanes) + owner, end_s)
