"""`balanced` by what users see: the predicted step, the peak memory, and real ids."""

import pytest

import simulator
from benchmarks import planner_random
from benchmarks.keras_rig.records import CAPTURED
from simulator.placement.request import Question, ShardedModel
from tests.support.data import ROOT
from tests.support.scenarios import fixed, placed, ps, scenario, var

LINKS = {"default": {"network": "10 Gbit/s"}}


def step_s(placement):
    return simulator.predict(placement).timing.step_s


def peak_bytes(placement):
    return max(load.peak_bytes for load in placement.ps_loads)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(36))
def test_a_random_scenario_is_no_slower_than_under_another_strategy_or_than_its_bound(seed):
    outcome = planner_random.outcome(planner_random.random_scenario(seed))
    assert outcome.ratio <= planner_random.MAX_SLOWER
    assert outcome.bound_ratio <= 1


@pytest.mark.slow
@pytest.mark.parametrize("program", ["keras_3-adagrad", "history_ranker-adagrad"])
@pytest.mark.parametrize("num_ps, workers", [(2, 2), (4, 8)])
@pytest.mark.parametrize("options", [{}, {"simulate": None}], ids=str)
def test_nothing_joins_a_hot_table_that_must_stay_whole(program, num_ps, workers, options):
    case = simulator.load(CAPTURED / f"{program}.yaml").vary(
        ps=num_ps, workers=workers, network="1 Gbit/s", partitioner="none"
    )
    ours, greedy = (
        step_s(simulator.place(case, name, **options)) for name in ("balanced", "greedy")
    )
    assert ours <= 1.01 * greedy


@pytest.mark.parametrize("transport", ["ideal", "grpc"])
def test_workers_beside_one_ps_get_their_variables_there(transport):
    cluster = {"ps": ["a:1", "b:1"], "worker": [f"a:{port}" for port in range(2, 6)]}
    model = [var(f"w{i}", 2000, 1000 * (1 + i % 2 * 3)) for i in range(4)]
    hardware = {"default": {"network": "1 Gbit/s"}}
    options = {"cluster": cluster, "hardware": hardware, "transport": transport}
    case = scenario(model, **options, workload={"compute": "100 ms", "steps": 3})
    best_s = step_s(simulator.place(case, lambda *_: [0] * 4))
    assert step_s(simulator.place(case, "balanced")) <= best_s * 1.01


def test_a_thin_uplink_keeps_variables_in_the_workers_rack():
    hardware = {"default": {"network": "10 Gbit/s", "rack": "a"}, ps(2): {"rack": "b"}}
    racks = {"a": {"uplink": "100 Gbit/s"}, "b": {"uplink": "1 Gbit/s"}}
    options = {"hardware": hardware, "racks": racks, "transport": "ideal"}
    loads = placed("vgg16", "balanced", ps=3, workers=8, **options).ps_loads
    shares = [load.traffic_bytes / sum(each.traffic_bytes for each in loads) for load in loads]
    assert shares == pytest.approx([10 / 21, 10 / 21, 1 / 21], abs=0.01)


def test_one_connections_ceiling_calls_for_even_streams_on_unequal_links():
    hardware = {"default": {"network": "100 Gbit/s"}, ps(0): {"network": "20 Gbit/s"}}
    transport = {"name": "ideal", "connection_rate": "1 GB/s"}
    options = {"hardware": hardware, "transport": transport}
    assert placed("vgg16", "balanced", **options).imbalance["traffic"] < 1.02


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("schedule", ["phased", "overlapped"])
def test_the_estimate_is_the_predicted_step_where_links_share_evenly(mode, schedule):
    workload = {"mode": mode, "schedule": schedule, "compute": "30 ms", "steps": 3}
    model = [var(f"w{i}", 10**6 * (1 + i)) for i in range(5)]
    placement = placed(model, workers=4, hardware=LINKS, transport="ideal", workload=workload)
    model = ShardedModel(placement.scenario, placement.shards, placement.constraints)
    request = Question(model).request()
    rows = request.estimator().work(request.variables)
    work = rows[None, :2].copy()
    work[0] = rows[0::2].sum(axis=0), rows[1::2].sum(axis=0)
    assert request.estimator().step_s(work)[0] == pytest.approx(step_s(placement), rel=0.02)


@pytest.mark.parametrize("rules", ["v1", "v2"])
def test_tables_are_split_for_a_low_peak_at_the_same_step(rules):
    tables = [var("cold", 10**8, 64, lookup=100), var("hot", 10**6, 64, lookup=10**5)]
    case = scenario(tables, ps=4, workers=8, hardware=LINKS, workload={"compute": "50 ms"})
    case = case.vary(rules=rules)
    planned = simulator.place(case, "balanced")
    stored_bytes = sum(load.stored_bytes for load in planned.ps_loads)
    assert peak_bytes(planned) <= 1.15 * 2 * stored_bytes / 4  # a save copies all that is stored
    lopsided = case.vary({"model.overrides": {"cold": {"partitioner": "none"}}})
    assert step_s(planned) <= 1.01 * step_s(simulator.place(lopsided, "balanced"))


