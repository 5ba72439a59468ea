import pytest

from simulator.kernels.pipeline_spec import Stage, check_pipeline, disable_intra_op_parallelism
from simulator.parsing.errors import InputError
from tests.kernels.stages import stages
from tests.support.data import case_id, oracle_cases

KINDS = {
    "RangeDataset": "range",
    "TakeDataset": "take",
    "RepeatDataset": "repeat",
    "BatchDataset": "batch",
    "PrefetchDataset": "prefetch",
    "MaxIntraOpParallelismDataset": "max_intra_op_parallelism",
    "ExperimentalMaxIntraOpParallelismDataset": "max_intra_op_parallelism",
}
INEXPRESSIBLE = {
    "rule_function_body": "a config's pipeline is never a function body",
    "rule_two_fetches": "a pipeline has one sink",
    "rule_missing_fetch": "a pipeline has one sink",
    "rule_before_model": "there is no autotuning stage",
    "model_last": "there is no autotuning stage",
    "two_models": "there is no autotuning stage",
    "two_sources": "a pipeline has one source",
    "long_pipeline": "there is no skip stage",
}
CASES = oracle_cases("intra_op")


def pipeline_of(nodes, fetch):
    """The graph as a pipeline, or None where a config cannot write it."""
    by_name = {node["name"]: node for node in nodes}
    if fetch != ["Sink"] or by_name["Sink"]["op"] != "Identity":
        return None
    found, node = [], by_name["Sink"]
    while node["op"] != "RangeDataset":
        node = by_name[node["inputs"][0]]
        if node["op"] not in KINDS:
            return None
        found.insert(0, Stage(KINDS[node["op"]], by_name[node["inputs"][1]]["value"]))
    return tuple(found)


@pytest.mark.parametrize("case", [c for c in CASES if c["id"] not in INEXPRESSIBLE], ids=case_id)
def test_the_rewrite_is_grapplers(case):
    before = pipeline_of(**case["input"])
    after = disable_intra_op_parallelism(before)
    assert after == pipeline_of(case["expected"]["nodes"], case["input"]["fetch"])
    assert (after != before) == case["expected"]["inserted"]
    assert disable_intra_op_parallelism(after) == after


def test_eight_of_the_sixteen_cases_cannot_be_written_as_a_pipeline():
    unwritten = {case["id"] for case in CASES if pipeline_of(**case["input"]) is None}
    assert unwritten == INEXPRESSIBLE.keys()
    assert (len(unwritten), len(CASES)) == (8, 16)


@pytest.mark.parametrize(
    "text, message",
    [
        ("batch 2", r"stage 1 \(batch: 2\): an input starts with a range"),
        ("range 2; range 3", r"stage 2 \(range: 3\).*no other"),
        ("range -1", "from 0"),
        (f"range {2**63}", r"to 2\*\*63 - 1"),
        ("range 5; batch 0", "stage 2.*from 1"),
        ("range 5; take -2", "from -1"),
        ("range 5; limit -1", "from 0"),
        ("range 5; bacth 2", "Did you mean 'batch'"),
        ("range 5; map sqrt(x)", "stage 2.*does not take int64"),
        ("range 5; map x > 1; batch 2; map -x", "stage 4.*does not take bool"),
        ("range 5; map x + y", "only x"),
        ("range 0; repeat -1", "stage 1.*yields nothing"),
        ("range 5; take 0; batch 2", "stage 2.*yields nothing"),
        ("range 5; repeat 0", "stage 2.*yields nothing"),
        ("range 10; batch 4; batch 3", "stage 3.*short batch"),
        ("range 10; batch 4; repeat -1; batch 2", "stage 4.*short batch"),
        ("range 5; repeat -1; batch 100000; batch 100000", "stage 4.*10,000,000,000 values"),
        ("range 5; repeat -1; batch 1000000; prefetch 1000", "stage 4.*1,000,000,000 values"),
        ("range 5" + "; take 1" * 100, "101 stages"),
    ],
)
def test_a_bad_pipeline_is_refused_by_stage(text, message):
    with pytest.raises(InputError, match=message):
        check_pipeline(stages(text))


@pytest.mark.parametrize("count", [True, 2.0, "2"])
def test_a_count_is_a_whole_number(count):
    with pytest.raises(InputError, match="whole number"):
        check_pipeline((Stage("range", count),))
