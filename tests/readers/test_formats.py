"""Finding the model behind a path."""

import json
import shutil

import pytest

from simulator.readers.models import read_model
from tests.readers.support import FILES, refusal

TABLE = "name,shape\nw,2x3\n"


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({}, "", "holds no model file"),
        ({"a.onnx": "x", "b.pt": "x"}, "", "several models: 'a.onnx', 'b.pt'"),
        ({"model.csv": TABLE}, "modle.csv", "Did you mean 'model.csv'?"),
        ({"model.csv": TABLE}, "model.csv/x.csv", "cannot be read"),
        ({"tables.xlsx": "PK"}, "tables.xlsx", "Save the sheet as CSV"),
        ({"model.zip": "PK"}, "model.zip", "not a kind of model file that placesim reads"),
        ({"m.onnx": "version https://git-lfs.github.com/spec/v1"}, "m.onnx", "git lfs pull"),
        ({"m.index.json": '{"weight_map": {"w": "a.bin"}}'}, "", "'a.bin', which is not beside"),
        pytest.param(
            {"checkpoint": 'model_checkpoint_path: "/old/ckpt-7"'},
            "",
            "names 'ckpt-7'",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_path_without_one_readable_model_is_refused(files, name, cause, tmp_path):
    for file, text in files.items():
        (tmp_path / file).write_text(text)
    assert cause in str(refusal(tmp_path / name))


def test_a_trainers_other_files_do_not_hide_the_model(tmp_path):
    folder = shutil.copytree(FILES / "safetensors_sharded", tmp_path / "run")
    for name in ("training_args.bin", "optimizer.pt", "log.csv"):
        (folder / name).write_text(TABLE)
    assert len(read_model(folder).variables) == 10


@pytest.mark.slow
def test_a_moved_checkpoint_folder_is_read_where_it_now_is(tmp_path):
    folder = shutil.copytree(FILES / "tf1_checkpoint", tmp_path / "run")
    (folder / "checkpoint").write_text('model_checkpoint_path: "/old/place/model.ckpt-100"')
    assert len(read_model(folder).variables) == 6


def test_one_shard_of_several_is_not_taken_for_the_model():
    found = read_model(FILES / "safetensors_sharded/model-00001-of-00002.safetensors")
    assert [each.code for each in found.warnings] == ["partial_model"]


@pytest.mark.parametrize("dtype", ["F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0"])
def test_every_8_bit_float_of_safetensors_is_one_byte(dtype, tmp_path):
    header = json.dumps({"w": {"dtype": dtype, "shape": [3, 2], "data_offsets": [0, 6]}}).encode()
    (tmp_path / "m.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(6))
    assert [each.bytes for each in read_model(tmp_path).variables] == [6]
