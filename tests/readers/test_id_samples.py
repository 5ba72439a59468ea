"""Samples of training rows, as users save them."""

import gzip
import json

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
        ('1,"1,004"\n1,"2,3"', 6, "thousands separators"),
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


def examples_and_ids(sample, rows=2000, **options):
    summary = table(sample, rows, columns="item", **options).summary
    return summary.units, round(summary.units * summary.ids_per_example)


@pytest.mark.parametrize("columns", [["item", "label"], ["label", "item"], ["item"], ["item", "x"]])
@pytest.mark.parametrize("repeats", [20, 200_000])
def test_a_row_with_no_id_is_still_an_example(tmp_path, columns, repeats):
    frame = pd.DataFrame({"item": [*[""] * 9, "1500"], "label": 1, "x": [*[""] * 8, 1, ""]})
    header, rows = frame[columns].to_csv(index=False).split("\n", 1)
    path = saved(tmp_path, f"{header}\n{rows * repeats}\n\n")
    assert examples_and_ids(path) == (10 * repeats, repeats)


@pytest.mark.parametrize(
    "text, examples",
    [("item\n5\n\n\n6\n\n", 4), ('item\n5\n6\n""\n', 3), ("item,label\n5,1\n,\n,0\n6,1\n", 3)],
)
def test_a_blank_row_is_an_example_only_where_an_example_can_be_blank(tmp_path, text, examples):
    assert examples_and_ids(saved(tmp_path, text)) == (examples, 2)


@pytest.mark.parametrize("last", ["6,ok", '6,"second', '6,12 inch"', '6,"ok"'])
def test_a_stray_quote_does_not_swallow_rows(tmp_path, last):
    path = saved(tmp_path, "item,title\n" + "5,ok\n" * 200 + '5,"open\n' + "6,ok\n" * 9 + last)
    with pytest.raises(InputError, match="quote") as refusal:
        examples_and_ids(path)
    assert refusal.value.line == 202


def test_proper_quotes_and_other_encodings_beside_the_ids_are_harmless(tmp_path):
    text = 'item,title,note\n5,"two\nlines",\n5,12" disk,\n5,"Heat" (1995),\n5,caf\xe9\n'
    assert examples_and_ids(saved(tmp_path, text.encode("cp1252"))) == (4, 4)


@pytest.mark.parametrize(
    "cell",
    ["1000,0", "1,500", "1.000", "1.500", "1 500", "1'500", "1.000,0", "1,500.00", "1,5E+03",
     "1,500|1,200", "1\N{NO-BREAK SPACE}500", "1.23457E+11"],
)  # fmt: skip
def test_a_formatted_number_never_becomes_other_ids(tmp_path, cell):
    with pytest.raises(InputError, match=r"thousands separators|plain digits") as refusal:
        examples_and_ids(saved(tmp_path, f'user;item\n1;7\n1;"{cell}"\n'))
    assert refusal.value.line == 3


@pytest.mark.parametrize(
    "cells, options",
    [(["1,500", "12,7"], {}), (["1,500", "2,500"], {"separator": ","}), (["100 200"] * 2, {})],
)
def test_a_list_that_looks_like_a_number_is_read_once_something_settles_it(cells, options):
    assert examples_and_ids(pd.DataFrame({"item": cells}), **options) == (2, 4)


def test_spaces_after_every_delimiter_are_no_part_of_a_key(tmp_path):
    padded = saved(tmp_path, "history, item\n1, ann\n2, 7\n", "padded.csv")
    clean = saved(tmp_path, "history,item\n1,ann\n2,7\n")
    assert table(padded, 999, hashed=True).summary == table(clean, 999, hashed=True).summary


def write_parts(folder, names):
    for name, item in names.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"item": [item]}).to_parquet(folder / name)


def test_a_folder_is_read_as_spark_and_hive_leave_it(tmp_path):
    live = {"day=1/000000_0": 0, "_day=2/part-0.snappy.parquet": 1}
    write_parts(tmp_path, live | {"_temporary/0/a.parquet": 2, ".hive-staging/000000_0": 3})
    for name in ("_SUCCESS", "README.md", "day=1/000001_0"):
        saved(tmp_path, "", name)
    assert counts(tmp_path, 4, batch_size=2, columns="item") == [1, 1, 0, 0]
    saved(tmp_path, "cut", "b.parquet")
    with pytest.raises(InputError, match="cannot be read"):
        counts(tmp_path, columns="item")