@pytest.mark.slow
def test_the_shipped_dlrm_leaves_every_ps_room():
    planned = simulator.place(simulator.load(ROOT / "configs/dlrm_terabyte.yaml"))
    assert planned.imbalance["stored"] < 1.05
    # An even share of the tables, five times over, is 56 GiB, and the planner allows 2% more.
    assert peak_bytes(planned) < 1.02 * (56 << 30)


def test_it_plans_with_temporaries_and_what_is_reserved():
    def plan(**own):
        hardware = {"/job:ps": {"memory": "260 MB", **own}}
        options = {"ps": 1, "hardware": hardware, "placement": {"rules": "v2"}}
        return placed([var("w", 25 * 10**6, trainable=False)], "balanced", **options)

    # 100 MB, a restore's copy, and an initializer that holds two more copies of one shard.
    roomy, tight = plan(), plan(reserved="40 MB")
    assert roomy.fits and tight.fits
    assert len(roomy.shards) >= 200 / 60 and len(tight.shards) >= 200 / 20


@pytest.mark.slow
def test_crowded_ids_get_a_quicker_step_than_64_even_shards_give(tmp_path):
    sample = tmp_path / "ids.csv"
    sample.write_text("id\n" + "".join(f"{10**6 - 1 - n % 8000}\n" for n in range(16_000)))
    table = var("t", 10**6, 256, lookup={"sample": str(sample), "columns": ["id"]})
    options = {"hardware": LINKS, "workload": {"batch_size": 4096}}
    case = scenario([table], ps=4, workers=16, **options)
    planned = simulator.place(case, "balanced")
    assert len(planned.shards) <= 16
    assert step_s(planned) < 0.6 * step_s(simulator.place(case.vary(partitioner=fixed(64))))


@pytest.mark.parametrize("rules", ["v1", "v2"])
@pytest.mark.parametrize("cuts", [{}, {"partitioner": fixed(8)}, {"today_partitioner": fixed(8)}])
@pytest.mark.parametrize("zipf", [0, 1.1])
def test_where_the_step_is_a_tie_the_bytes_are_spread(rules, cuts, zipf):
    table = var("t", 400_000_000, 32, lookup={"ids": 1000, "zipf": zipf}, **cuts)
    model = [table, *(var(f"w{n}", 512, 512) for n in range(3))]
    workload = {"compute": "100 ms", "optimizer": "adagrad"}
    case = scenario(model, ps=8, workers=8, hardware=LINKS, workload=workload)
    assert simulator.place(case.vary(rules=rules), "balanced").imbalance["stored"] < 1.2


@pytest.mark.parametrize("strategy", [None, "greedy"])
def test_todays_placement_stays_unless_another_gains(strategy):
    model = [var("t", 9000, 64, lookup=2000, today_partitioner=fixed(2)), var("w", 900, 500)]
    case = scenario(model, ps=4, workers=4, hardware=LINKS, placement={"strategy": strategy})
    slow, quick = case.vary(compute="3 s"), case.vary(compute="1 ms")
    assert simulator.place(slow, "balanced").variables == simulator.place(slow).variables
    assert step_s(simulator.place(quick, "balanced")) < 0.9 * step_s(simulator.place(quick))


def test_pods_that_are_short_of_cpu_get_fewer_pieces():
    model = [var(f"t{n}", 9000, 8, lookup=200 * (n + 1)) for n in range(5)]
    case = scenario(model, ps=4, workers=4, hardware={"default": {"network": "10 Mbit/s"}})
    starved = case.vary(network="10 Gbit/s", cores=0.25)
    planned, for_links = simulator.place(starved, "balanced"), simulator.place(case, "balanced")
    assert len(planned.shards) == len(model) < len(for_links.shards)
    assert step_s(planned) <= step_s(simulator.place(starved))


def test_hashed_ids_are_planned_for_as_even_ones():
    def holders(**skew):
        table = var("t", 10**6, 64, lookup={"ids": 9000, **skew})
        return placed([table], "balanced", ps=4, workers=8, hardware=LINKS).holders

    assert holders(zipf=1.2, hashed=True) == holders()


def test_counters_and_what_is_marked_whole_stay_whole():
    model = [var("auc", 10**6, role="metric"), var("w", 10**6, partitioner="none")]
    assert [len(placed(model, name, ps=4).shards) for name in ("balanced", "split_large")] == [2, 2]
