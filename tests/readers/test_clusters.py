"""TF_CONFIG, ClusterSpec, TFJob and host-list files."""

import json
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from simulator.cluster.spec import ClusterSpec
from simulator.parsing.errors import InputError
from simulator.readers.clusters import read_cluster
from tests.readers.support import FILES, expected, said
from tests.support.data import INPUTS

TFJOB = "kind: TFJob\nspec:\n  tfReplicaSpecs:\n"


def read(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster")
        path.write_text(text, encoding="utf-8")
        return read_cluster(path)


def counts(found):
    return {job: len(tasks) for job, tasks in found.jobs.items()}


def limits(found):
    return {pattern.job: (each.memory_bytes, each.cores) for pattern, each in found.hardware}


@pytest.mark.parametrize(("name", "recorded"), expected("tf_config")["files"].items())
def test_tf_config_is_read_as_tensorflows_resolver_reads_it(name, recorded):
    found = read_cluster(FILES / "tf_config" / name)
    assert ClusterSpec(found.jobs).as_dict() == recorded["cluster"]


def test_sparse_tasks_are_in_numeric_order_and_keep_their_numbers():
    found = read_cluster(INPUTS / "tf_config_sparse_ipv6.json")
    assert (list(found.jobs["ps"]), list(found.jobs["worker"])) == ([0, 2, 10], [17])


def test_a_tfjob_takes_the_limits_of_its_training_container():
    found = read_cluster(INPUTS / "tfjob.yaml")
    assert counts(found) == {"chief": 1, "worker": 11, "ps": 3, "evaluator": 1}
    assert limits(found)["ps"] == (34_359_738_368, 6)
    assert "ConfigMap" in said(found)


def test_a_tfjob_inside_a_list_with_only_a_request_for_memory():
    resources = {"limits": {"cpu": "3500m"}, "requests": {"memory": "1Gi"}}
    ps = {"replicas": 2, "template": {"spec": {"containers": [{"resources": resources}]}}}
    tfjob = {"kind": "TFJob", "spec": {"tfReplicaSpecs": {"PS": ps, "Worker": {"replicas": 0}}}}
    found = read(json.dumps({"kind": "List", "items": [{"kind": "Service"}, tfjob]}))
    assert (counts(found), limits(found)) == ({"ps": 2, "worker": 0}, {"ps": (None, 3.5)})
    assert "no memory limit" in said(found)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", None, "is empty"),
        ('{"hidden_size": 768}', None, "has no `cluster`"),
        ('{"cluster": {}}', None, "no tasks"),
        ('{"cluster": {"ps": ["a:1"', 2, "not valid"),
        ("a:1,b:1", None, "does not name any job"),
        ("ps: 1\nworker: 2\nps: 3", 3, "given again"),
        ("cluster: tfjob.yaml", 1, "does not list its jobs"),
        ("--ps_hosts=a:1\n--worker_hosts=$WORKERS", 2, "shell variable"),
        ("--ps_hosts=a:1\n--ps_hosts=b:1", 2, "given twice"),
        ("kind: PyTorchJob", None, "no TFJob"),
        ("kind: TFJob\n---\nkind: TFJob", 3, "2 TFJobs"),
        ("kind: TFJob\nspec: {}", 2, "tfReplicaSpecs"),
        (TFJOB + "    Workers: {}", 4, "Did you mean 'Worker'?"),
        (TFJOB + "    PS:\n      replica: 3", 5, "Did you mean 'replicas'?"),
        (TFJOB + "    PS: {replicas: many}", 4, "not a number"),
        (TFJOB + "    PS: {replicas: 1000000000}", 4, "over the limit"),
        (TFJOB + "    PS: {template: {spec: {containers: [{}, {}]}}}", 4, "'tensorflow'"),
    ],
)
def test_what_is_not_clearly_a_cluster_is_refused(text, line, cause):
    with pytest.raises(InputError) as caught:
        read(text)
    assert caught.value.line == line
    assert cause in str(caught.value)


ADDRESSES = st.builds(
    "{}:{}".format,
    st.sampled_from(["a", "ps-0.example", "10.0.0.1", "[::21]"]),
    st.integers(1, 9999),
)
SPELLINGS = [
    json.dumps,
    repr,
    yaml.safe_dump,
    lambda jobs: json.dumps({"cluster": jobs, "task": {"type": "ps", "index": 0}}, indent="\t"),
    lambda jobs: yaml.safe_dump({job.upper(): ", ".join(tasks) for job, tasks in jobs.items()}),
    lambda jobs: f"export TF_CONFIG='{json.dumps({'cluster': jobs})}'\n",
    lambda jobs: " \\\n".join(f"--{job}_hosts={','.join(tasks)}," for job, tasks in jobs.items()),
    lambda jobs: "\n".join(f'{job.upper()}_HOSTS="{", ".join(jobs[job])}"' for job in jobs),
]


@given(
    st.dictionaries(
        st.sampled_from(["ps", "worker", "chief"]), st.lists(ADDRESSES, min_size=1), min_size=1
    ),
    st.sampled_from(SPELLINGS),
)
def test_every_spelling_of_a_cluster_reads_the_same(jobs, spell):
    assert ClusterSpec(read(spell(jobs)).jobs).as_dict() == jobs
