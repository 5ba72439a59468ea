"""Finishing a model's tables, once their shapes and the batch size are final."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from simulator.config.checker import Checker
from simulator.config.scenario import Model
from simulator.findings.tables import HashTableWithoutLookup
from simulator.model.growth import format_months
from simulator.model.lookup import Lookup, Sample
from simulator.model.variable import VariableSpec
from simulator.parsing.errors import InputError, quoted
from simulator.parsing.limits import MAX_ELEMENTS, MAX_IDS, check_limit
from strategies.partitioners import Partitioner, Splitter


def resolve_lookups(
    model: Model, batch_size: int | None, default: Partitioner | None, num_ps: int, checker: Checker
) -> Model:
    """Read each sample, and count each table's ids a step.

    A sample is read again only for a split that its summary was not checked for.
    """
    variables = list(model.variables)
    unstated = []
    for position, table in enumerate(variables):
        if table.storage:
            lookup = replace(table.lookup or Lookup(), routing="mod")
            if table.storage.updates_on_worker:  # it writes back the rows that it read
                lookup = replace(lookup, dedup=lookup.unique_pull)
            if not (lookup.ids or lookup.ids_per_example or lookup.sample or lookup.summary):
                lookup = replace(lookup, ids=1, ids_per_example=batch_size and 1)
                unstated.append(table.name)
            variables[position] = replace(table, lookup=lookup)
    shards_of = partial(_shards_to_check, default=default, num_ps=num_ps)
    unread: dict[Sample, list[int]] = defaultdict(list)
    for position, table in enumerate(variables):
        if table.lookup:
            with _about(table, checker):
                variables[position] = replace(table, lookup=_with_ids(table, batch_size))
                if table.lookup.sample and not _is_summarized(table, shards_of(table)):
                    unread[table.lookup.sample].append(position)
    for sample, positions in unread.items():
        tables = [variables[position] for position in positions]
        summarized = _summarized(sample, tables, [*map(shards_of, tables)], checker)
        for position, table in zip(positions, summarized, strict=False):
            with _about(table, checker):
                variables[position] = replace(table, lookup=_with_ids(table, batch_size))
    warnings = *model.warnings, *HashTableWithoutLookup.if_any_variable(unstated)
    return replace(model, variables=tuple(variables), warnings=warnings)


def count_keys(model: Model, examples: int | None, num_ps: int) -> Model:
    """Each hash table with the keys that it has after that many examples, where its ids say."""

    def counted(table: VariableSpec) -> VariableSpec:
        if not table.storage:
            return table
        if table.keys_today is None:
            table = replace(table, keys_today=table.shape[0])
        # A shard may be empty, but a cut needs a row for each.
        shards = max(num_ps, len(table.devices), len(table.saved_devices))
        return replace(
            table, shape=(max(table.keys_after(examples or 0), shards), *table.shape[1:])
        )

    return replace(model, variables=tuple(map(counted, model.variables)))


def grow_tables(model: Model, months: float) -> Model:
    """The model after that long. Samples must have been read, as they are of today's rows."""
    if not any(variable.growth for variable in model.variables):
        raise InputError("no variable has a `growth`. Give each table one, such as 5%/month.")
    return replace(model, variables=tuple(grown(each, months) for each in model.variables))


def grown(variable: VariableSpec, months: float) -> VariableSpec:
    if not (variable.growth and variable.shape):
        return variable
    shape = (variable.growth.rows_after(variable.shape[0], months), *variable.shape[1:])
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"at {variable.growth}, {quoted(variable.name)} would outgrow any cluster in "
            f"{format_months(months)}. Check its `growth`, or look less far ahead."
        )
    return replace(variable, shape=shape)


