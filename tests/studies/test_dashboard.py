"""`calibrate --observed` on dashboards of jobs whose truth the config does not have."""

import json
import statistics

import pandas as pd
import pytest
import yaml
from pytest import approx

import simulator
from benchmarks.jobs.captures import record_of, scenario_of
from tests.support.cli import placesim, write_config
from tests.support.scenarios import ps, warnings_by_code

pytestmark = pytest.mark.slow
SLOWER = 2
"""The true CPU costs over the config's."""


def table(name, ids=4000, rows=200_000, **fields):
    lookup = {"ids": ids} | fields.pop("lookup", {})
    return {"name": name, "shape": [rows, 64], "lookup": lookup} | fields


def config(variables, cores=8, workers=4, servers=4, network="40 Gbit/s"):
    return {
        "cluster": {"ps": servers, "worker": workers},
        "hardware": {"default": {"network": network}, "/job:ps": {"cores": cores}},
        "model": {"variables": variables},
        "workload": {"compute": "50 ms", "mode": "async", "optimizer": "adagrad"},
    }


def four(**changed):
    """`a` has the most ids. Round robin gives each table a ps."""
    ids = {"a": 6000, "b": 4000, "c": 4000, "d": 4000}
    return [table(name, **{"ids": ids[name]} | changed.get(name, {})) for name in ids]


def dashboard(truth, columns=("cpu",), slower=SLOWER):
    scenario = simulator.load(truth)
    transport = scenario.transport.slower_cpu(slower).to_dict()
    if isinstance(transport, dict):
        transport.pop("connection_rate", None)
    result = simulator.predict(simulator.place(scenario.vary({"transport": transport})))
    loads, workers = result.load_table, len(scenario.workers)
    rounds_per_s = result.timing.worker_steps_per_s / workers
    run = {"ps": len(scenario.cluster.ps), "step_time": f"{1000 / rounds_per_s}ms/worker"}
    for n, task in enumerate(scenario.cluster.ps):
        shown = {
            "cpu": loads.cores[n].busy_s * task.hardware.cores * rounds_per_s,
            "traffic": f"{loads.network_traffic[n].bytes * rounds_per_s} B/s",
        }
        run |= {f"ps{n}_{column}": shown[column] for column in columns}
    return run


def calibrated(stated, *runs):
    return simulator.calibrate(simulator.place(simulator.load(stated)), observed=runs)


def cpu_factor(calibration):
    before, after = (
        it.placement.scenario.transport for it in (calibration.before, calibration.after)
    )
    return before.copy_bytes_per_s / after.copy_bytes_per_s


@pytest.mark.parametrize(("name", "task", "was_predicted"), [("a", 0, True), ("c", 2, False)])
def test_a_table_with_more_ids_is_named_and_the_rest_is_fitted(name, task, was_predicted):
    found = calibrated(config(four()), dashboard(config(four(**{name: {"ids": 20_000}}))))
    [hot] = found.runs[0].hot
    [cause] = [each.cause for each in hot.suspects if each.cause.code == "more_ids"]
    assert (hot.task.index, hot.was_predicted, hot.at_quota) == (task, was_predicted, False)
    assert hot.suspects[0].variables == (name,) and cause.ids == approx(20_000, rel=0.05)
    assert found.determined and cpu_factor(found) == approx(SLOWER, rel=0.12)
    assert abs(found.runs[0].residual) < 0.1
    assert [each.device for each in warnings_by_code(found, "ps_differs")] == [ps(task)]


def test_traffic_tells_a_rewritten_table_from_one_with_more_ids():
    truth = config(four(a={"optimizer": "adam", "rows": 30_000}))
    found = calibrated(config(four(a={"rows": 30_000})), dashboard(truth, ("cpu", "traffic")))
    [hot] = [each for each in found.runs[0].hot if each.is_heavy]
    assert hot.suspects[0].cause.code == "table_rewritten"
    assert "more_ids" not in [each.cause.code for each in hot.suspects]


@pytest.mark.parametrize("column", ["cpu", "traffic"])
def test_skew_in_a_split_table_is_named_with_its_share(column):
    def tables(zipf):
        split = {"name": "fixed", "num_shards": 4}
        return [table("items", 40_000, partitioner=split, lookup={"zipf": zipf}), *four()]

    weights = [(row + 1) ** -0.7 for row in range(200_000)]
    found = calibrated(config(tables(0)), dashboard(config(tables(0.7)), [column]))
    first = found.runs[0].hot[0].suspects[0]
    assert (first.variables, first.cause.code) == (("items",), "skewed_ids")
    assert first.cause.share == approx(sum(weights[:50_000]) / sum(weights), rel=0.05)


