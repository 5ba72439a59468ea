import pytest

import simulator
from simulator.advice.diagnosis import diagnosis, heat_of
from tests.support.scenarios import var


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
def test_the_hot_ps_is_the_one_that_limits_the_predicted_step(rates_gbit):
    placement = on_links([3_000_000, 1_000_000], rates_gbit)
    limiting = simulator.predict(placement).timing.bottleneck.device
    assert heat_of(placement).load.task.device == limiting


@pytest.mark.parametrize(
    ("sizes", "rates_gbit", "expected"),
    [
        ([300, 100], (), "ps 0 is hot: it carries 75.0% of the traffic, 1.50 times its even share"),
        ([300, 100], (9, 1), "25.0% of the traffic, 2.50 times the share for its 1 Gbit/s link"),
        ([300, 100], (3, 1), "No ps is hot"),
        ([100, 100], (3,), "No ps is hot"),
    ],
)
def test_summary(sizes, rates_gbit, expected):
    assert expected in diagnosis(on_links(sizes, rates_gbit)).message
