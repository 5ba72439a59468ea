"""`partitioner: auto`: which splits stock TensorFlow runs correctly, for the planner to choose."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.config.scenario import Scenario
from simulator.model.shard import Shard, Split
from simulator.model.variable import VariableSpec
from simulator.placement.constraints import Constraint
from simulator.placement.moves import OldPlan
from simulator.placement.shards import (
    GRPC_LIMIT_BYTES,
    busiest_shard,
    can_split,
    is_over_grpc_limit,
    whole_shard,
)
from simulator.step.usage import Usages
from strategies.partitioners import Auto, Partitioner

_MOST_SHARDS_PER_PS = 4
_MOST_SHARDS = 4096
_EVEN_ENOUGH = 1.01


def is_auto(variable: VariableSpec, default: Partitioner | None) -> bool:
    """Counters and metrics are too small to gain, and exported plans leave them whole."""
    return variable.role == "weight" and isinstance(variable.partitioner or default, Auto)


def pinned_splits(scenario: Scenario, default: Partitioner | None) -> dict[int, Split]:
    """What pins leave no choice about: a shard for each device listed, or as many as gRPC needs."""
    variables, usages, splits = scenario.model.variables, Usages(scenario), {}
    targets = {name.removeprefix("loc:@") for each in variables for name in each.colocate_with}
    for position, variable in enumerate(variables):
        if not (variable.devices and is_auto(variable, default) and can_split(variable, scenario)):
            continue
        count, lengths = len(variable.devices), splittable_lengths(variable, scenario)
        is_alone = not variable.colocate_with and variable.name not in targets
        if count == 1 and is_alone and scenario.cluster.pinned_task(variable.devices[0]):
            count = _count_for_grpc(whole_shard(variable, "", position), lengths, usages)
        if 1 < count <= max(lengths, default=0):
            splits[position] = _split_into(count, variable, lengths)
    return splits


class AutoSplits:
    """The variables that may be split, known by their index among those that take a turn."""

    def __init__(
        self,
        scenario: Scenario,
        default: Partitioner | None,
        shards: Sequence[Shard],
        constraints: Sequence[Constraint],
        asked: Sequence[int],
        old: OldPlan | None,
    ) -> None:
        self._scenario, self._old, self._usages = scenario, old, Usages(scenario)
        free = _free_to_split(shards, constraints, default)
        self.wholes = {owner: shards[i] for owner, i in enumerate(asked) if i in free}

    def shard_counts(self) -> dict[int, range]:
        most = max(_MOST_SHARDS, _MOST_SHARDS_PER_PS * len(self._scenario.cluster.ps))
        counts = {}
        for owner, whole in self.wholes.items():
            lengths = splittable_lengths(whole.variable, self._scenario)
            least = _count_for_grpc(whole, lengths, self._usages)
            if (longest := max(lengths)) > 1:
                counts[owner] = range(least, min(longest, most) + 1)
        return counts

    def split(self, owner: int, count: int) -> Split:
        """An old plan's axis is kept where the count is, so that its shards can stay put."""
        whole = self.wholes[owner]
        lengths = splittable_lengths(whole.variable, self._scenario)
        before = self._old and self._old.split_of(whole)
        is_open = before and before.count == count and before.axis < len(lengths)
        if (
            before
            and is_open
            and not is_over_grpc_limit(busiest_shard(whole, before), self._usages)
        ):
            return before
        return _split_into(count, whole.variable, lengths)


def _free_to_split(
    shards: Sequence[Shard], constraints: Sequence[Constraint], default: Partitioner | None
) -> set[int]:
    """Splitting must not change what a `colocate_with` means, nor take another variable's name."""
    grouped = {
        member
        for index, shard in enumerate(shards)
        if shard.variable.colocate_with
        for member in (index, *constraints[index].leaders)
    }
    names = [shard.variable_name.lower() for shard in shards]
    taken = {name.rpartition("/part_")[0] for name in names if "/part_" in name}
    return {
        index
        for index, shard in enumerate(shards)
        if is_auto(shard.variable, default)
        and shard.shape
        and shard.bytes
        and not (shard.split or constraints[index].pin or index in grouped)
        and names[index] not in taken
    }


def splittable_lengths(variable: VariableSpec, scenario: Scenario) -> tuple[int, ...]:
    """Of the axes on which TensorFlow can split it."""
    only_rows = variable.lookup or not scenario.rules.splits_any_axis
    return variable.shape[:1] if only_rows else variable.shape


def _largest_share(length: int, count: int) -> float:
    return -(-length // count) / length


def _split_into(count: int, variable: VariableSpec, lengths: Sequence[int]) -> Split:
    """The first axis that is about as even as any, since its shards are the most contiguous."""
    shares = {axis: _largest_share(n, count) for axis, n in enumerate(lengths) if n >= count}
    evenest = min(shares.values())
    good = max(evenest, min(evenest * _EVEN_ENOUGH, GRPC_LIMIT_BYTES / max(variable.bytes, 1)))
    return Split(count, next(axis for axis, share in shares.items() if share <= good))


def _count_for_grpc(whole: Shard, lengths: Sequence[int], usages: Usages) -> int:
    """The fewest shards that each travel in one message; 1 if no count is enough."""
    count, largest = 1, whole
    while is_over_grpc_limit(largest, usages):
        count += 1 + count // 32
        if count > min(max(lengths, default=0), _MOST_SHARDS):
            return 1
        largest = busiest_shard(whole, _split_into(count, whole.variable, lengths))
    return count
