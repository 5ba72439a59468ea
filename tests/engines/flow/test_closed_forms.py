"""The model against cases worked by hand."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from pytest import approx

import simulator
from tests.engines.flow.jobs import FAST, MB, ideal_but, job, megabytes, predicted, step_s, worker
from tests.support.scenarios import ps, var


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize(
    ("sizes", "workers", "one_way_s"),
    [
        ([3], 1, 3),
        ([3], 4, 12),  # the ps's link
        ([1, 1, 1, 1], 2, 4),  # a worker's link
        ([1, 1, 1, 1], 4, 4),  # both
        ([5, 1], 3, 15),  # the hot ps's link
    ],
)
def test_equal_workers_take_the_busiest_links_time_each_way(sizes, workers, one_way_s, mode):
    timing = predicted(sizes, workers, mode=mode, compute=2, batch_size=32).timing
    expected_s = 2 * one_way_s + 2
    assert timing.step_s == approx(expected_s)
    assert astuple(timing.phases) == approx((one_way_s, 2, one_way_s, 0), abs=1e-9)
    assert timing.worker_steps_per_s == approx(workers / expected_s)
    assert timing.examples_per_s == approx(32 * workers / expected_s)
    assert timing.total_s == approx(23 * expected_s)


def test_what_a_slow_link_cannot_take_goes_to_the_other_worker():
    # Worker 0 gets 1/4 and needs 4 s each way. Worker 1 gets 3/4 for its pull, then pushes alone.
    timing = predicted([1], 2, hardware={worker(0): {"network": "0.25 MB/s"}}).timing
    assert timing.step_s == approx(8)
    assert astuple(timing.phases) == approx(
        ((4 + 4 / 3) / 2, 0, (4 + 1) / 2, (8 - 4 / 3 - 1) / 2), abs=1e-9
    )


def test_a_slow_ps_link_sets_the_pace():
    assert step_s([1, 1], 2, hardware={ps(1): {"network": "0.1 MB/s"}}) == approx(40)


def test_sync_waits_for_a_slow_worker_and_async_does_not():
    options = {"hardware": {"default": FAST, worker(0): {"slowdown": 4}}, "compute": 1}
    sync, free = (predicted([1], 3, mode=mode, **options).timing for mode in ("sync", "async"))
    assert (sync.step_s, sync.worker_steps_per_s, sync.phases.wait_s) == approx((4, 3 / 4, 2))
    assert (free.step_s, free.worker_steps_per_s, free.total_s) == approx((2, 2 + 1 / 4, 4 * 23))


def test_links_are_full_duplex():
    # Both pull in 0-2 s. Worker 0 pushes in 3-4, pulls in 4-5 and pushes in 6-7. Worker 1 pushes
    # in 4-5, against that pull and at the full rate; then it pulls in 5-6 and pushes in 8-9.
    hardware = {worker(1): {"slowdown": 2}}
    timing = predicted([1], 2, hardware=hardware, mode="async", compute=1, warmup=0, steps=2).timing
    assert (timing.step_s, timing.total_s) == approx(((7 + 9) / 4, 9))


@pytest.mark.parametrize(
    ("hosts", "expected_s"),
    [
        ({ps(0): "a", ps(1): "a"}, 2 * 4),  # both ps behind one link
        ({worker(0): "a", worker(1): "a"}, 2 * 4),
        ({ps(0): "a", worker(0): "a", ps(1): "b", worker(1): "b"}, 2 * 1),  # half stays at home
    ],
)
def test_tasks_on_a_host_share_its_link_and_need_none_between_them(hosts, expected_s):
    hardware = {device: {"host": host} for device, host in hosts.items()}
    assert step_s([1, 1], 2, hardware=hardware) == approx(expected_s)


@pytest.mark.parametrize(("transport", "trips"), [("ideal", 2), ("grpc", 4)])
def test_latency_is_paid_each_way_and_grpc_also_asks_and_confirms(transport, trips):
    near, far = (
        step_s([1], transport=transport, hardware={"default": {"latency": latency}})
        for latency in (0, 0.25)
    )
    assert far - near == approx(trips * 0.25)


def test_a_variable_that_is_not_trained_is_only_pulled():
    assert step_s([megabytes("frozen", 3, trainable=False), 1], servers=1) == approx(4 + 1)


@pytest.mark.parametrize(
    ("compute_s", "expected_s"),
    [
        # Each forward piece takes compute/6, and each backward piece compute/3.
        (60, 1 + 60 + 1),  # only the first pull and the last push show
        (0.6, 2 + 0.1 + 0.2 + 2),  # only the second variable's pieces show
        (0, 4),
    ],
)
def test_overlapped_hides_transfers_and_compute_behind_each_other(compute_s, expected_s):
    timing = predicted([1, 1], servers=1, schedule="overlapped", compute=compute_s).timing
    assert timing.step_s == approx(expected_s)
    assert sum(astuple(timing.phases)) == approx(expected_s)


def test_jitter_is_seeded_and_sync_waits_for_each_steps_slowest():
    options = {"hardware": {"default": FAST}, "compute": 1, "jitter": 0.3, "steps": 50}
    placement = job([1], 8, **options)
    drawn_s = [placement.step().compute_times_s(index, 53) for index in range(8)]
    timing = simulator.predict(placement).timing
    assert timing.step_s == approx(np.max(drawn_s, axis=0)[3:].mean())
    assert timing.step_s > 1.3
    assert step_s([1], 8, seed=1, **options) != approx(timing.step_s)


@pytest.mark.parametrize("dedup", [False, True])
def test_a_lookup_moves_ids_and_rows_and_not_the_table(dedup):
    table = var("table", 1000, 250, lookup={"ids": 500, "dedup": dedup})
    rows = 1000 * (1 - (1 - 1 / 1000) ** 500) if dedup else 500
    assert step_s([table]) == approx(rows * (8 + 1000 + 1000) / MB, rel=1e-4)


def test_efficiency_scales_every_link():
    assert step_s([3], 2, transport=ideal_but(efficiency=0.25)) == approx(48)


@pytest.mark.parametrize(
    ("optimizer", "cores", "slowdown", "expected_s"),
    [("sgd", 1, 1, 6), ("adam", 1, 1, 18), ("adam", 4, 1, 4.5), ("sgd", 1, 2, 12)],
)
def test_a_sync_ps_rewrites_weights_and_slots_once(optimizer, cores, slowdown, expected_s):
    hardware = {"default": FAST, ps(0): {"cores": cores, "slowdown": slowdown}}
    transport = ideal_but(update_rate="1 MB/s")
    actual_s = step_s([6], 5, hardware=hardware, transport=transport, optimizer=optimizer)
    assert actual_s == approx(expected_s)


def test_async_updates_queue_for_the_ps():
    hardware, transport = {"default": FAST | {"cores": 2}}, ideal_but(update_rate="1 MB/s")
    timing = predicted([6], 5, hardware=hardware, transport=transport, mode="async").timing
    assert (timing.step_s, timing.worker_steps_per_s) == approx((5 * 3, 1 / 3))


@pytest.mark.parametrize(
    ("optimizer", "passes", "rows"), [("adam", 11, 1_000_000), ("lazy_adam", 3, 100)]
)
def test_plain_adam_pays_for_a_chain_of_ops_on_the_whole_table(optimizer, passes, rows):
    table = var("table", 1_000_000, 25, lookup={"ids": 100})
    hardware, transport = {"default": FAST | {"cores": 1}}, ideal_but(update_rate="1 MB/s")
    actual_s = step_s([table], hardware=hardware, transport=transport, optimizer=optimizer)
    assert actual_s == approx(passes * rows * 100 / MB)


def test_copying_bounds_a_link_that_is_faster_than_the_cores():
    hardware, transport = {"default": FAST | {"cores": 2}}, ideal_but(copy_rate="1 MB/s")
    assert step_s([3], hardware=hardware, transport=transport) == approx(2 * 3 / 2)


@pytest.mark.parametrize("servers", [1, 4, 16])
def test_each_ps_costs_a_worker_requests_so_more_ps_can_be_slower(servers):
    split = megabytes("v", 1, partitioner={"name": "fixed", "num_shards": servers})
    hardware, transport = {"default": FAST | {"cores": 1}}, ideal_but(request_time="1 ms")
    actual_s = step_s([split], servers=servers, hardware=hardware, transport=transport)
    assert actual_s == approx(servers * 3e-3, rel=1e-4)  # start, pull and push


def test_duplex_ratio_slows_a_pull_that_runs_against_competing_pushes():
    # Worker 0 starts its second pull at 5 s, just as the other two push, at half of the link each.
    def pull_s(ratio):
        hardware = {worker(0): {"slowdown": 0.5}}
        options = {"mode": "async", "compute": 2, "warmup": 0, "steps": 2, "hardware": hardware}
        result = predicted([1], 3, transport=ideal_but(duplex_ratio=ratio), **options)
        (span,) = (s for s in result.timeline if s[:3] == (worker(0), 1, "pull"))
        return span.end_s - span.start_s

    assert [pull_s(ratio) for ratio in (1, 1.5, 100)] == approx([2, 4 / 3, 1])


def test_unfairness_is_the_spread_of_the_logarithm_of_a_senders_share():
    # Of two equal pushes, the quicker takes 1 + exp(-|d|), where d is normal with twice the
    # variance of one share. The mean of exp(-|d|) is then exp(s^2) erfc(s).
    timing = predicted([1], 2, transport=ideal_but(unfairness=0.5), steps=500).timing
    quicker_s = 1 + math.exp(0.25) * math.erfc(0.5)
    assert timing.phases.push_s == approx((quicker_s + 2) / 2, rel=0.005)
    assert timing.step_s == approx(4)
