"""Small programs that differ in one kind of work each, as a graph or under the strategy.

Each case trains until the next is due, and prints `step N` when its warm-up and its window end.
"""

import argparse
import itertools
import json
import os
import time
from pathlib import Path

CASES = {
    "bare": {"dense": 2},
    "dense_24": {"dense": 24},
    "dense_large": {"dense": 2, "floats": 400_000},
    "tables_2": {"tables": 2},
    "tables_16": {"tables": 16},
    "many_ids": {"tables": 2, "ids": 12_000, "width": 2},
    "wide_rows": {"tables": 2, "ids": 2_000, "width": 64},
    "many_ops": {"dense": 2, "ops": 150},
}
OF_THE_STRATEGY = {
    "new_dense": {"dense": 24, "is_new": True},
    "new_tables": {"tables": 16, "is_new": True},
    "chief_reads": {"dense": 2, "reads": 1},
    "looped": {"dense": 2, "loop": 10},
}
ROWS = 50_000


def build(make, dense=0, floats=16, tables=0, ids=32, width=8, ops=0, **_):
    """The variables, and a function that gives the loss."""
    import tensorflow.compat.v1 as tf

    whole = [make([floats]) for _ in range(dense)]
    looked_up = [make([ROWS, width]) for _ in range(tables)]

    def loss():
        x = tf.random.uniform([])
        values = [
            tf.nn.embedding_lookup(t, tf.random.uniform([ids], 0, ROWS, tf.int64))
            for t in looked_up
        ]
        total = sum(tf.reduce_sum(tf.square(each) * x) for each in whole + values)
        for each in whole if ops else ():
            with tf.device(each.device):
                y = tf.stop_gradient(tf.convert_to_tensor(each))
                for _ in range(ops // 2):
                    y = tf.sin(tf.cumsum(y))
            total *= y[0]
        return total

    return whole + looked_up, loss


def graph_steps(server, config, name, case):
    import tensorflow.compat.v1 as tf

    own, names = f"/job:worker/task:{config['task']['index']}", itertools.count()
    setter = tf.train.replica_device_setter(cluster=config["cluster"], worker_device=own)
    with tf.Graph().as_default(), tf.device(setter):
        _, loss = build(
            lambda shape: tf.Variable(tf.ones(shape), name=f"{name}{next(names)}"), **case
        )
        step = tf.Variable(0, name=f"{name}_step")
        train = tf.train.AdagradOptimizer(0.1).minimize(loss(), step)
        session = tf.Session(server.target)
        if not config["task"]["index"]:
            session.run(tf.global_variables_initializer())
        missing = tf.report_uninitialized_variables()
        while session.run(missing).size:
            time.sleep(0.05)
    return lambda: session.run([train, step])[1]


def strategy_steps(coordinator, case):
    import tensorflow as tf
    import tf_keras

    optimizers = tf_keras.optimizers if case.get("is_new") else tf_keras.optimizers.legacy
    with coordinator.strategy.scope():
        variables, loss = build(lambda shape: tf.Variable(tf.ones(shape)), **case)
        optimizer, loop = optimizers.Adagrad(), case.get("loop", 1)

    @tf.function
    def train():
        def step():
            with tf.GradientTape() as tape:
                value = loss()
            optimizer.apply_gradients(zip(tape.gradient(value, variables), variables, strict=False))

        if loop == 1:
            return coordinator.strategy.run(step)
        for _ in tf.range(loop):
            coordinator.strategy.run(step)
        return None

    calls = max(24 // loop, 2)
    done = itertools.count(calls * loop, calls * loop)

    def steps():
        for _ in range(calls):
            for _ in range(case.get("reads", 0)):
                variables[0].numpy()
            coordinator.schedule(train)
        coordinator.join()
        return next(done)

    return steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", choices=["graph", "strategy"])
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--seconds", type=float, default=2.0)
    args, config = parser.parse_args(), json.loads(os.environ["TF_CONFIG"])
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    import tensorflow as tf

    job, index = config["task"]["type"], config["task"]["index"]
    if args.style == "graph" or job != "chief":
        server = tf.distribute.Server(tf.train.ClusterSpec(config["cluster"]), job, index, "grpc")
        if args.style == "strategy" or job == "ps":
            server.join()
    else:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        strategy = tf.distribute.ParameterServerStrategy(resolver)
        coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    for name in args.cases:
        case, over = {**CASES, **OF_THE_STRATEGY}[name], Path(f"{name}.over")
        if args.style == "graph":
            steps = graph_steps(server, config, name, case)
        else:
            steps = strategy_steps(coordinator, case)
        while index and not over.exists():
            steps()
        for seconds in () if index else (0.7, args.seconds):
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                done = steps()
            print("step", done, flush=True)
        over.touch()
    time.sleep(60)


if __name__ == "__main__":
    main()
