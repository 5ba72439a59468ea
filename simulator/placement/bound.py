"""How far a placement is from the best that its pieces allow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from simulator.parsing.units import format_bytes, format_seconds
from simulator.placement.assignment import Assignment
from simulator.placement.request import ShardedModel
from strategies.planner.bound import lower_bound
from strategies.planner.packing import Packing
from strategies.planner.problem import Machines, pieces_of


@dataclass(frozen=True, slots=True)
class Bound:
    """On the busiest ps's time for a step of every worker, or its traffic if no link has a rate."""

    unit: Literal["seconds", "bytes"]
    lower: float
    """No placement of the same pieces, under the same pins and groups, takes less."""
    achieved: float

    @property
    def gap(self) -> float:
        return self.achieved / self.lower - 1 if self.lower else 0.0

    def format(self, amount: float) -> str:
        return format_seconds(amount) if self.unit == "seconds" else format_bytes(amount)

    def to_dict(self) -> dict[str, object]:
        return {"unit": self.unit, "lower": self.lower, "achieved": self.achieved, "gap": self.gap}


def bound_of(placement: Assignment) -> Bound | None:
    """None when there is no ps."""
    scenario = placement.scenario
    if not scenario.cluster.ps:
        return None
    scalars = tuple(scalar for scalar, _ in placement.scalars)
    model = ShardedModel(scenario, placement.shards, placement.constraints, scalars)
    request = model.request()
    holders = [*placement.holders, *(task for _, task in placement.scalars)]
    server_of = {task.device: index for index, task in enumerate(scenario.cluster.ps)}
    packing = Packing(Machines.of(request.servers))
    for piece in pieces_of(request.variables):
        if (server := server_of.get(holders[model.asked[piece.owner]].device)) is not None:
            packing.add(piece, server)
    # The two sums round differently, which can put a bound that is met a hair above it.
    lower = min(lower_bound(packing.pieces, packing.machines), packing.peak)
    has_rates = any(server.bytes_per_s for server in request.servers)
    return Bound("seconds" if has_rates else "bytes", lower, packing.peak)
