import json
from importlib.metadata import EntryPoint, EntryPoints

import pytest
import yaml

import simulator
from tests.support.scenarios import ps, scenario, var

NAMES = ["round_robin", "random", "greedy", "rendezvous", "balanced"]
MIB = 2**20
LINKS = {"transport": "ideal", "hardware": {"default": {"network": "1 Gbit/s", "latency": 0}}}
ONE_HUGE = [var("huge", 4096, 1024), var("a", 1024), var("b", 1024)]


def by_label(comparison):
    return {row.label: row for row in comparison.rows}


def with_memory(memory):
    return {
        "transport": "ideal",
        "hardware": {"default": {"network": "1 Gbit/s", "memory": memory}},
    }


def test_each_row_is_what_predict_gives_for_that_setting():
    given = scenario(ONE_HUGE, ps=3, **LINKS)
    results = json.loads(json.dumps(simulator.compare(given).to_dict()))["results"]
    settings = [(name, each) for name in NAMES for each in ("none", "min_size")]
    found = {(each["strategy"], each["partitioner"]): each for each in results}
    assert len(results) == len(found) and set(found) == {
        *settings,
        ("balanced", "auto"),
        ("split_large", "auto"),
    }
    for (name, partitioner), result in found.items():
        spelled = (
            {"name": partitioner, "max_shards": 3} if partitioner == "min_size" else partitioner
        )
        if partitioner == "none" and name != "balanced":
            spelled = None  # its default; a stated `none` would also bind the bound
        alone = simulator.predict(simulator.place(given.vary(strategy=name, partitioner=spelled)))
        assert json.loads(json.dumps(alone.to_dict())).items() <= result.items()


def test_an_even_split_over_n_ps_is_n_times_as_fast():
    comparison = simulator.compare(scenario([var("w", 4096, 1024)], ps=4, workers=4, **LINKS))
    assert comparison.current.step_s == pytest.approx(2 * 4 * 16 * MIB * 8 / 1e9)
    assert comparison.speedup(comparison.recommended) == pytest.approx(4)
    assert "4.0 times as fast as round_robin" in comparison.recommendation


@pytest.mark.parametrize(
    "variables, placement",
    [
        (ONE_HUGE, {}),
        (ONE_HUGE, {"strategy": "balanced", "partitioner": "none"}),
        (ONE_HUGE, {"partitioner": {"name": "fixed", "num_shards": 2}, "rules": "v2"}),
        ([var(f"v{i}", 1024 if i % 3 else 60_000) for i in range(9)], {}),
    ],
)
def test_following_the_recommendation_gives_the_step_that_it_promises(variables, placement):
    given = scenario(variables, ps=3, workers=3, placement=placement, **LINKS)
    comparison = simulator.compare(given)
    words, setting = comparison.recommendation.split(), comparison.recommendation.split("`")[1]
    assert words[0] == "Use"
    followed = given.vary(strategy=words[1], **yaml.safe_load(setting))
    step_s = simulator.predict(simulator.place(followed)).timing.step_s
    assert step_s == comparison.recommended.step_s
    assert step_s <= 1.01 * min(row.step_s for row in comparison.rows)


def test_a_gain_within_noise_keeps_the_current_setting():
    variables = [var("a", 1020), var("b", 1000), var("c", 1020), var("d", 1000)]
    comparison = simulator.compare(scenario(variables, **LINKS))
    assert min(row.step_s for row in comparison.rows) < comparison.current.step_s
    assert comparison.recommendation.startswith("Keep round_robin")


def test_without_link_rates_rows_are_ranked_by_traffic():
    comparison = simulator.compare(scenario([var("w", 4096, 1024)], ps=4))
    assert comparison.recommended.traffic_bytes == 2 * 2 * 16 * MIB / 4
    assert {each["engine"] for each in comparison.to_dict()["results"]} == {"place"}
    assert comparison.warnings[0].code == "no_link_rate"


def test_a_row_that_does_not_fit_is_never_recommended():
    comparison = simulator.compare(scenario(ONE_HUGE, ps=4, **with_memory("34 MiB")))
    assert not comparison.current.fits and comparison.recommended.fits
    assert comparison.recommendation.endswith("the current setting does not fit in memory.")


