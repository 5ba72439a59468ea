"""A coordinator loop with a huge table, sorted ids, and several steps in each function."""

import importlib.util
import os
import sys

if importlib.util.find_spec("tf_keras"):
    os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf

ROWS, BATCH, BATCHES, STEPS = 400_000_000, 32, 900, 3
keras = tf.keras
resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
partitioner = tf.distribute.experimental.partitioners.FixedShardsPartitioner(3)
strategy = tf.distribute.experimental.ParameterServerStrategy(resolver, partitioner)
coordinator = tf.distribute.experimental.coordinator.ClusterCoordinator(strategy)
with strategy.scope():
    table = keras.layers.Embedding(ROWS, 32, name="users")
    model = keras.Sequential(
        [keras.Input([], dtype="int64"), table, keras.layers.Dense(1, name="out")], name="model"
    )
    model(np.array([ROWS - 1]))
    optimizers = keras.optimizers.legacy if "--legacy" in sys.argv else keras.optimizers
    optimizer = optimizers.Adagrad(0.1)
manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model), "model", 1)
manager.save()
manager.restore_or_initialize()


@tf.function
def train(batches):
    def step(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(ids))
        optimizer.minimize(loss, model.trainable_variables, tape=tape)

    for _ in tf.range(STEPS):
        strategy.run(step, (next(batches),))


def dataset():
    ids = np.linspace(0, ROWS - 1, BATCH * BATCHES).astype(np.int64)
    return tf.data.Dataset.from_tensor_slices(ids).batch(BATCH).cache().repeat()


batches = iter(coordinator.create_per_worker_dataset(dataset))
while True:
    coordinator.schedule(train, (batches,))
    optimizer.iterations.numpy()
