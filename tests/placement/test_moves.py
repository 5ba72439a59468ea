from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from benchmarks.planner import scenario_of
from simulator.placement.moves import moves_between
from tests.placement.generated import placements, variables
from tests.support.scenarios import fixed, placed, ps, var


def device_of_each_element(placement, variable):
    found = np.empty(variable.shape, object)
    for index in placement.shard_indices(variable.name):
        shard = placement.shards[index]
        region = tuple(map(slice, shard.offset, np.add(shard.offset, shard.shape)))
        found[region] = placement.holders[index].device
    for row in range(variable.shape[0]) if variable.lookup else ():
        found[row] = placement.locate(variable.name, row).device
    return found.ravel()


@given(st.data())
def test_the_bytes_that_move_are_those_counted_element_by_element(data):
    model = data.draw(variables())
    old, new = (data.draw(placements(model)) for _ in "12")
    old_rows, new_rows = ({row.name: row for row in each.variables} for each in (old, new))
    slots = min(len(each.scenario.workload.optimizer.slot_names) for each in (old, new))
    expected = Counter()
    for variable in new.scenario.model.variables:
        ends = (device_of_each_element(each, variable) for each in (old, new))
        for pair in zip(*ends, strict=True):
            expected[pair] += np.dtype(variable.dtype).itemsize * (1 + slots * variable.trainable)
    for name, row in new_rows.items():
        if row.role == "optimizer" and name in old_rows:
            expected[old_rows[name].device, row.device] += row.bytes
    moved = moves_between(old, new)
    assert moved.transfers == {(a, b): size for (a, b), size in expected.items() if a != b}


def test_a_changed_variable_is_dropped_and_added_but_not_moved():
    old = placed([var("gone", 10), var("grown", 5), var("kept", 4, partitioner=fixed(2))])
    case = old.scenario.vary(model={"variables": [var("kept", 4), var("grown", 6)]})
    assert simulator.place(case, previous=old).to_dict()["moved"] == {
        "bytes": 8,
        "share": 0.5,
        "added_bytes": 24,
        "removed_bytes": 60,
        "transfers": [{"from": ps(1), "to": ps(0), "bytes": 8}],
    }


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["ideal", "grpc"])
@pytest.mark.parametrize("rules", ["v1", "v2"])
@pytest.mark.parametrize("network", ["10 Gbit/s", None])
def test_bert_goes_from_8_to_9_ps_and_stays_near(transport, rules, network):
    case = scenario_of("bert_base_uncased", 8, transport, network=network).vary(rules=rules)
    new = simulator.place(case.vary(ps=9), "balanced", simulator.place(case, "balanced"))
    assert new.moved.share <= 2 / 9
    assert new.imbalance["traffic"] <= 1.05


@pytest.mark.parametrize("model", ["resnet50", "vgg16", "gpt2"])
def test_a_plan_that_is_still_good_stays_as_it_is(model):
    case = scenario_of(model, 6)
    old = simulator.place(case, "balanced")
    assert simulator.place(case.vary(workers=3), "balanced", old).moved.bytes == 0


def test_losing_a_ps_moves_little_more_than_it_held():
    case = scenario_of("resnet50", 8)
    new = simulator.place(case.vary(ps=7), "balanced", simulator.place(case, "balanced"))
    assert new.moved.share <= 2 / 8
    assert new.imbalance["traffic"] <= 1.05


@pytest.mark.slow
def test_memory_comes_before_staying_near():
    case = scenario_of("resnet50", 4)
    smaller = case.vary({"hardware./job:ps/task:0.memory": "100 MiB"})
    assert simulator.place(smaller, "balanced", simulator.place(case, "balanced")).fits


@pytest.mark.parametrize("routing", ["div", "mod"])
@pytest.mark.parametrize("rows, num_shards", [(130, 4), (130, 6), (70, 3)])
def test_a_table_that_grew_or_shrank_moves_only_the_rows_that_both_have(routing, rows, num_shards):
    def table(rows, num_shards):
        lookup = {"ids": 9, "routing": routing}
        return placed([var("t", rows, 2, lookup=lookup, partitioner=fixed(num_shards))], ps=4)

    old, new = table(100, 4), table(rows, num_shards)
    ends = [tuple(p.locate("t", row).device for p in (old, new)) for row in range(min(rows, 100))]
    moved = moves_between(old, new)
    assert moved.transfers == {(a, b): 8 * n for (a, b), n in Counter(ends).items() if a != b}
    assert (moved.added_bytes, moved.removed_bytes) == (
        8 * max(rows - 100, 0),
        8 * max(100 - rows, 0),
    )


def test_a_table_that_grew_a_little_stays_where_it_was():
    def plan(rows, previous=None):
        model = [var("t", rows, 64, lookup=9000), var("w", 10**5)]
        return simulator.place(scenario_of({"variables": model}, 4), "balanced", previous)

    moved = plan(102_000, plan(100_000)).moved
    assert moved.added_bytes == 2000 * 256
    assert moved.share < 0.2
