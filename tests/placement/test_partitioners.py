import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import InputError
from strategies.partitioners import shard_start
from tests.placement import oracle
from tests.support.data import case_id, oracle_cases
from tests.support.scenarios import fixed, placed, ps, var

CASES = oracle_cases("partitioners")
SPLITS = [case for case in CASES if case["input"]["api"] != "lookup"]
LOOKUPS = [case for case in CASES if case["input"]["api"] == "lookup"]


def shards(api, kind, args, shape, dtype):
    variable = var("v", *shape, dtype=dtype, partitioner=oracle.partitioner(kind, **args))
    rows = oracle.place(2, [variable], {"rules": api}).to_dict()["variables"]
    return [{key: row[key] for key in ("name", "shape", "offset")} for row in rows]


@pytest.mark.parametrize("case", SPLITS, ids=case_id)
def test_gives_tensorflows_shards(case):
    if "error" in case:
        with pytest.raises(InputError):
            shards(**case["input"])
    else:
        assert shards(**case["input"]) == case["expected"]["shards"]


def is_even(case):
    rows = case["input"]["shard_rows"]
    return (
        rows
        == np.diff([shard_start(sum(rows), len(rows), i) for i in range(len(rows) + 1)]).tolist()
    )


@pytest.mark.parametrize("case", [*filter(is_even, LOOKUPS)], ids=case_id)
def test_locate_agrees_with_embedding_lookup(case):
    rows, ids = case["input"]["shard_rows"], case["input"]["ids"]
    lookup = {"ids": 1, "routing": case["input"]["kind"]}
    placement = placed([var("t", sum(rows), 2, lookup=lookup, partitioner=fixed(len(rows)))])
    if "error" in case:
        with pytest.raises(InputError, match="has no id"):
            [placement.locate("t", each) for each in ids]
        return
    expected = zip(case["expected"]["shard"], case["expected"]["row"], strict=True)
    assert [placement.locate("t", each) for each in ids] == [
        (f"t/part_{shard}", row, ps(shard % 2)) for shard, row in expected
    ]


def test_the_lookup_cases_left_out_are_those_with_uneven_shards():
    assert [("uneven" in case["id"]) for case in LOOKUPS if not is_even(case)] == [True] * 4


sizes = st.integers(1, 400)
partitioners = st.one_of(
    st.fixed_dictionaries({"kind": st.just("fixed_size"), "num_shards": st.integers(1, 9)}),
    st.fixed_dictionaries(
        {"kind": st.just("min_max_variable"), "min_slice_size": sizes, "max_partitions": sizes}
    ),
    st.fixed_dictionaries({"kind": st.just("variable_axis_size"), "max_shard_bytes": sizes}),
)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=3), partitioners, st.integers(0, 2))
def test_shards_tile_their_variable_and_are_as_many_as_real_tensorflow_makes(
    tf, shape, given, axis
):
    arguments = {**given, "axis": axis % len(shape)}
    kind = arguments.pop("kind")
    found = shards("v1", kind, arguments, shape, "float32")
    covered = np.zeros(shape, int)
    for shard in found:
        ends = np.add(shard["offset"], shard["shape"])
        covered[tuple(itertools.starmap(slice, zip(shard["offset"], ends, strict=True)))] += 1
    theirs = getattr(tf.compat.v1, f"{kind}_partitioner")(**arguments)
    assert (covered == 1).all()
    assert len(found) == np.prod(theirs(shape=tf.TensorShape(shape), dtype=tf.float32))


def test_a_partitioner_for_all_leaves_alone_what_lacks_its_axis():
    variables = [var("s"), var("b", 4), var("w", 4, 4), var("own", 4, 4, partitioner="none")]
    placement = placed(variables, placement={"partitioner": fixed(2, axis=1)})
    assert [shard.name for shard in placement.shards] == ["s", "b", "w/part_0", "w/part_1", "own"]
    assert any("without an axis 1" in each for each in placement.assumptions)


@pytest.mark.parametrize(
    "fields, settings, cause",
    [
        ({"lookup": 1, "partitioner": fixed(2, axis=1)}, {}, "only axis 0"),
        ({"partitioner": fixed(2, axis=1)}, {"rules": "v2"}, "only axis 0"),
        ({}, {"partitioner": fixed(2, axis=2)}, "no variable has an axis 2"),
        ({"partitioner": fixed(3), "device": [ps(0), ps(1)]}, {}, "2 devices for 3 shards"),
    ],
)
def test_refuses_a_split_that_tensorflow_cannot_run(fields, settings, cause):
    with pytest.raises(InputError, match=cause):
        placed([var("v", 4, 4, **fields)], placement=settings)
