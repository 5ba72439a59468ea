"""The `placement` section."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

from pydantic import Field

from simulator.config.scenario import AS_SAVED, PlacementSettings
from simulator.config.schema.section import Named, Section
from simulator.parsing.errors import InputError, did_you_mean, quoted
from simulator.parsing.keys import (
    INTEGER,
    POSITIVE_BYTES,
    Kind,
    one_of,
    parse_text,
    plain_word,
    within,
)
from simulator.parsing.limits import MAX_RANK, MAX_SHARDS
from simulator.parsing.numbers import parse_integer
from simulator.rules import DEFAULT_RULES, RULES
from strategies.partitioners import Auto, Fixed, MaxSize, MinSize, Partitioner, Whole
from strategies.registry import BUILT_IN, strategy_names

_PARTITIONERS: dict[str, Any] = {each.name: each for each in (Fixed, MinSize, MaxSize, Whole, Auto)}
_ShardCount = Annotated[int, within(parse_integer, 1, MAX_SHARDS)]


def parse_strategy_name(value: object) -> str:
    """A built-in or installed strategy. Never a file, since a config does not run code."""
    text = parse_text(value).strip()
    if (word := plain_word(text)) in BUILT_IN or word == AS_SAVED:
        return word
    if text in (names := strategy_names()):
        return text
    if ".py" in text:
        raise InputError(
            f"{quoted(text)} is not a strategy's name, and a config never runs code. "
            "Pass --strategy file.py:function on the command line."
        )
    raise InputError(f"{quoted(text)} is not a known strategy. {did_you_mean(word, names)}")


class StrategyEntry(Named):
    takes: ClassVar = {name: () for name in BUILT_IN if name not in ("random", "rendezvous")}

    name: Annotated[
        str,
        Kind(parse_strategy_name, {"anyOf": [{"enum": list(BUILT_IN)}, {"type": "string"}]}),
    ] = Field(description="a built-in strategy, or one that an installed package adds.")
    seed: Annotated[int, INTEGER] = Field(0, description="For random and rendezvous.")


class PartitionerEntry(Named):
    takes: ClassVar = {name: kind.__match_args__ for name, kind in _PARTITIONERS.items()}
    needs: ClassVar = {"fixed": ["num_shards"], "max_size": ["max_shard_bytes"]}

    name: Annotated[str, one_of(_PARTITIONERS)] = Field(
        description="fixed, min_size, max_size, none or auto."
    )
    num_shards: _ShardCount | None = Field(None, description="how many shards `fixed` makes.")
    min_shard_bytes: Annotated[int, POSITIVE_BYTES] | None = Field(
        None, description="The smallest shard that `min_size` aims for (default 256 KiB)."
    )
    max_shard_bytes: Annotated[int, POSITIVE_BYTES] | None = Field(
        None, description="the largest shard that `max_size` aims for, such as 64 MiB."
    )
    max_shards: _ShardCount | None = Field(
        None, description="The most shards (default 1 for `min_size`, as in TensorFlow)."
    )
    axis: Annotated[int, within(parse_integer, 0, MAX_RANK - 1)] | None = Field(
        None, description="The axis to split (default 0)."
    )

    def build(self) -> Partitioner:
        partitioner: Partitioner = _PARTITIONERS[self.name](**self.arguments())
        return partitioner


class PlacementSection(Section):
    strategy: StrategyEntry | None = Field(None, description="Who gets which ps.")
    partitioner: PartitionerEntry | None = Field(
        None, description="How to split every variable that has no partitioner of its own."
    )
    rules: Annotated[str, one_of(RULES)] = Field(
        DEFAULT_RULES,
        description=" ".join(f"{name}: {each.title}." for name, each in RULES.items()),
    )

    def build(self) -> PlacementSettings:
        return PlacementSettings(
            strategy=self.strategy.name if self.strategy else None,
            seed=self.strategy.seed if self.strategy else 0,
            partitioner=self.partitioner.build() if self.partitioner else None,
            rules=self.rules,
        )
