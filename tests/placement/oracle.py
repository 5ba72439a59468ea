"""Recorded TensorFlow cases, restated as configs."""

import simulator

_PARTITIONERS = {
    "fixed_size": "fixed",
    "FixedShards": "fixed",
    "min_max_variable": "min_size",
    "MinSize": "min_size",
    "variable_axis_size": "max_size",
    "MaxSize": "max_size",
}
_ARGUMENTS = {"max_partitions": "max_shards", "min_slice_size": "min_shard_bytes"}


def partitioner(kind, **arguments):
    return {"name": _PARTITIONERS[kind], **{_ARGUMENTS.get(k, k): v for k, v in arguments.items()}}


def optimizer(name):
    return {"name": "rmsprop", "centered": True} if name == "rmsprop_centered" else name


def place(num_ps, variables, placement, optimizer_name=None):
    config = {
        "cluster": {"ps": num_ps, "worker": 2},
        "model": {"variables": variables},
        "placement": placement,
        "workload": {"optimizer": optimizer(optimizer_name)},
    }
    return simulator.place(simulator.load(config))


def task_of(device):
    spec = simulator.DeviceSpec.from_string(device)
    return f"/job:{spec.job}/task:{spec.task}"


def picked(rows, *keys):
    return [[row[key] for key in keys] for row in rows]
