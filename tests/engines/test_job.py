"""Whole jobs, against a simulation of their events, real saves, and sums done by hand."""

import csv
import io
import json
import math

import pytest

import simulator
from benchmarks import checkpoints
from simulator.report.records import variable_csv
from tests.engines.job_simulation import Play
from tests.support.scenarios import scenario, var, warnings_by_code

HOUR = 3600
SAVE_S = 60
TABLE = var("table", 1_500_000, 10, lookup={"ids": 4})
"""60 MB, and so a minute at 1 MB/s."""
PS, WORKERS = ["ps 0", "ps 1"], [f"worker {n}" for n in range(4)]


def job_of(hours=10, every="10 min", restart=180, lifetimes=(), rules="v1", cluster=(), **workload):
    """Four workers compute 100 examples in about a second each."""
    hardware = {"default": {"network": "100 Gbit/s", "price": 1}}
    hardware |= {f"/job:{job}": {"mean_lifetime": mean} for job, mean in dict(lifetimes).items()}
    checkpoint = every and {"every": every, "rate": "1 MB/s"}
    return simulator.load(
        {
            "cluster": {"ps": 2, "worker": 4, **dict(cluster)},
            "hardware": hardware,
            "transport": "ideal",
            "model": {"variables": [TABLE, var("w", 8)]},
            "placement": {"rules": rules},
            "workload": {"compute": 1, "batch_size": 100, **workload},
            "job": {
                "examples": round(hours * HOUR * 400),
                "checkpoint": checkpoint,
                "restart": restart,
            },
        }
    )


def predicted(case):
    return simulator.predict(simulator.place(case))


GRAPH = {"fatal": {*PS, "worker 0"}, "timer_runs_in_save": True}
V2 = {"rules": "v2", "cluster": {"chief": 1}}
KINDS = {
    "async graph": ({"mode": "async"}, GRAPH | {"saver": "worker 0"}),
    "sync": ({}, GRAPH | {"backups": 0}),
    "backups": ({"backup_workers": 1}, GRAPH | {"backups": 1, "saver": "worker 0"}),
    "coordinator": (V2, {"fatal": {*PS, "chief 0"}}),
    "all-reduce": (V2 | {"architecture": "all_reduce"}, {"fatal": set(WORKERS), "backups": 0}),
    "hybrid": ({"architecture": "hybrid"}, GRAPH | {"fatal": {*PS, *WORKERS}, "backups": 0}),
}
# The job's hours, the interval, the restart, a task's lifetime, and the runs that settle the mean.
REGIMES = {
    "mild": (20, 600, 180, 10 * HOUR, 20),
    "harsh": (10, 600, 300, HOUR, 100),
    "always saving": (3, 100, 120, HOUR / 2, 100),
    "three saves": (1, 1200, 180, 4 * HOUR, 1500),
}


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_closed_form_is_within_two_percent_of_a_simulation(kind, regime):
    (options, rules), (hours, every_s, restart_s, mean_s, runs) = KINDS[kind], REGIMES[regime]
    jobs = ["ps", "worker", *options.get("cluster", ())]
    job = predicted(job_of(hours, every_s, restart_s, dict.fromkeys(jobs, mean_s), **options)).job
    lifetimes_s = dict.fromkeys(sorted({*WORKERS, *rules["fatal"]}), mean_s)
    times = {"restart_s": restart_s, "save_s": SAVE_S, "every_s": every_s}
    play = Play(job.training_s, lifetimes_s, workers=WORKERS, **times, **rules)
    assert job.duration_s == pytest.approx(play.mean_s(runs), rel=0.02)


def test_with_no_checkpoint_a_loss_starts_the_job_again():
    job = predicted(job_of(2, None, 300, {"ps": 4 * HOUR})).job
    play = Play(job.training_s, dict.fromkeys(PS, 4 * HOUR), set(PS), WORKERS, restart_s=300)
    assert job.duration_s == pytest.approx(play.mean_s(10_000), rel=0.02)
    assert job.checkpoint_s is job.best_checkpoint_every_s is None


def test_real_saves_and_their_pauses_are_predicted_within_a_quarter():
    rows = list(checkpoints.compared())
    assert len(rows) == 5
    for name, measured, model in rows:
        assert model == pytest.approx(measured, rel=0.25), name


@pytest.mark.parametrize(
    "options, tasks",
    [
        ({}, 6),
        ({"rules": "v2", "cluster": {"chief": 1, "evaluator": 1}}, 8),
        ({"rules": "v2", "cluster": {"chief": 1, "evaluator": 1}, "architecture": "all_reduce"}, 5),
    ],
)
def test_a_job_that_nothing_interrupts_pays_for_each_task_in_use(options, tasks):
    job = predicted(job_of(10, None, **options)).job
    assert job.duration_s == pytest.approx(10 * HOUR, rel=0.01)
    assert job.cost == pytest.approx(tasks * job.duration_s / HOUR)
    assert job.lost_share == pytest.approx(0, abs=1e-9)


def test_the_fullest_ps_decides_a_save_and_slots_and_keys_are_in_it():
    whole = job_of(optimizer="adagrad")
    halves = whole.vary(partitioner={"name": "fixed", "num_shards": 2})
    hashed = whole.vary({"model.variables.0.storage": "tfra"})
    saves = [predicted(each).job.checkpoint_s for each in (whole, halves, hashed)]
    assert saves == pytest.approx([2 * SAVE_S, SAVE_S, 2 * SAVE_S * 48 / 40], rel=0.001)


