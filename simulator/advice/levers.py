"""What may be changed about a job, and the `--set` keys that describe each choice."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from simulator.advice.memory import memory_doubts
from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import DEFAULT_CORES, Hardware
from simulator.config.scenario import Scenario
from simulator.findings import actions as findings
from simulator.findings.actions import ActionPart, format_memory
from simulator.findings.commands import command_for
from simulator.placement.cuts import is_kept, recut_tables
from simulator.placement.placement import Placement
from simulator.studies.changes import Edit, edits_of, has_steps_per_execution
from simulator.studies.counts import resized
from simulator.studies.trial import Trial
from strategies.partitioners import Auto

Settings = dict[str, Any]

GIB_PER_CORE = 7.5
"""What costs as much as a core, on Google's and Amazon's general-purpose machines."""
_COUNTS = sorted({*range(1, 7), *(n << shift for n in (4, 5, 6) for shift in range(1, 11))})
_MAX_GROWTH, _MIN_MAX_PS, _MAX_CORES = 4, 16, 64
_CORE_FACTORS = (0.25, 0.5, 1, 1.5, 2, 3, 4)
_MEMORY_FACTORS = (0.125, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64)
_STEPS_PER_EXECUTION = (5, 10, 20, 50)
"""With more, workers idle at the end of each epoch, which no step shows."""
_MAX_STRAY_WORKERS = 0.25


class Choice(NamedTuple):
    """A changed job. Cores, memory and the checkpoint interval are multiples of today's."""

    ps: int
    workers: int
    steps_per_execution: int
    balanced: bool = False
    spread: bool = False
    moved: int = 0
    """How many tasks join the workers' rack."""
    interval: float = 1
    ps_cores: float = 1
    worker_cores: float = 1
    chief_cores: float = 1
    ps_memory: float = 1
    worker_memory: float = 1
    chief_memory: float = 1
    edits: tuple[str, ...] = ()

    def changed(self, lever: str, value: Any) -> Choice:
        return self._replace(**{lever: value})


class Adjustment(NamedTuple):
    part: ActionPart
    settings: Settings


def size_of(hardware: Hardware) -> float:
    """Its cores and its memory, in cores."""
    return (hardware.cores or DEFAULT_CORES) + (hardware.memory_bytes or 0) / GIB_PER_CORE / 2**30


