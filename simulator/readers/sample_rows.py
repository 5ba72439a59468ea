"""A sample's rows, a chunk at a time: from CSV, Parquet or TFRecord files, or a DataFrame."""

from __future__ import annotations

import codecs
import csv
import glob
import io
import json
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from simulator.parsing.errors import InputError, Location
from simulator.parsing.files import note_input, unreadable
from simulator.readers import tfrecord
from simulator.readers.sheet import DELIMITERS, SheetRow, csv_rows, find_header

_LABEL = r"[+-]?\d+(\.\d+)?"
SLOT_PAIRS = (
    rf"^({_LABEL}\s+)*([\w.]+:[\w.:-]+ +[\w.]+:\w|\d+:[\d.:]+[\t,;|]\d+:\d)"
    rf"|^({_LABEL} +)+(\w+:[\d.:-]+\s*$|\|\w* )"
    rf"|^{_LABEL}([\t,;|]\w+:\d+){{2}}([\t,;|]|$)"
)
"""The start of a line of `slot:id` pairs, as in libsvm, libffm and Vowpal Wabbit."""
_LINES_CHECKED = 20
_CHUNK_ROWS = 1 << 17
_CHUNK_RECORDS = 1 << 12
_CHUNK_BYTES = 4 << 20
_EMPTY_GZIP_BYTES = 20
_HIDDEN = re.compile(r"\..*|_[^=]*|.*\._COPYING_")
_ALL_BUT_QUOTES_AND_LINE_ENDS = bytes(set(range(256)) - set(b'"\r\n'))
SAVE_AGAIN = "Save the rows as one Parquet file, or as CSV in UTF-8, with a column per feature."
NOT_COLUMNS = f"`slot:id` pairs, which are not read. {SAVE_AGAIN} Or use `capture`."


class Chunk(NamedTuple):
    cells: dict[int, Any]
    """Arrow arrays of equal length, by the position of their column."""
    refuse: Callable[[str, int, int], InputError]
    """From a message and a cell's column and row, the error at the user's own place."""


class SampleRows(NamedTuple):
    name: str
    columns: Sequence[str]
    chunks: Callable[[Collection[int]], Iterator[Chunk]]


def open_sample(source: Any, columns: Collection[str]) -> SampleRows:
    """`columns` are those that will be asked for, by which a CSV file's header is found."""
    if not isinstance(source, Path):
        return SampleRows("DataFrame", [*map(str, source.columns)], partial(_frame_chunks, source))
    is_glob = not source.exists() and bool(re.search(r"[*?\[]", str(source)))
    parts = _parts(source) if source.is_dir() or is_glob else [source]
    if parts and not _is_parquet(parts[0]) and tfrecord.is_tfrecord(parts[0]):
        names = tfrecord.feature_names(parts, columns)
        return SampleRows(str(source), names, partial(_tfrecord_chunks, parts, names))
    if parts != [source] or _is_parquet(source):
        names = parquet.read_schema(parts[0]).names
        return SampleRows(str(source), names, partial(_parquet_chunks, parts, names))
    file = _CsvFile(source, {plain_name(each) for each in columns})
    return SampleRows(str(source), file.columns, file.chunks)


def plain_name(column: str) -> str:
    return column.strip().casefold()


def bytes_of(texts: Any) -> tuple[bytes, Any]:
    """An Arrow array's bytes, and where in them each text starts and the last one ends."""
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return bytes(memoryview(data or b"")[offsets[0] : offsets[-1]]), offsets - offsets[0]


def _refuse_at(file: str, place: str, rows: Any, message: str, _: int, row: int) -> InputError:
    return InputError(f"{place.format(rows[row])}, {message}", Location(file))


def _frame_chunks(frame: Any, wanted: Collection[int]) -> Iterator[Chunk]:
    for start in range(0, len(frame), _CHUNK_ROWS):
        part = frame.iloc[start : start + _CHUNK_ROWS]
        cells = {column: _from_pandas(part.iloc[:, column]) for column in wanted}
        yield Chunk(cells, partial(_refuse_at, "DataFrame", "at index {}", part.index))


def _from_pandas(series: Any) -> Any:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # cells of mixed types, which read as text does
        array = pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _is_parquet(path: Path) -> bool:
    note_input(path)
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PAR1"
    except OSError as error:
        raise unreadable(path, error) from None


def _parts(source: Path) -> list[Path]:
    """Returns the files of a folder or a glob, which are all Parquet or all TFRecord."""
    found = _files_in(source) if source.is_dir() else map(Path, glob.glob(str(source)))  # noqa: PTH207
    files = sorted(each for each in found if not each.is_dir())
    # A damaged one must not be skipped.
    parts = [each for each in files if _is_parquet(each) or each.suffix == ".parquet"]
    if not parts and (parts := [each for each in files if tfrecord.is_tfrecord(each)]):
        kinds = {re.sub(r"\d+", "0", each.name) for each in parts}
        for each in sorted(set(files) - set(parts)):
            if re.sub(r"\d+", "0", each.name) in kinds and each.stat().st_size > _EMPTY_GZIP_BYTES:
                raise InputError("is damaged. Copy it again.", Location(str(each)))
    if not parts:
        what = "is a folder with" if source.is_dir() else "matches"
        message = f"{what} no Parquet files, and no TFRecord files. {SAVE_AGAIN}"
        raise InputError(message, Location(str(source)))
    return parts