def scale_tables(model: Model, examples: int | None) -> Model:
    """The model with `grow` times the rows in each table; in a hash table, by the job's end."""

    def scaled(table: VariableSpec) -> VariableSpec:
        if not is_table(table):
            return table
        rows = round(table.shape[0] * model.grow)
        if table.key_curve and examples:  # the keys that the job brings are added later
            wanted = round(table.key_curve.after(table.shape[0], examples) * model.grow)
            rows = max(rows, 2 * wanted - table.key_curve.after(wanted, examples))
        check_limit(rows * math.prod(table.shape[1:]), MAX_ELEMENTS, "elements in one table")
        return replace(table, shape=(rows, *table.shape[1:]))

    def is_table(variable: VariableSpec) -> bool:
        return bool(variable.shape and (variable.lookup or variable.growth))

    if not any(map(is_table, model.variables)):
        raise InputError("the model has no table to grow. Give each table a `lookup`.")
    return replace(model, variables=tuple(map(scaled, model.variables)))


@contextmanager
def _about(table: VariableSpec, checker: Checker) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        checker.note((), f"variable {quoted(table.name)}: {error}", table.location)


def _shards_to_check(table: VariableSpec, default: Partitioner | None, num_ps: int) -> int:
    """Its partitioner's count; or 1 if any summary holds for that, or none can."""
    from simulator.model.summary import CHECKED_SHARDS, MAX_CHECKED_SHARDS  # these need NumPy

    if table.storage or not isinstance(partitioner := table.partitioner or default, Splitter):
        return 1
    count = partitioner.count(table.shape[0], table.bytes, num_ps)
    return count if 1 < count <= MAX_CHECKED_SHARDS and count not in CHECKED_SHARDS else 1


def _is_summarized(table: VariableSpec, shards: int) -> bool:
    """A table that has grown keeps the summary of today's rows."""
    summary = table.lookup and table.lookup.summary
    return bool(summary and (summary.is_checked(shards) or summary.num_rows != table.shape[0]))


def _summarized(
    sample: Sample, tables: Sequence[VariableSpec], shard_counts: Sequence[int], checker: Checker
) -> Sequence[VariableSpec]:
    """One pass over the sample serves all of its tables. There are none if it has a mistake."""
    from simulator.readers.sample import summarize_sample  # only a sample needs pyarrow

    with checker.at((), tables[0].location):
        summaries = summarize_sample(sample, tables, shard_counts)
        return [
            replace(table, lookup=table.lookup and replace(table.lookup, summary=summary))
            for table, summary in zip(tables, summaries, strict=True)
        ]
    return ()


def _with_ids(table: VariableSpec, batch_size: int | None) -> Lookup:
    lookup = table.lookup
    assert lookup
    has_keys = table.storage and (lookup.sample or lookup.summary)
    if not (table.shape and (table.shape[0] or has_keys)):
        fix = "the keys that you expect as its rows, or a `sample`" * bool(table.storage)
        raise InputError(f"a lookup needs rows. Give it {fix or 'a shape such as [100000, 64]'}.")
    if lookup.mask_value is not None and not (lookup.hashed and table.shape[0] > 1):
        raise InputError("`mask_value` is for a hashed table. Add `hashed: true`, or remove it.")
    if lookup.columns and not (lookup.sample or lookup.summary):
        raise InputError("its lookup has `columns` but no `sample`. Add the file that has them.")
    if lookup.ids and not lookup.ids_per_example:
        return lookup
    if not (lookup.ids_per_example or lookup.sample or lookup.summary):
        raise InputError(
            "its lookup has no `ids`. Add how many ids a worker draws in a step, or "
            "`ids_per_example`, or a `sample`."
        )
    if batch_size is None:
        raise InputError("its ids depend on the batch size. Add `workload.batch_size`.")
    per_example = lookup.ids_per_example or (lookup.summary and lookup.summary.ids_per_example)
    if not per_example:  # until the sample has been read
        return lookup
    check_limit(ids := max(round(per_example * batch_size), 1), MAX_IDS, "ids a step")
    return replace(lookup, ids=ids, ids_per_example=per_example)
