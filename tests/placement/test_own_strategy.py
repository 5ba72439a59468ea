import pickle

import numpy as np
import pytest

import simulator
import strategies
from simulator import InputError
from tests.support.scenarios import devices, placed, ps, scenario, var

MODEL = [var("a", 2), var("bb", 3)]
SOURCE = "def by_length(variables, servers):\n    return [len(v.name) % 2 for v in variables]\n"


def test_a_function_sees_the_documented_fields():
    seen = {}

    def spy(variables, servers):
        seen.update(variables=variables, servers=servers)
        return np.zeros(len(variables), np.int64)

    variables = [var("a", 2, device=ps(1)), var("b", 3, colocate_with="a"), var("c", dtype="int8")]
    options = {
        "hardware": {"/job:ps/task:0": {"network": "8 Gbit/s", "memory": 1000}},
        "transport": "ideal",
        "workload": {"optimizer": "momentum"},
    }
    assert placed(variables, spy, workers=3, **options).strategy == "spy"
    a, b, c = seen["variables"]
    assert (b.name, b.shape, b.dtype, b.bytes, b.stored_bytes) == ("b", (3,), "float32", 12, 24)
    assert [(v.traffic_bytes, v.pinned) for v in (a, b, c)] == [(48, 1), (72, 1), (3, None)]
    assert a.group == b.group != c.group
    found = [(s.index, s.bytes_per_s, s.memory_bytes) for s in seen["servers"]]
    assert found == [(0, 1e9, 1000), (1, None, None)]


def test_a_file_called_strategies_does_not_shadow_the_package(tmp_path):
    (tmp_path / "strategies.py").write_text(f"from strategies import greedy\n{SOURCE}")
    placement = placed(MODEL, f"{tmp_path}/strategies.py:by_length")
    assert devices(placement) == {"a": ps(1), "bb": ps(0)}


def test_an_installed_package_adds_a_name(tmp_path, monkeypatch):
    (tmp_path / "their_module.py").write_text(SOURCE)
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[placesim.strategies]\ntheirs = their_module:by_length\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    placement = simulator.place(scenario(MODEL, placement={"strategy": "theirs"}))
    assert (placement.strategy, devices(placement)) == ("theirs", {"a": ps(1), "bb": ps(0)})


def test_a_config_cannot_name_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{SOURCE}")
    with pytest.raises(InputError, match="never runs code"):
        scenario(MODEL, placement={"strategy": f"{tmp_path}/mine.py:by_length"})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "answer, cause",
    [
        (None, "not a list"),
        ([0], "1 answers for 2 variables"),
        ([0, 2], "sent 'bb' to 2"),
        ([-1, 0], "sent 'a' to -1"),
        ([0, 0.5], "sent 'bb' to 0.5"),
    ],
)
def test_a_wrong_answer_is_explained(answer, cause):
    with pytest.raises(InputError, match=cause):
        placed(MODEL, lambda variables, servers: answer)


@pytest.mark.parametrize(
    "source, function, cause",
    [
        (SOURCE, "by_lenght", "Did you mean 'by_length'"),
        ("def f(v, s):\n    return 1 / 0\n", "f", r"mine\.py:2: .*ZeroDivisionError"),
        ("\ndef f(:\n", "f", r"mine\.py:2: .*SyntaxError"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, source, function, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        placed(MODEL, f"{tmp_path}/mine.py:{function}")


PLANNER = """\
import strategies

@strategies.Planner
def halves(request):
    return [[1, 0] if 2 in request.shard_counts.get(index, ()) else 0
            for index in range(len(request.variables))]
"""


def test_a_planner_in_a_file_splits(tmp_path):
    (tmp_path / "mine.py").write_text(PLANNER)
    placement = placed([var("w", 5), var("scalar")], f"{tmp_path}/mine.py:halves")
    assert devices(placement) == {"w/part_0": ps(1), "w/part_1": ps(0), "scalar": ps(0)}
    assert (placement.strategy, placement.partitioner) == ("halves", "auto")
    assert pickle.loads(pickle.dumps(placement)).holders == placement.holders


def test_a_planner_sees_what_each_shard_would_take():
    def spy(request):
        seen.extend(request.shards(0, 2))
        return [0]

    seen = []
    placed([var("w", 5)], strategies.Planner(spy), workers=3)
    assert [(v.name, v.bytes, v.traffic_bytes) for v in seen] == [
        ("w/part_0", 12, 72),
        ("w/part_1", 8, 48),
    ]


def test_a_plain_function_can_stay_near_an_old_plan():
    def stay(variables, servers):
        return [len(servers) - 1 if v.previous is None else v.previous for v in variables]

    old = placed(MODEL, lambda variables, servers: [1, 0])
    new = simulator.place(scenario([var("new", 1), *MODEL], ps=3), stay, old)
    assert devices(new) == {"new": ps(2), "a": ps(1), "bb": ps(0)}


@pytest.mark.parametrize(
    "answer, partitioner, cause",
    [
        ([[0, 1, 0], 0], "auto", "split 'a' into 3 shards, but it may have 1 to 2"),
        ([[], 0], "auto", "split 'a' into 0 shards"),
        ([[0, 1], 0], "none", "must stay whole"),
        ([[0, 2], 0], "auto", "sent 'a' to 2"),
    ],
)
def test_a_wrong_split_is_explained(answer, partitioner, cause):
    planner = strategies.Planner(lambda request: answer)
    with pytest.raises(InputError, match=cause):
        placed(MODEL, planner, placement={"partitioner": partitioner})
