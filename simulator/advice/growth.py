"""When growing tables fill the first task."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator

from simulator.config.scenario import Scenario
from simulator.findings.finding import Finding
from simulator.findings.ids import FillsUp, GrowthNeedsMemory, NothingFillsUp, TablesHaveGrown
from simulator.findings.job import TablesAreScaled
from simulator.findings.tables import KeysAfterJob, KeysFillPs, KeysMayFillPs, KeysNotCounted
from simulator.model.variable import VariableSpec
from simulator.placement.filling import first_full, may_fill
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement

_HORIZON_MONTHS = 120
_STEPS_A_MONTH = 60
_MAX_TABLES_SHOWN = 3


def first_to_fill(placement: Placement) -> Iterator[Finding]:
    if placement.fits and (found := _first_to_fill(placement)):
        months, load = found
        growing = (shard for shard in load.shards if shard.variable.growth)
        fastest = max(growing, key=lambda shard: _added_bytes(shard.variable, months) / shard.count)
        yield FillsUp(
            task=load.task.label,
            months=placement.scenario.model.after_months + months,
            name=fastest.variable_name,
            growth=str(fastest.variable.growth),
            device=load.task.device,
            variable=fastest.variable_name,
        )


def growth_assumptions(placement: Placement) -> Iterator[Finding]:
    if examples := placement.scenario.job.examples:
        tables = (each for each in placement.scenario.model.variables if each.key_curve)
        for each in heapq.nlargest(_MAX_TABLES_SHOWN, tables, key=lambda table: table.bytes):
            keys = each.keys_today or 0, each.shape[0], each.keys_range(examples)
            yield KeysAfterJob(each.name, examples, *keys, variable=each.name)
    yield from _keys_fill(placement, in_the_run=False)
    if months := placement.scenario.model.after_months:
        yield TablesHaveGrown(months)
    if (factor := placement.scenario.model.grow) != 1:
        yield TablesAreScaled(factor)
    if not any(variable.growth for variable in placement.scenario.model.variables):
        return
    if not _growing(placement):
        yield GrowthNeedsMemory()
    elif placement.fits and not _first_to_fill(placement):
        yield NothingFillsUp(_HORIZON_MONTHS)


def _growing(placement: Placement) -> list[TaskLoad]:
    limited = (load for load in placement.loads if load.task.usable_bytes is not None)
    return [load for load in limited if any(shard.variable.growth for shard in load.shards)]


def _first_to_fill(placement: Placement) -> tuple[float, TaskLoad] | None:
    """If each table keeps its number of shards, and each shard its task."""
    first, at = None, [step / _STEPS_A_MONTH for step in range(_HORIZON_MONTHS * _STEPS_A_MONTH)]
    for load in _growing(placement):
        growing = [shard for shard in load.shards if shard.variable.growth]
        if (months := first_full(placement.scenario, load, growing, _rows_after, at)) is not None:
            first, at = (months, load), at[: at.index(months)]
    return first


def _rows_after(table: VariableSpec, months: float) -> int:
    assert table.growth
    return table.growth.rows_after(table.shape[0], months)


def _added_bytes(table: VariableSpec, months: float) -> int:
    return (_rows_after(table, months) - table.shape[0]) * table.row_bytes


def key_warnings(placement: Placement) -> Iterator[Finding]:
    yield from uncounted_keys(placement.scenario)
    yield from _keys_fill(placement, in_the_run=True)
    at_risk = (load.task.label for load in placement.loads if may_fill(placement.scenario, load))
    if placement.fits and (tasks := tuple(at_risk)):
        yield KeysMayFillPs(tasks)


def _keys_fill(placement: Placement, in_the_run: bool) -> list[Finding]:
    """It is a warning unless the run is known to end first."""
    fills = {task.label: examples for task, examples in placement.fills_after.items() if examples}
    is_in_run = min(fills.values(), default=0) <= (placement.scenario.job.examples or math.inf)
    return [KeysFillPs(fills)] if fills and is_in_run == in_the_run else []


def uncounted_keys(scenario: Scenario) -> list[Finding]:
    tables = (each for each in scenario.model.variables if each.storage and each.pushes)
    is_known = bool(scenario.job.examples)
    names = [each.name for each in tables if not (each.growth or (is_known and each.key_curve))]
    return KeysNotCounted.if_any_variable(names)
