import json

import pytest

from simulator import ClusterSpec
from tests.support.data import case_id, oracle_cases


def build(cluster):
    if not isinstance(cluster, dict):
        return ClusterSpec(cluster)
    return ClusterSpec(
        {
            job: {int(i): a for i, a in tasks.items()} if isinstance(tasks, dict) else tasks
            for job, tasks in cluster.items()
        }
    )


def answer(cluster, query):
    spec = build(cluster)
    if query:
        return {"value": getattr(spec, query["method"])(*query["args"])}
    return {
        "as_dict": json.loads(json.dumps(spec.as_dict())),
        "jobs": sorted(spec.jobs),
        "nonempty": bool(spec),
        "num_tasks": {job: spec.num_tasks(job) for job in spec.jobs},
        "task_indices": {job: spec.task_indices(job) for job in spec.jobs},
        "job_tasks": {j: spec.job_tasks(j) if spec.num_tasks(j) else None for j in spec.jobs},
    }


@pytest.mark.parametrize("case", oracle_cases("cluster_spec"), ids=case_id)
def test_matches_tensorflows_recorded_result(case):
    if "error" in case:
        with pytest.raises(ValueError):
            answer(**case["input"])
    else:
        expected = {k: v for k, v in case["expected"].items() if k != "setter_devices"}
        assert answer(**case["input"]) == expected


def test_tensorflow_accepts_as_dict_and_agrees(tf):
    ours = ClusterSpec({"ps": {4: "b:1", 1: "a:1"}, "worker": ["w:1"]})
    theirs = tf.train.ClusterSpec(ours.as_dict())
    assert theirs.as_dict() == ours.as_dict()
    assert repr(theirs) == repr(ours)
    assert ClusterSpec(theirs) == ours
