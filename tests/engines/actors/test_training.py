"""The actors' own classes, called directly, so that many placements can be tried quickly."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.engines.actors.meter import Meter, add_up
from simulator.engines.actors.packing import pack_model, pack_training, region_of
from simulator.engines.actors.regions import assemble
from simulator.engines.actors.server import ParameterServer
from simulator.engines.actors.trainer import Replies, Role, Trainer
from simulator.engines.step import describe_step
from simulator.kernels.optimizer_spec import DEFAULT_SETTINGS
from tests.engines.actors.reference import assert_same_weights, numpy_loop, placed, split, traffic


def train(placement, scale=1.0):
    """Returns the server, and each task's tally."""
    step = describe_step(placement)
    model, training = pack_model(step), pack_training(step, scale)
    server, meter, requests = ParameterServer(), Meter(training.warmup), []
    server.load(dict(enumerate(model.bundles)), training)
    roles = [Role(i, w.device, 1, np.zeros(step.total_steps)) for i, w in enumerate(step.workers)]
    trainers = [Trainer(role, model, training, meter, requests.append) for role in roles]
    for waits in zip(*(trainer.train() for trainer in trainers), strict=True):
        if isinstance(waits[0], Replies):
            for reply in server.exchange(0, requests):
                trainers[reply.worker].deliver(reply)
            requests.clear()
    return server, add_up([server.tallies(), meter.close()])


def final_weights(placement, server):
    values = {(part.variable, part.shard): array for part, array in server.weights()}
    return [
        assemble(
            variable.shape,
            np.dtype(variable.dtype),
            [(region_of(s), values[i, s.index]) for s in placement.shards if s.position == i],
        )
        for i, variable in enumerate(placement.scenario.model.variables)
    ]


@st.composite
def models(draw, lookups):
    variables = []
    for index in range(draw(st.integers(1, 4))):
        shape = draw(st.lists(st.integers(1, 7), max_size=3))
        variable = {"name": f"v{index}", "shape": shape, "trainable": draw(st.booleans())}
        variable["dtype"] = draw(st.sampled_from(["float32", "float64"]))
        if shape and lookups and draw(st.booleans()):
            variable["lookup"] = {
                "ids": draw(st.integers(1, 9)),
                "zipf": draw(st.sampled_from([0, 1, 1.5])),
                "routing": draw(st.sampled_from(["div", "mod"])),
                "dedup": draw(st.booleans()),
            }
        if shape:
            axis = 0 if "lookup" in variable else draw(st.integers(0, len(shape) - 1))
            variable["partitioner"] = split(draw(st.integers(1, shape[axis])), axis)
        if draw(st.integers(0, 4)) == 0:
            variable["device"] = "/job:worker/task:0"
        variables.append(variable)
    return variables


SETTINGS = st.fixed_dictionaries(
    {
        "ps": st.integers(1, 4),
        "workers": st.integers(1, 3),
        "placement": st.sampled_from(
            [{"strategy": s} for s in ("round_robin", "random", "greedy")]
        ),
        "schedule": st.sampled_from(["phased", "overlapped"]),
        "compute": st.just("1 us"),
        "seed": st.integers(0, 9),
    }
)


@given(models(lookups=True), SETTINGS)
def test_sync_weights_are_the_numpy_loops_however_they_are_split_and_placed(variables, settings):
    placement = placed(variables, gradient="(x + 1) * x", **settings)
    expected = numpy_loop(placement, lambda x: (x + 1) * x)
    assert_same_weights(final_weights(placement, train(placement)[0]), expected)


@given(models(lookups=False), SETTINGS, st.sampled_from(["sync", "async"]), st.floats(0.01, 1))
def test_dense_bytes_are_the_plans_exactly_at_any_scale(variables, settings, mode, scale):
    placement = placed(variables, mode=mode, **settings)
    _, tallies = train(placement, scale)
    counted = {d: (t.sent_bytes / 3, t.received_bytes / 3) for d, t in tallies.items()}
    assert {d: counted.get(d, (0, 0)) for d in traffic(placement)} == traffic(placement)


