"""The planner's two entrances: `balanced`, and `plan` for a caller that can also split."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from strategies.interface import Server, Variable
from strategies.planner.cutting import Cutter
from strategies.planner.nearby import stay_near
from strategies.planner.problem import Machines, pieces_of
from strategies.planner.solve import solve
from strategies.planner.splitting import split_and_solve

_NO_CUTS = Cutter({}, lambda owner, count: ())


def balanced(variables: Sequence[Variable], servers: Sequence[Server]) -> list[int]:
    """Minimise the busiest ps's time for a step, within memory, pins and groups."""
    return [server for (server,) in plan(variables, servers)]


def plan(
    variables: Sequence[Variable],
    servers: Sequence[Server],
    cutter: Cutter = _NO_CUTS,
    homes: Sequence[int | None] = (),
    old_counts: Mapping[int, int] | None = None,
) -> list[list[int]]:
    """For each variable, the server of each of its shards.

    `homes` and `old_counts` are an earlier plan to stay near: where most of each variable was,
    and in how many shards. The cutter must not offer to split a member of a colocation group.
    """
    if not variables:
        return []
    wholes, machines = pieces_of(variables, homes), Machines.of(servers)
    if cutter.counts:
        packing = split_and_solve(wholes, machines, cutter)
    else:
        packing = solve(wholes, machines)
    if any(home is not None for home in homes):
        packing = stay_near(packing, wholes, cutter, old_counts or {})
    counts = packing.counts
    by_group = {variables[owner].group: [0] * count for owner, count in counts.items()}
    for piece, server in zip(packing.pieces, packing.server_of, strict=True):
        by_group[variables[piece.owner].group][piece.part] = server
    return [by_group[variable.group] for variable in variables]
