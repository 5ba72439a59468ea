"""The event loop, compiled by Numba and cached on disk."""

from __future__ import annotations

import contextlib
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import cast

import numba
import numpy as np

from simulator.engines.flow.protocol import begin_step, finish_message, open_stream, schedule_all
from simulator.engines.flow.sharing import share_links
from simulator.engines.flow.state import Job, Network, compiled
from simulator.engines.flow.timers import set_timer

_SAME_INSTANT = 1 + 1e-13
_VISITS_PER_EVENT = 8


@compiled
def _wake_link(net: Network, job: Job, index: int, horizon_s: float) -> None:
    """Finish the link's messages that are due by the horizon, and time its next."""
    link, clock, earliest_s = net.links[index], net.clock[0], math.inf
    # Backwards, since a flow that stops gives its place to the last one.
    for place in range(link.first + link.active - 1, link.first - 1, -1):
        flow = net.members[place].flow
        if net.flows[flow].finish_s <= horizon_s:
            clock.now_s = max(clock.now_s, net.flows[flow].finish_s)
            clock.visits += _VISITS_PER_EVENT
            finish_message(net, job, flow)
        earliest_s = min(earliest_s, net.flows[flow].finish_s)
    clock.visits += link.active / 4
    set_timer(net.timers, index, earliest_s)


@compiled
def _handle_events(net: Network, job: Job, horizon_s: float) -> None:
    first, clock = net.timers[1], net.clock[0]
    while first.due_s <= horizon_s:
        owner, due_s = first.owner, first.due_s
        clock.visits += _VISITS_PER_EVENT
        if owner < len(net.links):
            _wake_link(net, job, owner, horizon_s)
            continue
        clock.now_s = max(clock.now_s, due_s)
        set_timer(net.timers, owner, math.inf)
        stream = owner - len(net.links)
        if stream < len(net.flows):
            open_stream(net, job, stream, due_s)
        else:
            begin_step(net, job, stream - len(net.flows), due_s)


def _compile() -> Callable[[Network, Job, float, float, int], bool]:
    # Numba would notice an edit to this file only, but its cache key includes a closure's values.
    folder = Path(__file__).parent
    inlined = ("state.py", "timers.py", "sharing.py", "protocol.py")
    fingerprint = zlib.crc32(b"".join((folder / name).read_bytes() for name in inlined))

    def advance(net: Network, job: Job, tick_s: float, until_visits: float, seed: int) -> bool:
        _ = fingerprint
        np.random.seed(seed)
        if net.clock[0].visits == 0:
            schedule_all(net, job, 0.0)
        while net.timers[1].due_s < math.inf and net.clock[0].visits < until_visits:
            crowding = net.clock[0].flowing / len(net.flows)
            _handle_events(net, job, net.timers[1].due_s * _SAME_INSTANT + tick_s * crowding)
            share_links(net)
        return bool(net.timers[1].due_s == math.inf)

    loop = numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True)(advance)
    with contextlib.suppress(RuntimeError):  # No folder can be written: compile in each process.
        loop.enable_caching()
    return cast("Callable[..., bool]", loop)


advance = _compile()
"""Run until the job ends (True) or the count of flows and events visited reaches `until_visits`.

Events within a tick of each other keep their own times, but links are shared out anew only once
for all of them. A tick is `tick_s` times the share of flows that are active, since fewer flows are
faster, and cheaper to follow. A tick of zero is exact.
"""
