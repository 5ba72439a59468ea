"""Cutting variables into the shards that get placed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping

from simulator.config.scenario import Scenario
from simulator.model.shard import Shard as Shard  # MOVED
from simulator.model.shard import Split as Split  # MOVED
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.parsing.errors import InputError, Problem, quoted
from simulator.parsing.limits import MAX_SHARDS, check_limit
from simulator.parsing.shapes import format_shape
from simulator.placement.names import UniqueNames
from simulator.step.usage import is_replicated
from strategies.partitioners import Partitioner, Splitter, shard_start

GRPC_LIMIT_BYTES = 2**31 - 1


def choose_splits(scenario: Scenario, default: Partitioner | None) -> dict[int, Split]:
    """By variable position, what TensorFlow's partitioners make of each. `auto` leaves it whole."""
    splits, problems = {}, []
    variables, rules = scenario.model.variables, scenario.placement.rules
    for position, variable in enumerate(variables):
        try:
            if not is_replicated(scenario, variable) and (
                split := _split(variable, default, rules)
            ):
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


def _split(variable: VariableSpec, default: Partitioner | None, rules: str) -> Split | None:
    partitioner = variable.partitioner or default
    if not isinstance(partitioner, Splitter) or (rules == "v2" and variable.colocate_with):
        return None
    axis = partitioner.axis
    if axis >= len(variable.shape):
        if variable.partitioner is None:
            return None
        shape = format_shape(variable.shape)
        raise InputError(f"its shape ({shape}) has no axis {axis}. Remove or fix its partitioner.")
    if axis and (rules == "v2" or variable.lookup):
        why = "a lookup" if variable.lookup else "ParameterServerStrategy (`rules: v2`)"
        raise InputError(f"{why} can split only axis 0. Give it a partitioner with `axis: 0`.")
    count = partitioner.count(variable.shape[axis], variable.bytes)
    if count == 0:
        raise InputError("it is empty, so it cannot be split. Give it `partitioner: none`.")
    return None if rules == "v2" and count == 1 else Split(count, axis)


def make_shards(scenario: Scenario, splits: Mapping[int, Split]) -> tuple[Shard, ...]:
    """In creation order, named as TensorFlow names them."""
    take = UniqueNames().take if scenario.placement.rules == "v1" else str
    shards: list[Shard] = []
    for position, variable in enumerate(scenario.model.variables):
        shards += _shards_of(variable, take(variable.name), position, splits.get(position), take)
    return tuple(shards)


def split_up(whole: Shard, split: Split) -> Iterator[Shard]:
    """For an unsplit variable whose shards' names nothing else has."""
    return _shards_of(whole.variable, whole.variable_name, whole.position, split, str)


def _shards_of(
    variable: VariableSpec,
    whole: str,
    position: int,
    split: Split | None,
    take: Callable[[str], str],
) -> Iterator[Shard]:
    count = split.count if split else 1
    for index in range(count):
        name, shape, offset = whole, variable.shape, (0,) * len(variable.shape)
        if split:
            name = take(f"{whole}/part_{index}")
            axis = split.axis
            start, stop = (shard_start(shape[axis], count, i) for i in (index, index + 1))
            shape = (*shape[:axis], stop - start, *shape[axis + 1 :])
            offset = (*offset[:axis], start, *offset[axis + 1 :])
        size_bytes = math.prod(shape) * ITEM_BYTES[variable.dtype]
        yield Shard(name, variable, whole, position, split, index, shape, offset, size_bytes)
