"""Plans that give every server a shard of each large variable.

Where memory is tight, cutting only what overflows can fill a server with cold bytes and leave it no
room for its share of the work. An even spread takes more pieces, but balances both at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle

from strategies.planner.cutting import Cutter
from strategies.planner.fill import fill
from strategies.planner.packing import Packing
from strategies.planner.problem import Machines, Piece
from strategies.planner.solve import repair

_LARGE_SHARES = (1 / 4, 1 / 16, 1 / 128, 0)
"""Of one server's time or memory."""
_MOST_PIECES = 5_000


def spread_plans(
    wholes: Sequence[Piece], machines: Machines, cutter: Cutter, time_limit: float
) -> Iterator[Packing]:
    """With ever smaller variables spread, until a plan reaches the limit or has too many pieces."""
    least_bytes, servers = min(machines.memory_bytes), len(machines)
    shares = {
        whole.owner: max(time / time_limit, whole.needed_bytes / least_bytes)
        for whole, time in zip(wholes, machines.least_times(wholes), strict=True)
    }
    tried: dict[int, int] = {}
    for large in _LARGE_SHARES:
        counts = {
            owner: min(allowed[-1], -(-allowed.start // servers) * servers)
            for owner, allowed in cutter.counts.items()
            if shares[owner] > large or allowed.start > 1
        }
        if len(wholes) + sum(counts.values()) > _MOST_PIECES:
            return
        if counts != tried:
            tried = counts
            yield (packing := _spread(wholes, machines, cutter, counts, time_limit))
            if packing.reaches(time_limit):
                return


def _spread(
    wholes: Sequence[Piece],
    machines: Machines,
    cutter: Cutter,
    counts: dict[int, int],
    time_limit: float,
) -> Packing:
    packing, servers = Packing(machines), range(len(machines))
    is_even = {owner for owner, count in counts.items() if count % len(machines) == 0}
    spread = [whole for whole in wholes if whole.owner in is_even]
    for whole in sorted(spread, key=lambda each: -each.traffic_bytes):
        # Of a skewed table, the first shard is the hottest.
        idlest_first = sorted(servers, key=packing.times.__getitem__)
        for shard, server in zip(cutter.cut_all([whole], counts), cycle(idlest_first)):
            packing.add(shard, server)
    rest = cutter.cut_all([whole for whole in wholes if whole.owner not in is_even], counts)
    fill(packing, rest, time_limit)
    repair(packing, time_limit)
    return packing
