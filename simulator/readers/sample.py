"""A sample of training rows to a summary of each table's ids."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simulator.model.lookup import Sample
from simulator.model.summarize import RowCounts, Tally, count_rows
from simulator.model.summary import IdSummary, Ints
from simulator.model.variable import VariableSpec
from simulator.parsing.errors import InputError, Location, did_you_mean, quoted
from simulator.parsing.files import note_input
from simulator.readers.hashing import fingerprints
from simulator.readers.sample_rows import Chunk, SampleRows, open_sample, plain_name

_THREADS = 2
_MISSING = pa.array(
    ["nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "\\N"]
)
_TEXT_TYPES = (pa.string_view(), pa.large_string(), pa.binary(), pa.large_binary())
_NOT_A_ROW = (
    "That is not a row number. If the program hashes its ids, add `hashed: true`. If it has a "
    "vocabulary, save the ids after that."
)
_LIST_MARKS = b"[](){},;|'\""
_MARKS_TO_SPACES = bytes.maketrans(_LIST_MARKS, b" " * len(_LIST_MARKS))
_BETWEEN_ITEMS = "\x1f"
_AS_LISTS = (
    (r"""^\[\s*['"]|['"]\s*,?\s*['"]|['"]\s*\]$""", r"""^\[\s*['"]"""),
    (r"^\[|\]$|[,\s]+", r"^\[.*\]$"),
    (r"[,;\s]+", r"^\d+([,;\s]+\d+)+$"),
    (r"\s*\|\s*", r"\|"),
)
"""What divides the items of a list of hashed ids, and how such a list looks. The first fit wins."""


@dataclass(frozen=True, slots=True)
class _TableIds:
    """All that a table's summary depends on, beside the sample."""

    name: str
    num_rows: int
    columns: tuple[str, ...]
    hashed: bool
    separator: str | None
    mask_value: str | None
    shards: int


class _BadIdError(Exception):
    def __init__(self, example: int, message: str) -> None:
        self.example, self.message = int(example), message


def summarize_sample(
    sample: Sample, tables: Sequence[VariableSpec], shard_counts: Sequence[int]
) -> Sequence[IdSummary]:
    wanted = tuple(
        _TableIds(t.name, t.shape[0], it.columns, it.hashed, it.separator, it.mask_value, shards)
        for t, shards in zip(tables, shard_counts, strict=True)
        if (it := t.lookup)
    )
    source = sample.source
    if not (isinstance(source, Path) and source.is_file()):
        return _summarize(source, wanted)
    note_input(source)
    status = source.stat()
    return _summarize_file(source, wanted, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=32)
def _summarize_file(path: Path, tables: Sequence[_TableIds], _stamp: object) -> list[IdSummary]:
    """Each `vary` of the model loads it again."""
    return _summarize(path, tables)


def _summarize(source: Any, tables: Sequence[_TableIds]) -> list[IdSummary]:
    try:
        rows = open_sample(source, [name for t in tables for name in t.columns or [t.name]])
        tallies = zip(_count(rows, tables), tables, strict=True)
        return [tally.summary(tally.units, table.shards) for tally, table in tallies]
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise InputError(
            f"cannot be read as a sample: {str(error).splitlines()[0][:200].rstrip('.')}. "
            "Save the rows again as Parquet, or as CSV in UTF-8.",
            Location(str(source) if isinstance(source, Path) else "DataFrame"),
        ) from None


def _count(rows: SampleRows, tables: Sequence[_TableIds]) -> list[Tally]:
    tallies = [Tally(table.num_rows) for table in tables]
    columns = [_positions(table, rows) for table in tables]
    wanted, filled = {column for each in columns for column in each}, set[int]()

    def read(chunk: Chunk) -> list[RowCounts]:
        counted = []
        for table, positions in zip(tables, columns, strict=True):
            found = [_read_column(table, rows, chunk, column) for column in positions]
            filled.update(at for at, (ids, _) in zip(positions, found, strict=True) if len(ids))
            ids, examples = map(np.concatenate, zip(*found, strict=True))
            num_examples = len(chunk.cells[positions[0]])
            counted.append(count_rows(ids, examples, num_examples, table.num_rows))
        return counted

    for counted in _in_threads(read, rows.chunks(wanted)):
        for tally, counts in zip(tallies, counted, strict=True):
            tally.add(counts)
    if empty := wanted - filled:
        name = quoted(rows.columns[min(empty)])
        message = f"has no ids in column {name}. Check the rows, or take it out of `columns`."
        raise InputError(message, Location(rows.name))
    return tallies


