"""The variables that an optimizer adds, beside those that real Keras makes."""

import json

import pytest

import simulator
from simulator import DeviceSpec
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.rules import RULES
from simulator.rules.v2 import ParameterServerStrategyRules
from tests.kernels.keras_optimizers import KERAS_SPECS, in_keras
from tests.support.data import ROOT
from tests.support.scenarios import placed, ps, scenario, var

LEGACY_SPECS = [
    *map(OptimizerSpec, ["sgd", "momentum", "adagrad", "rmsprop", "adam", "ftrl"]),
    OptimizerSpec("rmsprop", (("centered", True), ("momentum", 0.5))),
]
RECORDS = ROOT / "benchmarks/keras_rig/runs"


def added(placement, *roles):
    return [row for row in placement.variables if row.role in roles]


@pytest.mark.slow
@pytest.mark.parametrize("spec", [*KERAS_SPECS, *LEGACY_SPECS], ids=str)
def test_names_and_order_are_those_that_keras_creates(spec):
    import tensorflow as tf

    weights, made = [tf.Variable(tf.ones([3]), name=name) for name in "ab"], []

    def record(create, **options):
        made.append(create(**options))
        return made[-1]

    with tf.variable_creator_scope(record):
        in_keras(spec).apply_gradients([(tf.ones([3]), each) for each in weights])
    real = [(each.name.removesuffix(":0"), each.dtype.name) for each in made]
    if spec.api == "legacy":  # its names begin with a name scope that varies from call to call
        real = [(name.removeprefix(f"{spec.class_name}/"), dtype) for name, dtype in real]
    placement = placed(
        [var("a", 3), var("b", 3)],
        placement={"rules": "v2"},
        workload={"optimizer": spec.to_dict()},
    )
    ours = [(row.name, row.dtype) for row in added(placement, "optimizer", "slot")]
    # Keras's own slots are named after the optimizer only inside a tf.function.
    assert [(name.removeprefix(f"{spec.class_name}/"), dtype) for name, dtype in ours] == [
        (name.removeprefix(f"{spec.class_name}/"), dtype) for name, dtype in real
    ]


@pytest.mark.parametrize(
    "name",
    ["history_ranker-adagrad-3ps3w-fixed", "mlp-adam-2ps3w-min", "one_table-ftrl-1ps1w-fast"],
)
def test_keras_slots_and_the_counter_are_where_a_real_cluster_put_them(name):
    record = json.loads((RECORDS / f"{name}.json").read_text())
    real = {
        part: {row["name"]: ps(DeviceSpec.from_string(row["device"]).task) for row in rows}
        for part, rows in record["placed"].items()
    }
    num_ps = len(record["job"]["cluster"]["ps"])
    first_turn = int(next(iter(real["variables"].values()))[-1])
    counters = [var(f"counter_{i}", dtype="int64") for i in range(first_turn)]
    shards = [var(row["name"], *row["shape"]) for row in record["placed"]["variables"]]
    optimizer = {"name": record["job"]["optimizer"].lower(), "api": "keras"}
    placement = placed(
        [*counters, *shards],
        ps=num_ps,
        placement={"rules": "v2"},
        workload={"optimizer": optimizer},
    )
    ours = {row.name: row.device for row in added(placement, "optimizer", "slot")}
    del ours["learning_rate"]  # Keras leaves it out of the optimizer's variables
    assert ours == real["optimizer"]


def test_each_variable_gets_its_own_optimizers_slots():
    variables = [
        var("table", 10, optimizer="adagrad"),
        var("w", 10),
        var("frozen", 10, trainable=False, optimizer="ftrl"),
        var("lion", 10, optimizer={"name": "adam", "slots": 1}),
    ]
    placement = placed(variables, ps=1, workload={"optimizer": "momentum"})
    assert [row.name for row in added(placement, "slot")] == [
        "table/Adagrad",
        "w/Momentum",
        "lion/Adam",
    ]
    assert placement.loads[0].stored_bytes == sum(row.bytes for row in placement.variables) == 288


def test_listed_counters_stand_in_for_the_rules_own():
    variables = [var("w", 4), var("iteration", dtype="int64", role="optimizer")]
    placement = placed(variables, placement={"rules": "v2"}, workload={"optimizer": "adamw"})
    assert [row.name for row in placement.variables] == ["w", "iteration", "AdamW/m/w", "AdamW/v/w"]


def test_a_new_rule_set_is_one_class(monkeypatch):
    class SplitsAnyAxis(ParameterServerStrategyRules):
        name = "v3"
        splits_any_axis = True

    monkeypatch.setitem(RULES, "v3", SplitsAnyAxis())
    by_columns = {"name": "fixed", "num_shards": 2, "axis": 1}
    v2 = scenario([var("w", 4, 6, partitioner=by_columns)], placement={"rules": "v2"})
    with pytest.raises(simulator.InputError, match="only axis 0"):
        simulator.place(v2)
    assert [row.shape for row in simulator.place(v2.vary(rules="v3")).variables] == [(4, 3)] * 2
