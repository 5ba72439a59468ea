"""Racks, shared cores, rings and backup workers, against closed forms and a plain solver."""

import json
import math
import random
import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pytest
from pytest import approx

import simulator
from benchmarks import replicas
from tests.engines.flow.jobs import FAST, MB, ideal_but, job, megabytes, predicted, step_s, worker
from tests.engines.flow.solver import finish_times_s
from tests.support.data import ROOT
from tests.support.offline import needs_namespace, offline
from tests.support.scenarios import ps, scenario, var


@pytest.mark.parametrize("seed", range(40))
def test_pulls_across_racks_end_when_progressive_filling_says(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 9) for _ in range(rng.randint(1, 5))]
    servers, workers = [*map(ps, range(len(sizes)))], [*map(worker, range(rng.randint(1, 7)))]
    rack = {
        device: "abc"[index % 3]
        for index, device in enumerate(rng.sample(servers + workers, len(servers + workers)))
    }
    rates = {device: rng.randint(1, 20) for device in rack}
    uplinks, ceiling = {name: rng.randint(1, 20) for name in set(rack.values())}, rng.randint(1, 8)

    def route(source, target):
        crossed = [f"out of {rack[source]}", f"into {rack[target]}"] * (
            rack[source] != rack[target]
        )
        return source, target, f"{source} to {target}", *crossed

    flows = {route(s, w): size for s, size in zip(servers, sizes, strict=True) for w in workers}
    capacity = rates | {flow[2]: ceiling for flow in flows}
    capacity |= {f"{way} {k}": rate for k, rate in uplinks.items() for way in ("out of", "into")}
    ends_s = finish_times_s(flows, capacity)

    result = predicted(
        sizes,
        len(workers),
        hardware={d: {"network": f"{rates[d]} MB/s", "rack": rack[d]} for d in rack},
        racks={name: {"uplink": f"{rate} MB/s"} for name, rate in uplinks.items()},
        transport=ideal_but(connection_rate=f"{ceiling} MB/s"),
        warmup=0,
        steps=1,
        compute=1000,  # so that no push meets a pull
    )
    pulled_s = {span.device: span.end_s for span in result.timeline if span.phase == "pull"}
    assert pulled_s == approx({w: max(ends_s[route(s, w)] for s in servers) for w in workers})


def test_a_thin_uplink_is_the_bottleneck_and_spares_the_workers_inside_it():
    hardware = {"default": {"rack": "a"}, worker(1): {"rack": "b"}, worker(2): {"rack": "b"}}
    racks = {"a": {"uplink": "0.1 MB/s"}, "b": {"uplink": "10 MB/s"}}
    timing = predicted([1], 3, hardware=hardware, racks=racks).timing
    assert timing.step_s == approx(2 * 2 / 0.1)
    assert timing.bottleneck.code == "uplink"
    assert "rack 'a'" in timing.bottleneck.message


@pytest.mark.parametrize("host", [{}, {"host": "box"}])
def test_one_connection_has_a_ceiling_even_within_a_host(host):
    options = {
        "hardware": {"default": FAST | host},
        "transport": ideal_but(connection_rate="1 MB/s"),
    }
    assert step_s([4], **options) == approx(8)
    assert step_s([2, 2], **options) == approx(4)


@pytest.mark.parametrize(("compute_cores", "speedup"), [(0, 8), (1, 4), (4, 1), (8, 0.5)])
def test_workers_that_compute_on_one_hosts_cores_share_them(compute_cores, speedup):
    hardware = {"default": {"cores": 4, "host": "node"}}
    result = predicted(
        [1], 8, hardware=hardware, mode="async", compute=1, compute_cores=compute_cores
    )
    assert result.details.speedup_over_one_machine == approx(speedup, rel=0.01)
    assert result.timing.bottleneck.code == ("worker_cpu" if compute_cores else "compute")


def test_two_ps_on_a_host_share_its_cores_and_each_keeps_its_own_limit():
    def update_s(cores):
        hardware = {"default": FAST, "/job:ps": {"host": "box"}}
        hardware |= {ps(index): {"cores": count} for index, count in enumerate(cores)}
        return step_s([4, 4], hardware=hardware, transport=ideal_but(update_rate="1 MB/s"))

    assert (update_s([4, 4]), update_s([1, 8])) == approx((2, 4))


