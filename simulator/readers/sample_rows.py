"""A sample's rows, a chunk at a time: from a CSV file, Parquet files or a DataFrame."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from simulator.parsing.errors import InputError, Location
from simulator.parsing.files import note_input, unreadable

Cells = dict[int, Any]
"""Arrow arrays of equal length, by the position of their column."""

_CHUNK_ROWS = 1 << 17
_CHUNK_BYTES = 4 << 20
_HEAD_BYTES = 1 << 20
_HEAD_ROWS = 50


class Chunk(NamedTuple):
    cells: Cells
    refuse: Callable[[str, int, int, object], InputError]
    """From a message and a cell's column, row and value, the error at the user's own place."""


class SampleRows(Protocol):
    name: str
    columns: Sequence[str]

    def chunks(self, wanted: Collection[int]) -> Iterator[Chunk]: ...


def open_sample(source: Any, columns: Collection[str]) -> SampleRows:
    """`columns` are those that will be asked for, by which a CSV file's header is found."""
    if not isinstance(source, Path):
        return _FrameRows(source)
    if source.is_dir():
        parts = sorted(each for each in source.rglob("[!._]*.parquet") if each.is_file())
        if not parts:
            message = "is a folder with no .parquet files. Name one CSV or Parquet file."
            raise InputError(message, Location(str(source)))
        return _ParquetRows(source, parts)
    try:
        with source.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
    except OSError as error:
        raise unreadable(source, error) from None
    return _ParquetRows(source, [source]) if is_parquet else _CsvRows(source, columns)


def plain_name(column: str) -> str:
    return column.strip().casefold()


class _FrameRows:
    name = "DataFrame"

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.columns: Sequence[str] = [str(each) for each in frame.columns]

    def chunks(self, wanted: Collection[int]) -> Iterator[Chunk]:
        for start in range(0, len(self._frame), _CHUNK_ROWS):
            part = self._frame.iloc[start : start + _CHUNK_ROWS]
            cells = {column: _from_pandas(part.iloc[:, column]) for column in wanted}
            yield Chunk(cells, partial(self._refuse, part.index))

    def _refuse(self, index: Any, message: str, column: int, row: int, cell: object) -> InputError:
        return InputError(f"at index {index[row]}, {message}", Location(self.name))


def _from_pandas(series: Any) -> Any:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # cells of mixed types, which read as text does
        array = pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


class _ParquetRows:
    def __init__(self, source: Path, parts: Sequence[Path]) -> None:
        for part in parts:
            note_input(part)
        self.name, self._parts = str(source), parts
        self.columns: Sequence[str] = parquet.read_schema(parts[0]).names

    def chunks(self, wanted: Collection[int]) -> Iterator[Chunk]:
        names = {column: self.columns[column] for column in wanted}
        for part in self._parts:
            start = 0
            # Without a buffer, a whole row group is read at once.
            with parquet.ParquetFile(part, buffer_size=_CHUNK_BYTES, pre_buffer=False) as file:
                if missing := set(names.values()) - set(file.schema_arrow.names):
                    message = f"has no column {min(missing)!r}, though the folder's first file has."
                    raise InputError(message, Location(str(part)))
                for batch in file.iter_batches(_CHUNK_ROWS, columns=[*names.values()]):
                    cells = {column: batch[name] for column, name in names.items()}
                    yield Chunk(cells, partial(self._refuse, part, start))
                    start += len(batch)

    @staticmethod
    def _refuse(part: Path, start: int, message: str, _: int, row: int, cell: object) -> InputError:
        return InputError(f"in row {start + row + 1:,}, {message}", Location(str(part)))


