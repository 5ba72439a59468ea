"""Summaries of real ids against direct counts of the same data."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from simulator import InputError
from simulator.model.lookup import Lookup
from simulator.model.summarize import summarize_batches
from simulator.model.summary import read_summary
from tests.model.id_shapes import (
    ROWS,
    SHAPES,
    by_shard,
    chance_by_row,
    make,
    mean_by_row,
    power_law,
    shuffled_batches,
    summarized,
)

EXAMPLES = 32_768


@cache
def shape_and_summary(shape):
    examples = make(shape, EXAMPLES)
    return examples, summarized(examples)


def assert_close(lookup, batches, shard_counts, rows=ROWS, rel=0.03):
    for unique in (False, True):
        assert_shards(lookup, unique, mean_by_row(batches, unique, rows), shard_counts, rel)


def assert_shards(lookup, unique, by_row, shard_counts, rel=0.03):
    for routing in ("div", "mod"):
        for shards in shard_counts:
            found = replace(lookup, routing=routing).expected_rows(
                len(by_row), shards, unique=unique
            )
            direct = by_shard(by_row, shards, routing)
            np.testing.assert_allclose(found, direct, rel, 1e-6, err_msg=f"{routing} {shards}")


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shard_is_within_three_percent_of_shuffled_batches(shape):
    examples, summary = shape_and_summary(shape)
    batches = list(shuffled_batches(examples, 1024, epochs=2))
    assert_close(Lookup(len(batches[0]), summary=summary), batches, [1, 2, 3, 10, 16])


@pytest.mark.parametrize("shape", SHAPES)
def test_so_are_many_shards_at_any_batch_size(shape):
    """Here a count of batches would be noisier than 3%, so the mean is worked out row by row."""
    examples, summary = shape_and_summary(shape)
    for batch_size in (16, 1024, 16_384):
        lookup = Lookup(batch_size * examples.shape[1], summary=summary)
        assert_shards(lookup, True, chance_by_row(examples, batch_size), [37, 64, 100, 256])


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape, shards", [("uniform", 77), ("crowded", 150), ("padded", 1000), ("repeated", 1000)]
)
def test_so_is_any_split_that_it_was_made_for(shape, shards):
    examples = make(shape, EXAMPLES)
    lookup = Lookup(1024 * examples.shape[1], summary=summarized(examples, shards=shards))
    by_row = mean_by_row([examples.ravel()], False) * 1024 / EXAMPLES
    assert_shards(lookup, False, by_row, [shards])
    assert_shards(lookup, True, chance_by_row(examples, 1024), [shards])


def test_a_frequent_row_does_not_distort_the_rare_rows_of_its_narrow_shard():
    examples = make("log_normal", 262_144)
    lookup = Lookup(32_768 * examples.shape[1], summary=summarized(examples, shards=1000))
    assert_shards(lookup, True, chance_by_row(examples, 32_768), [1000])


def test_a_small_vocabulary_holds_for_splits_that_were_not_checked():
    examples = np.random.default_rng(0).permutation(6000)[make("hashed", EXAMPLES) % 6000]
    lookup = Lookup(4096, summary=summarized(examples, 6000))
    assert_shards(lookup, True, chance_by_row(examples, 1024)[:6000], [77, 150, 333])


@pytest.mark.parametrize("joined", [1, 4])
def test_batches_keep_the_repeats_of_their_order_also_in_a_larger_step(joined):
    random = np.random.default_rng(0)
    sessions = np.repeat(make("hashed", 4000)[:, 0], random.geometric(1 / 30, 4000))
    batches = sessions[: 200 * 512].reshape(200, 512)
    summary = summarize_batches(batches, ROWS, 512)
    assert summary.ids_per_example == 1
    steps = [
        step for _ in range(40) for step in random.permutation(batches).reshape(-1, 512 * joined)
    ]
    assert_close(Lookup(512 * joined, summary=summary), steps, [1, 2, 5, 16])


def test_a_step_of_twice_the_sample_is_extrapolated():
    summary = summarized(make("uniform", 20_000))
    (distinct,) = Lookup(80_000, summary=summary).expected_rows(ROWS, 1, unique=True)
    assert distinct == pytest.approx(ROWS * -np.expm1(-80_000 / ROWS), rel=0.03)


@pytest.mark.parametrize("examples", [[[0]], [[0], [0]], [[4, 4]], [[0], [1], [2], [2]]])
def test_the_smallest_samples_are_counted_exactly(examples):
    lookup = Lookup(len(examples[0]), summary=summarized(np.array(examples), 5))
    assert_close(lookup, examples, [1, 2, 5], rows=5, rel=0.02)
    assert set(lookup.draw(np.random.default_rng(0), 5)) <= set(np.ravel(examples))


def test_a_summary_does_not_grow_with_the_data():
    small, large = (len(summarized(make("hashed", n)).packed) for n in (50_000, 500_000))
    assert large < 1.5 * small < 48_000


@pytest.mark.parametrize("routing", ["div", "mod"])
@pytest.mark.parametrize("shape", ["padded", "newest_hottest", "multiples_of_ten", "crowded"])
def test_draws_average_to_the_direct_count(shape, routing):
    examples, summary = shape_and_summary(shape)
    batches = list(shuffled_batches(examples, 2048))
    lookup, random = (
        Lookup(len(batches[0]), routing=routing, summary=summary),
        np.random.default_rng(0),
    )
    drawn = [lookup.draw(random, ROWS, 4) for _ in range(40)]
    assert {len(each) for each in drawn} == {lookup.ids}
    for unique in (False, True):
        found, direct = (by_shard(mean_by_row(b, unique), 4, routing) for b in (drawn, batches))
        assert found == pytest.approx(direct, rel=0.03, abs=2)


@pytest.mark.parametrize("routing", ["div", "mod"])
@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_resized_table_keeps_each_shards_share(routing, factor):
    examples, summary = shape_and_summary("newest_hottest")
    lookup, rows = Lookup(examples.size, routing=routing, summary=summary), int(ROWS * factor)
    direct = by_shard(mean_by_row([examples.ravel()], False), 5, routing)
    assert lookup.expected_rows(rows, 5) == pytest.approx(direct, rel=0.03)
    drawn = mean_by_row([lookup.draw(np.random.default_rng(0), rows, 5)], False, rows)
    assert len(drawn) == rows
    assert by_shard(drawn, 5, routing) == pytest.approx(direct, rel=0.05)


def test_resizing_a_hashed_table_loses_the_positions():
    lookup = Lookup(1000, hashed=True, summary=shape_and_summary("oldest_hottest")[1])
    assert lookup.expected_rows(ROWS, 4)[0] > 800
    assert lookup.expected_rows(4 * ROWS, 4) == pytest.approx([250] * 4)


def test_hashed_skew_counts_for_repeats_and_not_for_positions():
    lookup, random = Lookup(4096, 1.1, hashed=True), np.random.default_rng(0)
    direct = np.mean([len(set(ids)) for ids in power_law(random, (50, 4096), 1.1)])
    assert lookup.expected_rows(ROWS, 4, unique=True) == pytest.approx([direct / 4] * 4, rel=0.01)
    drawn = mean_by_row([lookup.draw(random, ROWS) for _ in range(50)], True)
    assert by_shard(drawn, 4, "div") == pytest.approx([direct / 4] * 4, rel=0.02)


@pytest.mark.parametrize("shape", SHAPES)
def test_only_padding_is_taken_for_padding(shape):
    assert shape_and_summary(shape)[1].padding_row() == (0 if shape == "padded" else None)


def test_without_padding_it_is_the_summary_of_the_other_ids():
    examples, summary = shape_and_summary("padded")
    batches = [batch[batch > 0] for batch in shuffled_batches(examples, 1024)]
    ids = round(np.mean([len(each) for each in batches]))
    assert_close(Lookup(ids, summary=summary.without(0)), batches, [1, 3, 8])


@pytest.mark.parametrize(
    "key, edit, cause",
    [
        ("packed", lambda text: text[:-8], "cut short or changed"),
        ("packed", lambda text: text[:500] + text[504:], "cut short or changed"),
        ("packed", lambda text: "", "cut short or changed"),
        ("rows", lambda rows: rows * 2, "'rows' only shows"),
    ],
)
def test_an_edited_summary_is_refused(key, edit, cause):
    written = shape_and_summary("uniform")[1].to_dict()
    with pytest.raises(InputError, match=cause):
        read_summary(written | {key: edit(written[key])})