@dataclass(frozen=True)
class Levers:
    today: Trial
    may_add_workers: bool

    @property
    def scenario(self) -> Scenario:
        return self.today.placement.scenario

    @cached_property
    def unchanged(self) -> Choice:
        steps = self.scenario.workload.steps_per_execution
        return Choice(len(self.scenario.cluster.ps), self.today.workers, steps)

    @cached_property
    def edits(self) -> Mapping[str, Edit]:
        return edits_of(self.today.placement)

    @cached_property
    def ladders(self) -> Mapping[str, Sequence[Any]]:
        """Each lever's values in rising order, today's among them. Free levers come first."""
        found = {
            name: sorted({*values, getattr(self.unchanged, name)}) for name, values in self._all()
        }
        return {name: values for name, values in found.items() if len(values) > 1}

    def _all(self) -> Iterator[tuple[str, Sequence[Any]]]:
        scenario, now = self.scenario, self.unchanged
        cluster, has_ps = scenario.cluster, bool(now.ps) and scenario.workload.uses_ps
        yield "balanced", [has_ps and bool(self._planning)]
        if has_steps_per_execution(scenario):
            more = [n for n in _STEPS_PER_EXECUTION if n >= 2 * now.steps_per_execution]
            yield "steps_per_execution", more
        yield "spread", [has_ps and len({task.host for task in cluster.ps}) < now.ps]
        strays = len(_strays(scenario)[1])
        yield "moved", [strays, *(n for n in _COUNTS if n < strays)]
        if (job := self.today.job) and scenario.job.checkpoint and job.best_checkpoint_every_s:
            best = job.best_checkpoint_every_s / scenario.job.checkpoint.every_s
            yield "interval", [best]
        if has_ps:
            yield "ps", [n for n in _COUNTS if n <= max(_MAX_GROWTH * now.ps, _MIN_MAX_PS)]
        most = now.workers * (_MAX_GROWTH if self.may_add_workers else 1)
        chiefs = now.workers - len(cluster.job("worker"))
        fewest = max(chiefs + 1, scenario.workload.backup_workers + 1, 1 if has_ps else 2)
        yield "workers", [n for n in [*_COUNTS, most] if fewest <= n <= most]
        for name in ("ps", "worker", "chief")[not has_ps :]:
            yield f"{name}_cores", self._core_factors(name)
            yield f"{name}_memory", self._memory_factors(name)

    def _tasks(self, name: str) -> tuple[Task, ...]:
        cluster = self.scenario.cluster
        return cluster.job(name) or cluster.job("master" * (name == "chief"))

    def _least(self, name: str, field: str) -> float:
        """Of the values that the job's tasks declare; 0 if none does."""
        values = (getattr(task.hardware, field) for task in self._tasks(name))
        return min(filter(None, values), default=0)

    def _may_cut(self, name: str, field: str) -> bool:
        """Only a ps is cut: an input pipeline, activations and a chief's saves are in no step."""
        is_uniform = len({getattr(task.hardware, field) for task in self._tasks(name)}) == 1
        return name == "ps" and is_uniform and bool(self.today.cost_per_hour)

    def _core_factors(self, name: str) -> list[float]:
        """Tasks on one host share its cores, which no request changes."""
        hosts = Counter(task.host for task in self.scenario.cluster.tasks)
        cores = self._least(name, "cores")
        if not cores or any(hosts[task.host] > 1 for task in self._tasks(name)):
            return []
        fewest = min(cores, 1) if self._may_cut(name, "cores") else cores
        return [each for each in _CORE_FACTORS if fewest <= cores * each <= _MAX_CORES]

    def _memory_factors(self, name: str) -> list[float]:
        placement, tasks = self.today.placement, self._tasks(name)
        if not self._least(name, "memory_bytes"):
            return []
        is_short = any(load.excess_bytes for load in placement.loads if load.task in tasks)
        may_cut = self._may_cut(name, "memory_bytes") and not memory_doubts(placement)
        may_add = is_short or name == "ps"
        return [each for each in _MEMORY_FACTORS if (may_add if each > 1 else may_cut)]

    @cached_property
    def _planning(self) -> Settings:
        """What gives the planner a free hand; nothing if it has one."""
        is_bound = self.scenario.placement.partitioner not in (None, Auto())
        if self.today.is_pinned and self.today.placement.strategy != "as_saved":
            return {}
        if self.today.placement.minds_memory and not is_bound:
            return {}
        freed = {"placement.partitioner": "auto"} if is_bound else {}
        return {"placement.strategy": "balanced", **freed}

    def changes(self, choice: Choice) -> list[Adjustment]:
        """In the order in which to make them. Raises InputError if the job cannot be resized so."""
        larger = resized(self.scenario, choice.ps, choice.workers)
        changes = [*self._of_program(choice), *self._counts(larger)]
        changes += self._of_hosts(choice, larger)
        for name in ("ps", "worker", "chief"):
            changes += self._resources(name, choice, larger.cluster)
        return changes

    def settings(self, choice: Choice) -> Settings:
        edits = (self.edits[code].settings for code in choice.edits)
        changes = (change.settings for change in self.changes(choice))
        every = *edits, *changes, self._planning if choice.balanced else {}
        return {key: value for each in every for key, value in each.items()}

    def parts(self, choice: Choice, given: Settings) -> list[ActionPart]:
        """With the planner's part last, since its command describes all the others."""
        edits = (self.edits[code].advice for code in choice.edits)
        parts: list[ActionPart] = [findings.EditProgram(edit.label, edit) for edit in edits]
        parts += [change.part for change in self.changes(choice)]
        return [*parts, *[findings.Replan(self.export_command(choice, given))] * choice.balanced]

    def export_command(self, choice: Choice, given: Settings) -> str:
        """No plan depends on prices or on checkpoints' intervals."""
        every = (given | self.settings(choice)).items()
        needed = {k: v for k, v in every if not (k.endswith(".price") or k.startswith("job."))}
        return command_for("export", needed, out="plan.py")

    def _of_program(self, choice: Choice) -> Iterator[Adjustment]:
        old, new = self.unchanged.steps_per_execution, choice.steps_per_execution
        if new != old:
            part = findings.SetStepsPerExecution(old, new)
            yield Adjustment(part, {"workload.steps_per_execution": new})
        if choice.interval != 1 and (checkpoint := self.scenario.job.checkpoint):
            every_s = checkpoint.every_s * choice.interval
            every_s = round(every_s / 60) * 60 if every_s > 150 else math.ceil(every_s)
            is_graph = self.scenario.rules.builds_graph
            saving = findings.SetInterval(checkpoint.every_s, every_s, is_graph)
            yield Adjustment(saving, {"job.checkpoint.every": f"{every_s} s"})

    def _counts(self, larger: Scenario) -> Iterator[Adjustment]:
        scenario, cluster = self.scenario, larger.cluster
        old, new = scenario.cluster.to_dict()["hardware"], cluster.to_dict()["hardware"]
        # What was declared for a task that is gone is emptied, and a new task inherits.
        own: Settings = {f"hardware.{pattern}": {} for pattern in old if pattern not in new} | {
            f"hardware.{pattern}": values for pattern, values in new.items() if pattern not in old
        }
        hosts = Counter(task.host for task in scenario.cluster.tasks)
        for job in ("ps", "worker"):
            before, after = scenario.cluster.job(job), cluster.job(job)
            if len(before) == len(after):
                continue
            # A bare count would give every task a host of its own, and number them from 0.
            is_plain = all(hosts[t.host] <= 1 and t.index == n for n, t in enumerate(after))
            tasks = len(after) if is_plain else cluster.spec.as_dict()[job]
            counts = len(before), len(after)
            counts = (len(scenario.workers), len(larger.workers)) if job == "worker" else counts
            is_sync = job == "worker" and not scenario.workload.is_async
            part = findings.Resize(job, *counts, len(after), is_sync)
            yield Adjustment(part, {f"cluster.{job}": tasks} | own)

    def _of_hosts(self, choice: Choice, larger: Scenario) -> Iterator[Adjustment]:
        if choice.spread:
            hosts = {f"hardware.{t.device}.host": f"ps-host-{t.index}" for t in larger.cluster.ps}
            yield Adjustment(findings.SpreadPs(), hosts)
        rack, strays = _strays(larger)
        if rack and (tasks := sorted(strays[: choice.moved], key=lambda t: (t.job, t.index))):
            part = findings.MoveToRack([task.label for task in tasks], rack)
            yield Adjustment(part, {f"hardware.{task.device}.rack": rack for task in tasks})

    def _resources(self, name: str, choice: Choice, cluster: Cluster) -> Iterator[Adjustment]:
        """A task that has more than its job's new size keeps it, unless the size is a cut."""
        more_cores, more_memory = (
            getattr(choice, f"{name}_{each}") for each in ("cores", "memory")
        )
        if more_cores == more_memory == 1:
            return
        job = self._tasks(name)[0].job
        cores, memory = self._least(name, "cores"), int(self._least(name, "memory_bytes"))
        new_cores, new_memory = round(cores * more_cores, 3), _whole_bytes(memory * more_memory)
        new: dict[Task, Settings] = {}
        for task in cluster.job(job):
            values, hardware = new.setdefault(task, {}), task.hardware
            if more_cores < 1 or (more_cores > 1 and (hardware.cores or math.inf) < new_cores):
                values["cores"] = int(new_cores) if new_cores % 1 == 0 else new_cores
                hardware = replace(hardware, cores=new_cores)
            if more_memory < 1 or (
                more_memory > 1 and 0 < (hardware.memory_bytes or 0) < new_memory
            ):
                values["memory"] = format_memory(new_memory)
                hardware = replace(hardware, memory_bytes=new_memory)
            if values and hardware.price_per_hour is not None:
                price = hardware.price_per_hour * size_of(hardware) / size_of(task.hardware)
                values["price"] = float(f"{price:.4g}")
        settings = hardware_settings(cluster, new)
        if more_cores != 1:
            yield Adjustment(findings.SetCores(job, cores, new_cores), settings)
        if more_memory != 1:
            yield Adjustment(findings.SetMemory(job, memory, new_memory), settings)

    def can_run(self, placement: Placement) -> bool:
        """Whether the program would start so, and read the checkpoints that it has."""
        today = self.today.placement
        if not placement.minds_memory and len(placement.ps_loads) < len(today.ps_loads):
            # It names today's ps, unless it makes a shard on each.
            fixed = (v for v in self.scenario.model.variables if not v.storage)
            named = (DeviceSpec.from_string(d) for v in fixed for d in v.saved_devices)
            if not self.scenario.model.source and any(
                (d.task or 0) >= len(placement.ps_loads) for d in named
            ):
                return False
        if not self.scenario.placement.keep_checkpoints:
            return True
        counts = {shard.position: shard.count for shard in today.shards}
        recut = {each.name for each in recut_tables(self.scenario, placement.shards)}
        return recut <= {each.name for each in today.recut_tables} and not any(
            shard.count != counts[shard.position] and is_kept(shard.variable, self.scenario)
            for shard in placement.shards
            if shard.variable.storage
        )


