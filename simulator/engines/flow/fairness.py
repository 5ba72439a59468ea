"""Weighted max-min fair sharing, redone only on the links that a change can reach.

A flow's rate is its weight times the lowest of its links' levels, up to its ceiling. A link's level
is the one that fills it, given what limits its flows elsewhere. When no link wants another level,
each flow is at its ceiling or has a full link on which no flow is faster for its weight, which
defines max-min fairness.

The link that limits a flow owns it, and counts the bytes that a flow of weight 1 has sent so far.
A flow is due when that volume reaches its mark, so a new level changes no flow's record.
"""

from __future__ import annotations

import math

from numpy import uint64 as unsigned  # an index that needs no test for being negative

from simulator.cluster.topology import NONE
from simulator.engines.flow.state import Network, Records, compiled, set_timer

_ROUNDING = 1e-11
_MAX_ROUNDS = 1000
_MAX_SAMPLED_FLOWS = 16
_MAX_QUEUE_BYTES = 8 << 20  # what the rig's switch holds for a link
PASSING, SHARING, CAPPED = range(3)
"""A member's role: another link owns it; it runs at this link's level; or at its own ceiling."""


@compiled
def start_flow(net: Network, index: int, size_bytes: float) -> None:
    """Put a flow on its links. It stands still until `share_links` is called."""
    flow, route, count = net.flows[index], net.hops[index], 0
    for hop in route:
        count += hop.link != NONE
    # Any finite ceiling above its link's rate changes nothing, and keeps every rate finite.
    ceiling = min(flow.ceiling, 2 * net.links[route[0].link].capacity)
    for hop in route:
        if hop.link != NONE:
            link = net.links[hop.link]
            hop.place = link.first + link.active
            member = net.members[hop.place]
            member.flow, member.has_more, member.role = index, count > 2, PASSING
            member.due = 0.0
            member.other = route[1].link if hop.link == route[0].link else route[0].link
            member.weight, member.ceiling_level = flow.weight, ceiling / flow.weight
            link.active += 1
    flow.left_bytes = size_bytes
    _give_to_tightest(net, index, NONE)
    net.clock[0].flowing += 1


@compiled
def behind_neighbours_s(net: Network, index: int) -> float:
    """How long a flow's first bytes wait on the links of shared hosts that are full either way."""
    waited_s = 0.0
    for hop in net.hops[index]:
        if hop.link != NONE and (_is_full(net, hop.link) or _is_full(net, hop.link ^ 1)):
            waited_s += net.links[hop.link].neighbours_bytes / net.links[hop.link].capacity
    return waited_s


@compiled
def queueing_s(net: Network, index: int, is_against: bool) -> float:
    """How long a small message waits in the switches' queues, along a flow's route or against it.

    A flow that a link limits keeps its queue as full as its window or its remaining bytes allow.
    """
    waited_s, now_s = 0.0, net.clock[0].now_s
    for hop in net.hops[index]:
        link = net.links[hop.link ^ is_against]
        if hop.link == NONE or not link.queue_bytes or not link.sharing or link.level == math.inf:
            continue
        volume, queued_bytes = link.volume + link.level * (now_s - link.since_s), 0.0
        sampled = min(link.active, _MAX_SAMPLED_FLOWS)
        for member in net.members[link.first : link.first + sampled]:
            if member.role == SHARING:
                left = member.weight * (member.due - volume) + net.flows[member.flow].later_bytes
                queued_bytes += min(max(left, 0.0), link.queue_bytes)
        waited_s += min(queued_bytes * link.active / sampled, _MAX_QUEUE_BYTES) / link.capacity
    return waited_s


@compiled
def finish_s(link: Records, member: Records) -> float:
    """When a member that the link owns will have sent its last byte."""
    if member.role == CAPPED:
        return float(member.due)
    return float(link.since_s + (member.due - link.volume) / link.level)


