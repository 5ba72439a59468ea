"""What workers and holders do in a step: ask, send, compute, update, and wait for each other."""

from __future__ import annotations

import math

import numpy as np

from simulator.engines.flow.sharing import extend_flow, start_flow, stop_flow
from simulator.engines.flow.state import IDS, PULL, PUSH, Job, Network, Table, compiled
from simulator.engines.flow.timers import set_timer


@compiled
def schedule_all(net: Network, job: Job, start_s: float) -> None:
    for worker in range(len(job.workers)):
        _schedule_step(net, worker, start_s)


@compiled
def _schedule_step(net: Network, worker: int, start_s: float) -> None:
    set_timer(net.timers, len(net.links) + len(net.flows) + worker, start_s)


@compiled
def begin_step(net: Network, job: Job, index: int, now_s: float) -> None:
    """A worker asks every holder for its values, and sends its ids."""
    worker = job.workers[index]
    marks = job.marks[index, worker.step]
    marks.start_s = marks.pull_end_s = now_s
    worker.forward_end_s = now_s + job.forward_share * marks.compute_s
    issued_s = _spend(job.cpus[worker.cpu], now_s, worker.request_s)
    for each in range(worker.first, worker.end):
        stream = job.streams[each]
        stream.cursor = stream.first
        if stream.spread:
            net.flows[each].weight = math.exp(stream.spread * np.random.standard_normal())
        if stream.kind != PUSH:
            served_s = _spend(job.cpus[stream.holder], now_s, stream.request_s)
            _request(net, job, each, max(issued_s, served_s) + stream.control_s)
    if worker.pulls_left == 0:
        _release_gradients(net, job, index)


@compiled
def open_stream(net: Network, job: Job, index: int, now_s: float) -> None:
    """An idle stream's next message has become ready."""
    size_bytes = _take_message(job, index, now_s)
    if job.streams[index].local:
        _deliver(net, job, index, now_s)
        _await_message(net, job, index, now_s)
    else:
        start_flow(net, index, size_bytes)


@compiled
def finish_message(net: Network, job: Job, index: int) -> None:
    """A stream's message has left the wire; the next follows at once if it is ready."""
    stream, now_s = job.streams[index], net.flows[index].finish_s
    _deliver(net, job, index, now_s)
    if stream.cursor < stream.end and job.messages[stream.worker, stream.cursor].ready_s <= now_s:
        extend_flow(net, index, _take_message(job, index, now_s))
    else:
        stop_flow(net, index)
        _await_message(net, job, index, now_s)


@compiled
def _spend(cpu: Table, now_s: float, core_s: float) -> float:
    """Queue work for a task's cores, which take one job at a time together. Returns its end."""
    if core_s == 0:
        return now_s
    end_s: float = max(cpu.free_s, now_s) + core_s / cpu.cores
    cpu.free_s = end_s
    return end_s


@compiled
def _request(net: Network, job: Job, index: int, ready_s: float) -> None:
    stream = job.streams[index]
    for each in range(stream.first, stream.end):
        job.messages[stream.worker, each].ready_s = ready_s if each < stream.rows else math.inf
    if stream.kind == PULL:
        job.workers[stream.worker].pulls_left += stream.end - stream.first
        if job.shuffled:
            _shuffle(job.messages, stream)
    _await_message(net, job, index, ready_s)


@compiled
def _shuffle(messages: Table, stream: Table) -> None:
    for count in range(stream.rows - stream.first, 1, -1):
        a = messages[stream.worker, stream.first + count - 1]
        b = messages[stream.worker, stream.first + int(np.random.random() * count)]
        a.bytes, b.bytes = b.bytes, a.bytes
        a.copy_s, b.copy_s = b.copy_s, a.copy_s
        a.compute_share, b.compute_share = b.compute_share, a.compute_share


@compiled
def _await_message(net: Network, job: Job, index: int, now_s: float) -> None:
    stream = job.streams[index]
    if stream.cursor < stream.end:
        ready_s = job.messages[stream.worker, stream.cursor].ready_s
        stream.awaits_ids = ready_s == math.inf
        set_timer(net.timers, len(net.links) + index, max(ready_s, now_s))