def hardware_settings(cluster: Cluster, new: Mapping[Task, Settings]) -> Settings:
    """For one job's tasks: a key for the job where that sets them all, or else one for each."""
    settings = {}
    for field in dict.fromkeys(field for values in new.values() for field in values):
        values = {task: each[field] for task, each in new.items() if field in each}
        has_own = any(p.task is not None and field in h.to_dict() for p, h in cluster.hardware)
        first, *others = values
        if not has_own and len(values) == len(new) and len(set(values.values())) == 1:
            settings[f"hardware./job:{first.job}.{field}"] = values[first]
        else:
            settings |= {f"hardware.{t.device}.{field}": values[t] for t in (first, *others)}
    return settings


def _whole_bytes(size_bytes: float) -> int:
    """As people ask for memory: whole GiB, or for a small task, 64 MiB."""
    unit = 1 << 30 if size_bytes > 4 << 30 else 64 << 20
    return math.ceil(size_bytes / unit) * unit


def _strays(scenario: Scenario) -> tuple[str | None, list[Task]]:
    """The rack with the most workers, and the tasks that might join it, the last ps first."""
    cluster = scenario.cluster
    racks = Counter(cluster.rack_of_host.get(task.host) for task in scenario.workers)
    home, count = racks.most_common(1)[0]
    are_few = count >= len(scenario.workers) * (1 - _MAX_STRAY_WORKERS)
    tasks = (*cluster.ps[::-1] * scenario.workload.uses_ps, *scenario.workers * are_few)
    return home, [task for task in tasks if home and cluster.rack_of_host.get(task.host) != home]
