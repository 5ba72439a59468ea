import pytest
from pytest import approx

import simulator
from benchmarks.rig.records import read_records, to_config
from tests.engines.flow.jobs import job, step_s

ONE_CORE = {"default": {"network": "100 GB/s", "cores": 1}}


def test_the_fitted_efficiency_is_the_closed_forms():
    # 2 workers move 3 MB each way in the 48 s that compute leaves: a quarter of 1 MB/s.
    calibration = simulator.calibrate(job([3], 2, compute=2), "50 s")
    assert calibration.transport == {"name": "ideal", "efficiency": approx(0.25, rel=1e-3)}
    assert calibration.to_dict()["uncalibrated_step_s"] == approx(14)
    assert not calibration.warnings


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("schedule", ["phased", "overlapped"])
def test_a_40_gbit_link_that_gave_1_3_is_found_and_predicts_another_cluster(mode, schedule):
    hardware = {"default": {"network": "40 Gbit/s"}}
    options = {"hardware": hardware, "mode": mode, "schedule": schedule, "compute": 0.1}
    truth = {"efficiency": 1.3 / 40}
    measured_s = step_s([60, 40], 3, transport=truth, **options)
    fitted = simulator.calibrate(
        job([60, 40], 3, transport="grpc", **options), measured_s
    ).transport
    assert fitted == {"name": "grpc", "efficiency": approx(1.3 / 40, rel=0.02)}
    assert step_s([25] * 4, 6, transport=fitted, **options) == approx(
        step_s([25] * 4, 6, transport=truth, **options), rel=0.02
    )


@pytest.mark.parametrize(
    ("options", "factor", "fitted"),
    [
        ({}, 3, "links"),
        ({}, 0.98, "links"),
        ({"hardware": ONE_CORE}, 3, "cpu"),
        ({"hardware": ONE_CORE}, 0.5, "cpu"),
        ({"hardware": {"default": {"host": "box"}}}, 3, "cpu"),
        ({"mode": "async"}, 0.9, "sharing"),
    ],
)
def test_pasting_the_transport_gives_the_measured_step(options, factor, fitted):
    placement = job([30, 10], 4, transport="grpc", **options)
    measured_s = factor * simulator.predict(placement).timing.step_s
    calibration = simulator.calibrate(placement, measured_s)
    pasted_s = step_s([30, 10], 4, transport=calibration.transport, **options)
    assert calibration.fitted == fitted
    assert pasted_s == approx(calibration.after.timing.step_s, rel=1e-9)
    assert pasted_s == approx(measured_s, rel=0.01)
    assert [warning.code for warning in calibration.warnings] == ["no_compute"]


@pytest.mark.parametrize(
    "name",
    [
        "vgg16_quarter-4ps4w-sync-phased-round_robin",
        "mobilenet_v2-3ps4w-async-phased-round_robin-long",
    ],
)
def test_real_runs_that_beat_the_prediction_most_are_not_called_impossible(name):
    (record,) = (each for each in read_records("cubic") if each["scenario"]["name"] == name)
    measured_s = record["results"][0]["step_s"]["mean"]
    placement = simulator.place(simulator.load(to_config(record["scenario"])))
    assert simulator.calibrate(placement, measured_s).after.timing.step_s == approx(
        measured_s, rel=0.05
    )


@pytest.mark.parametrize("transport", ["ideal", "grpc"])
@pytest.mark.parametrize(
    ("measured_s", "why"),
    [
        (0, "shorter than the compute"),
        (1.5, "shorter than the compute in it, 2 s"),
        (7, "links at their full rate"),  # the ps needs 6 s just to send
        (1e12, "too long"),
    ],
)
def test_an_impossible_step_is_refused_with_its_cause(measured_s, why, transport):
    with pytest.raises(simulator.InputError, match=f"No fit is physically possible.*{why}"):
        simulator.calibrate(job([3], 2, compute=2, transport=transport), measured_s)
