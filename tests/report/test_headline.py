import pytest

import simulator
from simulator.advice.diagnosis import diagnosis, memory_verdict
from tests.support.scenarios import placed, var


def on_links(sizes, rates_gbit):
    hardware = {f"/job:ps/task:{i}": {"network": f"{r} Gbit/s"} for i, r in enumerate(rates_gbit)}
    config = {
        "cluster": {"ps": len(sizes), "worker": 1},
        "hardware": {"/job:worker": {"network": "100 Gbit/s"}, **hardware},
        "transport": "ideal",
        "model": {"variables": [var(f"v{i}", size) for i, size in enumerate(sizes)]},
    }
    return simulator.place(simulator.load(config))


@pytest.mark.parametrize("rates_gbit", [(10, 10), (10, 1), (1, 10), (10, 4)])
def test_the_headline_names_the_ps_that_limits_the_predicted_step(rates_gbit):
    placement = on_links([3_000_000, 1_000_000], rates_gbit)
    assert diagnosis(placement).device == simulator.predict(placement).timing.bottleneck.device


@pytest.mark.parametrize(
    ("sizes", "rates_gbit", "expected"),
    [
        ([300, 100], (), "ps 0 is hot: its link carries 75.0% of the traffic"),
        ([9000, 3000], (9, 1), "25.0% of the traffic, and is busy for 192 us a step, 1.50 times"),
        ([300, 100], (3, 1), "No ps is hot"),
        ([100, 100], (3,), "No ps is hot"),
    ],
)
def test_summary(sizes, rates_gbit, expected):
    assert expected in diagnosis(on_links(sizes, rates_gbit)).message


def test_a_slow_cpu_is_hot_though_another_ps_has_more_traffic():
    hardware = {
        "default": {"network": "100 Gbit/s"},
        "/job:ps/task:1": {"slowdown": 20, "cores": 1},
    }
    placement = placed([var("a", 3_000_000), var("b", 1_000_000)], hardware=hardware)
    assert diagnosis(placement).message.startswith("ps 1 is hot: its CPU")
    assert "CPU of ps 1" in simulator.predict(placement).timing.bottleneck.message


def test_what_is_reserved_counts_against_a_fit():
    def verdict(**hardware):
        placement = placed([var("w", 2**18)], hardware={"/job:ps": {"memory": "1 GiB", **hardware}})
        return memory_verdict(placement).message.partition(":")[0]

    assert (verdict(), verdict(reserved="1023 MiB")) == ("Fits", "DOES NOT FIT")
