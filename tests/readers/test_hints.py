"""The hint for embedding tables, which must not cry wolf."""

import pytest

from simulator.model.bundled import bundled_models
from simulator.model.lookup import Lookup
from simulator.model.variable import VariableSpec
from simulator.readers.hints import embedding_hints
from simulator.readers.models import read_model


def test_of_the_bundled_models_only_the_word_tables_get_a_hint():
    variables = [v for path in bundled_models().values() for v in read_model(path).variables]
    assert [each.variable for each in embedding_hints(variables)] == [
        "wte.weight",
        "bert.embeddings.word_embeddings.weight",
    ]


@pytest.mark.parametrize(
    ("variable", "is_hinted"),
    [
        (VariableSpec("items", (40_000_000, 64)), True),
        (VariableSpec("dense_features/user_embedding/embedding_weights", (50_000, 16)), True),
        (VariableSpec("model.embed_tokens.weight", (32_000, 8192), "bfloat16"), True),
        (VariableSpec("shared.weight", (32_128, 512)), True),
        (VariableSpec("model.shared.weight", (50_264, 1024)), True),
        (VariableSpec("mlp.shared_expert.weight", (5632, 2048)), False),
        (VariableSpec("items", (40_000_000, 64), lookup=Lookup(1)), False),
        (VariableSpec("country_embedding", (250, 8)), False),
        (VariableSpec("embeddings.position_embeddings.weight", (4098, 768)), False),
        (VariableSpec("embedding_tower/dense/kernel", (600_000, 64)), False),
        (VariableSpec("lm_head.weight", (128_256, 4096)), False),
    ],
)
def test_what_looks_like_a_table(variable, is_hinted):
    assert bool(embedding_hints([variable])) == is_hinted
