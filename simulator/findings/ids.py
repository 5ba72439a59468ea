"""Sentences about tables: their ids and their growth."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.findings.finding import AboutNames, Finding, Remark
from simulator.model.growth import format_months
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count, format_seconds


def _tables(names: Sequence[str]) -> str:
    others = f" and {format_count(len(names) - 1, 'more table')}" if names[1:] else ""
    return quoted(names[0]) + others


class AboutTables(AboutNames):
    def __str__(self) -> str:
        return self.text.format(names=_tables(self.names))


class BatchSizeChanged(Finding):
    old: int
    new: int
    fixed: Sequence[str]

    def __str__(self) -> str:
        return (
            f"The batch size went from {self.old:,} to {self.new:,}, but the lookups of "
            f"{_tables(self.fixed)} did not change. Give `ids_per_example` in place of `ids`."
        )


class SmallSample(Finding):
    names: Sequence[str]
    steps: float
    least_steps: int

    def __str__(self) -> str:
        effect = (
            "A real step has more distinct ids than the sample can show"
            if self.steps < 1
            else "Each shard's load is partly chance"
        )
        return (
            f"The sample of {_tables(self.names)} is too small for the batch: it has the ids of "
            f"only {self.steps:.2g} steps. {effect}. Give it rows for at least {self.least_steps} "
            "steps, chosen at random from all of the data."
        )


class RowIsHot(Finding, code="hot_row"):
    name: str
    row: int | None
    share_of_ids: float
    shares: float
    is_padding: bool
    is_unique: bool

    def __str__(self) -> str:
        which = "The hottest row" if self.row is None else f"Row {self.row:,}"
        fix = "Make the ids unique before the lookup (`dedup: true`)."
        if self.is_unique:
            fix = "Use fewer ps."
        elif self.is_padding:
            fix = "It looks like padding: drop it, or make the ids unique (`dedup: true`)."
        return (
            f"{which} of {quoted(self.name)} gets {self.share_of_ids:.0%} of its ids, which alone "
            f"is {self.shares:.1f} times a ps's even share of the traffic. No split helps, since a "
            f"row lives on one ps. {fix}"
        )


class CrowdedIds(AboutTables):
    text = (
        "`div` routing keeps the hot ids of {names} together in one shard. Another routing could "
        "not read your checkpoints. If you train from scratch, "
        "`--set placement.keep_checkpoints=false` shows what one would gain."
    )


class ModRouting(Finding):
    names: Sequence[str]
    loads: tuple[float, float] | None
    unit: str
    pieces: tuple[int, int]
    has_mod: bool

    def __str__(self) -> str:
        gain = f"the same balance takes {self.pieces[1]:,} pieces, not {self.pieces[0]:,}"
        if self.loads:
            what, spell = (
                ("work", format_seconds) if self.unit == "seconds" else ("traffic", format_bytes)
            )
            gain = (
                f"the busiest ps has {1 - self.loads[1] / self.loads[0]:.0%} less {what}: "
                f"{spell(self.loads[1])} a step, not {spell(self.loads[0])}"
            )
        how = (
            "tf.compat.v1.nn.embedding_lookup routes that way by default."
            if self.has_mod
            else (
                "ParameterServerStrategy routes only by div, so renumber the ids to spread the "
                "hot ones over the shards."
            )
        )
        return (
            f"`div` routing keeps the hot ids of {_tables(self.names)} together in one shard. "
            f"With `routing: mod` {gain}. {how}"
        )


class MeanLookupTraffic(Finding):
    fewest_ids: int
    most_ids: int
    uniform_tables: int

    def __str__(self) -> str:
        drawn = f"{self.fewest_ids:,}" + (
            f" to {self.most_ids:,}" if self.most_ids > self.fewest_ids else ""
        )
        uniform = (
            f"; ids are uniform in {format_count(self.uniform_tables, 'table')} (lookup.zipf or "
            "sample)"
        )
        return (
            f"Lookup traffic is the mean for {drawn} ids per table in a worker's step, drawn "
            f"independently{uniform if self.uniform_tables else ''}."
        )


class RealIds(Finding):
    names: Sequence[str]
    examples: int
    ids: int
    is_shuffled: bool

    def __str__(self) -> str:
        order = (
            "A step draws examples at random; unshuffled data may repeat more ids."
            if self.is_shuffled
            else "They were batched in the program's own order."
        )
        return (
            f"The ids of {_tables(self.names)} were counted in "
            f"{format_count(self.examples, 'example')}; {quoted(self.names[0])} gets {self.ids:,} "
            f"a batch. {order}"
        )


class KerasHashing(AboutTables):
    text = (
        "The ids of {names} go to the rows that Keras's Hashing layer gives them, with no salt. An "
        "empty text is hashed too, and only a list or a `separator` splits a cell. If the program "
        "does otherwise, sample the ids after it has hashed them."
    )


class Row0IsHottest(AboutTables, code="row_0_is_hottest"):
    text = (
        "This plan relies on row 0 of {names} being the hottest, then row 1, and so on. If the ids "
        "are hashed, add `hashed: true`; if in doubt, give a `sample`."
    )


class HotRowsCouldBeAnywhere(Finding):
    names: Sequence[str]
    extra_bytes: float
    share: float

    def __str__(self) -> str:
        return (
            f"The ids of {_tables(self.names)} are hashed to unknown positions, so each shard has "
            f"its expected load. The hottest id brings an extra {format_bytes(self.extra_bytes)} a "
            f"step to whichever shard gets it, which is {self.share:.1%} of the mean ps's traffic."
        )


class IdsOfAnotherSize(Finding):
    names: Sequence[str]
    counted_rows: int
    num_rows: int

    def __str__(self) -> str:
        return (
            f"The ids of {_tables(self.names)} were counted in a table of {self.counted_rows:,} "
            f"rows, not {self.num_rows:,}. They are spread over the new rows and repeat as often "
            "as before. In a larger table, real ids may repeat less."
        )


class UncheckedSplit(AboutTables):
    text = (
        "The ids of {names} were not checked for a split into that many shards, so one shard's "
        "load may be more than 3% off. Give a `sample`, and a partitioner with that count."
    )


class FillsUp(Finding):
    task: str
    months: float
    name: str
    growth: str

    def __str__(self) -> str:
        return (
            f"{self.task} is the first to fill, in {format_months(self.months)}, as "
            f"{quoted(self.name)} grows by {self.growth}. To size for later, give the "
            "`size` command a time, such as `--after 6months`."
        )


class NothingFillsUp(Finding):
    months: float

    def __str__(self) -> str:
        return f"As the tables grow, no task fills within {format_months(self.months)}."


class GrowthNeedsMemory(Remark):
    text = "The tables grow. Declare `memory` to learn when the first ps fills."


class TablesHaveGrown(Finding):
    months: float

    def __str__(self) -> str:
        return (
            "Each table with a `growth` has the rows that it will have in "
            f"{format_months(self.months)}. A step looks up as many ids as today."
        )