@compiled
def _take_message(job: Job, index: int, now_s: float) -> float:
    """Both ends copy a message while it travels. Returns its bytes."""
    stream = job.streams[index]
    message = job.messages[stream.worker, stream.cursor]
    stream.copied_s = max(
        _spend(job.cpus[stream.holder], now_s, message.copy_s),
        _spend(job.cpus[job.workers[stream.worker].cpu], now_s, message.copy_s),
    )
    size_bytes: float = message.bytes
    return size_bytes


@compiled
def _deliver(net: Network, job: Job, index: int, sent_s: float) -> None:
    stream = job.streams[index]
    if stream.kind == PUSH:
        sent_s = _spend(job.cpus[stream.holder], sent_s, _update_s(job, stream))
    arrival_s = max(sent_s, stream.copied_s) + stream.latency_s
    if stream.kind == IDS:
        _ids_arrived(net, job, index, arrival_s)
    elif stream.kind == PULL:
        _values_arrived(net, job, stream, arrival_s)
    else:
        _gradient_applied(net, job, stream.worker, arrival_s + stream.control_s)
    stream.cursor += 1
    net.clock[0].delivered += 1


@compiled
def _update_s(job: Job, stream: Table) -> float:
    message = job.messages[stream.worker, stream.cursor]
    core_s: float = message.update_s
    job.arrivals[stream.cursor] += 1
    if job.arrivals[stream.cursor] == len(job.workers):
        job.arrivals[stream.cursor] = 0
        core_s += message.last_update_s
    return core_s


@compiled
def _ids_arrived(net: Network, job: Job, index: int, arrival_s: float) -> None:
    ids, pull = job.streams[index], job.streams[index + 1]
    job.messages[ids.worker, pull.rows + ids.cursor - ids.first].ready_s = arrival_s
    if pull.awaits_ids:
        _await_message(net, job, index + 1, arrival_s)


@compiled
def _values_arrived(net: Network, job: Job, stream: Table, arrival_s: float) -> None:
    worker = job.workers[stream.worker]
    marks = job.marks[stream.worker, worker.step]
    rest_s = job.messages[stream.worker, stream.cursor].compute_share * marks.compute_s
    marks.pull_end_s = max(marks.pull_end_s, arrival_s)
    worker.forward_end_s = max(worker.forward_end_s, arrival_s + rest_s)
    worker.pulls_left -= 1
    if worker.pulls_left == 0:
        _release_gradients(net, job, stream.worker)


@compiled
def _release_gradients(net: Network, job: Job, index: int) -> None:
    """Once every value has come, the rest of the compute, and so each release, is known."""
    worker = job.workers[index]
    marks = job.marks[index, worker.step]
    marks.compute_end_s = worker.forward_end_s + (1 - job.forward_share) * marks.compute_s
    marks.push_end_s = marks.compute_end_s
    for each in range(worker.first, worker.end):
        stream = job.streams[each]
        if stream.kind == PUSH:
            for position in range(stream.first, stream.end):
                message = job.messages[index, position]
                message.ready_s = worker.forward_end_s + message.compute_share * marks.compute_s
            worker.pushes_left += stream.end - stream.first
            _await_message(net, job, each, worker.forward_end_s)
    if worker.pushes_left == 0:
        _end_step(net, job, index)


@compiled
def _gradient_applied(net: Network, job: Job, index: int, heard_s: float) -> None:
    worker = job.workers[index]
    marks = job.marks[index, worker.step]
    marks.push_end_s = max(marks.push_end_s, heard_s)
    worker.pushes_left -= 1
    if worker.pushes_left == 0:
        _end_step(net, job, index)


@compiled
def _end_step(net: Network, job: Job, index: int) -> None:
    worker, clock = job.workers[index], net.clock[0]
    end_s = job.marks[index, worker.step].push_end_s
    worker.step += 1
    if worker.step == job.marks.shape[1]:
        return
    if not job.sync:
        _schedule_step(net, index, end_s)
        return
    clock.barrier_s = max(clock.barrier_s, end_s)
    clock.at_barrier = (clock.at_barrier + 1) % len(job.workers)
    if clock.at_barrier == 0:
        schedule_all(net, job, clock.barrier_s)
