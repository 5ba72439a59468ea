"""The planner's two entrances: `balanced`, and `plan` for a caller that can also split."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from strategies.interface import Server, Variable
from strategies.planner.cutting import Cutter
from strategies.planner.problem import Machines, pieces_of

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
    # Imported here, so that the other strategies start without the search.
    from strategies.planner.nearby import stay_near
    from strategies.planner.solve import solve
    from strategies.planner.splitting import split_and_solve

    if not variables:
        return []
    wholes, machines = pieces_of(variables, homes), Machines.of(servers)
    if cutter.counts:
        packing = split_and_solve(wholes, machines, cutter)
    else:
        packing = solve(wholes, machines)
    if any(home is not None for home in homes):
        packing = stay_near(packing, wholes, cutter, old_counts or {})
    by_owner = {owner: [0] * count for owner, count in packing.counts.items()}
    for piece, server in zip(packing.pieces, packing.server_of, strict=True):
        by_owner[piece.owner][piece.part] = server
    by_group = {variables[whole.owner].group: by_owner[whole.owner] for whole in wholes}
    return [by_group[variable.group] for variable in variables]
