"""Listings of a checkpoint. test_tensorflow.py has those that TensorFlow really prints."""

import pytest

from simulator.readers.inspection import inspect_file
from simulator.readers.models import read_model
from tests.readers.support import refusal, slot_owners
from tests.support.data import INPUTS

LINES = (INPUTS / "files/checkpoint_listing.txt").read_text()
LOG = "2025-03-01 10:00:00.1: I tensorflow/core/util/port.cc:153] oneDNN is on [0]\n"


@pytest.mark.parametrize("name", ["vars.txt", "inspect.log", "listing"])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        f"{LOG}INFO:root:] {LINES}\n# Total number of params: 43200096\n",
        LINES.replace("\n", "\r\n"),
    ],
)
def test_a_listing_is_read_under_any_name(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    found = inspect_file(str(tmp_path / name)).found
    assert sum(each.bytes for each in found.variables) == 86_400_192
    assert slot_owners(found) == ["head/w", "sku/table"]
    assert [each.saved_optimizer.name for each in found.variables] == ["adagrad", "adagrad"]
    assert not found.warnings


def test_lines_that_are_missing_show_against_the_total(tmp_path):
    (tmp_path / "a.txt").write_text(LINES.partition("\n")[2] + "# Total number of params: 43200096")
    assert [each.code for each in read_model(tmp_path / "a.txt").warnings] == ["partial_listing"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("tensor_name:  w\n[1. 2.]\n", None, "no shapes"),
        (LINES + "x (DT_FLOAT) [90", 5, "cut short"),
        (LINES + "x (DT_INT2) [4]\n", 5, "cannot size"),
    ],
)
def test_what_cannot_be_sized_is_refused(text, line, cause, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    error = refusal(tmp_path / "a.txt")
    assert (error.line, cause in str(error)) == (line, True)


@pytest.mark.parametrize(
    ("name", "cause", "fix"),
    [
        ("keras_summary.txt", "not a kind of model file that placesim reads", "model.save"),
        ("features.config", "an EasyRec config", "capture"),
    ],
)
def test_a_file_that_is_not_read_gets_that_answer(name, cause, fix):
    message = str(refusal(str(INPUTS / "files" / name), inspect_file))
    assert cause in message and fix in message