def _in_threads(
    read: Callable[[Chunk], list[RowCounts]], chunks: Iterable[Chunk]
) -> Iterator[list[RowCounts]]:
    """In order. `Executor.map` would take the whole file into memory first."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[list[RowCounts]]] = deque()
        for chunk in chunks:
            pending.append(pool.submit(read, chunk))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _positions(table: _TableIds, rows: SampleRows) -> list[int]:
    """With no `columns`, a table takes the only column, or else the one with its own name."""
    names = [each for each in rows.columns if each.strip()]
    positions = []
    for name in table.columns or (names if len(names) == 1 else [table.name]):
        found = [i for i, each in enumerate(rows.columns) if each == name] or [
            i for i, each in enumerate(rows.columns) if plain_name(each) == plain_name(name)
        ]
        if len(found) == 1:
            positions += found
            continue
        if found:
            problem = f"has {len(found)} columns named {quoted(name)}. Rename all but one."
        elif not name.isdigit() and any(re.fullmatch(r"[\d.:-]+", each) for each in names):
            problem = "seems to have no header. Give `columns` as numbers, counting from 0."
        elif table.columns:
            problem = f"has no column {quoted(name)}. {did_you_mean(name, names)}"
        else:
            problem = f"has several columns. Say in `columns` which. {did_you_mean(name, names)}"
        raise InputError(f"for {quoted(table.name)}, it {problem}", Location(rows.name))
    return positions


def _read_column(table: _TableIds, rows: SampleRows, chunk: Chunk, at: int) -> tuple[Ints, Ints]:
    """The table's rows that a column asks for, and the example that each belongs to."""
    try:
        items, examples = _items(table, chunk.cells[at])
        return (_hashed_rows if table.hashed else _given_rows)(table, items, examples), examples
    except _BadIdError as error:
        message = f"column {quoted(rows.columns[at])} {error.message}"
        cell = chunk.cells[at][error.example].as_py()
        raise chunk.refuse(message, at, error.example, cell) from None


def _items(table: _TableIds, cells: Any) -> tuple[Any, Ints]:
    """The ids in some cells, out of their lists and less the missing ones, with their cells."""
    examples = np.arange(len(cells))
    cells = _decoded(cells)
    keeps_empty = table.mask_value == ""  # Keras gives those row 0
    if _is_text(cells):
        cells = cells.fill_null("")
        cells = _split_keys(cells, table.separator) if table.hashed else _split_numbers(cells)
    while hasattr(cells.type, "value_type"):
        examples = np.repeat(examples, cells.value_lengths().fill_null(0).to_numpy())
        cells = _decoded(cells.flatten())
    missing = pc.is_null(cells, nan_is_null=True)
    if _is_text(cells):
        missing = pc.less(pc.binary_length(cells).fill_null(-1), int(not keeps_empty))
        # A hash takes any text, and "NA" may be a country.
        if not table.hashed and not _is_digits(cells):
            missing = pc.or_(missing, pc.is_in(cells, _MISSING))
    if missing.true_count:
        kept = pc.invert(missing)
        return cells.filter(kept), examples[kept.to_numpy(zero_copy_only=False)]
    return cells, examples


def _decoded(cells: Any) -> Any:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return cells.cast(pa.string()) if cells.type in _TEXT_TYPES else cells


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type))


def _is_digits(texts: Any) -> bool:
    data = _bytes_of(texts)[0]
    return not len(data) or bool(data.min() >= ord("0") and data.max() <= ord("9"))


def _split_numbers(texts: Any) -> Any:
    """Numbers hold none of the marks that lists are written with, so any of them divides."""
    if _is_digits(texts):
        return texts
    data, offsets = _bytes_of(texts)
    _refuse_first(
        pc.match_substring_regex(texts[:1000], r"^[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*$"),
        texts,
        "Is that one id, or a list? Save the ids without thousands separators.",
    )
    spaced = pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(data.tobytes().translate(_MARKS_TO_SPACES))
    )
    # Marks at the ends, and empty cells, would each give an empty item to filter out.
    trimmed = pc.ascii_trim_whitespace(spaced)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(trimmed, ""), None, trimmed))