def _files_in(folder: Path) -> list[Path]:
    """As Spark lists them: a name that starts with `.` or `_` is hidden, unless it has a `=`."""
    if any(folder.glob(".hoodie")) or any(folder.glob("metadata/*.metadata.json")):
        message = f"is a Hudi or Iceberg table, whose files include old rows. {SAVE_AGAIN}"
        raise InputError(message, Location(str(folder)))
    is_delta = (folder / "_delta_log").is_dir()
    return [
        file
        for file in (_delta_files(folder) if is_delta else folder.rglob("*"))
        if not any(map(_HIDDEN.fullmatch, file.parts[len(folder.parts) :]))
    ]


def _delta_files(table: Path) -> list[Path]:
    """The files of a Delta table's newest version: its last checkpoint's, and the commits since."""
    log = sorted((table / "_delta_log").glob("[0-9]*"))
    first = max((each.name[:20] for each in log if ".checkpoint." in each.name), default="")
    live: dict[str, tuple[str, Any]] = {}
    for file in (each for each in log if each.name >= first):
        actions = []
        if file.suffix == ".parquet":
            actions = parquet.read_table(file).to_pylist()
        elif file.suffix == ".json" and ".compacted." not in file.name:
            actions = [json.loads(line) for line in file.read_bytes().splitlines() if line]
        for kind in ("remove", "add", "sidecar"):
            live |= {each[kind]["path"]: (kind, each[kind]) for each in actions if each.get(kind)}
    kept = {path: action for path, action in live.items() if action[0] != "remove"}
    if any(kind == "sidecar" or entry.get("deletionVector") for kind, entry in kept.values()):
        message = f"is a Delta table with deletion vectors or sidecar files. {SAVE_AGAIN}"
        raise InputError(message, Location(str(table)))
    return [table / unquote(path) for path in kept]


def _parquet_chunks(
    parts: list[Path], names: list[str], wanted: Collection[int]
) -> Iterator[Chunk]:
    asked = [names[column] for column in wanted]
    for part in parts:
        # Without a buffer, a whole row group is read at once.
        with parquet.ParquetFile(part, buffer_size=_CHUNK_BYTES, pre_buffer=False) as file:
            if missing := set(asked) - set(file.schema_arrow.names):
                message = f"has no column {min(missing)!r}, though the folder's first file has."
                raise InputError(message, Location(str(part)))
            rows = range(1, file.metadata.num_rows + 1)
            for batch in file.iter_batches(_CHUNK_ROWS, columns=asked):
                cells = {column: batch[names[column]] for column in wanted}
                yield Chunk(cells, partial(_refuse_at, str(part), "in row {:,}", rows))
                rows = rows[len(batch) :]


def _tfrecord_chunks(
    parts: list[Path], names: list[str], wanted: Collection[int]
) -> Iterator[Chunk]:
    for part in parts:
        examples, first = tfrecord.examples(part), 1
        while batch := list(islice(examples, _CHUNK_RECORDS)):
            cells = {at: tfrecord.feature_column(batch, names[at], part) for at in wanted}
            records = range(first, first := first + len(batch))
            yield Chunk(cells, partial(_refuse_at, str(part), "in record {:,}", records))


