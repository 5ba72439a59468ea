"""What a rule set decides, and the optimizer state that follows from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import ITEM_BYTES
from simulator.rules.names import UniqueNames


class NamedShard(Protocol):
    """A shard, or a variable that stays whole."""

    @property
    def name(self) -> str: ...

    @property
    def variable(self) -> VariableSpec: ...


@dataclass(frozen=True, slots=True)
class Scalar:
    """A step counter, a hyperparameter, or one of Adam's powers."""

    name: str
    dtype: str
    beside: int | None = None
    """The index of the shard that it lives with; None if it takes a turn of its own."""

    @property
    def bytes(self) -> int:
        return ITEM_BYTES[self.dtype]


Trained = Mapping[int, str]
"""The names of the shards that one optimizer trains, by their index among all shards."""

_KERAS_SCALARS = (Scalar("iteration", "int64"), Scalar("learning_rate", "float32"))


class Rules(ABC):
    name: ClassVar[str]
    """As `placement.rules` spells it."""
    title: ClassVar[str]
    """What TensorFlow calls it."""
    training_jobs: ClassVar[tuple[str, ...]]
    modes: ClassVar[tuple[Literal["sync", "async"], ...]]
    """Those that it offers with a ps. The first is the default."""
    has_coordinator: ClassVar[bool]
    """Whether a coordinator hands each step to a worker, as a function to call."""
    workers_hold_variables: ClassVar[bool]
    """Whether others can reach a variable on a worker, so that a job can do without a ps."""
    builds_graph: ClassVar[bool]
    """A graph refuses some names, and numbers those that repeat."""
    splits_any_axis: ClassVar[bool]
    splits_colocated: ClassVar[bool]
    keeps_single_shard: ClassVar[bool]
    """Whether a split into one shard still makes `part_0`."""
    routings: ClassVar[tuple[str, ...]]
    """Those that its lookups can use. The first is their default."""

    @abstractmethod
    def takes_turn(self, *, pinned_job: str | None, is_colocated: bool) -> bool:
        """Whether making this variable advances the strategy, even if its choice is overruled."""

    @abstractmethod
    def optimizer(self, spec: OptimizerSpec) -> OptimizerSpec:
        """`spec` as implemented here: `api: legacy` is another library under each rule set."""

    @abstractmethod
    def legacy_slots(self, spec: OptimizerSpec, trained: Trained) -> Iterator[tuple[int, str]]:
        """Each slot's shard index and full name, in creation order."""

    @abstractmethod
    def legacy_scalars(self, spec: OptimizerSpec, trained: Trained) -> Sequence[Scalar]:
        """In creation order."""

    def namer(self) -> Callable[[str], str]:
        """A function that is given each name in creation order, and returns the name in use."""
        return UniqueNames().take if self.builds_graph else str

    def slots(
        self, shards: Sequence[NamedShard], default: OptimizerSpec
    ) -> Iterator[tuple[int, str]]:
        """Each slot's shard index and full name, in the order that TensorFlow creates them."""
        for given, trained in _by_optimizer(shards, default).items():
            spec = self.optimizer(given)
            yield from (_keras_slots if spec.api == "keras" else self.legacy_slots)(spec, trained)

    def scalars(
        self, shards: Sequence[NamedShard], default: OptimizerSpec | None
    ) -> tuple[Scalar, ...]:
        """Of each optimizer that the config names, unless the model lists them itself."""
        if any(shard.variable.role == "optimizer" for shard in shards):
            return ()
        found: list[Scalar] = []
        for spec, trained in _by_optimizer(shards, default).items():
            found += _KERAS_SCALARS if spec.api == "keras" else self.legacy_scalars(spec, trained)
        return tuple(found)

    def __repr__(self) -> str:
        return f"<Rules {self.name}: {self.title}>"


def _by_optimizer(
    shards: Sequence[NamedShard], default: OptimizerSpec | None
) -> Mapping[OptimizerSpec, Trained]:
    groups: dict[OptimizerSpec, dict[int, str]] = defaultdict(dict)
    for index, shard in enumerate(shards):
        if shard.variable.trainable and (spec := shard.variable.optimizer or default):
            groups[spec][index] = shard.name
    return groups


def slots_in_order(spec: OptimizerSpec, trained: Trained) -> Iterator[tuple[int, str]]:
    """Each shard's index with the short name of each of its slots."""
    return ((index, slot) for group in spec.slot_groups for index in trained for slot in group)


def _keras_slots(spec: OptimizerSpec, trained: Trained) -> Iterator[tuple[int, str]]:
    for index, slot in slots_in_order(spec, trained):
        yield index, f"{spec.class_name}/{slot}/{trained[index]}"