def _split_keys(texts: Any, separator: str | None) -> Any:
    """A key may have spaces and commas of its own, so only what looks like a list is divided."""
    if separator:
        return pc.split_pattern(texts, separator)
    data = _bytes_of(texts)[0].tobytes()
    if not any(mark in data for mark in b"[|,;. \t\n"):
        return texts
    # pandas writes whole numbers as 12.0 in a column that has gaps.
    texts = pc.replace_substring_regex(pc.ascii_trim_whitespace(texts), r"^(-?\d+)\.0$", r"\1")
    undecided = pc.is_valid(texts)
    for between, look in _AS_LISTS:
        if (fits := pc.and_(undecided, pc.match_substring_regex(texts, f"(?s){look}"))).true_count:
            divided = pc.replace_substring_regex(texts, between, _BETWEEN_ITEMS)
            texts, undecided = pc.if_else(fits, divided, texts), pc.and_not(undecided, fits)
    return pc.split_pattern(texts, _BETWEEN_ITEMS)


def _bytes_of(texts: Any) -> tuple[Any, Any]:
    """An Arrow array's bytes, and where in them each text starts and the last one ends."""
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def _given_rows(table: _TableIds, items: Any, examples: Ints) -> Ints:
    ids: Ints = _whole_numbers(items, examples).to_numpy()
    if len(outside := np.flatnonzero((ids < 0) | (ids >= table.num_rows))):
        bad = ids[outside[0]]
        fix = "Leave out the ids that stand for nothing"
        if bad >= 0:
            fix = f"Give the table at least {ids.max() + 1:,} rows in its `shape`"
        raise _BadIdError(
            examples[outside[0]],
            f"has the id {bad}, but {quoted(table.name)} has rows 0 to {table.num_rows - 1}. "
            f"{fix}, or add `hashed: true` if the program hashes its ids.",
        )
    return ids


def _whole_numbers(items: Any, examples: Ints) -> Any:
    if _is_text(items) and not _is_digits(items):
        is_number = pc.match_substring_regex(items, r"^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$")
        _refuse_first(pc.invert(is_number), items, _NOT_A_ROW, examples)
        items = items.cast(pa.float64())
    if not len(items) or _is_text(items) or pa.types.is_integer(items.type):
        try:
            return items.cast(pa.int64())
        except pa.ArrowInvalid:  # too large, which the check below will say
            items = items.cast(pa.float64(), safe=False)
    if not (pa.types.is_floating(items.type) or pa.types.is_decimal(items.type)):
        raise _BadIdError(examples[0], f"holds {items.type}, not ids. Check `columns`.")
    numbers = items.cast(pa.float64()).to_numpy()
    _refuse_first(
        (numbers != np.floor(numbers)) | (abs(numbers) > 2**53), items, _NOT_A_ROW, examples
    )
    return pa.array(numbers.astype(np.int64))


def _hashed_rows(table: _TableIds, items: Any, examples: Ints) -> Ints:
    """As `Hashing(num_bins=rows, mask_value=...)`."""
    if not (_is_text(items) or pa.types.is_integer(items.type)):
        items = _whole_numbers(items, examples)
    texts = items.cast(pa.string())
    hashes = fingerprints(*_bytes_of(texts))
    if table.mask_value is None:
        return (hashes % table.num_rows).astype(np.int64)
    is_kept: Ints = pc.not_equal(texts, table.mask_value).to_numpy(zero_copy_only=False)
    return (hashes % (table.num_rows - 1) + 1).astype(np.int64) * is_kept


def _refuse_first(is_bad: Any, items: Any, fix: str, examples: Ints | None = None) -> None:
    if len(bad := np.flatnonzero(np.asarray(is_bad))):
        example = bad[0] if examples is None else examples[bad[0]]
        raise _BadIdError(example, f"has {quoted(items[int(bad[0])].as_py())}. {fix}")
