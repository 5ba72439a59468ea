import subprocess
import sys
from types import SimpleNamespace

import pytest

from strategies import GreedyLoadBalancingStrategy, RandomStrategy, byte_size_load_fn
from tests.support.data import case_id, oracle_cases

CASES = [
    case
    for case in oracle_cases("placement")
    if case["input"]["strategy"]["kind"] == "random" and "expected" in case
]


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_random_answers_as_the_original_did(case):
    strategy = RandomStrategy(case["input"]["num_ps"], case["input"]["strategy"]["seed"])
    calls = case["expected"]["strategy_calls"]
    assert [[name, strategy(SimpleNamespace(name=name))] for name, _ in calls] == calls


def test_random_takes_any_name():
    assert RandomStrategy(2, seed=0)(SimpleNamespace(name="A unicode \u018e string \xf1")) == 1


def tasks_in_real_setter(tf, strategy, specs, resource):
    v1 = tf.compat.v1
    setter = v1.train.replica_device_setter(ps_tasks=2, ps_strategy=strategy)
    with tf.Graph().as_default(), v1.device(setter):
        made = [v1.Variable(tf.zeros(*spec), use_resource=resource) for spec in specs]
    return [tf.DeviceSpec.from_string(variable.device).task for variable in made]


@pytest.mark.parametrize("resource", [False, True])
def test_greedy_sees_sizes_inside_tensorflows_setter(tf, resource):
    # 16, 8, 16, 8, 0 and 32 bytes
    specs = [([2, 2],), ([2, 1],), ([2], "float64"), ([], "int64"), ([0],), ([4], "string"), ([],)]
    strategy = GreedyLoadBalancingStrategy(2, byte_size_load_fn)
    assert tasks_in_real_setter(tf, strategy, specs, resource) == [0, 1, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("resource", [False, True])
def test_random_works_inside_tensorflows_setter(tf, resource):
    [case] = [case for case in CASES if case["id"] == "seed_random_basic"]
    strategy = RandomStrategy(2, seed=case["input"]["strategy"]["seed"])
    expected = [task for _, task in case["expected"]["strategy_calls"]]
    assert tasks_in_real_setter(tf, strategy, [([2],)] * 4, resource) == expected


def test_an_op_of_unknown_size_is_refused(tf):
    with tf.Graph().as_default():
        with pytest.raises(ValueError, match="open shape"):
            byte_size_load_fn(tf.compat.v1.placeholder("float32", [None, 2]).op)
        with pytest.raises(ValueError, match="single output"):
            byte_size_load_fn(tf.no_op())


def test_the_package_stands_alone():
    code = "import strategies, sys; print({'simulator', 'ray', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
