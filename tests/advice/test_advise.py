"""`advise` against `predict`, brute force, and jobs whose right answer is known."""

import itertools
import math

import pytest

import simulator
from simulator.report.terminal import height
from simulator.report.views.advice import screen_view
from simulator.studies.changes import has_steps_per_execution
from tests.support.data import ROOT
from tests.support.scenarios import fixed, scenario, var

LINKS = {"network": "1 Gbit/s", "latency": "50 us"}
PRICED = LINKS | {"price": 1}
SYNC = {"compute": "20 ms", "batch_size": 100, "steps": 4, "warmup": 1}
LOPSIDED = [var("big", 2000, 1000), var("small", 100, 100)]
TINY = [var("w", 10, 10), var("b", 10)]


def job(variables=LOPSIDED, hardware=PRICED, workload=SYNC, jobs=None, **options):
    hardware = {"default": hardware, **(jobs or {})}
    return scenario(variables, hardware=hardware, workload=workload, **options)


def coordinated(workers=20, **workload):
    """The coordinator hands out 200 steps a second, which four workers can take."""
    return job(
        TINY,
        workload={"compute": "15 ms", "batch_size": 100, "steps": 100} | workload,
        cluster={"chief": 1, "ps": 1, "worker": workers},
        placement={"rules": "v2"},
        transport={"name": "grpc", "dispatch_time": "5 ms"},
    )


def predicted(scenario):
    return simulator.predict(simulator.place(scenario))


def checked(scenario, **aims):
    """The advice, once every action's `set` has given `predict` the figures that it states."""
    advice = simulator.advise(scenario, **aims)
    today = advice.today
    for action in advice.to_dict()["actions"]:
        changed = predicted(scenario.vary(action["set"]))
        speedup = changed.timing.worker_steps_per_s / today.timing.worker_steps_per_s
        if today.job and today.job.duration_s:
            speedup = today.job.duration_s / changed.job.duration_s
        assert action["speedup"] == pytest.approx(speedup, rel=1e-9)
        assert action["speedup_range"][0] < speedup < action["speedup_range"][1]
        assert changed.placement.fits
        before, after = scenario.cost_per_hour, changed.placement.scenario.cost_per_hour
        assert action["cost_ratio"] == (before and pytest.approx(after / before / speedup))
    assert max(height(screen_view(advice), width) for width in (80, 100)) <= 30
    return advice


def codes(advice):
    return {code for action in advice.actions for code in action.code.split("+")}


@pytest.mark.slow
def test_a_ps_moves_to_the_workers_rack():
    first = checked(simulator.load(ROOT / "configs/racks.yaml")).actions[0]
    assert first.set == {"hardware./job:ps/task:1.rack": "b"}
    assert first.speedup > 1.5 and first.cost_ratio is None


def test_a_busy_coordinator_gets_more_steps_in_each_execution_or_fewer_workers():
    advice = checked(coordinated())
    assert advice.actions[0].set["workload.steps_per_execution"] >= 5
    assert advice.actions[0].speedup > 2.5
    (fewer,) = (each for each in advice.actions if each.code == "worker_count")
    assert fewer.set["cluster.worker"] <= 6 and fewer.cost_ratio < 0.4 and fewer.speedup > 0.9


def test_steps_per_execution_is_not_offered_where_it_is_high_already():
    assert "steps_per_execution" not in codes(checked(coordinated(4, steps_per_execution=50)))


@pytest.mark.parametrize(
    "name, has_one",
    [("ranking_fit-links", True), ("towers_loop-links", False), ("text_session-links", False)],
)
def test_only_keras_fit_has_steps_per_execution(name, has_one):
    captured = simulator.load(ROOT / f"benchmarks/jobs/plans/{name}.yaml")
    assert has_steps_per_execution(captured) == has_one


def test_a_job_that_is_right_gets_no_action():
    advice = checked(job(TINY, workload=SYNC | {"compute": "1 s"}, ps=1, workers=2))
    assert advice.actions == ()
    assert advice.recommendation.startswith("Keep the job as it is")


@pytest.mark.parametrize("pin", [{}, {"device": "/job:ps/task:0"}], ids=["free", "pinned"])
def test_every_action_makes_a_job_fit_that_does_not(pin):
    table = var("table", 20_000_000, 64, lookup={"ids": 100}, **pin)
    advice = checked(job([table], PRICED | {"memory": "4 GiB"}, ps=1))
    assert not advice.today.placement.fits and "fits in memory" in advice.actions[0].summary
    for action in advice.actions:
        ps = action.trial.placement.scenario.cluster.ps
        assert action.trial.ps_request_bytes <= ps[0].hardware.memory_bytes


def test_without_link_rates_one_is_assumed_and_named():
    advice = checked(job(hardware={}))
    assert all(each.set["hardware.default.network"] == "10Gbit/s" for each in advice.actions)
    assert advice.actions and "hardware.default.network" in advice.assumptions[0]


