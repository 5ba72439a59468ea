import pytest

import simulator
from tests.support.scenarios import scenario, var, warnings_by_code

MODEL = [var("w", 4)]


def hosts(**options):
    return [task.host for task in scenario(MODEL, **options).cluster.tasks]


def test_the_more_specific_pattern_wins_field_by_field_in_any_order():
    hardware = {
        "/job:ps/task:1": {"network": "1 Gbit/s"},
        "/job:ps": {"memory": "2 GB", "network": "40 Gbit/s"},
        "default": {"memory": "1 GB", "network": "10 Gbit/s", "cores": 4},
    }
    tasks = scenario(MODEL, workers=1, hardware=hardware).cluster.tasks
    found = [(h.network_bytes_per_s, h.memory_bytes, h.cores) for h in (t.hardware for t in tasks)]
    assert found == [(5e9, 2e9, 4), (1.25e8, 2e9, 4), (1.25e9, 1e9, 4)]


@pytest.mark.parametrize(
    "ps, workers, distinct",
    [
        (2, 2, 4),
        (["a:1", "A:2"], ["a:3", "b:1"], 2),
        (["localhost:1", "127.0.0.1:2"], ["[::1]:3", "localhost:4"], 4),
        (["[2001:db8::1]:1", "[2001:DB8:0::1]:2"], ["grpc://b:1", "b"], 2),
        (1, ["ps0:1", "ps:1"], 3),
    ],
)
def test_tasks_share_a_host_only_when_their_addresses_say_so(ps, workers, distinct):
    assert len(set(hosts(ps=ps, workers=workers))) == distinct


def test_a_shared_link_has_the_lowest_rate_of_its_tasks():
    hardware = {
        "default": {"network": "10 Gbit/s"},
        "/job:worker/task:0": {"network": "1 Gbit/s", "host": "a"},
    }
    cluster = scenario(MODEL, ps=["a:1"], workers=["b:1", "c:1"], hardware=hardware).cluster
    assert cluster.link_bytes_per_s == {"a": 1.25e8, "c": 1.25e9}


@pytest.mark.parametrize("rules, workers", [("v1", 3), ("v2", 2)])
def test_the_chief_trains_under_v1_only_and_the_evaluator_never(rules, workers):
    cluster = {"ps": 1, "chief": 1, "worker": 2, "evaluator": 1}
    config = {"cluster": cluster, "model": {"variables": MODEL}, "placement": {"rules": rules}}
    result = simulator.place(simulator.load(config)).to_dict()
    assert result["workers"] == workers
    assert result["tasks"][0]["sent_bytes"] == 16 * workers
    assert result["tasks"][-1]["received_bytes"] == 0


def test_sparse_ps_are_used_in_numeric_order_with_a_warning():
    variables = [var(name, 1) for name in "abc"]
    placement = simulator.place(scenario(variables, ps={"10": "x:1", "2": "y:1", "0": "z:1"}))
    assert [task.index for task in placement.holders] == [0, 2, 10]
    assert "0, 1, 2" in warnings_by_code(placement, "sparse_ps")[0].message


def test_resizing_keeps_the_first_tasks_and_gives_new_ones_their_own_host():
    cluster = scenario(MODEL, ps={0: "a:1", 5: "a:2"}).cluster
    assert [(t.index, t.host) for t in cluster.resized("ps", 1).ps] == [(0, "a")]
    assert [(t.index, t.host) for t in cluster.resized("ps", 3).ps][1:] == [(5, "a"), (6, "ps/6")]
