"""Weighted max-min fair sharing, redone only on the links that a change can reach.

A flow's rate is its weight times the lowest of its links' levels, up to its ceiling. A link's level
is the one that fills it, given what limits its flows elsewhere. When no link wants another level,
each flow is at its ceiling or has a full link on which no flow is faster for its weight, which
defines max-min fairness.
"""

from __future__ import annotations

import math

from numpy import uint64 as unsigned  # an index that needs no test for being negative

from simulator.cluster.topology import NONE
from simulator.engines.flow.state import Network, compiled, due_s, set_timer

_ROUNDING = 1e-11
_MOST_ROUNDS = 1000


@compiled
def start_flow(net: Network, index: int, size_bytes: float) -> None:
    """Put a flow on its links. It stands still until `share_links` gives it a rate."""
    flow, route, count = net.flows[index], net.hops[index], 0
    flow.rate, flow.left_bytes, flow.finish_s = 0.0, size_bytes, math.inf
    for hop in route:
        count += hop.link != NONE
    for hop in route:
        if hop.link != NONE:
            link = net.links[hop.link]
            hop.place = link.first + link.active
            member = net.members[hop.place]
            member.flow, member.has_more = index, count > 2
            member.other = route[1].link if hop.link == route[0].link else route[0].link
            member.weight, member.ceiling_level = flow.weight, flow.ceiling / flow.weight
            link.active += 1
            _mark_stale(net, hop.link)
    net.clock[0].flowing += 1


@compiled
def queueing_s(net: Network, index: int) -> float:
    """How long a flow's first bytes wait behind others, on the links of its route that are full
    either way."""
    waited_s = 0.0
    for hop in net.hops[index]:
        if hop.link != NONE:
            link, opposite = net.links[hop.link], net.links[hop.link ^ 1]
            if (link.active and link.level < math.inf) or (
                opposite.active and opposite.level < math.inf
            ):
                waited_s += link.queue_bytes / link.capacity
    return waited_s


@compiled
def extend_flow(net: Network, index: int, size_bytes: float) -> None:
    """Keep a flow that has finished going, at the same rate, for more bytes."""
    flow = net.flows[index]
    flow.left_bytes, flow.since_s = size_bytes, flow.finish_s
    flow.finish_s += size_bytes / flow.rate


@compiled
def stop_flow(net: Network, index: int) -> None:
    flow = net.flows[index]
    flow.finish_s = math.inf
    net.clock[0].flowing -= 1
    for hop in net.hops[index]:
        if hop.link != NONE:
            _leave(net, hop.link, hop.place, flow.rate)


@compiled
def share_links(net: Network) -> None:
    """Bring every rate up to date, from the clock's present time on."""
    clock, turns_left = net.clock[0], _MOST_ROUNDS * len(net.links)
    while clock.first_stale != NONE:
        index = clock.first_stale
        link = net.links[index]
        clock.first_stale, link.stale = link.next_stale, False
        if net.hops.shape[1] > 2:
            _find_tightest_others(net, index)
        link.full_level = _filling_level(net, index)
        link.level = min(link.full_level, link.ack_level)
        _set_rates(net, index)
        # Max-min sharing always settles. With its directions coupled, that is not proved.
        turns_left -= 1
        if turns_left > 0:
            _limit_opposite(net, index)
        clock.visits += link.active + 4


@compiled
def _leave(net: Network, index: int, place: int, rate: float) -> None:
    """Free a place on a link, by moving its last member there."""
    link = net.links[index]
    link.active -= 1
    link.load -= rate
    member, last = net.members[place], net.members[link.first + link.active]
    member.flow, member.other, member.has_more = last.flow, last.other, last.has_more
    member.weight, member.ceiling_level = last.weight, last.ceiling_level
    for hop in net.hops[last.flow]:
        if hop.link == index:
            hop.place = place
    if link.level < math.inf:
        _mark_stale(net, index)


