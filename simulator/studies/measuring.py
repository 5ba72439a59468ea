"""A study's rows, run on Ray so that they can be compared."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from simulator.engines.result import Result
from simulator.studies.trial import Progress, Trial, counted


def measured(rows: tuple[Trial, ...], progress: Progress | None) -> tuple[Trial, ...]:
    """Runs those that fit. Rows that place alike share a run, or noise would tell them apart."""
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
    return tuple((shard.shape, task.device) for shard, task in placed)


def _at_one_scale(rows: list[Trial], progress: Progress | None) -> list[Result]:
    """Once a row has to shrink to fit this machine, they all do, the earlier ones included."""
    from simulator.engines.actors.run import run  # loads Ray

    placements = {row.label: row.placement for row in rows}
    results, scale = [], None
    for label in counted(placements, progress, "Running"):
        results.append(run(placements[label], scale=scale))
        scale = scale_of(results[-1]) if scale_of(results[-1]) < 1 else None
    return [
        each if scale in (None, scale_of(each)) else run(each.placement, scale=scale)
        for each in results
    ]
