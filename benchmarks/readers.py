"""`placesim inspect` on 50 GB files and on long tables: time and peak memory of the process.

The 50 GB files are sparse, so they need no disk space. Each is timed beside a 50 MB file with
the same tensors, since neither time nor memory should depend on the weights.
"""

from __future__ import annotations

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

TENSORS = 200
DIM = 125
ROWS_FOR_50_GB = 500_000
MOST_SECONDS = 10
MOST_MEMORY_GROWTH = 1.1
MOST_TABLE_GROWTH = 12
REPEATS = 3
_TABLE_MAGIC = 0xDB4775248B80FB57


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:5.2f} s {self.peak_bytes / 2**20:5.0f} MiB"


def inspect(path: Path, expected_bytes: int) -> Cost:
    """The median of a few runs, each checked for the right total."""
    costs = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("placesim"), "inspect", path, "--json"]
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
            _, _, usage = os.wait4(process.pid, 0)
            costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss * 1024))
            output.seek(0)
            read_bytes = sum(each["bytes"] for each in json.load(output)["variables"])
        if read_bytes != expected_bytes:
            raise SystemExit(f"{path.name} was read as {read_bytes} bytes, not {expected_bytes}")
    return sorted(costs)[REPEATS // 2]


def write_sparse(path: Path, start: bytes, hole_bytes: int) -> None:
    path.write_bytes(start)
    os.truncate(path, len(start) + hole_bytes)


def write_safetensors(folder: Path, rows: int) -> Path:
    size = rows * DIM * 4
    entries = {
        f"w{i}": {"dtype": "F32", "shape": [rows, DIM], "data_offsets": [i * size, (i + 1) * size]}
        for i in range(TENSORS)
    }
    header = json.dumps(entries).encode()
    path = folder / f"{rows}.safetensors"
    write_sparse(path, struct.pack("<Q", len(header)) + header, TENSORS * size)
    return path


def write_checkpoint(folder: Path, rows: int) -> Path:
    """TensorFlow would write out every zero, so the index is put together here."""
    size = rows * DIM * 4
    shape = _message(2, _number(1, rows)) + _message(2, _number(1, DIM))
    header = _number(1, 1) + _message(3, _number(1, 1))  # one data file; format version 1
    entries = [
        (b"w%03d" % i, _number(1, 1) + _message(2, shape) + _number(4, i * size) + _number(5, size))
        for i in range(TENSORS)
    ]
    (folder / f"{rows}.index").write_bytes(_sorted_table([(b"", header), *entries]))
    write_sparse(folder / f"{rows}.data-00000-of-00001", b"", TENSORS * size)
    return folder / f"{rows}.index"


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _message(field: int, body: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(body)) + body


def _sorted_table(entries: list[tuple[bytes, bytes]]) -> bytes:
    """LevelDB's table format: a data block, an empty meta block, an index block and a footer."""
    table = b""

    def append(pairs: Iterable[tuple[bytes, bytes]]) -> bytes:
        nonlocal table
        body = b"".join(b"\0" + _varint(len(k)) + _varint(len(v)) + k + v for k, v in pairs)
        block = body + struct.pack("<II", 0, 1)
        handle = _varint(len(table)) + _varint(len(block))
        table += block + b"\0" + struct.pack("<I", _masked_crc32c(block + b"\0"))
        return handle

    data = append(entries)
    handles = append([]) + append([(entries[-1][0], data)])
    return table + handles.ljust(40, b"\0") + struct.pack("<Q", _TABLE_MAGIC)


def _masked_crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def write_table(folder: Path, variables: int) -> Path:
    rows = (f"tower_{i}/kernel,{i + 1}x{DIM},float32,true\n" for i in range(variables))
    path = folder / f"{variables}.csv"
    path.write_text("name,shape,dtype,trainable\n" + "".join(rows))
    return path


def measure_large_file(name: str, write: Callable[[Path, int], Path], folder: Path) -> bool:
    small, large = (
        inspect(write(folder, rows), TENSORS * rows * DIM * 4)
        for rows in (ROWS_FOR_50_GB // 1000, ROWS_FOR_50_GB)
    )
    print(f"{name:12} 50 MB: {small}    50 GB: {large}")
    is_constant = large.peak_bytes <= MOST_MEMORY_GROWTH * small.peak_bytes
    return large.seconds <= MOST_SECONDS and is_constant


def measure_tables(folder: Path) -> bool:
    short, long = (
        inspect(write_table(folder, count), count * (count + 1) // 2 * DIM * 4)
        for count in (10_000, 100_000)
    )
    print(f"{'table':12} 10,000 variables: {short}    100,000: {long}")
    return all(b <= MOST_TABLE_GROWTH * a for a, b in zip(short, long, strict=True))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [
            measure_large_file("safetensors", write_safetensors, folder),
            measure_large_file("checkpoint", write_checkpoint, folder),
            measure_tables(folder),
        ]
    if not all(met):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