def test_a_ps_at_its_quota_sets_the_pace_and_the_stand_in_reproduces_it():
    stated = config(four(), cores=1)
    run = dashboard(config(four(a={"ids": 40_000}), cores=1))
    found = calibrated(stated, run)
    assert found.runs[0].hot[0].at_quota and found.fitted == "cpu"
    assert cpu_factor(found) == approx(SLOWER, rel=0.12)
    pasted = simulator.load(stated).vary({"transport": found.transport, **found.runs[0].stand_in})
    step_s = simulator.predict(simulator.place(pasted)).timing.step_s
    assert step_s == approx(found.measured_step_s, rel=0.05)


def test_a_heavy_link_is_not_blamed_on_the_transport():
    truth, stated = (config(it, network="2 Gbit/s") for it in (four(b={"ids": 20_000}), four()))
    found = calibrated(stated, dashboard(truth, ["traffic"], slower=1))
    assert found.runs[0].hot[0].suspects[0].variables == ("b",)
    efficiencies = (
        it.placement.scenario.transport.efficiency for it in (found.before, found.after)
    )
    assert next(efficiencies) == approx(next(efficiencies), rel=0.1)


def test_the_variable_that_the_heat_follows_comes_first():
    def tables(ids):  # `e` shares a ps with `a` on 4 ps, and with `b` on 3
        return [*four(), table("e", ids)]

    runs = [dashboard(config(tables(30_000), servers=servers)) for servers in (4, 3)]
    found = calibrated(config(tables(1000)), *runs)
    assert [run.hot[0].suspects[0].variables for run in found.runs] == [("e",)] * 2
    assert cpu_factor(found) == approx(SLOWER, rel=0.12)


def test_many_small_tables_are_one_suspect():
    small = [table(f"s{n}", 20, 100, device=ps(0)) for n in range(20)]
    run = dashboard(config(four() + small))
    found = calibrated(config(four() + small), run | {"ps0_cpu": 1.6 * run["ps0_cpu"]})
    groups = [each for each in found.runs[0].hot[0].suspects if len(each.variables) == 20]
    assert [each.cause.code for each in groups] == ["many_small_variables"]


def test_a_hot_ps_that_was_predicted_lists_its_variables():
    stated = config(four(a={"ids": 20_000}))
    found = calibrated(stated, dashboard(stated))
    [hot] = found.runs[0].hot
    assert (hot.is_heavy, hot.suspects[0][:3]) == (False, (("a",), approx(1), 1))
    assert not found.warnings and cpu_factor(found) == approx(SLOWER, rel=0.03)


def test_more_cores_than_the_config_gives_are_pointed_out():
    found = calibrated(config(four(), cores=1), dashboard(config(four(a={"ids": 40_000}))))
    assert [each.device for each in warnings_by_code(found, "over_quota")][:1] == [ps(0)]


@pytest.mark.parametrize("program", ["ranking_fit", "towers_loop", "wide_deep_estimator"])
def test_a_real_dashboard_is_fitted(program):
    record = record_of(f"{program}-hot_ps")
    job, windows = record["job"], record["results"]
    quotas = {f"hardware./job:{name}.cores": cores for name, cores in job["cores"].items()}
    counts = {f"cluster.{name}": count for name, count in job["cluster"].items()}
    scenario = scenario_of(f"{program}-links").vary(quotas | counts, network="100 Gbit/s")
    rate = statistics.fmean(each["worker_steps_per_s"] for each in windows)
    run = {"step_time": f"{1000 * len(scenario.workers) / rate}ms/worker"}
    for n in range(job["cluster"]["ps"]):
        used = [it["cpu_s_per_worker_step"][f"ps{n}"] * it["worker_steps_per_s"] for it in windows]
        run[f"ps{n}_cpu"] = statistics.fmean(used)
    found = simulator.calibrate(simulator.place(scenario), observed=[run])
    assert found.determined and abs(found.runs[0].residual) < 0.15
    shown, fitted = zip(
        *[(it.observed, it.predicted) for it in found.runs[0].readings], strict=True
    )
    assert sum(fitted) == approx(sum(shown), rel=0.3)


def test_the_terminal_the_json_and_the_page_name_the_variable(tmp_path):
    variables = [table("<b>a", 6000), *four()[1:]]
    path = write_config(tmp_path, config(variables, cores=4, workers=16))
    cores = {f"ps{n}_cpu": each for n, each in enumerate([3.8, 1.2, 1.2, 1.2])}
    pd.DataFrame([{"step_time": "10ms/step"} | cores]).to_csv(tmp_path / "runs.csv", index=False)
    command = "calibrate", path, "--observed", tmp_path / "runs.csv"
    report = placesim(*command, "--html", tmp_path / "page.html").stdout
    answer = json.loads(placesim(*command, "--json").stdout)
    assert answer["determined"] and yaml.safe_load(report) == {"transport": answer["transport"]}
    assert answer["runs"][0]["hot"][0]["suspects"][0]["variables"] == ["<b>a"]
    assert "'<b>a'" in report and "&lt;b&gt;a" in (tmp_path / "page.html").read_text()
