"""Shared by the readers' tests."""

import json

import pytest

from simulator.parsing.errors import InputError
from simulator.readers.models import read_model
from tests.support.data import ORACLE

FILES = ORACLE / "files"


def expected(sample):
    return json.loads((FILES / sample / "expected.json").read_text(encoding="utf-8"))


def sample_path(sample):
    return FILES / sample / expected(sample)["path"]


def listing(inventory):
    return [(each.name, each.shape, each.trainable) for each in inventory.variables]


def slot_owners(inventory):
    return [each.of for each in inventory.tensors if each.role == "slot"]


def said(found):
    return " ".join(found.assumptions)


def refusal(path, read=read_model):
    with pytest.raises(InputError) as caught:
        read(path)
    return caught.value
