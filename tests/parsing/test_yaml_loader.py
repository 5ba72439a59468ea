import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from simulator import InputError
from simulator.parsing.located import location_of
from simulator.parsing.yaml_loader import load_documents


def load(text):
    documents, problems = load_documents(text, "f.yaml")
    assert not problems
    return documents[0]


texts = st.text(st.characters(max_codepoint=0xFFFF, exclude_categories=["Cs"]), max_size=6)
words = texts.filter(lambda text: text != "<<" and not text.isdigit())
trees = st.recursive(
    words | st.none(),
    lambda child: st.lists(child, max_size=3) | st.dictionaries(words, child, max_size=3),
    max_leaves=12,
)


@given(st.dictionaries(words, trees, min_size=1, max_size=3), st.booleans())
def test_reads_back_what_pyyaml_and_json_write(data, flow):
    assert load(yaml.safe_dump(data, default_flow_style=flow)) == data
    assert load(json.dumps(data, indent="\t" if flow else None)) == data


@given(st.text("ab:-[]{},&*<!|>#'\"\n \t\x00%?", max_size=25))
def test_any_text_loads_or_is_refused_with_a_line(text):
    try:
        problems = load_documents(text, "f.yaml")[1]
    except InputError as error:
        problems = error.problems
    assert all(problem.location.line >= 1 for problem in problems)


def test_scalars_stay_text():
    assert load("[no, 010, 22:22, 1e-3, 2001-01-01, ~, 'null']") == [
        *["no", "010", "22:22", "1e-3", "2001-01-01"],
        *[None, "null"],
    ]


def test_merges_as_pyyaml_does_and_remembers_lines():
    text = "a: &a {x: p, y: q}\nb: &b {y: r, z: s}\nc:\n  <<: [*a, *b]\n  x: t\n"
    data = load(text)
    assert data == yaml.safe_load(text)
    assert [location_of(data["c"], key).line for key in "xyz"] == [5, 1, 2]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    "text, cause",
    [
        (BOMB, "aliases expand"),
        ("[" * 100_000, "nest"),
        ("[" * 60 + "]" * 60, "nested over the limit"),
        ("a: &a [*a]", "no anchor"),
        ("a: !!python/object/apply:os.getcwd []", "not plain data"),
        ("a:\n\tb: 1", "Indent with spaces"),
        ("a:\n  *bias*: 1", "Quote a pattern"),
        ("a: 'cut sho", "cut short"),
    ],
    ids=lambda value: value[:12],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        load_documents(text, "f.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\N{NO-BREAK SPACE}1\nb: 2", "no-break space"),
        ("a:\n\N{NO-BREAK SPACE}\N{NO-BREAK SPACE}b: 2", "no-break space"),
        ("a:\n\tb: 2", "with a tab"),
        ("```yaml\na: 1\n```", "Remove the ```"),
        ('// mine\n{"a": 1}', "Remove the comment"),
    ],
)
def test_what_pasting_leaves_behind_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        load_documents(text, "pasted.yaml")
