"""The model against SimGrid's recorded answers, real TensorFlow's, and a plain solver."""

import json
import random

import pytest
from pytest import approx

import simulator
from benchmarks import accuracy, ranges, simgrid_cases
from tests.engines.flow.jobs import predicted, worker
from tests.engines.flow.solver import finish_times_s
from tests.support.scenarios import ps

SIMGRID = json.loads(simgrid_cases.RECORDED.read_text())


def shape(row):
    case = row["case"]
    return f"{len(case['ps'])}ps-{len(case['workers'])}w-{case['mode']}" + "-racks" * (
        "racks" in case
    )


@pytest.mark.parametrize("row", SIMGRID, ids=shape)
def test_ideal_is_within_a_percent_of_simgrid(row):
    scenario = simulator.load(simgrid_cases.to_config(row["case"]))
    timing = simulator.predict(simulator.place(scenario)).timing
    assert (timing.step_s, timing.total_s) == approx((row["step_s"], row["total_s"]), rel=0.01)


@pytest.mark.parametrize("folder", ["runs", "held_out", "racks"])
@pytest.mark.slow
def test_default_settings_meet_the_accuracy_targets_on_real_tensorflow(folder):
    rows = accuracy.compare(folder, "grpc")
    assert accuracy.meets_targets(rows), accuracy.summary(rows)
    assert ranges.held_share(ranges.rig_rates([folder])) >= 0.9


@pytest.mark.parametrize("seed", range(25))
def test_pulls_end_when_progressive_filling_says(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 9) for _ in range(rng.randint(1, 6))]
    servers, workers = map(
        list, (map(ps, range(len(sizes))), map(worker, range(rng.randint(1, 7))))
    )
    capacity = {device: rng.randint(1, 20) for device in servers + workers}
    flows = {(s, w): size for s, size in zip(servers, sizes, strict=True) for w in workers}
    ends_s = finish_times_s(flows, capacity)

    hardware = {device: {"network": f"{rate} MB/s"} for device, rate in capacity.items()}
    result = predicted(sizes, len(workers), hardware=hardware, warmup=0, steps=1)
    pulled_s = {span.device: span.end_s for span in result.timeline if span.phase == "pull"}
    assert pulled_s == approx({w: max(ends_s[s, w] for s in servers) for w in workers})
