"""A cluster in this process, and plans for it."""

import itertools
import types

import numpy as np
import psutil
import tensorflow as tf

import simulator
from simulator.export.tensorflow import tensorflow_module

ROWS = np.arange(13 * 4, dtype="float32").reshape(13, 4)
IDS = [0, 4, 5, 8, 9, 12]  # the first and last rows of three div shards
_ports = itertools.count(2222)
_servers = []


def start_cluster(**tasks):
    """`tasks` are each job's indices."""
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    assert up == {"lo"}, "These servers listen on every interface: run test_on_cluster.py."
    spec = {job: {i: f"127.0.0.1:{next(_ports)}" for i in each} for job, each in tasks.items()}
    # The servers share one thread pool. With one thread a core, waiting workers can take them all.
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=8)
    for job in spec:
        _servers.extend(tf.distribute.Server(spec, job, i, "grpc", config) for i in spec[job])
    return tf.train.ClusterSpec(spec)


def exported(*variables, ps=3, optimizer="sgd", model=None, **placement):
    """The placement, and its module."""
    config = {
        "cluster": {"ps": ps, "worker": 2},
        "model": model or {"variables": list(variables)},
        "placement": placement,
        "workload": {"optimizer": optimizer},
    }
    plan = simulator.place(simulator.load(config))
    module = types.ModuleType("placement")
    exec(tensorflow_module(plan), vars(module))
    return plan, module


def variable(name, shape, *tasks, axis=0, **more):
    """Pinned, and split if it is given several tasks."""
    devices = [task if isinstance(task, str) else f"/job:ps/task:{task}" for task in tasks]
    split = {"name": "fixed", "num_shards": len(tasks), "axis": axis}
    entries = {"device": devices or None, "partitioner": split if len(tasks) > 1 else None}
    return {"name": name, "shape": shape, **{k: v for k, v in entries.items() if v}, **more}


def task_of(device):
    spec = tf.DeviceSpec.from_string(device)
    return f"/job:{spec.job}/task:{spec.task}"


def planned(plan, *roles):
    rows = [row for row in plan.variables if row.role in ("variable", "shard", *roles)]
    return {row.name: (list(row.shape), row.device) for row in rows}


def requested(variables):
    return {v.name.removesuffix(":0"): (list(v.shape), task_of(v.device)) for v in variables}
