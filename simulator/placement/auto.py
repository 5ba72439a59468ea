"""`partitioner: auto`: which splits stock TensorFlow runs correctly, for the planner to choose."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.config.scenario import Scenario
from simulator.model.variable import Variable
from simulator.placement.constraints import Constraint
from simulator.placement.moves import OldPlan
from simulator.placement.shards import GRPC_LIMIT_BYTES, Shard, Split
from strategies.partitioners import Auto, Partitioner

_MOST_SHARDS = 64
_MOST_SHARDS_PER_PS = 4
_MOST_SHARDS_FOR_GRPC = 4096
_EVEN_ENOUGH = 1.01


def is_auto(variable: Variable, default: Partitioner | None) -> bool:
    return isinstance(variable.partitioner or default, Auto)


def pinned_splits(scenario: Scenario, default: Partitioner | None) -> dict[int, Split]:
    """What pins leave no choice about: a shard for each device listed, or as many as gRPC needs."""
    variables, splits = scenario.model.variables, {}
    targets = {name.removeprefix("loc:@") for each in variables for name in each.colocate_with}
    for position, variable in enumerate(variables):
        if not (variable.devices and is_auto(variable, default)):
            continue
        count, lengths = len(variable.devices), splittable_lengths(variable, scenario)
        is_alone = not variable.colocate_with and variable.name not in targets
        if count == 1 and is_alone and scenario.cluster.pinned_task(variable.devices[0]):
            count = _count_for_grpc(variable, lengths)
        is_barred = variable.colocate_with and scenario.placement.rules == "v2"
        if 1 < count <= max(lengths, default=0) and not is_barred:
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
        self._scenario, self._old = scenario, old
        free = _free_to_split(shards, constraints, default)
        self.wholes = {owner: shards[i] for owner, i in enumerate(asked) if i in free}

    def shard_counts(self) -> dict[int, range]:
        most = max(_MOST_SHARDS, _MOST_SHARDS_PER_PS * len(self._scenario.cluster.ps))
        counts = {}
        for owner, whole in self.wholes.items():
            lengths = splittable_lengths(whole.variable, self._scenario)
            is_oversize = whole.pull_bytes > GRPC_LIMIT_BYTES
            least = _count_for_grpc(whole.variable, lengths) if is_oversize else 1
            if (longest := max(lengths)) > 1:
                counts[owner] = range(least, min(longest, max(most, 2 * least)) + 1)
        return counts

    def split(self, owner: int, count: int) -> Split:
        """An old plan's axis is kept where the count is, so that its shards can stay put."""
        whole = self.wholes[owner]
        lengths = splittable_lengths(whole.variable, self._scenario)
        before = self._old and self._old.split_of(whole)
        if before and before.count == count and before.axis < len(lengths):
            largest_bytes = whole.bytes * _largest_share(lengths[before.axis], count)
            if whole.variable.lookup or largest_bytes <= GRPC_LIMIT_BYTES:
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


def splittable_lengths(variable: Variable, scenario: Scenario) -> tuple[int, ...]:
    """Of the axes on which TensorFlow can split it."""
    only_rows = variable.lookup or scenario.placement.rules == "v2"
    return variable.shape[:1] if only_rows else variable.shape


def _largest_share(length: int, count: int) -> float:
    return -(-length // count) / length


def _split_into(count: int, variable: Variable, lengths: Sequence[int]) -> Split:
    """The first axis that is about as even as any, since its shards are the most contiguous."""
    shares = {axis: _largest_share(n, count) for axis, n in enumerate(lengths) if n >= count}
    evenest = min(shares.values())
    good = max(evenest, min(evenest * _EVEN_ENOUGH, GRPC_LIMIT_BYTES / max(variable.bytes, 1)))
    return Split(count, next(axis for axis, share in shares.items() if share <= good))


def _count_for_grpc(variable: Variable, lengths: Sequence[int]) -> int:
    """The fewest shards that each travel in one message; 1 if no count is enough."""
    count = 1
    while count <= min(max(lengths, default=0), _MOST_SHARDS_FOR_GRPC):
        if variable.lookup:
            largest = max(variable.lookup.expected_rows(lengths[0], count)) * variable.row_bytes
        else:
            largest = variable.bytes * min(_largest_share(n, count) for n in lengths if n >= count)
        if largest <= GRPC_LIMIT_BYTES:
            return count
        count += 1 + count // 32
    return 1
