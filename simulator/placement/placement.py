"""Where everything lands, and the load that follows."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from simulator.cluster.cluster import Task
from simulator.config.scenario import Scenario
from simulator.display import Displayed
from simulator.findings.finding import Finding
from simulator.model.lookup import Lookup
from simulator.model.row import Row
from simulator.parsing.errors import InputError, did_you_mean, quoted
from simulator.parsing.files import write_text
from simulator.placement.assignment import Assignment
from simulator.placement.bound import Bound, bound_of
from simulator.placement.filling import fills_after_examples
from simulator.placement.load import TaskLoad, loads_of
from simulator.placement.moves import Moves
from simulator.placement.saving import plan_text
from simulator.step.describe import describe_step
from simulator.step.load import LoadTable, imbalance
from simulator.step.step import Step
from simulator.step.usage import is_replicated

JSON_VERSION = 1
EVERY_WORKER = "/job:worker"
"""The device of a variable that each worker holds a copy of."""


class RowLocation(NamedTuple):
    """Where one id of a table lives."""

    shard: str
    row: int
    device: str


@dataclass(frozen=True, repr=False)
class Placement(Assignment, Displayed):
    moved: Moves | None = None
    """From the previous placement, if one was given."""

    @cached_property
    def warnings(self) -> tuple[Finding, ...]:
        """They are looked for on first use, since a remedy takes further placements."""
        return tuple(self._services.warnings(self))

    @cached_property
    def assumed(self) -> tuple[Finding, ...]:
        return tuple(self._services.assumptions(self))

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(finding.message for finding in self.assumed)

    @cached_property
    def fills_after(self) -> dict[Task, int]:
        """After how many examples new keys fill each task that they do fill, the first first."""
        found = {load.task: fills_after_examples(self.scenario, load) for load in self.loads}
        known = (
            (task, round(examples)) for task, examples in found.items() if examples is not None
        )
        return dict(sorted(known, key=lambda each: each[1]))

    @cached_property
    def loads(self) -> tuple[TaskLoad, ...]:
        """One for each of the cluster's tasks, in their order."""
        return loads_of(self.load_table, self.scalars)

    @property
    def ps_loads(self) -> tuple[TaskLoad, ...]:
        return self.loads[: len(self.scenario.cluster.ps)]

    @property
    def server_loads(self) -> tuple[TaskLoad, ...]:
        """Every ps, then any other task that holds a variable."""
        return tuple(load for load in self.loads if load.task.job == "ps" or load.shards)

    @property
    def memory_loads(self) -> tuple[TaskLoad, ...]:
        """Those of `server_loads`, and a chief that needs memory to start the job."""
        return tuple(e for e in self.loads if e.task.job == "ps" or e.shards or e.peak_bytes)

    def step(self, most_stages: int | None = None) -> Step:
        return describe_step(self.scenario, self.shards, self.holders, most_stages)

    @cached_property
    def load_table(self) -> LoadTable:
        """How long each link and each task's cores are busy in one step of every worker."""
        return LoadTable(self.step(most_stages=1))

    @property
    def busiest(self) -> TaskLoad:
        """The most loaded ps, be it hot or not; with no ps, a task that holds variables."""
        return self.loads[self.load_table.busiest]

    @property
    def fits(self) -> bool:
        """Whether every task is within the memory that it declares."""
        return not any(load.excess_bytes for load in self.loads)

    @property
    def imbalance(self) -> dict[str, float]:
        """The busiest ps over the mean, by `stored` bytes and by `traffic`."""
        return {
            "stored": imbalance([load.stored_bytes for load in self.ps_loads]),
            "traffic": imbalance([load.traffic_bytes for load in self.ps_loads]),
        }

    @cached_property
    def bound(self) -> Bound | None:
        """How much a better placement could still gain; None if no variable can be on one."""
        return bound_of(self, self.load_table)

    def quick_step_s(self) -> float:
        """From a short simulation, on other random draws than `predict` makes."""
        return self._services.quick_step_s(self)

    def seated(self, scenario: Scenario) -> Placement | None:
        """The same shards on the same tasks of a varied scenario; None if one of those is gone."""
        tasks = scenario.cluster.by_device
        if any(task.device not in tasks for task in (*self.holders, *(t for _, t in self.scalars))):
            return None
        holders = tuple(tasks[task.device] for task in self.holders)
        scalars = tuple((scalar, tasks[task.device]) for scalar, task in self.scalars)
        return replace(self, scenario=scenario, holders=holders, scalars=scalars)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained config, with everything pinned, that loads as this placement."""
        write_text(path, plan_text(self))

    def export(self, path: str | os.PathLike[str]) -> tuple[Finding, ...]:
        """Write a module that makes TensorFlow place it so. Returns what the program must mind."""
        return tuple(self._services.export(self, path))

    def shard_indices(self, variable_name: str) -> range:
        """Where in `shards` a variable's are. If the name repeats, the first is meant."""
        if variable_name not in self._first_shards:
            hint = did_you_mean(variable_name, self._first_shards)
            raise InputError(f"There is no variable {quoted(variable_name)}. {hint}")
        first = self._first_shards[variable_name]
        return range(first, first + self.shards[first].count)

    @cached_property
    def _first_shards(self) -> dict[str, int]:
        first: dict[str, int] = {}
        for index, shard in enumerate(self.shards):
            first.setdefault(shard.variable_name, index)
        return first

    def locate(self, variable_name: str, id: int) -> RowLocation:
        """The shard, row and device of an id, by the variable's `routing`."""
        indices = self.shard_indices(variable_name)
        first = self.shards[indices[0]]
        shape, who = first.variable.shape, quoted(variable_name)
        if not shape or (first.split and first.split.axis and first.count > 1):
            raise InputError(f"{who} has no whole rows to look up: it must be split on axis 0.")
        if (storage := first.variable.storage) and hasattr(id, "__index__"):  # its row is its key
            index = indices[storage.routed(operator.index(id)) % len(indices)]
            return RowLocation(self.shards[index].name, id, self._device(index))
        if not hasattr(id, "__index__") or not 0 <= id < shape[0]:
            raise InputError(f"{who} has no id {quoted(id)}. Its ids are 0 to {shape[0] - 1:,}.")
        lookup = first.variable.lookup or Lookup(ids=1)
        shard, row = lookup.route(operator.index(id), shape[0], len(indices))
        index = indices[shard]
        return RowLocation(self.shards[index].name, int(row), self._device(index))

    def _device(self, index: int) -> str:
        replicated = is_replicated(self.scenario, self.shards[index].variable)
        return EVERY_WORKER if replicated else self.holders[index].device

    @cached_property
    def variables(self) -> tuple[Row, ...]:
        """Everything that TensorFlow would create, in its order: shards, scalars, then slots."""
        rows = [self._shard_row(index) for index in range(len(self.shards))]
        return (*rows, *self._optimizer_rows(rows))

    def _shard_row(self, index: int) -> Row:
        shard = self.shards[index]
        groups = sorted(f"loc:@{self.shards[i].name}" for i in self.constraints[index].leaders)
        return Row(
            shard.name,
            "shard" if shard.split else "variable",
            shard.variable_name if shard.split else None,
            shard.shape,
            shard.offset,
            shard.variable.dtype,
            self._device(index),
            tuple(groups),
        )

    def _optimizer_rows(self, shard_rows: list[Row]) -> Iterator[Row]:
        rules, workload = self.scenario.rules, self.scenario.workload
        take = rules.namer()
        for row in shard_rows:
            take(row.name)
        for scalar, task in self.scalars:
            device = EVERY_WORKER if workload.architecture == "all_reduce" else task.device
            groups: tuple[str, ...] = (f"loc:@{scalar.name}",)
            if scalar.beside is not None:
                device, groups = self._device(scalar.beside), shard_rows[scalar.beside].groups
            yield Row(take(scalar.name), "optimizer", None, (), (), scalar.dtype, device, groups)
        for index, name in rules.slots(self.shards, workload.optimizer):
            row = shard_rows[index]
            yield row._replace(name=take(name), role="slot", of=row.name)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `placesim place`."""
        examples = self.scenario.job.examples
        return {
            "version": JSON_VERSION,
            "engine": "place",
            "strategy": self.strategy,
            "partitioner": self.partitioner,
            "ps": len(self.scenario.cluster.ps),
            "workers": len(self.scenario.workers),
            "variables": [row.to_dict() for row in self.variables],
            "tasks": [
                load.to_dict() | {"fills_after_examples": self.fills_after.get(load.task)}
                for load in self.loads
            ],
            "hash_tables": [
                {
                    "name": table.name,
                    "storage": table.storage.name,
                    "keys_today": table.keys_today,
                    "keys": table.shape[0],
                    "keys_range": examples and table.key_curve and [*table.keys_range(examples)],
                }
                for table in self.scenario.model.variables
                if table.storage
            ],
            "imbalance": self.imbalance,
            "hot": self.load_table.hot and self.load_table.hot.device,
            "bound": self.bound and self.bound.to_dict(),
            "moved": self.moved and self.moved.to_dict(),
            "assumptions": list(self.assumptions),
            "warnings": [warning.to_dict() for warning in self.warnings],
            "input": [stage.to_dict() for stage in self.scenario.workload.pipeline],
        }

    def __repr__(self) -> str:
        return (
            f"<Placement: {self.scenario.model.name} on {len(self.ps_loads)} ps by "
            f"{self.strategy}, traffic imbalance {self.imbalance['traffic']:.2f}>"
        )
