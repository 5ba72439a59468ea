"""Which ps is hot. Where links differ, that is the one with the most traffic for its link."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from simulator.placement.load import TaskLoad
    from simulator.placement.placement import Placement

_LEAST_HOT_RATIO = 1.05


class Heat(NamedTuple):
    load: TaskLoad
    share: float
    """Of the traffic of all ps."""
    ratio: float
    """`share` over an even share, or over the share that its link's rate calls for."""
    link_bytes_per_s: float | None
    """None unless the ps have unequal links."""

    @property
    def is_even(self) -> bool:
        return self.ratio < _LEAST_HOT_RATIO


def heat_of(placement: Placement) -> Heat:
    loads, links = placement.ps_loads, placement.scenario.cluster.link_bytes_per_s
    total_bytes = sum(load.traffic_bytes for load in loads) or 1
    rates = [links.get(load.task.host, 0) for load in loads]
    if not all(rates) or len(set(rates)) < 2:
        hot = placement.hot
        return Heat(hot, hot.traffic_bytes / total_bytes, placement.imbalance["traffic"], None)
    hot, rate = max(
        zip(loads, rates, strict=True), key=lambda each: each[0].traffic_bytes / each[1]
    )
    share = hot.traffic_bytes / total_bytes
    return Heat(hot, share, share * sum(rates) / rate, rate)