class _CsvFile:
    """It is read as Latin-1, a character for each byte, since TensorFlow hashes a key's bytes."""

    def __init__(self, path: Path, names: set[str]) -> None:
        self._path, file = path, str(path)
        with pa.input_stream(path) as stream:
            head = stream.read(_CHUNK_BYTES)
        self._mark_bytes = 3 * head.startswith(codecs.BOM_UTF8)
        text = head.decode("utf-8-sig", "replace")
        if "\0" in text:
            raise InputError(
                f"is neither Parquet nor UTF-8 text, nor TFRecord. {SAVE_AGAIN}", Location(file)
            )
        if not text.strip():
            raise InputError("is empty. Save some training rows in it.", Location(file))
        is_numbered, found = all(map(str.isdigit, names)), None
        if not is_numbered:
            found = find_header(
                text, lambda row: names <= {*map(plain_name, row)}, DELIMITERS + " "
            )
            found = found or find_header(text, lambda row: any(names & {*map(plain_name, row)}))
        lines = enumerate(text.splitlines()[:_LINES_CHECKED], 1)
        if not found and (line := next((n for n, it in lines if re.match(SLOT_PAIRS, it)), 0)):
            raise InputError(f"has {NOT_COLUMNS}", Location(file, line))
        self._delimiter = found[0] if found else _sniffed(text)
        rows = csv_rows(io.StringIO(text, newline=""), self._delimiter, file)
        top = found[1] if found else next(row for row in rows if row.cells)
        has_header = found or not (is_numbered or "".join(top.cells).isdigit())
        self._header_lines = top.last_line if has_header else 0
        first_line = re.split(r"\r\n?|\n", text, maxsplit=top.line)[top.line - 1]
        self._padding = " " * (f"{self._delimiter} " in first_line)  # as in `item, user`
        widths = [len(row.cells) for row in islice(self._rows(), 50)] or [0]
        self.columns = top.cells if has_header else [*map(str, range(max(widths)))]
        self._width = max(len(self.columns), max(widths, key=widths.count))

    def _open(self) -> Any:
        stream = pa.input_stream(self._path)
        stream.read(self._mark_bytes)
        return stream

    def _rows(self) -> Iterator[SheetRow]:
        """Slowly, but with the line numbers and the checks on quotes that Arrow lacks."""
        with io.TextIOWrapper(self._open(), "latin-1", newline="") as text:
            rows = csv_rows(text, self._delimiter, str(self._path))
            yield from (row for row in rows if row.line > self._header_lines)

    def _check_quotes(self) -> None:
        """Only a file with an odd number of them on some line needs the slow check."""
        blocks = iter(partial(self._open().read, _CHUNK_BYTES), b"")
        odd = (b.translate(None, _ALL_BUT_QUOTES_AND_LINE_ENDS).replace(b'""', b"") for b in blocks)
        if b'"' in b"".join(odd).replace(b'""', b""):
            deque(self._rows(), maxlen=0)

    def chunks(self, wanted: Collection[int]) -> Iterator[Chunk]:
        """An empty row is an example with no ids, unless it trails or every example has a label."""
        self._check_quotes()
        named = max(i + 1 for i, name in enumerate(self.columns) if name or not i)
        trailing = 0
        for columns in self._batches():
            filled = np.array([each.is_valid() for each in columns])
            for column, row in np.argwhere(filled[named:])[:1]:
                message = (
                    "this row has more cells than the header. "
                    f"Put double quotes around any cell that holds {self._delimiter!r}."
                )
                raise self._refuse(columns, message, named + column, row)
            if not len(rows := np.flatnonzero(filled.any(axis=0))):
                trailing += filled.shape[1]
                continue
            if any(filled[i, rows].all() for i in range(named) if i not in wanted):
                is_full = len(rows) == filled.shape[1]
                kept = {i: columns[i] if is_full else columns[i].take(rows) for i in wanted}
            else:
                gap, end = pa.nulls(trailing, pa.string()), rows[-1] + 1
                kept = {i: pa.concat_arrays([gap, columns[i][:end]]) for i in wanted}
                trailing = filled.shape[1] - end
            yield Chunk(
                {i: _as_saved(kept[i], self._padding) for i in wanted}, partial(self._refuse, kept)
            )

    def _batches(self) -> Iterator[list[Any]]:
        names, ragged = [*map(str, range(self._width))], list[str]()
        is_one_column = self._width == 1  # whose gaps are saved as blank lines, or as ""
        reader = arrow_csv.open_csv(
            self._open(),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=_CHUNK_BYTES,
                skip_rows=self._header_lines,
                column_names=names,
                encoding="latin-1",
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=True,
                ignore_empty_lines=not is_one_column,
                invalid_row_handler=lambda row: ragged.append(row.text) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not is_one_column,
            ),
        )
        for batch in reader:
            yield self._padded(ragged)
            yield batch.columns
        yield self._padded(ragged)

    def _padded(self, ragged: list[str]) -> list[Any]:
        """Takes the rows that have left out their empty last cells, or have added some."""
        texts = filter(str.strip, [ragged.pop() for _ in range(len(ragged))][::-1])
        columns = zip_longest(range(self._width), *csv.reader(texts, delimiter=self._delimiter))
        return [pa.array([cell or None for cell in each[1:]], pa.string()) for each in columns]

    def _refuse(self, columns: Any, message: str, column: int, row: int) -> InputError:
        cell = [(columns[column][row].as_py() or "").strip()]
        lines = (each.line for each in self._rows() if each.cells[column : column + 1] == cell)
        return InputError(message, Location(str(self._path), next(lines, None)))


def _sniffed(text: str) -> str:
    """The delimiter of a file that has none of the names asked for."""
    try:
        return csv.Sniffer().sniff("\n".join(text[:20_000].splitlines()[:20]), DELIMITERS).delimiter
    except csv.Error:  # it has one column
        return ","


def _as_saved(texts: Any, padding: str) -> Any:
    texts = (pc.ascii_ltrim(texts, padding) if padding else texts).fill_null("")
    if bytes_of(texts)[0].isascii():
        return texts
    return pa.array([each.encode("latin-1") for each in texts.to_pylist()])
