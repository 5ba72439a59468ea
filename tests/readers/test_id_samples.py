"""Samples of training rows, as users save them."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import simulator
from simulator import InputError
from tests.support.cli import write_config
from tests.support.scenarios import scenario, var

FRAME = pd.DataFrame({"item": [3, 1, None, 3], "history": [[0, 2], [], [9, 9, 1], [4]]})
COUNTS = [1, 2, 1, 2, 1, 0, 0, 0, 0, 2]
CLEAN = "item,history\n3,0 2\n1,\n,9 9 1\n3,4\n"


def table(sample, rows=10, batch_size=4, **lookup):
    lookup = {"sample": sample, "columns": ["item", "history"], **lookup}
    loaded = scenario([var("items", rows, 4, lookup=lookup)], workload={"batch_size": batch_size})
    return loaded.model.variables[0].lookup


def counts(sample, rows=10, **options):
    """Of each row, in a step that draws every example."""
    return np.rint(table(sample, rows, **options).expected_rows(rows, rows)).tolist()


def saved(tmp_path, text, name="rows.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        FRAME.to_csv(),
        FRAME.assign(history=FRAME.history.map(np.array)).to_csv(sep="\t", na_rep="NA"),
        "\ufeffItem ; History;;\r\n3;0|2;;\r\n1;;;\r\n;9|9|1;;\r\n3;4;;\r\n;;;\r\n;;;\r\n",
        'Clicks, May\n\nitem,history\n3,"0,2",\n1,,\n\n,"[9 9\n 1]",\n3,{4},',
        "item,history,note\n3,0 2\n1\n,9 9 1,late\n  \n3,4\n",
        "note,item,history\ncaf\xe9,3,0 2\n,1,\n,,9 9 1\n,3,4\n".encode("cp1252"),
        "sep=;\nitem;history\n3; 0, 2\n1;\n; 9, 9, 1\n3; 4\n",
    ],
)
def test_a_csv_file_gives_the_same_ids_however_it_was_saved(tmp_path, text):
    assert counts(saved(tmp_path, text)) == COUNTS


def test_other_kinds_of_sample_give_them_too(tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    (tmp_path / "parts").mkdir()
    for part in range(2):
        FRAME[2 * part : 2 * part + 2].to_parquet(tmp_path / f"parts/part-{part}.parquet")
    item = pa.array(["3", "1", None, "3"], pa.large_string()).dictionary_encode()
    history = pa.array([[[0], [2]], None, [[9, 9, 1]], [[4]]], pa.large_list(pa.list_(pa.uint8())))
    parquet.write_table(pa.table({"item": item, "history": history}), tmp_path / "typed")
    zipped = saved(tmp_path, gzip.compress(CLEAN.encode()), "rows.csv.gz")
    mixed = FRAME.assign(item=[3, "1", None, 3.0])
    for sample in (
        FRAME,
        mixed,
        zipped,
        *(tmp_path / n for n in ("rows.parquet", "parts", "typed")),
    ):
        assert counts(sample) == COUNTS


def test_a_file_with_no_header_takes_columns_by_number(tmp_path):
    path = saved(tmp_path, "x\t3\t0 2\nx\t1\t\nx\t\t9 9 1\nx\t3\t4\n")
    assert counts(path, columns=[1, 2]) == COUNTS
    with pytest.raises(InputError, match="no header"):
        table(path)


def test_a_repeat_within_an_example_is_one_row_when_ids_are_unique():
    lookup = table(pd.DataFrame({"item": range(10), "history": range(10)}), batch_size=5)
    assert lookup.ids == 10
    assert lookup.expected_rows(10, 1, unique=True) == pytest.approx([5])


@pytest.mark.parametrize(
    "last_rows, line, cause",
    [
        (
            "3,4 12",
            6,
            "column 'history' has the id 12, but 'items' has rows 0 to 9.*at least 13 rows",
        ),
        ('1,"2\n3"\n\n-1,4', 9, "has the id -1.*Leave out"),
        ("sku-7,4", 6, "has 'sku-7'.*hashed: true"),
        ("2.5,4", 6, "has 2.5"),
        ("99999999999999999999,4", 6, "not a row number"),
        ("3,4,5", 6, "more cells than the header"),
        ('"1,024",4', 6, "thousands separators"),
    ],
)
def test_a_bad_id_is_refused_with_its_line(tmp_path, last_rows, line, cause):
    path = saved(tmp_path, CLEAN + last_rows)
    with pytest.raises(InputError, match=cause) as refusal:
        table(path)
    assert (refusal.value.file, refusal.value.line) == (str(path), line)


def test_a_bad_id_deep_in_a_file_is_found(tmp_path):
    frame = pd.DataFrame({"item": 1, "history": np.arange(300_000) // 299_990 * 10})
    frame.to_parquet(tmp_path / "rows.parquet")
    for sample, place in ((tmp_path / "rows.parquet", "row 299,991"), (frame, "index 299990")):
        with pytest.raises(InputError, match=place):
            table(sample)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "is empty"),
        ("item,history\n", "has no ids"),
        ("item,history\n1,\n", "no ids in column 'history'"),
        ("item,histroy\n1,2\n", "no column 'history'. Did you mean 'histroy'"),
        ("item,history,item\n1,2,3\n", "2 columns named 'item'"),
        (CLEAN.encode("utf-16"), "neither Parquet nor UTF-8"),
        (b"PAR1 cut short", "cannot be read as a sample"),
    ],
)
def test_a_file_that_is_no_sample_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table(saved(tmp_path, text))


def test_a_saved_plan_needs_no_data_and_holds_no_keys(tmp_path):
    path = saved(tmp_path, "user\n" + "secret-a\n" * 30 + "secret-b\n" * 10)
    model = {"variables": [var("user", 999, 4, lookup={"sample": "rows.csv", "hashed": True})]}
    config = {"cluster": {"ps": 2, "worker": 1}, "model": model, "workload": {"batch_size": 4}}
    placement = simulator.place(simulator.load(write_config(tmp_path, config)), "balanced")
    placement.save(plan := tmp_path / "plan.yaml")
    path.unlink()
    assert "secret" not in plan.read_text()
    again = simulator.load(plan)
    assert simulator.place(again).to_dict()["tasks"] == placement.to_dict()["tasks"]
    assert again.vary(batch_size=8).model.variables[0].lookup.ids == 8


def test_a_summary_is_checked_for_the_partitioners_own_count(tmp_path):
    ids = np.random.default_rng(0).integers(10**6, size=30_000)
    lookup = {"sample": pd.DataFrame({"items": ids}), "routing": "mod"}
    loaded = scenario([var("items", 10**6, 4, lookup=lookup)], workload={"batch_size": 300})
    placement = simulator.place(loaded.vary(partitioner={"name": "fixed", "num_shards": 150}))
    placement.save(tmp_path / "plan.yaml")
    again = simulator.place(simulator.load(tmp_path / "plan.yaml"))
    rows = [shard.mean_rows(unique=False) for shard in again.shards]
    assert rows == pytest.approx(np.bincount(ids % 150) / 100, rel=0.03)
    assert not any("not checked for a split" in each for each in again.assumptions)


def test_an_empty_cell_is_hashed_only_if_it_is_the_mask(tmp_path):
    path = saved(tmp_path, "label,item\n0,a\n1,\n0,\n1,b\n")
    assert sum(counts(path, columns="item", hashed=True)) == 2
    masked = table(path, columns="item", hashed=True, mask_value="")
    assert (masked.ids, masked.summary.hottest(1)) == (4, {0: 2})


def test_a_changed_file_is_read_again(tmp_path):
    assert counts(saved(tmp_path, CLEAN)) == COUNTS
    assert counts(saved(tmp_path, "item,history\n5,5\n"), batch_size=1)[5] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell, keys",
    [
        ("New York, NY", ["New York, NY"]),
        ("NA", ["NA"]),
        ("007", ["007"]),
        ("12.0", ["12"]),
        ("Action|Sci-Fi", ["Action", "Sci-Fi"]),
        ("['a, b', 'c']", ["a, b", "c"]),
        ("['a' 'c']", ["a", "c"]),
        ("[71, 5]", ["71", "5"]),
        ("71 5", ["71", "5"]),
    ],
)
def test_hashed_text_is_a_list_only_if_it_looks_like_one(cell, keys):
    text, listed = (pd.DataFrame({"item": [each], "history": 1}) for each in (cell, keys))
    assert table(text, 10**6, hashed=True).summary == table(listed, 10**6, hashed=True).summary


@pytest.mark.slow
def test_hashed_ids_go_where_keras_sends_them(tmp_path, tf):
    from tf_keras.layers import Hashing

    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abcXYZ019_é漢"), n)) for n in range(1, 301)]
    numbers = random.integers(-(2**63), 2**63, 300) >> random.integers(64, size=300)
    keys = pd.DataFrame({"text": texts, "number": numbers, "masked": numbers % 7})
    keys.to_parquet(tmp_path / "keys")
    for name, options in (("text", {}), ("number", {}), ("masked", {"mask_value": 0})):
        rows = Hashing(5003, **options)(tf.constant(keys[name].to_numpy())).numpy()
        ours = table(tmp_path / "keys", 5003, columns=name, hashed=True, **options)
        assert ours.summary == table(pd.DataFrame({name: rows}), 5003, columns=name).summary
