"""A checked config: everything that placing and the engines need to know."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.transport import Transport
from simulator.config.workload import Workload
from simulator.display import Displayed
from simulator.findings.finding import Finding
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.growth import FACTOR, MONTHS
from simulator.model.profile import ComputeProfile
from simulator.model.variable import VariableSpec
from simulator.parsing.keys import (
    BYTE_RATE,
    SECONDS,
    TEXT,
    TEXTS,
    TRUTH,
    key,
    one_of,
    to_config,
    within,
)
from simulator.parsing.numbers import parse_integer
from simulator.parsing.units import parse_seconds
from simulator.rules import DEFAULT_RULES, RULES
from simulator.rules.base import Rules
from strategies.partitioners import Partitioner

CONFIG_VERSION = 1
AS_SAVED = "as_saved"
"""In place of a strategy: the devices that the model's graph file gives."""


@dataclass(frozen=True, slots=True)
class Model:
    variables: tuple[VariableSpec, ...]
    """All of them, in creation order, after the overrides and any growth."""
    source: str | None = key(
        TEXT, "A bundled model's name, or the path of a model file.", name="from"
    )
    listed: tuple[VariableSpec, ...] = key(
        None,
        "Variables to create, in this order, after any that `from` gives.",
        name="variables",
        default=(),
    )
    overrides: Mapping[str, Mapping[str, Any]] = key(
        None, "Keys for the variables whose names match a glob.", default={}
    )
    after_months: float = key(
        MONTHS, "Grow every table by its `growth` first, like 6months.", name="after", default=0.0
    )
    grow: float = key(FACTOR, "Make every table this many times larger first.", default=1.0)
    missing: tuple[str, ...] | None = key(
        TEXTS, "Variables that are known to be left out. Nothing is placed until they are listed."
    )
    in_creation_order: bool = True
    assumptions: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.source).name if self.source else "model"

    def to_dict(self) -> dict[str, Any]:
        return to_config(self)


@dataclass(frozen=True, slots=True)
class PlacementSettings:
    strategy: str | None = key(
        None,
        "How each shard gets its ps. Default: a graph file's own devices, or else round_robin.",
    )
    seed: int = 0
    """The strategy's."""
    partitioner: Partitioner | None = key(
        None,
        "How to split any variable without its own. Default: none, or auto for a planner.",
    )
    today_partitioner: Partitioner | None = key(
        None, "How the program splits today. `balanced` may split otherwise."
    )
    keep_checkpoints: bool = key(
        TRUTH,
        "False lets a plan change a `mod` table's shard count, which scrambles its checkpoints.",
        default=True,
    )
    rules: str = key(
        one_of(RULES),
        " ".join(f"{name}: {each.title}." for name, each in RULES.items()),
        default=DEFAULT_RULES,
        always_written=True,
    )

    def to_dict(self) -> dict[str, Any]:
        seeded = {"strategy": {"name": self.strategy, "seed": self.seed}} if self.seed else {}
        return to_config(self) | seeded


@dataclass(frozen=True, slots=True)
class Checkpoint:
    bytes_per_s: float = key(
        BYTE_RATE, "what one ps writes or reads, such as 200 MB/s.", name="rate", default=MISSING
    )
    every_s: float = key(
        within(parse_seconds, above=0, most=10**9),
        "An Estimator's `save_checkpoints_secs`; under v2, the training time between saves.",
        name="every",
        default=600.0,
        always_written=True,
    )

    def to_dict(self) -> dict[str, Any]:
        return to_config(self)


@dataclass(frozen=True, slots=True)
class Job:
    examples: int | None = key(
        within(parse_integer, 1, 10**15),
        "The examples in the whole run, such as 2B. They give its hours, cost and hash tables.",
    )
    checkpoint: Checkpoint | None = key(None, "How often the job saves, and how fast.")
    restart_s: float | None = key(
        SECONDS, "From a lost task to a running one, before it restores.", name="restart"
    )


