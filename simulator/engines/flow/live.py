"""The flow model's sharing of links, for a caller that has a clock of its own."""

from __future__ import annotations

import math
from collections.abc import Callable

from simulator.engines.flow.fairness import (
    PASSING,
    behind_neighbours_s,
    finish_s,
    share_links,
    start_flow,
    stop_flow,
)
from simulator.engines.flow.layout import Wires
from simulator.engines.flow.state import Network, source_fingerprint
from simulator.kernels.numba_cache import cached_njit
from simulator.step.sharing import Sharing

_START, _STOP, _SHARE = range(3)


class LiveLinks:
    """Flows are numbered by worker, then lane. Each must cross a link."""

    def __init__(self, sharing: Sharing) -> None:
        self._net = Wires.of(sharing).network(more_timers=1)
        self._now_s = 0.0
        self._first_end: tuple[float, int] | None = _drive(self._net, _SHARE, 0, 0.0, 0.0)

    def start(self, flow: int, size_bytes: float, weight: float, now_s: float) -> float:
        """Returns how long its first bytes queue."""
        self._net.flows["weight"][flow] = weight
        return self._change(_START, flow, size_bytes, now_s)

    def stop(self, flow: int, now_s: float) -> None:
        self._change(_STOP, flow, 0, now_s)

    def first_end(self) -> tuple[float, int]:
        """When a flow next sends its last byte, and which. Ask before the clock moves on."""
        self._first_end = self._first_end or _drive(self._net, _SHARE, 0, 0.0, self._now_s)
        return self._first_end

    def _change(self, action: int, flow: int, size_bytes: float, now_s: float) -> float:
        self._first_end, self._now_s = None, now_s
        return _drive(self._net, action, flow, float(size_bytes), now_s)[0]


def _compile() -> Callable[..., tuple[float, int]]:
    fingerprint = source_fingerprint()

    def drive(
        net: Network, action: int, flow: int, size_bytes: float, now_s: float
    ) -> tuple[float, int]:
        _ = fingerprint
        net.clock[0].now_s, time_s = now_s, math.inf
        if action == _START:
            time_s = behind_neighbours_s(net, flow)
            start_flow(net, flow, size_bytes)
        elif action == _STOP:
            stop_flow(net, flow)
        else:
            share_links(net)
            for link in net.links:
                for member in net.members[link.first : link.first + link.active]:
                    if member.role != PASSING and finish_s(link, member) < time_s:
                        time_s, flow = finish_s(link, member), member.flow
        return time_s, flow

    return cached_njit(drive, error_model="numpy", no_cfunc_wrapper=True)


_drive = _compile()
