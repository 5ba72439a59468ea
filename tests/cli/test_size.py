import os

import pytest

from tests.support.cli import placesim, placesim_json
from tests.support.data import ROOT

VGG16 = ROOT / "configs/vgg16.yaml"


@pytest.mark.slow
def test_the_json_has_a_prediction_for_each_pair_of_counts():
    options = "--ps", "1-2,4", "--workers", "2,4", "--strategy", "balanced"
    answer = placesim_json("size", VGG16, *options, "--target-step-time", "1500ms")
    results = answer["results"]
    sizes = [(ps, workers) for workers in (2, 4) for ps in (1, 2, 4)]
    assert [(each["ps"], each["workers"]) for each in results] == sizes
    meets = [index for index, each in enumerate(results) if each["timing"]["step_s"] <= 1.5]
    assert answer["recommended"] == min(meets, key=lambda index: sum(sizes[index]))


@pytest.mark.slow
def test_the_report_marks_the_smallest_fit_and_the_knee():
    options = "--ps", "1-6", "--strategy", "balanced", "--set", "hardware.default.memory=3GiB"
    report = placesim("size", VGG16, *options, env=os.environ | {"COLUMNS": "80"}).stdout
    rows = report.splitlines()[3:9]
    marks = ["does not fit", "needs more memory", "smallest fit", "knee, current", "", ""]
    assert [row[rows[0].index("does") :].strip() for row in rows] == marks
    assert ("traffic" in report.splitlines()[2]) == ("Traffic is" in report)


def test_the_report_is_still_printed_when_no_size_fits():
    done = placesim("size", VGG16, "--ps", "2", "--set", "hardware.default.memory=1GiB", status=3)
    assert "Nothing fits" in done.stdout


@pytest.mark.parametrize("option", ["--ps", "--workers", "--target-step-time", "--budget"])
def test_a_bad_value_names_its_option(option):
    assert f"{option}: " in placesim("size", VGG16, option, "lots", status=2).stderr