@compiled
def extend_flow(net: Network, index: int, size_bytes: float) -> None:
    """Keep a flow that has finished going, at the same rate, for more bytes."""
    member = _owning_member(net, index)
    level = member.ceiling_level if member.role == CAPPED else 1.0
    member.due += size_bytes / (member.weight * level)


@compiled
def stop_flow(net: Network, index: int) -> None:
    _take_from_owner(net, index, net.links[net.flows[index].owner].level, NONE)
    net.clock[0].flowing -= 1
    for hop in net.hops[index]:
        if hop.link != NONE:
            _leave(net, hop.link, hop.place)


@compiled
def share_links(net: Network) -> None:
    """Bring every rate up to date, from the clock's present time on."""
    clock, turns_left = net.clock[0], _MAX_ROUNDS * len(net.links)
    while clock.first_stale != NONE:
        index = clock.first_stale
        link = net.links[index]
        clock.first_stale, link.stale = link.next_stale, False
        if net.hops.shape[1] > 2:
            _find_tightest_others(net, index)
        # Mostly no flow changes its owner, and then the level follows from the link's sums.
        guess = link.level + (link.capacity - link.load) / link.own_weight if link.sharing else 0.0
        if 0 < guess <= link.ack_level and _set_level(net, index, guess, False):
            link.full_level = guess
        else:
            link.full_level = _filling_level(net, index)
            _set_level(net, index, min(link.full_level, link.ack_level), True)
        # Max-min sharing always settles. With its directions coupled, that is not proved.
        turns_left -= 1
        if turns_left > 0:
            _limit_opposite(net, index)
        clock.visits += link.active + 4


@compiled
def _is_full(net: Network, index: int) -> bool:
    return bool(net.links[index].active and net.links[index].level < math.inf)


@compiled
def _owning_member(net: Network, index: int) -> Records:
    place = 0
    for hop in net.hops[index]:
        if hop.link == net.flows[index].owner:
            place = hop.place
    return net.members[place]


@compiled
def _give_to_tightest(net: Network, index: int, settling: int) -> None:
    """The new owner sets the flow's mark when it is next shared out. `settling` is at that now."""
    flow = net.flows[index]
    flow.owner = net.hops[index, 0].link
    for hop in net.hops[index]:
        if hop.link != NONE and net.links[hop.link].level < net.links[flow.owner].level:
            flow.owner = hop.link
    link, member = net.links[flow.owner], _owning_member(net, index)
    member.role, member.due = SHARING if link.level < member.ceiling_level else CAPPED, math.inf
    if member.role == SHARING:
        link.own_weight += member.weight
        link.sharing += 1
    _add_load(net, index, member.weight * min(link.level, member.ceiling_level), settling)
    if flow.owner != settling:
        _mark_stale(net, flow.owner)


@compiled
def _take_from_owner(net: Network, index: int, owners_level: float, settling: int) -> None:
    flow, member, now_s = net.flows[index], _owning_member(net, index), net.clock[0].now_s
    link = net.links[flow.owner]
    if member.role == SHARING:
        link.own_weight -= member.weight
        link.sharing -= 1
        level, left = owners_level, member.due - link.volume - owners_level * (now_s - link.since_s)
    else:
        level, left = member.ceiling_level, member.ceiling_level * (member.due - now_s)
    if member.due < math.inf:
        flow.left_bytes = max(member.weight * left, 0.0)
    member.role, member.due = PASSING, 0.0
    _add_load(net, index, -member.weight * level, settling)


@compiled
def _add_load(net: Network, flow: int, change: float, but: int) -> None:
    for hop in net.hops[flow]:
        if hop.link != NONE and hop.link != but:
            link = net.links[hop.link]
            link.load += change
            if link.level < math.inf or link.load > link.capacity:
                _mark_stale(net, hop.link)