class _CsvRows:
    """Its header is the first row with the columns asked for. Numbers stand for no header."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        note_input(path)
        self.name, self._path = str(path), path
        with pa.input_stream(path) as stream:
            head = stream.read(_HEAD_BYTES)
        if b"\0" in head:
            raise InputError(
                "is neither Parquet nor UTF-8 text. Save the rows as Parquet, or as CSV in UTF-8.",
                Location(self.name),
            )
        lines = io.StringIO(head.decode("utf-8-sig", "replace"), newline="").readlines()
        self._delimiter, self._header_lines, header = _find_header(lines, wanted)
        rows = [row for row in islice(self._parse(lines[self._header_lines :]), _HEAD_ROWS) if row]
        widths = Counter(map(len, rows or [header]))
        self._usual_width = widths.most_common(1)[0][0]
        if not (self._header_lines or rows):
            raise InputError("is empty. Save some training rows in it.", Location(self.name))
        self.columns: Sequence[str] = header or [str(each) for each in range(max(widths))]
        self._named_width = max(i + 1 for i, name in enumerate(self.columns) if name.strip())

    def _parse(self, lines: Any) -> Any:
        return csv.reader(lines, delimiter=self._delimiter)

    def chunks(self, wanted: Collection[int]) -> Iterator[Chunk]:
        width = max(self._usual_width, max(wanted) + 1)
        # The first column shows which rows are blank, and an unnamed last one which have overrun.
        read = {0, *wanted, *([self._named_width] if width > self._named_width else [])}
        types = {str(each): pa.string() if each in wanted else pa.binary() for each in read}
        ragged: list[str] = []
        reader = arrow_csv.open_csv(
            self._path,
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=_CHUNK_BYTES,
                skip_rows=self._header_lines,
                column_names=[str(each) for each in range(width)],
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: ragged.append(row.text) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(column_types=types, include_columns=[*types]),
        )
        for batch in reader:
            yield self._tidy({each: batch[str(each)] for each in read})
            if len(ragged) > _CHUNK_ROWS:
                yield self._padded(ragged, wanted)
                ragged.clear()
        yield self._padded(ragged, wanted)

    def _padded(self, texts: Sequence[str], wanted: Collection[int]) -> Chunk:
        """Rows that have left out their empty last cells, or have added some."""
        parsed = self._parse(text for text in texts if text.strip())
        rows = [row + [""] * (self._named_width + 1 - len(row)) for row in parsed]
        read = {0, *wanted, self._named_width}
        return self._tidy({each: pa.array([r[each] for r in rows], pa.string()) for each in read})

    def _tidy(self, chunk: Cells) -> Chunk:
        filled = {each: pc.binary_length(cells).to_numpy() > 0 for each, cells in chunk.items()}
        if self._named_width in chunk and filled[self._named_width].any():
            cell = chunk[self._named_width][int(filled[self._named_width].argmax())].as_py()
            raise self._refuse(
                "this row has more cells than the header has names. If a cell holds a list with "
                f"{self._delimiter!r} in it, put the cell in double quotes.",
                self._named_width,
                0,
                cell.decode(errors="replace") if isinstance(cell, bytes) else cell,
            )
        kept = np.any([*filled.values()], axis=0)
        if not kept.all():
            chunk = {each: cells.filter(kept) for each, cells in chunk.items()}
        return Chunk(chunk, self._refuse)

    def _refuse(self, message: str, column: int, row: int, cell: object) -> InputError:
        """Arrow does not count lines, so the file is read again up to the first such cell."""
        line = self._header_lines
        with io.TextIOWrapper(pa.input_stream(self._path), "utf-8-sig", "replace", "") as text:
            rows = self._parse(islice(text, self._header_lines, None))
            for cells in rows:
                if cells[column : column + 1] == [cell]:
                    return InputError(message, Location(self.name, line + 1))
                line = self._header_lines + rows.line_num
        return InputError(message, Location(self.name))


def _find_header(lines: Sequence[str], wanted: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the number of lines up to the header's end, and its names."""
    names = {plain_name(each) for each in wanted}
    found = []
    for delimiter in ",\t;| ":
        rows = csv.reader(lines[:_HEAD_ROWS], delimiter=delimiter)
        for row in rows:
            if any(cell.strip() for cell in row):
                matches = len(names & {plain_name(each) for each in row})
                # Any title has spaces, so they divide columns only if that gives the names.
                is_table = len(row) > 1 and delimiter != " "
                found.append((matches, is_table, -rows.line_num, len(row), delimiter, row))
    if not found:
        return ",", 0, []
    if all(name.isdigit() for name in names):
        return max(found, key=lambda each: each[1:3])[4], 0, []
    _, _, line, _, delimiter, header = max(found, key=lambda each: each[:3])
    return delimiter, -line, header
