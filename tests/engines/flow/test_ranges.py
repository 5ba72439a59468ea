"""The likely ranges, against the recorded runs of real TensorFlow."""

import pytest

from benchmarks import ranges
from tests.engines.flow.jobs import predicted


@pytest.mark.slow
def test_the_range_holds_nine_in_ten_of_the_rigs_runs_under_cubic():
    assert ranges.held_share(ranges.rig_rates(["cubic"])) >= 0.9


@pytest.mark.slow
def test_the_range_holds_nine_in_ten_captured_jobs_and_is_narrow_enough_to_use():
    cases = [case for find in ranges.CAPTURED.values() for case in find()]
    assert ranges.held_share(cases) >= 0.9
    assert ranges.median_half_width(cases) <= 0.25


@pytest.mark.slow
def test_the_range_of_a_gain_holds_nine_in_ten_under_cubic():
    cases = [*ranges.rig_gains(["cubic"], same_cluster=True), *ranges.GAINS["Gains of plans"]()]
    assert ranges.held_share(cases) >= 0.9


def test_under_cubic_the_range_reaches_down_to_workers_that_stay_in_step():
    in_step = predicted([3], 2, mode="async", transport={"name": "ideal", "efficiency": 0.952})
    cubic, bbr = (predicted([3], 2, mode="async", transport=name) for name in ("grpc", "grpc_bbr"))
    lows = [each.timing.worker_steps_per_s_range[0] for each in (cubic, bbr)]
    assert lows[0] < in_step.timing.worker_steps_per_s < lows[1]


def test_a_ps_that_is_busy_on_more_cores_than_were_measured_widens_the_range_and_says_so():
    def width_and_sentence(cores):
        hardware = {"default": {"network": "1000 Gbit/s"}, "/job:ps": {"cores": cores}}
        transport = {"name": "grpc", "request_time": "10 ms"}
        result = predicted([0.01] * 20, 9, mode="async", transport=transport, hardware=hardware)
        low, high = result.timing.worker_steps_per_s_range
        return high / low, any("cores were measured" in line for line in result.assumptions)

    (two, says_two), (eight, says_eight) = map(width_and_sentence, (2, 8))
    assert eight > two and (says_two, says_eight) == (False, True)
