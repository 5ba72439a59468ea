"""The model against SimGrid's recorded answers, real TensorFlow's, and a plain solver."""

import json
import random

import pytest
from pytest import approx

import simulator
from benchmarks import accuracy, simgrid_cases
from tests.engines.flow.jobs import predicted, worker
from tests.support.scenarios import ps

SIMGRID = json.loads(simgrid_cases.RECORDED.read_text())


def shape(row):
    case = row["case"]
    return f"{len(case['ps'])}ps-{len(case['workers'])}w-{case['mode']}"


@pytest.mark.parametrize("row", SIMGRID, ids=shape)
def test_ideal_is_within_a_percent_of_simgrid(row):
    scenario = simulator.load(simgrid_cases.to_config(row["case"]))
    timing = simulator.predict(simulator.place(scenario)).timing
    assert (timing.step_s, timing.total_s) == approx((row["step_s"], row["total_s"]), rel=0.01)


@pytest.mark.parametrize("folder", ["runs", "held_out"])
def test_default_settings_meet_the_accuracy_targets_on_real_tensorflow(folder):
    rows = accuracy.compare(folder)
    assert accuracy.meets_targets(rows), accuracy.summary(rows)


def max_min_rates(flows, capacity):
    """Progressive filling: the link that offers least fixes its flows, and so on."""
    rates, spare = {}, dict(capacity)
    while left := [flow for flow in flows if flow not in rates]:
        users = {link: [flow for flow in left if link in flow] for link in capacity}
        share, link = min((spare[k] / len(each), k) for k, each in users.items() if each)
        for flow in users[link]:
            rates[flow] = share
            for end in flow:
                spare[end] -= share
    return rates


def finish_times_s(sizes, capacity):
    left, now_s, ends_s = dict(sizes), 0.0, {}
    while left:
        rates = max_min_rates(left, capacity)
        passed_s = min(size / rates[flow] for flow, size in left.items())
        now_s += passed_s
        ends_s |= dict.fromkeys(left, now_s)
        left = {flow: size - passed_s * rates[flow] for flow, size in left.items()}
        left = {flow: size for flow, size in left.items() if size > 1e-9}
    return ends_s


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
