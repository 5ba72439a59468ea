import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator.model.lookup import Lookup
from simulator.step.usage import Usages
from tests.support.scenarios import scenario


def by_every_row(lookup, num_rows, num_shards):
    chance = np.arange(1.0, num_rows + 1) ** -lookup.zipf
    chance /= chance.sum()
    fetches = 1 - (1 - chance) ** lookup.ids if lookup.dedup else lookup.ids * chance
    if lookup.routing == "mod":
        return [fetches[shard::num_shards].sum() for shard in range(num_shards)]
    return [part.sum() for part in np.array_split(fetches, num_shards)]


@given(
    lookup=st.builds(
        Lookup,
        ids=st.sampled_from([1, 64, 4096, 500_000]),
        zipf=st.sampled_from([0, 0.3, 1.0, 1.1, 2.5]),
        routing=st.sampled_from(["div", "mod"]),
        dedup=st.booleans(),
    ),
    num_rows=st.sampled_from([1, 2, 13, 1024, 1025, 5000, 300_007]),
    num_shards=st.sampled_from([1, 2, 7, 64, 500]),
)
def test_expected_rows_equal_the_sum_over_every_row(lookup, num_rows, num_shards):
    num_shards = min(num_shards, num_rows)
    assert lookup.expected_rows(num_rows, num_shards) == pytest.approx(
        by_every_row(lookup, num_rows, num_shards), rel=1e-3, abs=1e-7
    )


@given(st.integers(1, 60), st.integers(1, 60))
def test_div_routing_inverts_the_even_split(num_rows, num_shards):
    parts = np.array_split(np.arange(num_rows), min(num_shards, num_rows))
    shards, rows = Lookup(1).route(np.arange(num_rows), num_rows, len(parts))
    assert [parts[shard][row] for shard, row in zip(shards, rows, strict=True)] == [
        *range(num_rows)
    ]


@pytest.mark.parametrize(
    "name, parameters",
    [
        ("resnet50", 25_636_712),
        ("vgg16", 138_357_544),
        ("inception_v3", 23_851_784),
        ("mobilenet_v2", 3_538_984),
    ],
)
def test_bundled_models_have_the_parameter_counts_that_keras_publishes(name, parameters):
    assert sum(variable.bytes for variable in scenario(name).model.variables) == 4 * parameters


def test_the_bundled_dlrm_moves_rows_and_not_tables():
    placement = simulator.place(scenario("dlrm_criteo_terabyte", ps=1, workers=1))
    tables = [shard for shard in placement.shards if shard.variable.lookup]
    usages = Usages(placement.scenario)
    assert [usages.traffic(shard).pull_bytes for shard in tables] == [2048 * 128 * 4] * 26