def test_when_nothing_fits_it_says_by_how_much():
    comparison = simulator.compare(scenario([var("w", 4096, 1024)], ps=4, **with_memory("10 MiB")))
    assert (comparison.fits, comparison.to_dict()["recommended"]) == (False, None)
    assert "is 10 MiB over" in comparison.recommendation  # a quarter, and two gradients held twice


def test_a_message_over_grpcs_limit_rules_a_row_out():
    comparison = simulator.compare(scenario([var("w", 2**30)], ps=1, **LINKS))
    assert comparison.recommended.label == "balanced + auto"
    assert "gRPC's limit" in comparison.recommendation


def test_pins_are_named_as_the_reason_that_nothing_helps():
    variables = [var("a", 999, device=ps(0)), var("b", 999, colocate_with="a")]
    assert "every variable is pinned" in simulator.compare(scenario(variables)).recommendation


def test_the_configs_own_partitioner_stays_beside_the_usual_one():
    own = {"partitioner": {"name": "min_size", "max_shards": 2}}
    rows = by_label(simulator.compare(scenario(ONE_HUGE, ps=4, placement=own)))
    assert rows["round_robin + min_size (config's)"].pieces == 4
    assert rows["round_robin + min_size"].pieces == 6


def test_own_strategies_join_under_names_of_their_own():
    own = [lambda variables, _: [0] * len(variables), lambda variables, _: [1] * len(variables)]
    rows = by_label(simulator.compare(scenario(ONE_HUGE), [*own, own[0], "greedy"]))
    assert len(rows) == 12 + 4
    assert [rows[name].placement.busiest.task.index for name in ("<lambda>", "<lambda>_1")] == [
        0,
        1,
    ]


def test_an_own_strategy_that_places_nothing_is_bad_input():
    with pytest.raises(simulator.InputError, match="Return one index from 0 to 1"):
        simulator.compare(scenario(ONE_HUGE), lambda variables, _: [7] * len(variables))


def test_a_broken_plug_in_costs_only_its_own_rows(monkeypatch):
    broken = EntryPoint("broken", "no_such_package:place", "placesim.strategies")
    monkeypatch.setattr("strategies.registry._entry_points", lambda: EntryPoints([broken]))
    comparison = simulator.compare(scenario(ONE_HUGE))
    assert len(comparison.rows) == 12
    assert [each.label for each in comparison.failures] == ["broken", "broken + min_size"]


def test_a_current_setting_that_cannot_be_placed_is_replaced():
    variables = [var("a", 9), var("b", 9), var("c", 9, colocate_with=["a", "b"])]
    comparison = simulator.compare(scenario(variables, **LINKS))
    assert comparison.current is None and comparison.speedup(comparison.recommended) is None
    assert len(set(comparison.recommended.placement.holders)) == 1
    assert comparison.recommendation.endswith("the current setting cannot be placed.")


def test_the_verdict_agrees_with_one_machine_and_with_the_warnings():
    model = {"variables": [{"name": "w", "shape": [5000, 5000]}]}
    job = simulator.load({"cluster": {"ps": 2, "worker": 2}, "model": model})
    slow_links = simulator.compare(job.vary(network="1 Gbit/s", compute="50 ms")).recommendation
    assert slow_links.startswith("Do not distribute")
    assert "If you must distribute, use balanced" in slow_links and "Use " not in slow_links
    small = job.vary({"model.variables.0.shape": [500, 500]})  # too small to split for memory
    slow_compute = simulator.compare(small.vary(network="100 Gbit/s", compute="60 s"))
    assert slow_compute.recommendation.startswith("Keep round_robin")
    assert "unsplit_variable" in {each.code for each in slow_compute.shown.answer.warnings}
    assert "unsplit_variable" not in {each.code for each in slow_compute.warnings}


@pytest.mark.parametrize("rules, steps, is_offered", [("v2", 1, 1), ("v2", 20, 0), ("v1", 1, 0)])
def test_steps_per_execution_is_offered_where_it_can_be_raised(rules, steps, is_offered):
    job = simulator.load(
        {
            "cluster": {"chief": 1, "ps": 1, "worker": 20},
            "hardware": {"default": {"network": "1 Gbit/s"}},
            "model": {"variables": [{"name": "w", "shape": [10]}]},
            "placement": {"rules": rules},
            "workload": {"compute": "5 ms", "steps_per_execution": steps},
        }
    )
    codes = [change.code for change in simulator.compare(job).changes]
    assert codes.count("steps_per_execution") == is_offered
