"""A job that trains one table for each ps, saves now and then, and times itself.

The chief prints a JSON list of periods: each has its
seconds, its global steps, and the seconds of the save in it, or null.
"""

import argparse
import json
import os
import sys
import time
from itertools import pairwise
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "0" if "--estimator" in sys.argv else "1"

import tensorflow as tf
from tensorflow.python.data.experimental.ops.testing import sleep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--estimator", action="store_true", help="or else Keras")
parser.add_argument("--sync", action="store_true")
parser.add_argument("--rows", type=int, nargs="+")
parser.add_argument("--width", type=int)
parser.add_argument("--compute_s", type=float)
parser.add_argument("--saves", type=int)
parser.add_argument("--every_s", type=float)
parser.add_argument("--dir", type=Path)
args = parser.parse_args()
resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
cluster, job = resolver.cluster_spec(), resolver.task_type
SETTLE_S = 1.0
"""What a save leaves to the next steps, such as a copy of a table, is in its period."""


def batches(_context=None):
    """A sleep stands for compute, so that the machine's few cores do not set the pace."""
    ids = tf.data.Dataset.from_tensors((tf.range(8, dtype=tf.int64), tf.zeros(8))).repeat()
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    return ids.apply(sleep(round(args.compute_s * 1e6))).with_options(options)


class Periods:
    def __init__(self):
        self.marks, self.save_s = [], None

    def mark(self, step):
        self.marks.append((time.monotonic(), int(step), self.save_s))
        self.save_s = None
        if sum(bool(mark[2]) for mark in self.marks[2:]) == args.saves:
            periods = [
                {"seconds": round(end - start, 4), "steps": last - first, "save_s": save_s}
                for (start, first, _), (end, last, save_s) in pairwise(self.marks[1:])
            ]  # the first is a warm-up
            print(json.dumps(periods), flush=True)
            os._exit(0)


periods, started, train = Periods(), args.dir / "started", tf.compat.v1.train


class Timer(train.SessionRunHook, train.CheckpointSaverListener):
    """Ends a period of the Estimator's chief each second."""

    due = None

    def after_create_session(self, session, _coordinator):
        started.touch()

    def before_save(self, _session, _step):
        self.start = time.monotonic()

    def after_save(self, _session, _step):
        periods.save_s = round(time.monotonic() - self.start, 4)
        self.due = self.due and time.monotonic() + SETTLE_S

    def before_run(self, context):
        if self.due is None and len(list(args.dir.glob("training*"))) == cluster.num_tasks(
            "worker"
        ):
            self.due = time.monotonic()
        if self.due and time.monotonic() >= self.due:
            periods.mark(context.session.run(train.get_global_step()))
            self.due = time.monotonic() + SETTLE_S


def estimator():
    trainers = 1 + cluster.num_tasks("worker")

    class Announce(train.SessionRunHook):
        def after_create_session(self, _session, _coordinator):
            (args.dir / f"training{resolver.task_id}").touch()

    def model_fn(features, labels, mode):
        tables = [
            tf.compat.v1.get_variable(f"table{n}", [rows, args.width])
            for n, rows in enumerate(args.rows)
        ]
        loss = sum(tf.reduce_mean(tf.nn.embedding_lookup(each, features) ** 2) for each in tables)
        optimizer, hooks = train.AdagradOptimizer(0.1), []
        if args.sync:
            optimizer = train.SyncReplicasOptimizer(optimizer, trainers)
            hooks = [optimizer.make_session_run_hook(job == "chief", num_tokens=0)]
        step = optimizer.minimize(loss, train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step, training_hooks=hooks)

    config = tf.estimator.RunConfig(
        str(args.dir), save_checkpoints_secs=args.every_s, keep_checkpoint_max=1
    )
    model = tf.estimator.Estimator(model_fn, config=config)
    if job == "chief":
        model.train(batches, hooks=[timer := Timer()], saving_listeners=[timer])
    while not started.exists():  # a worker that is early waits 30 s
        time.sleep(0.1)
    model.train(batches, hooks=[Announce()])


def keras():
    class Checkpoint(tf.keras.callbacks.ModelCheckpoint):
        def on_epoch_end(self, epoch, logs=None):
            if epoch:
                periods.mark(self.model.optimizer.iterations.numpy())
            if epoch % 2:  # the other epochs show the pace without a save
                start = time.monotonic()
                super().on_epoch_end(epoch, logs)
                periods.save_s = round(time.monotonic() - start, 4)

    with tf.distribute.ParameterServerStrategy(resolver).scope():
        ids = tf.keras.Input((), dtype="int64")
        rows = [tf.keras.layers.Embedding(each, args.width)(ids) for each in args.rows]
        model = tf.keras.Model(ids, tf.reduce_sum(sum(rows), axis=-1))
        model.compile(tf.keras.optimizers.legacy.Adagrad(0.1), "mse")
    model.fit(
        tf.keras.utils.experimental.DatasetCreator(batches),
        epochs=1000,
        steps_per_epoch=round(args.every_s / 2 / args.compute_s) * cluster.num_tasks("worker"),
        callbacks=[Checkpoint(str(args.dir / "weights"), save_weights_only=True)],
        verbose=0,
    )


if args.estimator or job != "chief":
    server = tf.distribute.Server(cluster, job, resolver.task_id, protocol="grpc")
if job == "ps" or (job == "worker" and not args.estimator):
    server.join()
estimator() if args.estimator else keras()
