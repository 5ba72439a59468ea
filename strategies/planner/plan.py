"""The `balanced` strategy."""

from __future__ import annotations

from functools import cache

from strategies.interface import Plan, Planner, PlanRequest
from strategies.planner.cutting import Cutter
from strategies.planner.problem import Machines, Piece, piece_of, pieces_of


def _plan(request: PlanRequest) -> Plan:
    """Minimise the busiest ps's time for a step, within memory, pins and groups."""
    # Imported here, so that the other strategies start without the search.
    from strategies.planner.nearby import stay_near
    from strategies.planner.solve import solve
    from strategies.planner.splitting import split_and_solve

    @cache
    def cut(owner: int, count: int) -> list[Piece]:
        shards = request.shards(owner, count)
        return [piece_of(shard, owner, part) for part, shard in enumerate(shards)]

    variables, cutter = request.variables, Cutter(request.shard_counts, cut)
    if not variables:
        return []
    wholes, machines = pieces_of(variables), Machines.of(request.servers)
    if cutter.counts:
        packing = split_and_solve(wholes, machines, cutter)
    else:
        packing = solve(wholes, machines)
    if any(variable.previous is not None for variable in variables):
        old_counts = {owner: variables[owner].previous_shards or 1 for owner in cutter.counts}
        packing = stay_near(packing, wholes, cutter, old_counts)
    by_owner = {owner: [0] * count for owner, count in packing.counts.items()}
    for piece, server in zip(packing.pieces, packing.server_of, strict=True):
        by_owner[piece.owner][piece.part] = server
    by_group = {variables[whole.owner].group: by_owner[whole.owner] for whole in wholes}
    return [by_group[variable.group] for variable in variables]


balanced = Planner(_plan, "balanced", minds_memory=True)
