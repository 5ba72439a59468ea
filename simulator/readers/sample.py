"""A sample of training rows to a summary of each table's ids."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import farmhash
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simulator.model.keys import KEY_ROWS, key_rows
from simulator.model.lookup import Sample
from simulator.model.storage import Storage
from simulator.model.summarize import RowCounts, Tally, count_rows
from simulator.model.summary import IdSummary, Ints
from simulator.model.variable import VariableSpec
from simulator.parsing.errors import InputError, Location, did_you_mean, quoted
from simulator.parsing.files import note_input
from simulator.readers.sample_rows import (
    NOT_COLUMNS,
    SAVE_AGAIN,
    SLOT_PAIRS,
    Chunk,
    SampleRows,
    bytes_of,
    open_sample,
    plain_name,
)

_THREADS = 2
_MISSING = pa.array(
    ["nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "\\N"]
)
_NOT_A_ROW = (
    "That is not a row number. Save ids as plain digits, after any vocabulary, or add "
    "`hashed: true` if the program hashes them."
)
_LIST_MARKS = b"[](){},;|'\""
_MARKS_TO_SPACES = bytes.maketrans(_LIST_MARKS, b" " * len(_LIST_MARKS))
_BETWEEN_ITEMS = "\x1f"
_PRINTED_LISTS = {
    r"""^\[\s*b?['"].*['"]\s*\]$""": r"""^\[\s*b?['"]|['"]\s*,?\s*b?['"]|['"]\s*\]$""",
    r"^\[[-\d,\s]*\]$": r"[\[\],\s]+",
}
"""How Python prints a list of keys, and what then divides its items."""
_WITH_COMMAS = r"(\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.0+)?|\d+,(0+|\d+E\+\d+))"
_ONE_PAIR = r"^\d+:\d+(:[\d.]+|\.\d+)?$"
_FORMATTED = r"(^|[\s|;])([1-9]\d{0,2}(\.000\b|'\d{3}|,0\d\d\b)|\d([.,]\d{1,5})?E\+1[1-9])"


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
    storage: Storage | None


class _BadIdError(Exception):
    def __init__(self, example: int, message: str) -> None:
        self.example, self.message = int(example), message


def summarize_sample(
    sample: Sample, tables: Sequence[VariableSpec], shard_counts: Sequence[int]
) -> Sequence[IdSummary]:
    wanted = tuple(
        _TableIds(t.name, rows, it.columns, it.hashed, it.separator, it.mask_value, n, t.storage)
        for t, n in zip(tables, shard_counts, strict=True)
        if (it := t.lookup) and (rows := KEY_ROWS if t.storage else t.shape[0])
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
    except (pa.ArrowException, OSError, JSONDecodeError) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        location = Location(str(source) if isinstance(source, Path) else "DataFrame")
        raise InputError(f"cannot be read as a sample: {cause}. {SAVE_AGAIN}", location) from None


def _count(rows: SampleRows, tables: Sequence[_TableIds]) -> list[Tally]:
    tallies = [Tally(table.num_rows) for table in tables]
    columns = [_positions(table, rows) for table in tables]
    wanted, filled = {column for each in columns for column in each}, set[int]()
    has_lists: dict[tuple[str, int], bool | None] = {}

    def planned(chunk: Chunk) -> Callable[[], list[RowCounts]]:
        for table, positions in zip(tables, columns, strict=True):
            for at in (at for at in positions if has_lists.get((table.name, at)) is None):
                with _located(rows, chunk, at):
                    has_lists[table.name, at] = _has_bare_lists(table, _decoded(chunk.cells[at]))
        return partial(read, chunk, {key for key, has in has_lists.items() if has})

    def read(chunk: Chunk, listed: set[tuple[str, int]]) -> list[RowCounts]:
        counted = []
        for table, positions in zip(tables, columns, strict=True):
            found, to_rows = [], _hashed_rows if table.hashed else _given_rows
            for at in positions:
                with _located(rows, chunk, at):
                    items, examples = _items(table, chunk.cells[at], (table.name, at) in listed)
                    found.append((to_rows(table, items, examples), examples))
            filled.update(at for at, (ids, _) in zip(positions, found, strict=True) if len(ids))
            ids, examples = map(np.concatenate, zip(*found, strict=True))
            num_examples = len(chunk.cells[positions[0]])
            counted.append(count_rows(ids, examples, num_examples, table.num_rows))
        return counted

    for counted in _in_threads(map(planned, rows.chunks(wanted))):
        for tally, counts in zip(tallies, counted, strict=True):
            tally.add(counts)
    if empty := wanted - filled:
        name = quoted(rows.columns[min(empty)])
        message = f"has no ids in column {name}. Check the rows, or take it out of `columns`."
        raise InputError(message, Location(rows.name))
    return tallies


def _in_threads(reads: Iterable[Callable[[], list[RowCounts]]]) -> Iterator[list[RowCounts]]:
    """In order. `Executor.map` would take the whole file into memory first."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[list[RowCounts]]] = deque()
        for read in reads:
            pending.append(pool.submit(read))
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


@contextmanager
def _located(rows: SampleRows, chunk: Chunk, at: int) -> Iterator[None]:
    try:
        yield
    except _BadIdError as error:
        message = f"column {quoted(rows.columns[at])} {error.message}"
        raise chunk.refuse(message, at, error.example) from None


def _has_bare_lists(table: _TableIds, cells: Any) -> bool | None:
    """Whether cells like `1,500` or `12|34` are lists. Refuses if no other cell settles that."""
    if table.separator is not None or not _is_text(cells) or _is_digits(cells):
        return None
    fix = "If it is a list, add its `separator` to the lookup. If it is one id, "
    if table.hashed:
        _refuse_first(_match(cells, SLOT_PAIRS), cells, f"Those are {NOT_COLUMNS}")
        if _mostly(cells, _ONE_PAIR) and len(_slots(cells)) > 1:  # pairs that shift from row to row
            whole = 'If the program hashes each cell whole, add `separator: ""`.'
            _refuse_first(_match(cells, _ONE_PAIR), cells, f"Those are {NOT_COLUMNS} {whole}")
        if not _mostly(cells, r"^\d+([,;|\s]+\d+)*$"):
            return False
        fix += 'add `separator: ""`.'
        parts = np.array(pc.count_substring_regex(cells.drop_null()[:10_000], r"\d+"))
        if len(set(parts[parts > 0].tolist())) == 1:  # as in a cross of two features
            _refuse_first(_match(cells, r"\d\D+\d"), cells, fix)
    else:
        fix += "save it without thousands separators or decimals."
    has_comma = _match(cells, r"\d,\d")
    if has_comma.any():
        doubted, alone = has_comma, _match(cells, rf"^[\s|;]*({_WITH_COMMAS}([\s|;]+|$))+$")
    else:
        doubted, alone = _match(cells, r"\d[\s|;,]+\d"), _match(cells, r"^[1-9]\d{0,2}( \d{3})+$")
        fits = np.array(pc.binary_length(cells).fill_null(0)) <= len(f"{table.num_rows - 1:,}")
        alone &= table.hashed or fits
    if (doubted & ~alone).any():
        return True
    _refuse_first(doubted, cells, fix)
    return None


def _slots(pairs: Any) -> Any:
    return pc.unique(pc.replace_substring_regex(pairs.filter(_match(pairs, _ONE_PAIR)), ":.*", ""))


def _items(table: _TableIds, cells: Any, has_bare_lists: bool) -> tuple[Any, Ints]:
    """The ids in some cells, out of their lists and less the missing ones, with their cells."""
    examples, cells = np.arange(len(cells)), _decoded(cells)
    if _is_text(cells) and table.hashed:
        cells = cells.fill_null("") if table.mask_value == "" else cells
        cells = _split_keys(cells, table.separator, has_bare_lists)
    elif _is_text(cells) and not _is_digits(cells):
        cells = _split_numbers(cells.fill_null(""), table.separator)
    elif table.separator and not _is_text(cells):  # each text of a list may be a list in turn
        cells, examples = _flattened(cells, examples)
        cells = _split_keys(cells, table.separator, False) if _is_text(cells) else cells
    cells, examples = _flattened(cells, examples)
    missing = pc.is_null(cells, nan_is_null=True)
    if _is_text(cells) and not table.hashed:  # a hash takes any text, and "NA" may be a country
        missing = pc.equal(pc.binary_length(cells).fill_null(0), 0)
        missing = missing if _is_digits(cells) else pc.or_(missing, pc.is_in(cells, _MISSING))
    if missing.true_count:
        kept = pc.invert(missing)
        return cells.filter(kept), examples[kept.to_numpy(zero_copy_only=False)]
    return cells, examples


def _flattened(cells: Any, examples: Ints) -> tuple[Any, Ints]:
    while hasattr(cells.type, "value_type"):
        examples = np.repeat(examples, cells.value_lengths().fill_null(0).to_numpy())
        cells = _decoded(cells.flatten())
    return cells, examples


def _decoded(cells: Any) -> Any:
    """Bytes pass as text unchecked, since a key need not be UTF-8."""
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    cells = getattr(cells, "storage", cells)  # a UUID's bytes
    is_text = re.match(r"\w*(string|binary)", str(cells.type))
    return cells.cast(pa.binary()).view(pa.string()) if is_text else cells


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type))


def _is_digits(texts: Any) -> bool:
    return bool((np.frombuffer(bytes_of(texts)[0], np.uint8) - ord("0")).max(initial=0) < 10)


def _match(texts: Any, pattern: str) -> Any:
    return np.array(pc.match_substring_regex(texts.fill_null(""), f"(?s){pattern}"))


def _mostly(texts: Any, pattern: str) -> bool:
    return bool(2 * _match(texts, pattern).sum() > _match(texts, "^.").sum())


def _split_numbers(texts: Any, separator: str | None) -> Any:
    """Numbers hold none of the marks that lists are written with, so any of them divides."""
    texts = pc.replace_substring(texts, separator, " ") if separator else texts
    data, offsets = bytes_of(texts)
    if any(mark in data for mark in (b".", b"'", b"+", b",0")):
        fix = "It may be grouped or rounded. Save plain digits, with no thousands separators."
        _refuse_first(_match(texts, _FORMATTED), texts, fix)
    spaced = pa.py_buffer(data.translate(_MARKS_TO_SPACES))
    return _words(pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), spaced))


def _words(texts: Any) -> Any:
    trimmed = pc.ascii_trim_whitespace(texts)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(trimmed, ""), None, trimmed))


def _split_keys(texts: Any, separator: str | None, has_bare_lists: bool) -> Any:
    """Keras hashes a text whole, so only what is plainly a list is divided."""
    if separator == " ":  # as tf.strings.split with no `sep`
        return _words(texts)
    if separator is not None:
        return pc.split_pattern(texts, separator) if separator else texts
    if has_bare_lists:
        return _words(pc.replace_substring_regex(texts, "[,;|]", " "))
    data = bytes_of(texts)[0]
    if b"E+" in data:
        fix = "A spreadsheet has rounded it. Save the column as text."
        _refuse_first(_match(texts, r"^\d([.,]\d{1,5})?E\+\d\d$"), texts, fix)
    if b"." in data and _mostly(texts, r"^-?\d+\.0$"):  # pandas's whole numbers with gaps
        return pc.replace_substring_regex(texts, r"^(-?\d+)\.0$", r"\1")
    if b"[" not in data or not _mostly(texts, "|".join(_PRINTED_LISTS)):
        return texts
    for look, between in _PRINTED_LISTS.items():
        divided = pc.replace_substring_regex(texts, between, _BETWEEN_ITEMS)
        texts = pc.if_else(_match(texts, look), divided, texts)
    inner = pc.replace_substring_regex(texts, f"^{_BETWEEN_ITEMS}|{_BETWEEN_ITEMS}$", "")
    is_empty = _match(texts, f"^{_BETWEEN_ITEMS}?$")
    return pc.split_pattern(pc.if_else(is_empty, None, inner), _BETWEEN_ITEMS)


def _given_rows(table: _TableIds, items: Any, examples: Ints) -> Ints:
    if table.storage:
        return key_rows(_raw_keys(items, examples), table.storage)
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


def _raw_keys(items: Any, examples: Ints) -> Ints:
    """Any 64 bits, with a sign or without."""
    for kind in (pa.int64(), pa.uint64()) if not pa.types.is_floating(items.type) else ():
        with suppress(pa.ArrowException):
            return np.asarray(items.cast(kind)).view(np.int64)
    return np.asarray(_whole_numbers(items, examples))


def _whole_numbers(items: Any, examples: Ints) -> Any:
    if _is_text(items) and not _is_digits(items):
        is_number = _match(items, r"^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$")
        _refuse_first(~is_number, items, _NOT_A_ROW, examples)
        items = items.cast(pa.float64())
    if not len(items) or _is_text(items) or pa.types.is_integer(items.type):
        try:
            return items.cast(pa.int64())
        except pa.ArrowInvalid:  # too large, which the check below will say
            items = items.cast(pa.float64(), safe=False)
    if not (pa.types.is_floating(items.type) or pa.types.is_decimal(items.type)):
        raise _BadIdError(examples[0], f"holds {items.type}, not ids. Check `columns`.")
    numbers = items.cast(pa.float64()).to_numpy()
    is_inexact = (numbers != np.floor(numbers)) | (abs(numbers) > 2**53)
    _refuse_first(is_inexact, items, _NOT_A_ROW, examples)
    return pa.array(numbers.astype(np.int64))


def _hashed_rows(table: _TableIds, items: Any, examples: Ints) -> Ints:
    """As `Hashing(num_bins=rows, mask_value=...)`, which hashes a number's digits."""
    if not (_is_text(items) or pa.types.is_integer(items.type)):
        items = _whole_numbers(items, examples)
    texts = items.cast(pa.string())
    keys = texts.view(pa.binary()).to_numpy(zero_copy_only=False)
    hashes = np.fromiter(map(farmhash.fingerprint64, keys), np.uint64, len(keys))
    if table.mask_value is None:
        return (hashes % table.num_rows).astype(np.int64)
    is_kept: Ints = pc.not_equal(texts, table.mask_value).to_numpy(zero_copy_only=False)
    return (hashes % (table.num_rows - 1) + 1).astype(np.int64) * is_kept


def _refuse_first(is_bad: Any, items: Any, fix: str, examples: Ints | None = None) -> None:
    if len(bad := np.flatnonzero(np.asarray(is_bad))):
        example = bad[0] if examples is None else examples[bad[0]]
        value = (items.view(pa.binary()) if _is_text(items) else items)[int(bad[0])].as_py()
        value = value.decode(errors="replace") if isinstance(value, bytes) else value
        raise _BadIdError(example, f"has {quoted(value)}. {fix}")
