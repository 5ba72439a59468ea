"""A deep and cross network: `fit`, the newer Adagrad, batch normalization and bags of ids."""

import argparse
import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"
import numpy as np
import tensorflow as tf
import tf_keras as keras

parser = argparse.ArgumentParser()
parser.add_argument("--batch_size", type=int, default=1024)
parser.add_argument("--steps_per_epoch", type=int, default=40)
args = parser.parse_args()
BAGS = {"query": (80_000, 8), "shop": (5_000, 1), "brand": (20_000, 1), "viewed": (150_000, 4)}


def dataset_fn(context):
    rng, n = np.random.default_rng(context.input_pipeline_id), 40_960
    ids = {name: rng.zipf(1.1, (n, length)) % rows for name, (rows, length) in BAGS.items()}
    rows = tf.data.Dataset.from_tensor_slices((ids, rng.random(n, np.float32)))
    return rows.batch(args.batch_size, drop_remainder=True).cache().repeat().prefetch(2)


def make_model():
    inputs = {name: keras.Input([length], dtype="int64") for name, (_, length) in BAGS.items()}
    bags = [
        keras.layers.Embedding(BAGS[name][0], 24, name=name + "s")(x) for name, x in inputs.items()
    ]
    x = first = keras.layers.Concatenate()([tf.reduce_mean(each, 1) for each in bags])
    for _ in range(2):
        x = first * keras.layers.Dense(96)(x) + x
    x = keras.layers.BatchNormalization()(keras.layers.Dense(48, "relu")(x))
    model = keras.Model(inputs, keras.layers.Dense(1)(x))
    model.compile(keras.optimizers.Adagrad(0.01), "mse", ["mae"])
    return model


resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
if resolver.task_type != "chief":
    tf.distribute.Server(resolver.cluster_spec(), resolver.task_type, resolver.task_id).join()
with tf.distribute.ParameterServerStrategy(resolver).scope():
    model = make_model()
report = lambda epoch, _: print("step", (epoch + 1) * args.steps_per_epoch, flush=True)
model.fit(
    keras.utils.experimental.DatasetCreator(dataset_fn),
    epochs=10_000,
    steps_per_epoch=args.steps_per_epoch,
    verbose=0,
    callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=report)],
)