def test_a_delta_table_is_read_at_its_newest_version(tmp_path):
    def commit(version, *actions):
        saved(log, "\n".join(map(json.dumps, actions)), f"{version:020}.json")

    write_parts(tmp_path, {"a.parquet": 0, "b.parquet": 1, "x=a b/c.parquet": 2, "d.parquet": 3})
    (log := tmp_path / "_delta_log").mkdir()
    commit(0, {"add": {"path": "a.parquet"}}, {"add": {"path": "b.parquet"}})
    commit(1, {"add": {"path": "x=a%20b/c.parquet"}}, {"remove": {"path": "a.parquet"}})
    assert counts(tmp_path, 4, batch_size=2, columns="item") == [0, 1, 1, 0]
    checkpoint = pa.table({"add": [{"path": "b.parquet"}, None]})
    parquet.write_table(checkpoint, log / f"{5:020}.checkpoint.parquet")
    commit(6, {"add": {"path": "d.parquet"}})
    assert counts(tmp_path, 4, batch_size=2, columns="item") == [0, 1, 0, 1]
    commit(7, {"add": {"path": "d.parquet", "deletionVector": {"cardinality": 1}}})
    with pytest.raises(InputError, match="deletion vectors"):
        counts(tmp_path, columns="item")


@pytest.mark.parametrize(
    "text, columns",
    [("liked:0 price:0.1 1:500", "1"), ("1\t3:17\t4:9", "1"), ("item\n3:17 4:9", "item")]
    + [
        (text, "0")
        for text in ("1 3:1\n0 4:1 9:1", "+1 3:1", "# libffm\n1 0:7:1 1:9:0.5", "1 |a x y")
    ]
    + [
        ("1,3:17,4:9\n0,4:2", "1"),
        ("item\n3:17\n4:9", "item"),
        ("item\n3:17|4:9", "item"),
        ("1\ta:7\tb:9\n0\tb:2", "1"),
    ],
)
def test_slots_and_ids_in_pairs_are_not_hashed_as_keys(tmp_path, text, columns):
    with pytest.raises(InputError, match="slot:id"):
        table(saved(tmp_path, text), columns=columns, hashed=True)


def test_a_changed_file_is_read_again(tmp_path):
    assert counts(saved(tmp_path, CLEAN)) == COUNTS
    assert counts(saved(tmp_path, "item,history\n5,5\n"), batch_size=1)[5] == 2


@pytest.mark.parametrize(
    "cells, keys",
    [
        (["12.0", "7.0"], [["12"], ["7"]]),
        (["['a, b', 'c']", "['a' '']", "[]"], [["a, b", "c"], ["a", ""], []]),
        (["[71, 5]", "[ 7 -5]", ""], [["71", "5"], ["7", "-5"], []]),
        (["71 5", "7|5|9", ""], [["71", "5"], ["7", "5", "9"], []]),
    ],
)
def test_hashed_text_is_a_list_only_if_the_whole_column_looks_like_lists(cells, keys):
    text, listed = (pd.DataFrame({"item": each, "history": 1}) for each in (cells, keys))
    assert table(text, 10**6, hashed=True).summary == table(listed, 10**6, hashed=True).summary


@pytest.mark.parametrize("cells", [["12|34", "5|6"], ["1,500", "7"], ["1000,0", "7,0"]])
def test_hashed_numbers_that_may_be_one_key_or_several_need_a_separator(cells):
    frame = pd.DataFrame({"item": cells})
    with pytest.raises(InputError, match="separator"):
        examples_and_ids(frame, hashed=True)
    assert examples_and_ids(frame, hashed=True, separator="") == (2, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"mask_value": ""}, {"separator": "|"}, {"separator": " "}]
)
def test_awkward_keys_go_where_keras_sends_them(tmp_path, tf, options):
    from tf_keras.layers import Hashing

    keys = ["", "u1|m1", "a||", "1|2", " a ", "a  b", "[UNK]", "[1]", "NA", "007", "12.0", "漢", ""]
    keys = [*(each.encode() for each in keys), b"caf\xe9"]
    items, separator = tf.constant(keys), options.get("separator")
    items = tf.strings.split(items, separator.strip() or None) if separator else items
    rows = Hashing(5003, mask_value=options.get("mask_value"))(items)
    rows = pd.DataFrame({"item": rows.to_list() if separator else rows.numpy()})
    parquet.write_table(pa.table({"item": keys}), tmp_path / "keys")
    text = saved(tmp_path, b"item,label\n" + b"".join(each + b",1\n" for each in keys))
    for sample in (text, tmp_path / "keys"):
        ours = table(sample, 5003, columns="item", hashed=True, **options)
        assert ours.summary == table(rows, 5003, columns="item").summary


@pytest.mark.parametrize("kind", [pa.binary(16), pa.large_binary(), pa.binary(), pa.uuid()])
def test_binary_ids_are_hashed_as_their_bytes(tmp_path, kind):
    ids = pa.array([b"\xff" * 16, None, b"\xff" * 16, bytes(16)], kind)
    parquet.write_table(pa.table({"item": ids}), tmp_path / "keys")
    assert sorted(counts(tmp_path / "keys", 100, columns="item", hashed=True))[-3:] == [0, 1, 2]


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
