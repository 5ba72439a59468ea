"""The simulation's state: flat tables of records, which compiled code changes in place."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

Records = Any
"""A NumPy structured array, or one of its rows, whose fields compiled code reads as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(function: _Function) -> _Function:
    """Let the event loop call `function`. It must not allocate."""
    # Counting references to every table, or copying their headers, at every call would cost more
    # than the work itself.
    register = register_jitable(
        _nrt=False,
        forceinline=True,
        error_model="numpy",
        fastmath={"nnan", "nsz"},
        no_cfunc_wrapper=True,
    )
    return cast(_Function, register(function))


def source_fingerprint() -> int:
    """For a cached function to close over, since Numba notices edits to its own file only."""
    names = "state.py", "fairness.py", "operations.py"
    return zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in names))


def _record(*, floats: str = "", ints: str = "") -> np.dtype[np.void]:
    # Integers of one width, since a function is compiled again for each width that it is given.
    fields = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in ints.split()]
    return np.dtype(fields, align=True)


def records(record: np.dtype[np.void], shape: int | tuple[int, ...], **columns: object) -> Records:
    """Records that are zero but for the columns given."""
    rows = np.zeros(shape, record)
    for name, values in columns.items():
        rows[name] = values
    return rows


LINK = _record(
    floats="capacity queue_bytes neighbours_bytes duplex_ratio full_level ack_level level load "
    "own_weight volume since_s",
    ints="first active sharing stale next_stale",
)
"""One direction of a link, numbered as in `Routes`.

Rates are payload bytes a second. `level` is the rate that a flow of weight 1 may take: the lower of
`full_level`, which would fill the link, and `ack_level`, which the opposite direction allows. Each
is infinite while there is room. The link's flows are `members[first : first + active]`. Links whose
level is stale form a queue, through `next_stale`. `sharing` flows, of `own_weight` in all, run at
the link's level, and at `since_s` one of weight 1 had sent `volume` bytes.
"""

MEMBER = _record(floats="weight ceiling_level due", ints="flow other has_more role")
"""A flow as one of its links lists it, so that finding the link's level reads memory in order.
`other` is the flow's other link or, if it `has_more` than two, the other with the lowest level.
It is `due` at a volume if it is sharing, and at a time if it is capped."""

FLOW = _record(floats="weight ceiling left_bytes later_bytes", ints="owner")
"""The wire under the lane of the same index. It had `left_bytes` to go when `owner` got it, and
the step's transfers after the present one have `later_bytes`."""

HOP = _record(ints="link place")
"""A link on a flow's route, or NONE, and the flow's place among its members."""

LANE = _record(
    floats="step_bytes turn_spread own_spread earliest_s",
    ints="worker key turn_key has_links first first_shuffled end_shuffled end cursor is_busy",
)
"""Operations of one worker that happen in turn: a connection's transfers, or those of its own that
need the clock. They are `order[worker, first:end]`, of which a stretch is shuffled. The keys pick
its random numbers. However fast the wire, the present transfer does not arrive before `earliest_s`.
"""

OP = _record(
    floats="link_bytes core_s alone_s share",
    ints="kind phase peer trips quorum lane needs first_successor end_successor",
)
"""The step's `Op`. `peer` is a column of the peers, and `lane` is NONE if it can be timed as soon
as it is ready. It starts when it has heard from `needs` operations. However many cores are free,
its `core_s` takes `alone_s`."""

PROGRESS = _record(floats="ready_s", ints="needs")
PEER = _record(floats="latency_s free_s", ints="cores")
"""At `free_s`, the cores of the connection have copied all that they were given."""
CORES = _record(floats="count free_s top top_free_s lead_s", ints="host")
"""When the work so far ends on `count` cores, and on `top`, as in `Sharing`."""
WORKER = _record(floats="compute_cores start_s", ints="task template step")
FINISHED = _record(floats="end_s", ints="worker op")
TIMER = _record(floats="due_s", ints="owner")
CLOCK = _record(
    floats="now_s visits delivered", ints="seed flowing first_stale last_stale finished"
)


class Network(NamedTuple):
    clock: Records
    timers: Records
    """One for each link, then each lane, then each worker, and one for all workers together."""
    links: Records
    members: Records
    flows: Records
    hops: Records
    """By flow."""


class Run(NamedTuple):
    ops: Records
    """By template."""
    successors: Records
    progress: Records
    """By worker, then operation. The last row is for those that happen once for all."""
    lanes: Records
    order: Records
    peers: Records
    """By worker."""
    cores: Records
    workers: Records
    finished: Records
    """A stack of operations whose successors have yet to hear, `clock.finished` deep."""
    compute_s: Records
    """By worker, then step: as drawn."""
    computed_s: Records
    """The same, with any waiting for cores."""
    marks_s: Records
    """By worker and step: its start, and the end of each phase."""


def new_timers(owners: int) -> Records:
    """A tournament tree: node 1 is the earliest, node n has children 2n and 2n + 1, and the second
    half of the nodes are the owners' own."""
    return records(TIMER, 2 * owners, due_s=math.inf, owner=np.arange(-owners, owners))


@compiled
def set_timer(timers: Records, owner: int, time_s: float) -> None:
    node = len(timers) // 2 + owner
    timers[node].due_s = time_s
    while node > 1:
        sibling, parent = timers[node ^ 1], timers[node >> 1]
        if sibling.due_s < time_s:
            time_s, owner = sibling.due_s, sibling.owner
        if parent.due_s == time_s and parent.owner == owner:
            return
        parent.due_s, parent.owner = time_s, owner
        node >>= 1
