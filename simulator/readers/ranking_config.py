"""A config with `vocab_sizes`, as TensorFlow Model Garden's ranking models (DLRM, DCN) have."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from simulator.findings.model_configs import DenseLayersLeftOut, RankingConfig
from simulator.model.lookup import Lookup
from simulator.parsing.errors import InputError, located
from simulator.parsing.files import read_text
from simulator.parsing.located import location_of
from simulator.parsing.numbers import parse_count, parse_truth
from simulator.parsing.shapes import parse_shape
from simulator.parsing.yaml_loader import load_documents
from simulator.readers.inventory import Contents, StoredTensor
from simulator.readers.manifests import at
from simulator.readers.optimizers import optimizer_named

_DENSE_FEATURES = 13  # Model Garden's default


def read_ranking_config(path: Path) -> Contents:
    documents, problems = load_documents(read_text(path), str(path))
    if problems:
        raise InputError(problems)
    if len(models := list(_models(documents))) != 1:
        raise InputError(f"has {len(models)} lists of `vocab_sizes`. Give one, with its model.")
    [model] = models
    rows = _counts(model, "vocab_sizes")
    dims = _for_each_table(model, "embedding_dim", len(rows))
    ids = [1] * len(rows)
    if parse_truth(model.get("use_multi_hot") or False):
        ids = _for_each_table(model, "multi_hot_sizes", len(rows))
    stated = at(documents, 0, "trainer", "optimizer_config")
    sparse, dense = (
        optimizer_named(str(at(stated, f"{each}_optimizer"))) for each in ("embedding", "dense")
    )
    tensors = [
        StoredTensor(
            f"embedding_table_{n:02}",
            parse_shape([rows[n], dims[n]]),
            "float32",
            True,
            lookup=Lookup(0, ids_per_example=ids[n]),
            saved_optimizer=sparse,
            has_real_name=False,
        )
        for n in range(len(rows))
    ]
    if not (gap := _why_no_layers(model)):
        tensors += [
            StoredTensor(name, shape, "float32", True, saved_optimizer=dense, has_real_name=False)
            for name, shape in _dense_variables(model, dims)
        ]
    warnings = [DenseLayersLeftOut(gap)] if gap else []
    return Contents("ranking config", tensors, True, [RankingConfig()], warnings)


def _models(value: Any) -> Iterator[dict[str, Any]]:
    if at(value, "vocab_sizes") is not None:
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _models(each)


def _counts(model: dict[str, Any], key: str) -> list[int]:
    with located(location_of(model, key) or location_of(model, "vocab_sizes")):
        if not (value := model.get(key)):
            raise InputError(f"the model has no `{key}`. Add it beside `vocab_sizes`.")
        counts = [parse_count(each) for each in (value if isinstance(value, list) else [value])]
        if not all(counts):  # YAML reads 1,000,000 in a list as three numbers
            raise InputError(f"`{key}` has a 0. Write sizes without thousands separators.")
    return counts


def _for_each_table(model: dict[str, Any], key: str, tables: int) -> list[int]:
    counts = _counts(model, key)
    if isinstance(model[key], list) and len(counts) != tables:
        message = (
            f"`{key}` has {len(counts)} entries for {tables} `vocab_sizes`. Give one for each."
        )
        raise InputError(message, location_of(model, key))
    return counts * (tables // len(counts))


def _interaction(model: dict[str, Any]) -> str:
    return str(model.get("interaction") or "dot").lower()


def _why_no_layers(model: dict[str, Any]) -> str:
    if not (model.get("bottom_mlp") and model.get("top_mlp")):
        return "the config has no `bottom_mlp` and `top_mlp`"
    is_known = _interaction(model) in ("dot", "cross")
    return "" if is_known else "only the `dot` and `cross` interactions are known"


def _dense_variables(
    model: dict[str, Any], dims: list[int]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    bottom, top = _counts(model, "bottom_mlp"), _counts(model, "top_mlp")
    stacks = {
        "bottom_mlp": [parse_count(model.get("num_dense_features", _DENSE_FEATURES)), *bottom]
    }
    width = (len(dims) + 1) ** 2  # `dot` keeps the whole square of products
    if _interaction(model) == "cross":
        width = sum(dims) + bottom[-1]
        stacks["cross"] = [width, width]
    stacks["top_mlp"] = [width + bottom[-1] * parse_truth(model.get("concat_dense", True)), *top]
    for stack, widths in stacks.items():
        for n, (inputs, outputs) in enumerate(pairwise(widths)):
            yield f"{stack}/dense_{n}/kernel", (inputs, outputs)
            yield f"{stack}/dense_{n}/bias", (outputs,)
