"""The report of `placesim place`."""

from __future__ import annotations

from rich.console import RenderableType

from simulator.placement.placement import Placement
from simulator.report.terminal import pieces


def render(placement: Placement) -> RenderableType:
    columns = pieces.stored_column(placement), pieces.traffic_column(placement)
    return pieces.sections(
        pieces.headline(placement),
        pieces.load_table(placement, *columns),
        pieces.lines(
            pieces.imbalance_line(placement.imbalance),
            pieces.memory_line(placement),
            pieces.pipeline_line(placement),
        ),
        pieces.hot_variables(placement),
        pieces.assumption_list(placement.assumptions),
    )
