"""One pending time for each owner, in a tournament tree whose root is the earliest."""

from __future__ import annotations

import math

import numpy as np

from simulator.engines.flow.state import TIMER, Table, compiled, table


def new_timers(owners: int) -> Table:
    """Node 1 is the root, node n has children 2n and 2n + 1, and the second half are leaves."""
    leaves = max(owners, 1)
    return table(TIMER, 2 * leaves, due_s=math.inf, owner=np.arange(-leaves, leaves))


@compiled
def due_s(timers: Table, owner: int) -> float:
    due: float = timers[len(timers) // 2 + owner].due_s
    return due


@compiled
def set_timer(timers: Table, owner: int, time_s: float) -> None:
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