@dataclass(frozen=True, repr=False)
class Scenario(Displayed):
    cluster: Cluster
    transport: Transport
    model: Model
    placement: PlacementSettings
    workload: Workload
    job: Job = field(default_factory=Job)
    changed_keys: frozenset[str] = field(default=frozenset(), compare=False)
    """The dotted keys that `vary` or `--set` changed, in lower case."""

    @property
    def assumptions(self) -> tuple[Finding, ...]:
        return self.cluster.assumptions

    @property
    def rules(self) -> Rules:
        return RULES[self.placement.rules]

    @cached_property
    def workers(self) -> tuple[Task, ...]:
        """The tasks that train."""
        return training_tasks(self.cluster, self.rules, self.workload)

    @cached_property
    def paid_tasks(self) -> tuple[tuple[Task, ...], tuple[Task, ...]]:
        """Those that train or serve, and those that stand by, such as a coordinator."""
        unused = set() if self.workload.uses_ps else {"chief", "master"}
        jobs = {"ps", *unused, *(task.job for task in self.workers)}
        ps = self.cluster.ps if self.workload.uses_ps else ()
        return (*ps, *self.workers), tuple(t for t in self.cluster.tasks if t.job not in jobs)

    @cached_property
    def cost_per_hour(self) -> float | None:
        """None unless every ps and worker has a price. Other tasks count if they have one."""
        working, others = self.paid_tasks
        if any(task.hardware.price_per_hour is None for task in working):
            return None
        return math.fsum(task.hardware.price_per_hour or 0 for task in (*working, *others))

    @cached_property
    def profile(self) -> ComputeProfile:
        return ComputeProfile.of(self.model.variables)

    def optimizer_of(self, variable: VariableSpec) -> OptimizerSpec:
        """Its own or else the workload's, with the slots and costs that it has under the rules."""
        spec = variable.optimizer or self.workload.optimizer
        return _under_rules(spec, self.rules, bool(variable.storage))

    def with_variables(self, edited: Mapping[int, VariableSpec]) -> Scenario:
        """A copy with the variables at those positions replaced. It is not checked again."""
        variables = tuple(edited.get(n, each) for n, each in enumerate(self.model.variables))
        return replace(self, model=replace(self.model, variables=variables))

    def vary(self, settings: Mapping[str, Any] | None = None, /, **short: Any) -> Scenario:
        """A copy with some values changed, and checked again.

        `settings` has the dotted keys of `--set`. The keywords are short for the usual ones: `ps`,
        `workers`, `model`, `after`, `grow`, `racks`, `transport`, and any key of `hardware`,
        `placement`, `workload` or `job`. So `vary(steps=5)` is `vary({"workload.steps": 5})`.
        A hardware keyword holds for every job.
        A single task's own value stays, and a warning names it.
        """
        varied: Scenario = self._services.vary(self, settings or {}, short)
        return varied

    def to_dict(self) -> dict[str, Any]:
        """A config that loads as this scenario."""
        entries = {
            "version": CONFIG_VERSION,
            **self.cluster.to_dict(),
            "transport": self.transport.to_dict(),
            "model": self.model.to_dict(),
            "placement": self.placement.to_dict(),
            "workload": self.workload.to_dict(self.rules),
            "job": to_config(self.job),
        }
        return {key: value for key, value in entries.items() if value}

    def __repr__(self) -> str:
        return (
            f"<Scenario: {self.model.name}, {len(self.model.variables):,} variables, "
            f"{len(self.cluster.ps)} ps, {len(self.workers)} workers>"
        )


def training_tasks(cluster: Cluster, rules: Rules, workload: Workload) -> tuple[Task, ...]:
    """A chief that would coordinate a job with ps is one of the workers in a job with none."""
    is_peer_to_peer = workload.architecture == "all_reduce" and not cluster.ps
    return cluster.job(*rules.training_jobs, *(["chief", "master"] if is_peer_to_peer else []))


@lru_cache(maxsize=256)
def _under_rules(spec: OptimizerSpec, rules: Rules, is_hash_table: bool) -> OptimizerSpec:
    """One object for all the variables, so that its slots and costs are worked out once."""
    spec = rules.optimizer(spec)
    if is_hash_table and (spec.rewrites_whole_table or spec.api == "keras"):
        slots = len(spec.slot_names)  # whatever the rule, it sees only the rows looked up
        return OptimizerSpec("lazy_adam" if slots > 1 else "adagrad", slots=slots)
    return spec
