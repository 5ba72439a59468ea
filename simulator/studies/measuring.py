"""A study's rows, run on Ray so that they can be compared."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

from simulator.engines.result import Result
from simulator.placement.placement import Placement
from simulator.studies.trial import Progress, Trial, counted, has_link_rates

_PACED_BYTES = 4e6
"""What a paced step really moves. Its times hold at any scale, and a small one ends sooner."""


def measured(rows: tuple[Trial, ...], progress: Progress | None) -> tuple[Trial, ...]:
    """Runs those that fit, paced if the links are declared.

    Rows that place alike share a run, or noise would tell them apart.
    """
    distinct = {_layout(row): row for row in rows if row.fits}
    results = dict(zip(distinct, _at_one_scale(list(distinct.values()), progress), strict=True))
    return tuple(
        replace(row, measured=replace(results[_layout(row)], placement=row.placement))
        if row.fits
        else row
        for row in rows
    )


def scale_of(run: Result) -> float:
    return float(run.details.entries()["scale"])


def _layout(row: Trial) -> Hashable:
    placed = zip(row.placement.shards, row.placement.holders, strict=True)
    held = tuple((shard.shape, task.device) for shard, task in placed)
    return row.placement.scenario.workload.architecture, held


def _at_one_scale(rows: list[Trial], progress: Progress | None) -> list[Result]:
    """Once a row has to shrink to fit this machine, they all do, the earlier ones included."""
    from simulator.engines.actors.run import run  # loads Ray

    placements = {row.label: row.placement for row in rows}
    paced = all(has_link_rates(each.scenario) for each in placements.values())
    results, scale = [], _paced_scale(placements.values()) if paced else None
    for label in counted(placements, progress, "Running"):
        results.append(run(placements[label], scale=scale, paced=paced))
        scale = scale_of(results[-1]) if scale_of(results[-1]) < 1 else None
    return [
        each if scale in (None, scale_of(each)) else run(each.placement, scale=scale, paced=paced)
        for each in results
    ]


def _paced_scale(placements: Iterable[Placement]) -> float | None:
    """A power of ten, by the most that a row moves in a step or, at a hundredth, stores."""
    most_bytes = max(
        (
            sum(load.sent_bytes + load.stored_bytes / 100 for load in each.loads)
            for each in placements
        ),
        default=0,
    )
    if most_bytes <= _PACED_BYTES:
        return None
    return float(f"1e{math.floor(math.log10(_PACED_BYTES / most_bytes))}")
