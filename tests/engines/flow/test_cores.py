"""Jobs that run out of CPU, against times worked out by hand."""

import pytest

import simulator
from tests.engines.flow.jobs import FAST, ideal_but, megabytes, predicted, step_s
from tests.support.scenarios import var


def on_cores(cores):
    return {"default": FAST | {"cores": cores}}


@pytest.mark.parametrize("cores, expected_s", [(0.5, 8), (1, 4), (2, 2), (4, 1), (64, 1)])
def test_one_update_uses_only_so_many_cores(cores, expected_s):
    transport = ideal_but(update_rate="1 MB/s", update_cores=4)
    timing = predicted([4], hardware=on_cores(cores), transport=transport).timing
    assert timing.step_s == pytest.approx(expected_s)
    if cores != 4:  # where neither would gain alone
        assert timing.bottleneck.code == ("ps_cpu" if cores < 4 else "one_update")
        assert timing.bottleneck.variable == "v0"


@pytest.mark.parametrize("schedule", ["phased", "overlapped"])
def test_shards_are_updated_side_by_side(schedule):
    transport = ideal_but(update_rate="1 MB/s", update_cores=1)
    pieces = [megabytes(f"v{index}", size) for index, size in enumerate([3, 1, 1, 1])]
    options = {"servers": 1, "hardware": on_cores(64), "transport": transport}
    assert step_s(pieces, schedule=schedule, **options) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("servers, expected_s", [(1, 0.8), (2, 0.4), (4, 0.2)])
def test_a_connection_uses_only_so_many_cores(servers, expected_s):
    """Four variables are pulled and pushed, in 100 ms each way."""
    transport = ideal_but(request_time="100 ms", connection_cores=1)
    tiny = [var(f"v{index}", 1) for index in range(4)]
    found = predicted(tiny, servers=servers, hardware=on_cores(64), transport=transport)
    assert found.timing.step_s == pytest.approx(expected_s + 0.1)  # and the request that starts it
    assert found.timing.bottleneck.code == "requests"


@pytest.mark.parametrize(
    "period_ms, compute_s, expected_s", [(0, 10, 14), (8000, 10, 11), (8000, 0, 4)]
)
def test_a_part_of_a_core_bursts_within_its_quota(period_ms, compute_s, expected_s):
    """The update takes a whole core 1 s. A quarter of one can do that at once, but not often."""
    transport = ideal_but(update_rate="1 MB/s", quota_period=f"{period_ms} ms")
    found_s = step_s([1], hardware=on_cores(0.25), transport=transport, compute=compute_s)
    assert found_s == pytest.approx(expected_s)


def test_ops_rows_and_small_tensors_are_paid_for():
    lookup = {"ids": 100, "dedup": True}
    table = var("table", 10**9, 16, lookup=lookup, extra_ops=3, extra_tensors=2)
    costs = ideal_but(op_time="1 ms", row_time="10 us", request_time="10 ms")
    found = predicted([table], hardware=on_cores(1), transport=costs, shared_tensors=4)
    ops_s, rows_s = (5 + 3) * 1e-3, 100 * (1 + 64 / 128) * 1e-5
    requests_s = (1 + 3 + 2 + 4) * 1e-2  # the start; ids, rows and gradients; the small ones
    assert found.timing.step_s == pytest.approx(ops_s + rows_s + requests_s, rel=1e-4)


def coordinated(chief_cores, **workload):
    """For each function, the chief takes 10 + 30 ms, and the ps 5 ms for the chief's read."""
    counter = var("steps", dtype="int64", reads=0, chief_reads=1)
    config = {
        "cluster": {"chief": 1, "ps": 1, "worker": 40},
        "hardware": {"default": FAST, "/job:chief": {"cores": chief_cores}},
        "model": {"variables": [var("w", 1), counter]},
        "placement": {"rules": "v2"},
        "transport": ideal_but(dispatch_time="10 ms", read_time="30 ms", function_time="5 ms"),
        "workload": {"compute": "1 ms", "steps": 200, **workload},
    }
    return simulator.predict(simulator.place(simulator.load(config)))


@pytest.mark.parametrize(
    "cores, steps, rate, relief",
    [
        (0.2, 1, 5, {"hardware./job:chief.cores": 0.4}),
        (0.2, 4, 20, {"hardware./job:chief.cores": 0.4}),
        (8, 1, 25, {"workload.steps_per_execution": 2}),
    ],
)
def test_the_coordinator_runs_on_one_of_the_chiefs_cores(cores, steps, rate, relief):
    result = coordinated(cores, steps_per_execution=steps)
    assert result.timing.worker_steps_per_s == pytest.approx(rate, rel=0.02)
    limit, utilisation = result.timing.bottleneck, result.details.utilisation
    assert (limit.code, limit.relief) == ("coordinator", relief)
    assert limit.gain == pytest.approx(2, rel=0.05)
    chief, ps = (utilisation[f"/job:{job}/task:0"].cpu for job in ("chief", "ps"))
    assert chief * cores == pytest.approx(min(cores, 1), rel=0.02)
    assert ps * 8 == pytest.approx(rate * 0.005 * (1 + 1 / steps), rel=0.02)
