"""Whether `mod` routing would beat `div`, which puts a skewed table's hot ids in one shard."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from simulator.config.scenario import Scenario
from simulator.parsing.errors import quoted
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_count
from simulator.placement.assign import what_if
from simulator.placement.choice import Choice
from simulator.placement.placement import Placement
from simulator.placement.shards import Shard

_NOTABLE = 1.01


def routing_warnings(placement: Placement, choice: Choice) -> Iterator[Notice]:
    """Places the scenario again under `mod`, if that has a chance to gain."""
    if not choice.is_built_in or not (tables := _suspects(placement)):
        return
    tried = what_if(_with_mod(placement.scenario, tables), choice)
    if not tried or tried.fits < placement.fits or not (gain := _gain(placement, tried)):
        return
    hottest = max(tables, key=lambda shard: shard.traffic_bytes).variable_name
    others = f" and {format_count(len(tables) - 1, 'more table')}" if tables[1:] else ""
    how = (
        "Look up with tf.compat.v1.nn.embedding_lookup, whose default it is."
        if placement.scenario.placement.rules == "v1"
        else "ParameterServerStrategy routes only by div, so there renumber the ids to that effect."
    )
    message = (
        f"`div` routing puts the hot ids of {quoted(hottest)}{others} in the first shard. "
        f"With `routing: mod` {gain}. {how}"
    )
    yield Notice("mod_routing", message, placement.hot.task.device, hottest)


def _suspects(placement: Placement) -> list[Shard]:
    """The first shard of each skewed `div` table; none if the plan is even and simple anyway."""
    num_ps = len(placement.ps_loads)
    tables = [
        shard
        for shard in placement.shards
        if (lookup := shard.variable.lookup) and lookup.zipf and lookup.routing == "div"
        if shard.index == 0 and num_ps > 1
    ]
    if not tables:
        return []
    traffic_bytes = sum(shard.traffic_bytes for shard in placement.shards)
    is_uneven = placement.imbalance["traffic"] > _NOTABLE
    is_auto = placement.partitioner == "auto"
    # The planner leaves a table whole when cutting it by `div` would gain nothing.
    least_bytes = traffic_bytes / num_ps / 4 if is_auto and is_uneven else traffic_bytes
    tables = [shard for shard in tables if shard.count > 1 or shard.traffic_bytes > least_bytes]
    is_fine = is_auto and any(shard.count > num_ps for shard in tables)
    return tables if is_uneven or is_fine else []


def _with_mod(scenario: Scenario, tables: list[Shard]) -> Scenario:
    variables = list(scenario.model.variables)
    for table in tables:
        assert table.variable.lookup
        lookup = replace(table.variable.lookup, routing="mod")
        variables[table.position] = replace(table.variable, lookup=lookup)
    return replace(scenario, model=replace(scenario.model, variables=tuple(variables)))


def _gain(div: Placement, mod: Placement) -> str | None:
    assert div.bound and mod.bound
    before, after = div.bound.achieved, mod.bound.achieved
    if before > after * _NOTABLE:
        what = "work" if div.bound.unit == "seconds" else "traffic"
        return (
            f"the busiest ps has {1 - after / before:.0%} less {what}: "
            f"{div.bound.format(after)} a step, not {div.bound.format(before)}"
        )
    if after <= before * _NOTABLE and len(div.shards) - len(mod.shards) >= len(div.ps_loads):
        return f"the same balance takes {len(mod.shards):,} pieces, not {len(div.shards):,}"
    return None