@pytest.mark.parametrize("optimizer", DEFAULT_SETTINGS)
def test_each_optimizer_trains_dense_and_looked_up_shards(optimizer):
    # With so few and such skewed ids, the last shards of the table are often sent no row.
    table = {
        "name": "t",
        "shape": [40, 3],
        "lookup": {"ids": 5, "zipf": 2},
        "partitioner": split(4),
    }
    dense = {"name": "w", "shape": [6, 5], "partitioner": split(2, axis=1)}
    placement = placed([table, dense], ps=3, workers=3, optimizer=optimizer, gradient="x + 1")
    expected = numpy_loop(placement, lambda x: x + 1)
    assert_same_weights(final_weights(placement, train(placement)[0]), expected)


@pytest.mark.parametrize(
    "shape, extra",
    [
        ([3, 100_000], {"partitioner": split(3)}),
        ([2, 150_000], {"partitioner": split(2, axis=1)}),
        ([9_000, 8], {"partitioner": split(7), "lookup": {"ids": 1, "routing": "mod"}}),
    ],
)
def test_first_values_are_the_documented_ones_beyond_one_cycle(shape, extra):
    placement = placed([{"name": "w", "shape": shape, "trainable": False, **extra}])
    found, expected = final_weights(placement, train(placement)[0]), numpy_loop(placement)
    np.testing.assert_array_equal(found[0], expected[0])


def test_narrow_floats_are_summed_without_stalling():
    # In bfloat16, 256 + 1 is 256.
    variables = [{"name": "w", "shape": [4], "dtype": "bfloat16", "init": 1.0}]
    sgd = {"name": "sgd", "learning_rate": 0.5}
    server, _ = train(placed(variables, ps=1, workers=512, optimizer=sgd, steps=1, warmup=0))
    assert server.weights_sum() == 4 * 0.5


@pytest.mark.parametrize("routing", ["div", "mod"])
@pytest.mark.parametrize("dedup", [False, True])
@pytest.mark.parametrize("zipf", [0, 1.1])
def test_counted_lookup_bytes_are_within_three_percent_of_the_plans(routing, dedup, zipf):
    lookup = {"ids": 8192, "zipf": zipf, "routing": routing, "dedup": dedup}
    table = {"name": "t", "shape": [20_000, 4], "lookup": lookup, "partitioner": split(3)}
    placement = placed([table], ps=3, workers=4, steps=20)
    _, tallies = train(placement)
    for device, expected in traffic(placement).items():
        counted = tallies[device].sent_bytes / 20, tallies[device].received_bytes / 20
        assert counted == pytest.approx(expected, rel=0.03)


TABLES = [
    {"name": f"t{i}", "shape": [10**i, 16], "lookup": lookup, "partitioner": split(i)}
    for i in range(2, 7)
    for lookup in [{"ids": 20_000, "zipf": 1.05, "dedup": i % 2 == 0}]
]
# A step fetches less than one row of each of these, once they are scaled.
TABLES += [
    {"name": f"s{i}", "shape": [i + 3, 512], "lookup": {"ids": 99, "dedup": True}}
    for i in range(12)
]


@pytest.mark.parametrize("model, scale", [(TABLES, 0.02), ("resnet50", 0.001)])
def test_scaling_keeps_each_share_of_the_bytes_that_really_move(model, scale):
    placement = placed(model, ps=4, placement={"strategy": "greedy"}, steps=10)
    _, tallies = train(placement, scale)
    moved = np.array([tallies[load.task.device].moved_bytes for load in placement.ps_loads])
    planned = np.array([load.traffic_bytes for load in placement.ps_loads])
    assert moved / moved.sum() == pytest.approx(planned / planned.sum(), rel=0.02)
    assert moved.sum() / 10 == pytest.approx(planned.sum() * scale, rel=0.05)


def test_staleness_counts_the_updates_between_a_pull_and_its_push():
    # Three workers that pull together and push in turn are 0, 1 and 2 updates behind.
    _, tallies = train(placed([{"name": "w", "shape": [4]}], ps=1, workers=3, mode="async"))
    assert tallies["/job:ps/task:0"].staleness == Counter({0: 3, 1: 3, 2: 3})
