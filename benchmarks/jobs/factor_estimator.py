"""A factorization machine as a custom Estimator, with FTRL and Adagrad. TensorFlow 1.15 or 2.15."""

import argparse

import numpy as np
import tensorflow.compat.v1 as tf
from wide_deep_estimator import Progress

FIELDS, FEATURES = 18, 600_000


def input_fn(batch_size):
    rng, n = np.random.default_rng(5), 51_200
    ids = (rng.zipf(1.08, (n, FIELDS)) + 30_011 * np.arange(FIELDS)) % FEATURES
    rows = tf.data.Dataset.from_tensor_slices((ids, rng.integers(0, 2, n).astype(np.float32)))
    return rows.batch(batch_size, drop_remainder=True).cache().repeat().prefetch(2)


def model_fn(features, labels, mode):
    linear, factors = tf.get_variable("w", [FEATURES, 1]), tf.get_variable("v", [FEATURES, 10])
    rows = tf.nn.embedding_lookup(factors, features)
    pairs = tf.square(tf.reduce_sum(rows, 1)) - tf.reduce_sum(tf.square(rows), 1)
    deep = tf.layers.dense(tf.layers.dense(tf.layers.flatten(rows), 80, tf.nn.relu), 1)
    parts = [tf.nn.embedding_lookup(linear, features)[..., 0], pairs / 2, deep]
    loss = tf.losses.sigmoid_cross_entropy(labels, tf.reduce_sum(tf.concat(parts, 1), 1))
    others = [each for each in tf.trainable_variables() if each is not linear]
    train = tf.group(
        tf.train.FtrlOptimizer(0.05).minimize(loss, var_list=[linear]),
        tf.train.AdagradOptimizer(0.05).minimize(loss, tf.train.get_global_step(), others),
    )
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--model_dir", required=True)
    parser.add_argument("--batch_size", type=int, default=512)
    args = parser.parse_args()
    config = tf.estimator.RunConfig(args.model_dir, save_summary_steps=1000)
    hooks, data = [Progress()] * config.is_chief, lambda: input_fn(args.batch_size)
    tf.estimator.train_and_evaluate(
        tf.estimator.Estimator(model_fn, config=config),
        tf.estimator.TrainSpec(data, 10**8, hooks),
        tf.estimator.EvalSpec(data, steps=10),
    )
