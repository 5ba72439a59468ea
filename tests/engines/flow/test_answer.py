"""What a prediction says about itself."""

import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import simulator
from tests.engines.flow.jobs import MB, ideal_but, job, megabytes, predicted, worker
from tests.support.scenarios import fixed, placed, ps, var

TABLE = var("table", 5000, 64, lookup={"ids": 300, "zipf": 1.1}, partitioner=fixed(2))


def test_utilisation_and_the_variables_behind_the_bottleneck():
    variables = [megabytes("small", 1, on=1), megabytes("big", 3, on=1), megabytes("far", 1, on=0)]
    answer = predicted(variables, 2, servers=2, compute=4).to_dict()
    timing, busy = answer["timing"], [task["utilisation"] for task in answer["tasks"]]
    found = timing["bottleneck"]
    assert timing["step_s"] == approx(8 + 4 + 8)
    assert [each["send"] for each in busy] == approx([0.1, 0.4, 0.25, 0.25])
    assert [each["receive"] for each in busy] == approx([0.1, 0.4, 0.25, 0.25])
    assert (found["code"], found["device"], found["variable"]) == ("ps_link", ps(1), "big")
    assert timing["bottleneck_variables"] == [
        {"name": "big", "share": 0.75},
        {"name": "small", "share": 0.25},
    ]
    assert timing["speedup_over_one_machine"] == approx(2 * 4 / 20)


@pytest.mark.parametrize(
    ("options", "code", "device"),
    [
        ({"hardware": {ps(1): {"network": "0.1 MB/s"}}}, "ps_link", ps(1)),
        ({"hardware": {worker(2): {"network": "0.1 MB/s"}}}, "worker_link", worker(2)),
        ({"compute": 100}, "compute", None),
        ({"compute": 10, "hardware": {worker(1): {"slowdown": 5}}}, "straggler", worker(1)),
        ({"compute": 100, "jitter": 0.5}, "straggler", None),
        ({"hardware": {"default": {"latency": 50}}}, "latency", None),
        (
            {"transport": ideal_but(update_rate="1 kB/s"), "hardware": {ps(1): {"cores": 1}}},
            "ps_cpu",
            ps(1),
        ),
        (
            {"transport": ideal_but(request_time=10), "hardware": {worker(1): {"cores": 1}}},
            "worker_cpu",
            worker(1),
        ),
    ],
)
def test_the_bottleneck_is_what_was_made_slow(options, code, device):
    bottleneck = predicted([1, 1], 3, **options).timing.bottleneck
    assert (bottleneck.code, bottleneck.device) == (code, device)


def test_the_async_range_holds_most_runs_of_other_seeds():
    options = {"mode": "async", "compute": 1, "jitter": 0.2}
    low, high = predicted([3, 1], 4, **options).details.worker_steps_per_s_range
    rates = [
        predicted([3, 1], 4, seed=n, **options).timing.worker_steps_per_s for n in range(1, 31)
    ]
    assert 20 <= sum(low <= rate <= high for rate in rates) < 30


def test_the_range_is_wider_with_a_sentence_beyond_what_was_checked():
    def width_and_sentence(workers, network):
        hardware = {"default": {"network": network}}
        result = predicted([30], workers, transport="grpc_bbr", hardware=hardware)
        low, high = result.details.worker_steps_per_s_range
        return high / low, "".join(line for line in result.assumptions if "checked only" in line)

    checked, nothing = width_and_sentence(4, "1 Gbit/s")
    assert (1.1 < checked < 1.2, nothing) == (True, "")
    for beyond, limit in [((40, "1 Gbit/s"), "10 tasks"), ((4, "10 Gbit/s"), "1 Gbit/s")]:
        width, sentence = width_and_sentence(*beyond)
        assert width > 1.5
        assert limit in sentence


def test_async_workers_drift_apart_under_grpc_and_use_both_directions_at_once():
    in_step, drifting = (predicted([3], 4, mode="async", transport=t) for t in ("ideal", "grpc"))
    assert sum(in_step.details.utilisation[ps(0)][:2]) == approx(1)
    assert sum(drifting.details.utilisation[ps(0)][:2]) > 1.3
    assert any("stay in step" in line for line in in_step.assumptions)
    assert not any("stay in step" in line for line in drifting.assumptions)


