"""TensorFlow's benchmarks of May 2017 (docs_src/performance/benchmarks.md), as scenarios.

Hosts have 8 K80s and 10 Gbit/s, and train by sync SGD with a ps on each, but for two of the
largest runs. A host is a worker here, and its compute time is that of the run on one host.
"""

import simulator

IMAGES_PER_S = {
    ("inception_v3", 64): {8: 229, 16: 459, 32: 902, 64: 1783},
    ("resnet50", 64): {8: 378, 16: 751, 32: 1388, 64: 2744},
    ("inception_v3", 32): {8: 219, 16: 427, 32: 820, 64: 1608},
    ("resnet50", 32): {8: 333, 16: 667, 32: 1180, 64: 2315},
}
"""By model and batch size of one GPU, then by GPUs."""
FEWER_PS = {("inception_v3", 64, 64): 6, ("inception_v3", 32, 64): 6, ("resnet50", 32, 64): 4}
ROWS = [(*job, gpus) for job in IMAGES_PER_S for gpus in (16, 32, 64)]


def measured_step_s(model, batch_size, gpus):
    return gpus * batch_size / IMAGES_PER_S[model, batch_size][gpus]


def placement(model, batch_size, gpus, transport="grpc"):
    hosts = [f"host{index}" for index in range(gpus // 8)]
    config = {
        "cluster": {
            "ps": [f"{host}:1" for host in hosts[: FEWER_PS.get((model, batch_size, gpus))]],
            "worker": [f"{host}:2" for host in hosts],
        },
        "hardware": {"default": {"network": "10 Gbit/s"}, "/job:worker": {"accelerators": 8}},
        "transport": transport,
        "model": model,
        "workload": {
            "compute": measured_step_s(model, batch_size, 8),
            "batch_size": batch_size,
        },
    }
    return simulator.place(simulator.load(config), "greedy")


def error(row, transport="grpc"):
    """Of the predicted images a second."""
    model, batch_size, gpus = row
    predicted = simulator.predict(placement(*row, transport)).timing.examples_per_s
    return predicted / IMAGES_PER_S[model, batch_size][gpus] - 1


def worst_error_after(row):
    """Of all rows, under the transport that is fitted to that one."""
    transport = simulator.calibrate(placement(*row), measured_step_s(*row)).transport
    return max(abs(error(other, transport)) for other in ROWS)


if __name__ == "__main__":
    for row in ROWS:
        print(
            *row, f"default {error(row):+.1%}, worst after a fit to it {worst_error_after(row):.1%}"
        )
