"""Cutting variables into the shards that get placed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping

from simulator.config.scenario import Scenario
from simulator.model.shard import Shard, Split
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.errors import InputError, Problem, quoted
from simulator.parsing.limits import MAX_SHARDS, check_limit
from simulator.parsing.shapes import format_shape
from simulator.step.usage import Usages, is_replicated
from strategies.partitioners import Partitioner, Splitter, shard_start

GRPC_LIMIT_BYTES = 2**31 - 1


def choose_splits(scenario: Scenario, default: Partitioner | None) -> dict[int, Split]:
    """By variable position, what TensorFlow's partitioners make of each. `auto` leaves it whole."""
    splits, problems = {}, []
    variables = scenario.model.variables
    for position, variable in enumerate(variables):
        try:
            if split := _split(variable, default, scenario):
                splits[position] = split
        except InputError as error:
            message = f"variable {quoted(variable.name)}: {error}"
            problems.append(Problem(message, variable.location))
    if problems:
        raise InputError(problems)
    ranks = {len(each.shape) for each in variables if each.partitioner is None} - {0}
    if isinstance(default, Splitter) and ranks and default.axis >= max(ranks):
        raise InputError(
            f"placement.partitioner: no variable has an axis {default.axis}. "
            f"Choose one up to {max(ranks) - 1}."
        )
    check_limit(sum(split.count for split in splits.values()), MAX_SHARDS, "shards")
    return splits


def _split(variable: VariableSpec, default: Partitioner | None, scenario: Scenario) -> Split | None:
    partitioner, rules = variable.partitioner or default, scenario.rules
    if not isinstance(partitioner, Splitter) or not can_split(variable, scenario):
        return None
    axis = partitioner.axis
    if axis >= len(variable.shape):
        if variable.partitioner is None:
            return None
        shape = format_shape(variable.shape)
        raise InputError(f"its shape ({shape}) has no axis {axis}. Remove or fix its partitioner.")
    if axis and (variable.lookup or not rules.splits_any_axis):
        why = "a lookup" if variable.lookup else f"{rules.title} (`rules: {rules.name}`)"
        raise InputError(f"{why} can split only axis 0. Give it a partitioner with `axis: 0`.")
    count = partitioner.count(variable.shape[axis], variable.bytes, len(scenario.cluster.ps))
    if count == 0:
        raise InputError("it is empty, so it cannot be split. Give it `partitioner: none`.")
    return Split(count, axis) if count > 1 or rules.keeps_single_shard else None


def can_split(variable: VariableSpec, scenario: Scenario) -> bool:
    """Whether TensorFlow heeds a partitioner for it."""
    is_barred = variable.colocate_with and not scenario.rules.splits_colocated
    return not (is_barred or is_replicated(scenario, variable))


def make_shards(scenario: Scenario, splits: Mapping[int, Split]) -> tuple[Shard, ...]:
    """In creation order, named as TensorFlow names them."""
    take = scenario.rules.namer()
    shards: list[Shard] = []
    for position, variable in enumerate(scenario.model.variables):
        whole = whole_shard(variable, take(variable.name), position)
        split = splits.get(position)
        shards += split_up(whole, split, take) if split else (whole,)
    return tuple(shards)


def whole_shard(variable: VariableSpec, name: str, position: int) -> Shard:
    shape = variable.shape
    return Shard(name, variable, name, position, None, 0, shape, (0,) * len(shape), variable.bytes)


def split_up(whole: Shard, split: Split, take: Callable[[str], str] = str) -> Iterator[Shard]:
    """Without `take`, nothing else may have its shards' names."""
    return (_shard_of(whole, split, index, take) for index in range(split.count))


def busiest_shard(whole: Shard, split: Split) -> Shard:
    """The one that gets the most ids; otherwise the first, which is never smaller than another."""
    lookup, index = whole.variable.lookup, 0
    if lookup and not lookup.is_even(whole.shape[0]):
        rows = lookup.expected_rows(whole.shape[0], split.count, unique=lookup.unique_pull)
        index = rows.index(max(rows))
    return _shard_of(whole, split, index, str)


def _shard_of(whole: Shard, split: Split, index: int, take: Callable[[str], str]) -> Shard:
    axis, length = split.axis, whole.shape[split.axis]
    start, stop = (
        shard_start(length, split.count, index),
        shard_start(length, split.count, index + 1),
    )
    shape = (*whole.shape[:axis], stop - start, *whole.shape[axis + 1 :])
    offset = (*whole.offset[:axis], start, *whole.offset[axis + 1 :])
    size_bytes = math.prod(shape) * ITEM_BYTES[whole.variable.dtype]
    name = take(f"{whole.name}/part_{index}")
    return Shard(
        name, whole.variable, whole.name, whole.position, split, index, shape, offset, size_bytes
    )


def message_bytes(shard: Shard, usages: Usages) -> float:
    """Of the largest tensor that a worker pulls or pushes for it, which gRPC limits."""
    traffic = usages.traffic(shard, max(usages.worker_kinds))
    pulled_bytes = traffic.pull_bytes / max(traffic.pull_tensors, 1)
    return max(pulled_bytes, traffic.push_bytes / max(shard.variable.pushes, 1))


def is_over_grpc_limit(shard: Shard, usages: Usages) -> bool:
    is_small = shard.bytes <= GRPC_LIMIT_BYTES and not shard.variable.lookup
    return not is_small and message_bytes(shard, usages) > GRPC_LIMIT_BYTES
