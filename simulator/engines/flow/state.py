"""The simulation's state: flat tables of records, which compiled code changes in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

Table = Any
"""A NumPy structured array, whose fields compiled code reads as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., object])

IDS, PULL, PUSH = range(3)


def compiled(function: _Function) -> _Function:
    """Let the event loop call `function`. It must not allocate."""
    # Counting references to every table at every call would cost more than the work itself.
    register = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
    return cast(_Function, register(function))


def _record(*, floats: str = "", ints: str = "") -> np.dtype[np.void]:
    # Integers of one width, since a function is compiled again for each width that it is given.
    fields = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in ints.split()]
    return np.dtype(fields, align=True)


def table(record: np.dtype[np.void], shape: int | tuple[int, ...], **columns: object) -> Table:
    """Records that are zero but for the columns given."""
    rows = np.zeros(shape, record)
    for name, values in columns.items():
        rows[name] = values
    return rows


TIMER = _record(floats="due_s", ints="owner")
"""A node of the tournament tree in `timers`."""

LINK = _record(
    floats="capacity duplex_ratio full_level ack_level level load",
    ints="first active stale next_stale",
)
"""One direction of a host's link; host h sends on link 2h and receives on 2h + 1.

Rates are payload bytes a second. `level` is the rate that a flow of weight 1 may take: the lower of
`full_level`, which would fill the link, and `ack_level`, which the opposite direction allows. Each
is infinite while there is room. The link's flows are `members[first : first + active]`. Links whose
level is stale form a queue, through `next_stale`.
"""

MEMBER = _record(floats="weight", ints="flow peer")
"""A flow as one of its links lists it, with the link at its other end. The weight is a copy, so
that finding a link's level reads memory in order."""

FLOW = _record(floats="weight rate left_bytes since_s finish_s", ints="tx rx tx_place rx_place")
"""The wire under the stream of the same index. It had `left_bytes` to go at `since_s`."""

STREAM = _record(
    floats="latency_s control_s spread request_s copied_s",
    ints="kind worker holder local first rows end cursor awaits_ids",
)
"""The messages `first` to `end` that go one way, in turn, between a worker and a holder.

A holder is a task that has variables. Messages from `rows` on answer ids, which the stream before
this one brings. `control_s` is the time of control messages on the way: before ids or a pull, after
a push. `spread` is that of the logarithm of the flow's weight.
"""

MESSAGE = _record(floats="bytes compute_share copy_s update_s last_update_s ready_s")
"""Tensors that travel together. The `_s` costs are one core's time.

`compute_share` is the part of a step's compute from a pull's arrival to the end of the forward
pass, or from there to a push's release. Every worker's push costs `update_s`, and the last to come
in a sync step also `last_update_s`.
"""

CPU = _record(floats="cores free_s")
WORKER = _record(floats="request_s forward_end_s", ints="cpu first end step pulls_left pushes_left")
MARKS = _record(floats="compute_s start_s pull_end_s compute_end_s push_end_s")
CLOCK = _record(
    floats="now_s barrier_s visits delivered", ints="flowing first_stale last_stale at_barrier"
)


class Network(NamedTuple):
    clock: Table
    timers: Table
    """One for each link, then each stream, then each worker."""
    links: Table
    members: Table
    flows: Table


class Job(NamedTuple):
    streams: Table
    messages: Table
    """By worker, then message."""
    arrivals: Table
    """For each message, how many workers' copies have come in this step."""
    cpus: Table
    workers: Table
    marks: Table
    """By worker, then step: the compute time going in, and the rest coming out."""
    sync: bool
    forward_share: float
    shuffled: bool
