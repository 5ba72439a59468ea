"""Samples of ids: the time and memory to read ten million rows, and the summary's error.

Each file is placed by the command, beside pandas merely reading the same file.
"""

from __future__ import annotations

import itertools
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulator.model.summary import IdSummary, Ints

EXAMPLES = 10_000_000
MOST_SECONDS = 10
MOST_BYTES = 10**9
MOST_ERROR = 0.03
OTHER_SHARDS = (77, 150, 1000)

CASES = {
    "two columns, CSV": ("rows.csv", 5_000_000, {"columns": ["item", "other"]}),
    "two columns, Parquet": ("rows.parquet", 5_000_000, {"columns": ["item", "other"]}),
    "hashed strings, CSV": ("rows.csv", 5_000_000, {"columns": "user", "hashed": True}),
    "nearly all distinct, Parquet": ("rows.parquet", 10**9, {"columns": "session"}),
    "lists of 0 to 10, Parquet": ("lists.parquet", 5_000_000, {"columns": "history"}),
    "lists of 0 to 10, CSV": ("lists.csv", 5_000_000, {"columns": "history"}),
}
PEER = (
    "import sys, pandas; path = sys.argv[1];"
    "(pandas.read_csv if path.endswith('csv') else pandas.read_parquet)(path)"
)


def write_samples(folder: Path) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv, parquet

    from simulator.model import zipf

    random = np.random.default_rng(0)
    scattered = random.permutation(5_000_000)

    def skewed(count: int) -> pa.Array:
        parts = [zipf.draw(random, -(-count // 10), len(scattered), 1.05) for _ in range(10)]
        return pa.array(scattered[np.concatenate(parts)[:count]])

    users = pc.binary_join_element_wise("user-", skewed(EXAMPLES).cast(pa.string()), "")
    sessions = random.integers(10**9, size=EXAMPLES)
    rows = pa.table(
        {"item": skewed(EXAMPLES), "other": skewed(EXAMPLES), "user": users, "session": sessions}
    )
    parquet.write_table(rows, folder / "rows.parquet")
    csv.write_csv(rows, folder / "rows.csv")
    offsets = np.append(0, random.integers(11, size=EXAMPLES).cumsum())
    lists = pa.ListArray.from_arrays(offsets, skewed(offsets[-1]))
    parquet.write_table(pa.table({"history": lists}), folder / "lists.parquet")
    texts = pc.binary_join(lists.cast(pa.list_(pa.string())), " ")
    csv.write_csv(pa.table({"item": rows["item"], "history": texts}), folder / "lists.csv")


def timed(command: list[str | Path]) -> tuple[float, int]:
    """Seconds, and the process's peak bytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=output).pid, 0)
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read()}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def speed(folder: Path) -> bool:
    is_met, peers = True, {}
    for label, (file, rows, lookup) in CASES.items():
        table = {"name": "items", "shape": [rows, 16], "lookup": {"sample": file, **lookup}}
        config = {
            "cluster": {"ps": 4, "worker": 8},
            "model": {"variables": [table]},
            "workload": {"batch_size": 4096},
        }
        (path := folder / "config.yaml").write_text(json.dumps(config))
        seconds, peak_bytes = timed([Path(sys.executable).with_name("placesim"), "place", path])
        if file not in peers:
            peers[file] = timed([sys.executable, "-c", PEER, folder / file])
        is_met &= seconds < MOST_SECONDS and peak_bytes < MOST_BYTES
        print(
            f"{label:30} {seconds:5.1f} s {peak_bytes / 1e6:5.0f} MB   "
            f"pandas: {peers[file][0]:5.1f} s {peers[file][1] / 1e6:5.0f} MB"
        )
    return is_met


def worst_error(summary: IdSummary, examples: Ints, shard_counts: Sequence[int]) -> float:
    """Of any shard, at three batch sizes and either routing, against the mean over every row."""
    import numpy as np

    from simulator.model.lookup import Lookup
    from tests.model import id_shapes

    cases = [(len(examples), False, id_shapes.mean_by_row([examples.ravel()], False))]
    cases += [(n, True, id_shapes.chance_by_row(examples, n)) for n in (256, 4096, 32_768)]
    errors = []
    for (batch_size, unique, by_row), routing in itertools.product(cases, ("div", "mod")):
        lookup = Lookup(batch_size * examples.shape[1], routing=routing, summary=summary)
        for shards in shard_counts:
            direct = id_shapes.by_shard(by_row, shards, routing)
            found = lookup.expected_rows(len(by_row), shards, unique=unique)
            # Where nothing is checked, a nearly empty shard's error would hide the rest.
            floor = 1e-9 if summary.is_checked(shards) else direct.mean()
            errors.append((abs(found - direct) / np.maximum(direct, floor)).max())
    return max(errors)


def accuracy() -> bool:
    from simulator.model.summary import CHECKED_SHARDS
    from tests.model import id_shapes

    is_met = True
    for shape in id_shapes.SHAPES:
        examples = id_shapes.make(shape, 262_144)
        summary = id_shapes.summarized(examples)
        usual = worst_error(summary, examples, CHECKED_SHARDS)
        own = max(
            worst_error(id_shapes.summarized(examples, shards=n), examples, [n])
            for n in OTHER_SHARDS
        )
        is_met &= max(usual, own) <= MOST_ERROR
        others = "  ".join(f"{n}: {worst_error(summary, examples, [n]):5.1%}" for n in OTHER_SHARDS)
        print(
            f"{shape:18} {len(summary.packed) / 1000:3.0f} KB  checked: {usual:.1%}  "
            f"as the table's own split: {own:.1%}  unchecked: {others}"
        )
    return is_met


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so the data is made elsewhere.
        writer = multiprocessing.Process(target=write_samples, args=[Path(folder)])
        writer.start()
        writer.join()
        is_fast = speed(Path(folder))
    return 0 if accuracy() and is_fast else 1


if __name__ == "__main__":
    sys.exit(main())