def test_one_coordinator_caps_the_rate_of_any_number_of_workers():
    def timing(workers, rules):
        options = {"hardware": {"default": FAST}, "transport": ideal_but(dispatch_time="10 ms")}
        base = job([1], workers, mode="async", compute=0.09, steps=200, **options).scenario
        return simulator.predict(simulator.place(base.vary(rules=rules))).timing

    assert timing(2, "v2").worker_steps_per_s == approx(2 / 0.1)
    assert timing(50, "v2").worker_steps_per_s == approx(100, rel=0.01)
    assert timing(50, "v2").phases.wait_s == approx(0.5 - 0.09, rel=0.01)
    assert timing(50, "v2").bottleneck.code == "coordinator"
    assert timing(50, "v1").worker_steps_per_s == approx(50 / 0.09, rel=1e-4)


def test_a_small_transfer_queues_behind_a_full_link():
    # Worker 1 fills the link of host "a" for 20 s. Worker 0 has all but 4 bytes at home.
    def quick_step_s(queue):
        hardware = {ps(0): {"host": "a"}, worker(0): {"host": "a"}}
        options = {"mode": "async", "compute": 1, "warmup": 1, "steps": 2, "hardware": hardware}
        result = predicted([20, 4e-6], 2, transport=ideal_but(queue=queue), **options)
        spans = [span for span in result.timeline if span[:2] == (worker(0), 1)]
        return spans[-1].end_s - spans[0].start_s

    assert (quick_step_s(0), quick_step_s("100 kB")) == approx((1, 1 + 2 * 0.1), rel=1e-3)


def test_a_request_waits_behind_the_pushes_that_a_ps_has_queued():
    # Unequal workers drift apart, unless the first to push must wait for the other to finish.
    def rate(queue):
        transport = ideal_but(queue=queue, control_messages=True)
        hardware = {worker(1): {"slowdown": 1.5}}
        options = {"mode": "async", "compute": 0.2, "hardware": hardware, "steps": 50}
        return predicted([1], 2, transport=transport, **options).timing.worker_steps_per_s

    assert rate("1 MB") == approx(2 / (4 + 0.2), rel=0.03) and rate(0) > 1.2 * rate("1 MB")


def test_a_variable_is_pulled_for_each_read_and_narrowed_on_the_wire():
    tower = megabytes("tower", 1, reads=3)
    assert step_s([tower]) == approx(3 + 1)
    assert step_s([tower], wire_dtype="float16") == approx(2)


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_a_ring_sends_each_gradient_twice_less_the_workers_own_part(workers):
    hardware = {"default": {"latency": 0.25}}
    result = predicted([3, 1], workers, architecture="all_reduce", compute=1, hardware=hardware)
    sent = 2 * (workers - 1) / workers * 4
    assert result.timing.step_s == approx(1 + sent + 2 * (workers - 1) * 0.25)
    rows = [row for row in result.tasks if "worker" in row["device"]]
    assert {(row["network_sent_bytes"], row["stored_bytes"]) for row in rows} == {
        (round(sent * MB), 4 * MB)
    }


def test_a_ring_goes_at_the_pace_of_its_slowest_link():
    hardware = {worker(2): {"network": "0.1 MB/s"}}
    timing = predicted([2], 4, architecture="all_reduce", hardware=hardware).timing
    assert timing.step_s == approx(2 * 3 / 4 * 2 / 0.1)
    assert (timing.bottleneck.code, timing.bottleneck.device) == ("worker_link", worker(2))


TABLE = var("table", 10**6, 248, lookup={"ids": 1000})  # a row and its id are 1,000 bytes


def test_sparse_gradients_are_gathered_by_every_worker():
    assert step_s([TABLE], 4, architecture="all_reduce") == approx(3)


def test_a_hybrid_keeps_only_its_tables_on_the_ps():
    placement = job([TABLE, 3], 2, servers=1, architecture="hybrid")
    assert [load.stored_bytes for load in placement.loads] == [992 * MB, 3 * MB, 3 * MB]
    assert [load.sent_bytes for load in placement.loads] == [2 * 992_000, 4 * MB, 4 * MB]


