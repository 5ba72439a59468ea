"""Fresh PyTorch files, against the module that was saved."""

import argparse
import json
import os

import numpy as np
import pytest
import torch
from torch import nn

from simulator.readers.models import read_model
from tests.readers.support import listing, refusal, said, slot_owners

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    module = nn.Sequential(nn.Embedding(9, 4), nn.BatchNorm1d(4), nn.Linear(4, 9))
    module[2].weight = module[0].weight
    return module


def trained(found):
    return [(name, shape) for name, shape, trainable in listing(found) if trainable]


def parameters(model):
    return [(name, tuple(each.shape)) for name, each in model.named_parameters()]


@pytest.mark.parametrize("zipped", [True, False])
def test_tied_tensors_count_once(model, zipped, tmp_path):
    torch.save(model.state_dict(), tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    found = read_model(tmp_path / "m.pt")
    assert trained(found) == parameters(model)
    assert "'2.weight'" in said(found)


def test_views_of_one_flat_buffer_are_not_tied(tmp_path):
    torch.save(dict(zip("ab", torch.ones(8).split(4), strict=True)), tmp_path / "m.pt")
    assert trained(read_model(tmp_path / "m.pt")) == [("a", (4,)), ("b", (4,))]


def test_a_training_checkpoint_gives_the_model_alone(model, tmp_path):
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.tensor([1, 2])).sum().backward()
    optimizer.step()
    checkpoint = {
        "ema": {name: each.clone() for name, each in model.state_dict().items()},
        "state_dict": model.state_dict(),
        "optimizer_states": [optimizer.state_dict()],
        "args": argparse.Namespace(rate=0.1),
        "score": np.float32(0.5),
        "loss": torch.tensor(1.0),
        "rng_state": torch.get_rng_state(),
    }
    torch.save(checkpoint, tmp_path / "last.ckpt")
    found = read_model(tmp_path / "last.ckpt")
    assert trained(found) == parameters(model)
    assert list(filter(None, slot_owners(found))) == [n for n, _ in parameters(model) for _ in "mv"]


def test_several_models_in_one_checkpoint_keep_their_keys(tmp_path):
    torch.save({key: nn.Linear(2, 3, bias=False).state_dict() for key in "GD"}, tmp_path / "m.pt")
    assert trained(read_model(tmp_path)) == [("G.weight", (3, 2)), ("D.weight", (3, 2))]


def test_shards_are_read_through_their_index(tmp_path):
    files = {name: f"pytorch_model-0000{i}-of-00002.bin" for i, name in enumerate("ab", 1)}
    for name, file in files.items():
        torch.save({name: torch.ones(2)}, tmp_path / file)
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": files}))
    assert trained(read_model(tmp_path)) == [("a", (2,)), ("b", (2,))]


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_that_would_run_code_is_refused(zipped, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    contents = {"w": torch.ones(2), "x": MakesAFolder()}
    torch.save(contents, tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    assert "mkdir" in str(refusal(tmp_path / "m.pt"))
    assert not (tmp_path / "ran").exists()


def test_a_whole_module_is_refused_with_the_mend(model, tmp_path):
    torch.save(model, tmp_path / "m.pt")
    assert "model.state_dict()" in str(refusal(tmp_path / "m.pt"))