@compiled
def _leave(net: Network, index: int, place: int) -> None:
    """Free a place on a link, by moving its last member there."""
    link = net.links[index]
    link.active -= 1
    member, last = net.members[place], net.members[link.first + link.active]
    member.flow, member.other, member.has_more = last.flow, last.other, last.has_more
    member.weight, member.ceiling_level = last.weight, last.ceiling_level
    member.role, member.due = last.role, last.due
    for hop in net.hops[last.flow]:
        if hop.link == index:
            hop.place = place
    if link.active == 0:  # so that rounding does not build up
        link.load = link.volume = 0.0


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
            if limit < level:
                foreign_load += member.weight * limit
                below = max(below, limit)
            else:
                own_weight += member.weight
                above = min(above, limit)
        spare = link.capacity - foreign_load
        if own_weight == 0 and spare >= -_ROUNDING * link.capacity:
            return math.inf
        level = max(spare, 0.0) / own_weight if own_weight else 0.0
        if level > 0 and below * (1 - _ROUNDING) <= level <= above * (1 + _ROUNDING):
            return level


@compiled
def _set_level(net: Network, index: int, level: float, may_move: bool) -> bool:
    """Returns whether every flow had the right owner. With `may_move`, it then has."""
    link, now_s = net.links[index], net.clock[0].now_s
    old_level, is_right = link.level, True
    if old_level < math.inf:
        link.volume += old_level * (now_s - link.since_s)
    link.level, link.since_s = level, now_s
    low, high = level * (1 - _ROUNDING), level * (1 + _ROUNDING)
    rise = 0.0 if low <= old_level <= high else level - old_level
    own_weight, other_load, first_due, first_s = 0.0, 0.0, math.inf, math.inf
    for member in net.members[link.first : link.first + link.active]:
        other = net.links[unsigned(member.other)]
        limit = min(other.level, member.ceiling_level)
        # First the two usual cases, in which no owner changes and no link goes stale.
        if member.role == PASSING and limit <= high:
            other_load += member.weight * limit
            continue
        if member.role == SHARING and low <= limit and _passed_on_quietly(member, other, rise):
            own_weight += member.weight
            first_due = min(first_due, member.due)
            continue
        is_wrong = limit < low if member.role == SHARING else limit > high
        is_right &= not is_wrong
        if is_wrong and may_move:
            owner = net.flows[member.flow].owner
            owners_level = old_level if owner == index else net.links[owner].level
            _take_from_owner(net, member.flow, owners_level, index)
            _give_to_tightest(net, member.flow, index)
        elif member.role == SHARING and rise:
            _pass_on(net, member, member.weight * rise, index)
        if member.due == math.inf:
            _set_mark(net, link, member)
        if member.role == SHARING:
            own_weight += member.weight
            first_due = min(first_due, member.due)
        else:
            other_load += member.weight * limit
            first_s = min(first_s, member.due if member.role == CAPPED else math.inf)
    link.own_weight, link.load = own_weight, other_load
    if link.sharing:
        link.load += own_weight * level
        first_s = min(first_s, now_s + (first_due - link.volume) / level)
    set_timer(net.timers, index, first_s)
    return is_right


@compiled
def _passed_on_quietly(member: Records, other: Records, rise: float) -> bool:
    """`_pass_on`, if the flow has its mark, and its one other link has room before and after."""
    load = other.load + member.weight * rise
    if other.level < math.inf or load > other.capacity or member.has_more or member.due == math.inf:
        return False
    other.load = load
    return True


@compiled
def _pass_on(net: Network, member: Records, change: float, index: int) -> None:
    """`_add_load` for a flow's other links, without looking up a route of just two."""
    if member.has_more:
        _add_load(net, member.flow, change, index)
        return
    other = net.links[unsigned(member.other)]
    other.load += change
    if other.level < math.inf or other.load > other.capacity:
        _mark_stale(net, member.other)


@compiled
def _set_mark(net: Network, link: Records, member: Records) -> None:
    left = net.flows[member.flow].left_bytes / member.weight
    is_sharing = member.role == SHARING
    member.due = link.volume + left if is_sharing else link.since_s + left / member.ceiling_level