def test_more_cores_are_paid_for():
    jobs = {"/job:ps": {"cores": 0.1, "memory": "7.5 GiB", "price": 1.1}}
    pinned = [var("big", 500, 1000, device="/job:ps/task:0")]
    advice = checked(job(pinned, PRICED | {"network": "25 Gbit/s"}, jobs=jobs, ps=1))
    ps = advice.actions[0].trial.placement.scenario.cluster.ps[0].hardware
    assert ps.cores > 0.1
    assert ps.price_per_hour == pytest.approx(ps.cores + ps.memory_bytes / 7.5 / 2**30, rel=1e-3)
    assert any("price follows" in each for each in advice.assumptions)


@pytest.mark.parametrize("shards", [2, "ps"])
def test_no_action_recuts_a_table_whose_checkpoints_depend_on_its_shards(shards):
    lookup = {"ids": 50_000, "routing": "mod"}
    table = var("table", 10**6, 64, lookup=lookup, today_partitioner=fixed(shards))
    for action in checked(job([table], workers=8)).actions:
        assert action.trial.pieces == 2


def test_a_ps_that_the_program_names_is_not_taken_away():
    variables = [var(f"w{n}", 10, today_device=f"/job:ps/task:{n}") for n in (0, 3, 1)]
    for action in checked(job(variables, ps=4)).actions:
        assert action.trial.ps == 4 or action.set["placement.strategy"] == "balanced"


def test_fewer_workers_keep_their_hosts_and_lose_their_own_hardware():
    cluster = {"ps": 1, "worker": [f"node{n // 2}:{2222 + n}" for n in range(12)]}
    jobs = {"/job:worker/task:11": {"slowdown": 1.1}}
    first = checked(job(cluster=cluster, jobs=jobs), budget=7).actions[0]
    workers = first.trial.placement.scenario.workers
    assert len(workers) < 12
    assert [task.host for task in workers] == [f"node{n // 2}" for n in range(len(workers))]


def test_an_edit_that_dwarfs_all_else_comes_first():
    table = var("a.b", 200_000, 64, lookup={"ids": 100, "gather": "worker"})
    first = checked(job([table], ps=1, placement={"rules": "v2"})).actions[0]
    assert first.code.startswith("whole_table") and "tf_keras" in first.how


def test_checkpoints_are_tuned_and_preemptible_workers_offered():
    whole = {"examples": "500M", "checkpoint": {"every": "2 min", "rate": "20 MB/s"}}
    table = var("table", 8_000_000, 32, lookup={"ids": 10}, device="/job:ps/task:0")
    advice = checked(
        job(
            [table],
            jobs={"/job:ps": {"mean_lifetime": "100 h"}},
            ps=1,
            workers=4,
            placement={"rules": "v2"},
            job=whole,
        )
    )
    first, last = advice.actions[0], advice.actions[-1]
    best_s = advice.today.job.best_checkpoint_every_s
    assert first.trial.placement.scenario.job.checkpoint.every_s == pytest.approx(best_s, abs=60)
    assert last.code == "worker_preemptible" and last.cost_ratio < 0.7 * first.cost_ratio


def test_a_budget_holds_and_one_that_nothing_meets_is_said():
    advice = checked(job(ps=4, workers=4), budget=5)
    assert advice.actions and all(each.trial.cost_per_hour <= 5 for each in advice.actions)
    assert "budget" in checked(job(), budget=1).recommendation
    with pytest.raises(simulator.InputError, match="price"):
        simulator.advise(job(hardware=LINKS), budget=5)


@pytest.mark.parametrize(
    "aims, value",
    [
        ({}, lambda rate, price: rate**2 / price),
        ({"goal": "cheapest"}, lambda rate, price: (rate / price) ** 2),
        ({"goal": "fastest", "budget": 7}, lambda rate, price: rate**2 * (price <= 7)),
    ],
    ids=["default", "cheapest", "budget"],
)
@pytest.mark.parametrize("compute", ["20 ms", "300 ms"])
@pytest.mark.slow
def test_the_search_is_about_as_good_as_trying_every_cluster(aims, value, compute):
    today = job(workload=SYNC | {"compute": compute}, workers=3, transport="ideal")

    def worth(scenario):
        return value(predicted(scenario).timing.worker_steps_per_s, scenario.cost_per_hour)

    workers = range(1, 7 if "budget" in aims else 4)
    every = itertools.product(range(1, 7), workers, ("round_robin", "balanced"))
    best = max(worth(today.vary(ps=p, workers=w, strategy=s)) for p, w, s in every)
    actions = [
        each for each in simulator.advise(today, **aims).actions if "float16" not in each.code
    ]
    found = worth(today.vary(actions[0].set) if actions else today)
    assert math.sqrt(found / best) > 0.9  # two changes, each short of 5%, may be left unmade
