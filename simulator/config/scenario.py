"""A checked config: everything that placing and the engines need to know."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.transport import Transport
from simulator.config.workload import Workload as Workload  # MOVED
from simulator.display import Displayed
from simulator.hooks import hook
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.variable import VariableSpec
from simulator.parsing.notice import Notice
from simulator.rules import DEFAULT_RULES, RULES
from simulator.rules.base import Rules
from strategies.partitioners import Partitioner

CONFIG_VERSION = 1
AS_SAVED = "as_saved"
"""In place of a strategy: the devices that the model's graph file gives."""


@dataclass(frozen=True, slots=True)
class Model:
    variables: tuple[VariableSpec, ...]
    """All of them, in creation order, after the overrides."""
    source: str | None = None
    """A bundled model's name, or a file's absolute path."""
    listed: tuple[VariableSpec, ...] = ()
    """Those that the config spells out, before the overrides."""
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    in_creation_order: bool = True
    assumptions: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.source).name if self.source else "model"

    def to_dict(self) -> dict[str, Any]:
        entries = {
            "from": self.source,
            "variables": [variable.to_dict() for variable in self.listed],
            "overrides": dict(self.overrides),
        }
        return {key: value for key, value in entries.items() if value}


@dataclass(frozen=True, slots=True)
class PlacementSettings:
    strategy: str | None = None
    """None is a graph file's own devices where it has them, and otherwise round robin."""
    seed: int = 0
    partitioner: Partitioner | None = None
    """None leaves it to the strategy: `auto` for `balanced`, and no splitting for the rest."""
    rules: str = DEFAULT_RULES

    def to_dict(self) -> dict[str, Any]:
        entries = {
            "strategy": {"name": self.strategy, "seed": self.seed} if self.seed else self.strategy,
            "partitioner": self.partitioner and self.partitioner.to_dict(),
            "rules": self.rules,
        }
        return {key: value for key, value in entries.items() if value}


@dataclass(frozen=True, repr=False)
class Scenario(Displayed):
    cluster: Cluster
    transport: Transport
    model: Model
    placement: PlacementSettings
    workload: Workload
    assumptions: tuple[str, ...] = ()
    """What was assumed in reading a cluster file."""

    @property
    def rules(self) -> Rules:
        return RULES[self.placement.rules]

    @cached_property
    def workers(self) -> tuple[Task, ...]:
        """The tasks that train."""
        return self.cluster.job(*self.rules.training_jobs)

    def optimizer_of(self, variable: VariableSpec) -> OptimizerSpec:
        """Its own or else the workload's, with the slots and costs that it has under the rules."""
        return _under_rules(variable.optimizer or self.workload.optimizer, self.rules)

    def vary(self, settings: Mapping[str, Any] | None = None, /, **short: Any) -> Scenario:
        """A copy with some values changed, and checked again.

        `settings` has the dotted keys of `--set`. The keywords are short for the usual ones: `ps`,
        `workers`, `model`, `transport`, and any key of `hardware.default`, `placement` or
        `workload`. So `vary(steps=5)` is `vary({"workload.steps": 5})`.
        """
        varied: Scenario = hook("vary")(self, settings or {}, short)
        return varied

    def to_dict(self) -> dict[str, Any]:
        """A config that loads as this scenario."""
        entries = {
            "version": CONFIG_VERSION,
            **self.cluster.to_dict(),
            "transport": self.transport.to_dict(),
            "model": self.model.to_dict(),
            "placement": self.placement.to_dict(),
            "workload": self.workload.to_dict(),
        }
        return {key: value for key, value in entries.items() if value}

    def __repr__(self) -> str:
        return (
            f"<Scenario: {self.model.name}, {len(self.model.variables):,} variables, "
            f"{len(self.cluster.ps)} ps, {len(self.workers)} workers>"
        )


@lru_cache(maxsize=256)
def _under_rules(spec: OptimizerSpec, rules: Rules) -> OptimizerSpec:
    """One object for all the variables, so that its slots and costs are worked out once."""
    return rules.optimizer(spec)