def test_the_same_job_gives_the_same_answer_whatever_its_variables_are_called():
    def timing(name):
        variables = [megabytes(name, 3), 1]
        return predicted(variables, 4, transport="grpc", mode="async", compute=1, jitter=0.2).timing

    assert astuple(timing("fc1/kernel"))[:5] == astuple(timing("other"))[:5]


@pytest.mark.parametrize("schedule", ["phased", "overlapped"])
def test_links_carry_the_bytes_that_place_expects(schedule):
    variables = [
        TABLE,
        1,
        megabytes("frozen", 2, trainable=False),
        var("own", 99, device=worker(0)),
    ]
    placement = job(variables, 3, servers=2, schedule=schedule, compute=1)
    result = simulator.predict(placement)
    for load, row in zip(placement.loads, result.tasks, strict=True):
        expected = load.sent_bytes, load.received_bytes
        assert (row["sent_bytes"], row["received_bytes"]) == expected
        shares = row["utilisation"]["send"], row["utilisation"]["receive"]
        assert [share * result.timing.step_s * MB for share in shares] == approx(expected, abs=1)


@pytest.mark.parametrize(
    ("hardware", "whom"),
    [({}, "is declared\\."), ({"/job:ps": {"network": "1 Gbit/s"}}, "for worker 0 or 1 more")],
)
def test_a_missing_link_rate_is_asked_for(hardware, whom):
    with pytest.raises(simulator.InputError, match=f"{whom}.*--set hardware.default.network="):
        simulator.predict(placed([var("v", 10)], hardware=hardware))


def test_one_machine_needs_no_link_rate_but_a_step_must_take_time():
    options = {"hardware": {"default": {"host": "box"}}, "transport": "ideal"}
    result = simulator.predict(placed([var("v", 10)], workload={"compute": 2}, **options))
    assert result.timing.step_s == approx(2)
    with pytest.raises(simulator.InputError, match="takes no time"):
        simulator.predict(placed([var("v", 10)], **options))


@pytest.mark.parametrize(("rules", "trainers"), [("v1", 3), ("v2", 2)])
def test_a_chief_trains_only_under_v1(rules, trainers):
    config = {
        "cluster": {"ps": 1, "chief": 1, "worker": 2, "evaluator": 1},
        "hardware": {"default": {"network": "1 MB/s"}},
        "transport": "ideal",
        "model": {"variables": [megabytes("v", 1)]},
        "placement": {"rules": rules},
    }
    assert simulator.predict(simulator.place(simulator.load(config))).timing.step_s == approx(
        2 * trainers
    )


def test_defaults_are_listed_and_declared_figures_are_not():
    def assumed(**options):
        return " ".join(predicted([1], transport="grpc", **options).assumptions)

    bare = assumed(hardware={"default": {"network": "40 Gbit/s"}})
    full = assumed(hardware={"default": {"latency": 0, "cores": 4}}, compute=1)
    for word in ("`latency`", "`cores`", "`workload.compute`", "`calibrate`"):
        assert word in bare
        assert word not in full


@given(
    sizes=st.lists(st.sampled_from([0, 4e-6, 0.3, 2]), min_size=1, max_size=4),
    hosts=st.lists(st.sampled_from("abcd"), min_size=1, max_size=5),
    has_table=st.booleans(),
    transport=st.sampled_from(["ideal", "grpc"]),
    mode=st.sampled_from(["sync", "async"]),
    schedule=st.sampled_from(["phased", "overlapped"]),
    jitter=st.sampled_from([0, 0.3]),
)
def test_any_job_has_a_timeline_that_adds_up(sizes, hosts, has_table, **options):
    hardware = {worker(index): {"host": host} for index, host in enumerate(hosts)}
    hardware |= {ps(0): {"host": "a"}, "default": {"latency": 0.01}}
    variables = sizes + [TABLE] * has_table
    result = predicted(
        variables, len(hosts), hardware=hardware, compute=0.5, warmup=0, steps=4, **options
    )
    json.dumps(result.to_dict(), allow_nan=False)
    assert sum(astuple(result.timing.phases)) == approx(result.timing.step_s)
    assert min(span.start_s for span in result.timeline) == 0
    for index in range(len(hosts)):
        spans = [span for span in result.timeline if span.device == worker(index)]
        assert [span.start_s for span in spans[1:]] == approx([s.end_s for s in spans[:-1]])