@pytest.mark.parametrize("options, pause_s", [(V2, SAVE_S), ({"mode": "async"}, SAVE_S / 4)])
def test_the_best_interval_is_near_youngs_and_beats_its_neighbours(options, pause_s):
    case = job_of(1000, lifetimes={"ps": 100 * HOUR}, **options)
    best_s = predicted(case).job.best_checkpoint_every_s
    assert best_s == pytest.approx(math.sqrt(2 * pause_s * 50 * HOUR), rel=0.04)
    shorter, best, longer = (
        predicted(case.vary({"job.checkpoint.every": best_s * by})).job.duration_s
        for by in (0.8, 1, 1.25)
    )
    assert shorter > best < longer


@pytest.mark.parametrize("name", ["ps", "worker"])
def test_at_the_break_even_discount_both_kinds_of_task_cost_the_same(name):
    regular, risky = job_of(**V2), job_of(lifetimes={name: 5 * HOUR}, **V2)
    price = f"hardware./job:{name}.price"
    discount = predicted(regular).job.break_even_discount(name, 5 * HOUR)
    cheaper = predicted(risky.vary({price: 1 - discount})).job
    assert 0 < discount < 1 and cheaper.cost == pytest.approx(predicted(regular).job.cost)
    assert cheaper.break_even_discounts == pytest.approx({name: discount})


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"lifetimes": {"ps": 30}}, "faster than it can restart"),
        ({"lifetimes": {"ps": 1}, "restart": 86_400}, "faster than it can restart"),
        ({"lifetimes": {"ps": HOUR}, "every": None}, "Add `job.checkpoint`"),
        ({"lifetimes": {"ps": HOUR}, "every": "9 h"}, "Change the interval"),
        ({"lifetimes": {"worker": 10}, **V2}, "too many workers are restarting"),
    ],
)
def test_a_job_that_never_finishes_says_why(options, cause):
    result = predicted(job_of(**options))
    job = json.loads(json.dumps(result.to_dict(), allow_nan=False))["job"]
    assert (job["duration_s"], job["cost"], job["lost_share"]) == (None, None, 1)
    assert cause in warnings_by_code(result, "never_finishes")[0].message


@pytest.mark.parametrize("key", ["job.examples", "workload.batch_size"])
def test_a_job_that_cannot_be_timed_is_null_and_names_the_key_it_lacks(key):
    lacking = predicted(job_of().vary({key: None}))
    assert lacking.to_dict()["job"] is None
    assert key in warnings_by_code(lacking, "job_needs_key")[0].message


def test_a_cost_names_the_tasks_that_it_leaves_out():
    prices = {"default": {"network": "100 Gbit/s"}, "/job:ps": {"price": 1}}
    partly = job_of(**V2).vary({"hardware": prices})
    assert "needs a `price` for the worker and chief" in repr(predicted(partly).job)
    job = predicted(partly.vary({"hardware./job:worker.price": 1})).job
    assert job.cost and "without a `price` for the chief" in repr(job)


def test_studies_rank_by_the_whole_job_and_every_form_has_it():
    case = job_of(every="5 min", **V2)
    comparison = simulator.compare(case)
    assert comparison.recommended.job.checkpoint_s == pytest.approx(SAVE_S / 2, rel=0.01)
    sizing = simulator.size(case, ps="1-4", goal="cheapest", strategy="balanced")
    assert sizing.recommended.job.cost == min(row.job.cost for row in sizing.rows)
    for study in comparison, sizing:
        assert list(study.to_frame()["job_cost"]) == [row.job.cost for row in study.rows]
        first = next(csv.DictReader(io.StringIO(variable_csv(study))))
        assert float(first["job_duration_s"]) == study.shown.job.duration_s
    for answer in comparison, sizing, sizing.shown.predicted:
        assert "The whole job of 14,400,000 examples takes" in answer._repr_html_()


@pytest.mark.parametrize(
    "key, value, fix",
    [
        ("job.checkpoint", {"every": "5 min"}, "`rate` is missing"),
        ("job.checkpoint", "10 min", "expected keys"),
        ("job.checkpoint.every", 0, "too small"),
        ("job.checkpoint.every", "1000 steps", "not a time"),
        ("job.checkpoint.rate", "200 MB", "bits or bytes"),
        ("job.restart", "-3 min", "negative"),
        ("job.mean_lifetime", "4 h", "hardware.default"),
        ("hardware.default.mean_lifetime", 0, "too small"),
        ("model.grow", 0, "too small"),
    ],
)
def test_a_bad_value_names_its_fix(key, value, fix):
    with pytest.raises(simulator.InputError, match=fix):
        job_of().vary({key: value})


def test_never_overrules_a_lifetime_and_survives_saving():
    case = job_of(lifetimes={"worker": "2 days"}, mode="async")
    safe = case.vary({"hardware./job:worker/task:0.mean_lifetime": "Never"})
    assert simulator.load(json.loads(json.dumps(safe.to_dict(), allow_nan=False))) == safe
    assert predicted(case).job.best_checkpoint_every_s
    assert predicted(safe).job.best_checkpoint_every_s is None


def test_grow_scales_every_table_once_and_nothing_else():
    grown = job_of().vary(grow="10x").vary(grow=10).vary(ps=3)
    assert [each.shape for each in grown.model.variables] == [(15_000_000, 10), (8,)]
    assert predicted(grown).job.checkpoint_s == pytest.approx(10 * SAVE_S, rel=0.001)
    with pytest.raises(simulator.InputError, match="no table to grow"):
        scenario([var("w", 8)]).vary(grow=10)
