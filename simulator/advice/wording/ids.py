"""Sentences about tables: their ids and their growth."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.model.growth import format_months
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count, format_seconds


def _tables(names: Sequence[str]) -> str:
    others = f" and {format_count(len(names) - 1, 'more table')}" if names[1:] else ""
    return quoted(names[0]) + others


def batch_size_changed(old: int, new: int, compute_s: float, fixed: Sequence[str]) -> str:
    parts = [f"The batch size went from {old:,} to {new:,}."]
    if compute_s:
        parts.append(
            f"`compute` is still {format_seconds(compute_s)}, so examples a second are too "
            f"{'high' if new > old else 'low'}. Time the new batch, or set it in proportion: "
            f"{format_seconds(compute_s * new / old)}."
        )
    if fixed:
        parts.append(
            f"The lookups of {_tables(fixed)} did not change: give `ids_per_example` in place of "
            "`ids`."
        )
    return " ".join(parts)


def small_sample(names: Sequence[str], steps: float, least_steps: int) -> str:
    effect = (
        "A real step has more distinct ids than the sample can show"
        if steps < 1
        else "Each shard's share of them is partly chance"
    )
    return (
        f"The sample of {_tables(names)} is too small for the batch: it has the ids of only "
        f"{steps:.2g} steps. {effect}. Give it rows for at least {least_steps} steps, chosen at "
        "random from all of the data."
    )


def hot_row(
    name: str,
    row: int | None,
    share_of_ids: float,
    shares: float,
    is_padding: bool,
    is_unique: bool,
) -> str:
    which = "The hottest row" if row is None else f"Row {row:,}"
    fix = "Make the ids unique before the lookup (`dedup: true`)."
    if is_unique:
        fix = "Use fewer ps."
    elif is_padding:
        fix = "It looks like padding: drop it, or make the ids unique (`dedup: true`)."
    return (
        f"{which} of {quoted(name)} gets {share_of_ids:.0%} of its ids, which alone is "
        f"{shares:.1f} times a ps's even share of the traffic. No split helps, since a row lives "
        f"on one ps. {fix}"
    )


def mod_routing(
    names: Sequence[str],
    loads: tuple[float, float] | None,
    unit: str,
    pieces: tuple[int, int],
    has_mod: bool,
) -> str:
    gain = f"the same balance takes {pieces[1]:,} pieces, not {pieces[0]:,}"
    if loads:
        what, spell = ("work", format_seconds) if unit == "seconds" else ("traffic", format_bytes)
        gain = (
            f"the busiest ps has {1 - loads[1] / loads[0]:.0%} less {what}: "
            f"{spell(loads[1])} a step, not {spell(loads[0])}"
        )
    how = (
        "Look up with tf.compat.v1.nn.embedding_lookup, whose default it is."
        if has_mod
        else "ParameterServerStrategy routes only by div, so there renumber the ids to that effect."
    )
    return (
        f"`div` routing keeps the hot ids of {_tables(names)} together in one shard. "
        f"With `routing: mod` {gain}. {how}"
    )


def mean_lookup_traffic(fewest_ids: int, most_ids: int, uniform_tables: int) -> str:
    drawn = f"{fewest_ids:,}" + (f" to {most_ids:,}" if most_ids > fewest_ids else "")
    uniform = (
        f"; ids are uniform in {format_count(uniform_tables, 'table')} (lookup.zipf or sample)"
    )
    return (
        f"Lookup traffic is the mean for {drawn} independent ids a table and worker-step"
        f"{uniform if uniform_tables else ''}."
    )


def real_ids(names: Sequence[str], examples: int, ids: int, is_shuffled: bool) -> str:
    order = (
        "A step draws examples at random; unshuffled data may repeat more ids."
        if is_shuffled
        else "They were batched in the program's own order."
    )
    return (
        f"The ids of {_tables(names)} were counted in {format_count(examples, 'example')}; "
        f"{quoted(names[0])} gets {ids:,} a batch. {order}"
    )


def keras_hashing(names: Sequence[str]) -> str:
    return (
        f"The ids of {_tables(names)} go to the rows that Keras's Hashing layer gives them, with "
        "no salt. An empty cell is no id, unless it is the `mask_value`. If the program does "
        "otherwise, sample the ids after its hash."
    )


def compute_is_fixed(batch_size: int) -> str:
    return (
        f"Lookups follow the batch size, but `compute` does not: it is taken to be for "
        f"{format_count(batch_size, 'example')}."
    )


def row_0_is_hottest(names: Sequence[str]) -> str:
    return (
        f"This plan relies on row 0 of {_tables(names)} being the hottest, then row 1, and so on. "
        "If the ids are hashed, add `hashed: true`; if in doubt, give a `sample`."
    )


def hot_rows_could_be_anywhere(names: Sequence[str], extra_bytes: float, share: float) -> str:
    return (
        f"The ids of {_tables(names)} are hashed to unknown positions, so each shard has its "
        f"expected load. The hottest id brings an extra {format_bytes(extra_bytes)} a step to "
        f"whichever shard gets it, which is {share:.1%} of the mean ps's traffic."
    )


def ids_of_another_size(names: Sequence[str], counted_rows: int, num_rows: int) -> str:
    return (
        f"The ids of {_tables(names)} were counted in a table of {counted_rows:,} rows, not "
        f"{num_rows:,}. They are stretched over it, and repeat as often as they did; in a larger "
        "table real ids may repeat less."
    )


def unchecked_split(names: Sequence[str]) -> str:
    return (
        f"The ids of {_tables(names)} were not checked for a split into that many shards, so one "
        "shard's load may be more than 3% off. Give a `sample`, and a partitioner with that count."
    )


def fills_up(task: str, months: float, name: str, growth: str) -> str:
    return (
        f"{task} is the first to fill, in {format_months(months)}, as {quoted(name)} grows by "
        f"{growth}. To size for later, use `placesim size --after`."
    )


def nothing_fills_up(months: float) -> str:
    return f"As the tables grow, no task fills within {format_months(months)}."


def growth_needs_memory() -> str:
    return "The tables grow. Declare `memory` to learn when the first ps fills."


def tables_have_grown(months: float) -> str:
    return (
        f"Each table with a `growth` has the rows that it will have in {format_months(months)}. "
        "A step looks up as many ids as today."
    )