def test_in_a_session_accelerators_add_examples_and_ids_but_no_dense_traffic():
    hardware = {worker(1): {"accelerators": 8}}
    result = predicted([TABLE, 1], 2, hardware=hardware, batch_size=10)
    assert [row["received_bytes"] for row in result.tasks[2:]] == [MB + 992_000, MB + 8 * 992_000]
    assert result.timing.examples_per_s == approx(9 * 10 / result.timing.step_s)


@pytest.mark.slow
@needs_namespace
def test_four_accelerators_move_what_they_do_in_tensorflow():
    command = offline(sys.executable, "-m", "benchmarks.replicas")
    measured = json.loads(subprocess.check_output(command, cwd=ROOT, timeout=120))
    assert replicas.predicted() == approx(measured, rel=0.02)
    assert measured["v2 dense"] == approx(4 + 1, rel=0.02)


@pytest.mark.parametrize(("workers", "backups"), [(8, 0), (8, 2), (20, 5)])
@pytest.mark.parametrize("trainable", [True, False])
def test_backup_workers_cut_a_step_to_an_order_statistic_of_the_jitter(workers, backups, trainable):
    sigma, kept = math.sqrt(math.log1p(0.3**2)), workers - backups
    shares = (np.arange(20_000) + 0.5) / 20_000
    quantiles = np.exp([NormalDist(-(sigma**2) / 2, sigma).inv_cdf(share) for share in shares])
    density = kept * math.comb(workers, kept) * shares ** (kept - 1) * (1 - shares) ** backups
    expected_s = (quantiles * density).mean()

    timing = predicted(
        [megabytes("v", 1, trainable=trainable)],
        workers,
        hardware={"default": FAST},
        compute=1,
        jitter=0.3,
        steps=900,
        backup_workers=backups,
    ).timing
    assert timing.step_s == approx(expected_s, rel=0.015)
    assert timing.worker_steps_per_s == approx(kept / timing.step_s)


def test_a_backup_worker_covers_for_a_slow_link():
    hardware = {"default": FAST, worker(0): {"network": "1 kB/s"}}
    timing = predicted([1], 3, hardware=hardware, compute=1, jitter=1e-9, backup_workers=1).timing
    assert (timing.step_s, timing.bottleneck.code) == (approx(1), "compute")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_the_hot_ps_is_the_bottleneck_whenever_a_ps_is_one(seed):
    rng = random.Random(seed)
    count = rng.randint(2, 5)
    hardware = {"default": {"network": "400 Gbit/s", "cores": 64}} | {
        ps(index): {
            "network": f"{rng.choice([1, 10, 25, 100])} Gbit/s",
            "cores": rng.choice([1, 2, 8]),
            "slowdown": rng.choice([1, 1, 3, 10]),
        }
        for index in range(count)
    }
    variables = [var(f"v{n}", rng.randint(1, 4000), 1000) for n in range(rng.randint(count, 9))]
    workload = {"mode": rng.choice(["sync", "async"]), "steps": 4, "optimizer": "adam"}
    options = {
        "ps": count,
        "workers": rng.randint(2, 6),
        "hardware": hardware,
        "workload": workload,
    }
    placement = simulator.place(scenario(variables, **options))
    answer = simulator.predict(placement).to_dict()
    bottleneck = answer["timing"]["bottleneck"]
    amounts = sorted(map(placement.load_table.amount, range(count)))
    assert bottleneck["code"] in ("ps_link", "ps_cpu", "connection_rate")
    if amounts[-1] > 1.1 * amounts[-2]:  # Of two that are as busy, either's relief may gain more.
        assert bottleneck["device"] == placement.busiest.task.device == answer["hot"]
    assert answer["hot"] == placement.to_dict()["hot"]
    assert answer["hot"] or placement.load_table.ratio < 1.05

    def sped_up_s(device):
        """The independent check: nothing helps more than making that ps faster."""
        faster = {f"hardware.{device}": {"network": "400 Gbit/s", "cores": 64}}
        return simulator.predict(simulator.place(placement.scenario.vary(faster))).timing.step_s

    if amounts[-1] > 2 * amounts[-2]:
        assert min(map(ps, range(count)), key=sped_up_s) == answer["hot"]