@compiled
def _mark_stale(net: Network, index: int) -> None:
    clock, link = net.clock[0], net.links[index]
    if link.stale:
        return
    link.stale, link.next_stale = True, NONE
    if clock.first_stale == NONE:
        clock.first_stale = index
    else:
        net.links[clock.last_stale].next_stale = index
    clock.last_stale = index


@compiled
def _limit_opposite(net: Network, index: int) -> None:
    """Senders that compete build a queue, which delays the other direction's acknowledgements."""
    link, opposite = net.links[index], net.links[index ^ 1]
    opposite.ack_level = opposite.duplex_ratio * link.full_level if link.active > 1 else math.inf
    level = min(opposite.full_level, opposite.ack_level)
    if not opposite.level * (1 - _ROUNDING) <= level <= opposite.level * (1 + _ROUNDING):
        _mark_stale(net, index ^ 1)


@compiled
def _find_tightest_others(net: Network, index: int) -> None:
    """For the link's flows that have more than two links, so that its loops need only one."""
    link = net.links[index]
    for member in net.members[link.first : link.first + link.active]:
        if member.has_more:
            for hop in net.hops[member.flow]:
                is_other = hop.link != NONE and hop.link != index
                if is_other and net.links[hop.link].level < net.links[member.other].level:
                    member.other = hop.link


@compiled
def _filling_level(net: Network, index: int) -> float:
    """Newton's method from the last level. Load is piecewise linear, so one pass often does."""
    link = net.links[index]
    level: float = link.full_level
    while True:
        own_weight, foreign_load, below, above = 0.0, 0.0, 0.0, math.inf
        for member in net.members[link.first : link.first + link.active]:
            limit = min(net.links[unsigned(member.other)].level, member.ceiling_level)
            # Selections, since a branch here is mispredicted often.
            is_foreign = limit < level
            foreign_limit = limit if is_foreign else 0.0
            foreign_load += member.weight * foreign_limit
            below = max(below, foreign_limit)
            own_weight += member.weight * (not is_foreign)
            above = min(above, math.inf if is_foreign else limit)
        spare = link.capacity - foreign_load
        if own_weight == 0 and spare >= -_ROUNDING * link.capacity:
            return math.inf
        level = max(spare, 0.0) / own_weight if own_weight else 0.0
        if level > 0 and below * (1 - _ROUNDING) <= level <= above * (1 + _ROUNDING):
            return level


@compiled
def _set_rates(net: Network, index: int) -> None:
    """Apply a link's level. Each flow's finish is timed by the link that limits it."""
    link, now_s = net.links[index], net.clock[0].now_s
    level, load, earliest_s = link.level, 0.0, math.inf
    for member in net.members[link.first : link.first + link.active]:
        flow, other = net.flows[unsigned(member.flow)], net.links[unsigned(member.other)]
        rate = member.weight * min(level, other.level, member.ceiling_level)
        change = rate - flow.rate
        if abs(change) > _ROUNDING * rate:
            flow.left_bytes = max(flow.left_bytes - flow.rate * (now_s - flow.since_s), 0.0)
            flow.rate, flow.since_s, flow.finish_s = rate, now_s, now_s + flow.left_bytes / rate
            if member.has_more:
                _add_load_to_route(net, member.flow, index, change)
            else:
                other.load += change
                if not other.stale and (other.level < math.inf or other.load > other.capacity):
                    _mark_stale(net, member.other)
        load += flow.rate
        if level <= other.level:
            earliest_s = min(earliest_s, flow.finish_s)
        elif flow.finish_s < due_s(net.timers, member.other):
            set_timer(net.timers, member.other, flow.finish_s)
    link.load = load
    set_timer(net.timers, index, earliest_s)


@compiled
def _add_load_to_route(net: Network, flow: int, but: int, change: float) -> None:
    for hop in net.hops[flow]:
        if hop.link != NONE and hop.link != but:
            link = net.links[hop.link]
            link.load += change
            if link.level < math.inf or link.load > link.capacity:
                _mark_stale(net, hop.link)
