"""Programs that waste traffic, each before and after the change that placesim advises."""

import contextlib

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

from tests.capture.small_programs import BATCH, IDS, ROWS, ids, numbers, on_ids, on_numbers


def trained(loss_of, variables, dataset):
    """A plain step. `variables` is called once the loss has built them."""
    optimizer = keras.optimizers.legacy.SGD()

    def step(features, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(loss_of(features))
        optimizer.minimize(loss, variables(), tape=tape)

    return step, dataset


def repeated_ids(changed):
    table = layers.Embedding(ROWS, 64)

    def rows(ids):
        if not changed:
            return table(ids)
        unique, at = tf.unique(tf.reshape(ids, [-1]))
        return tf.gather(table(unique), at)

    return trained(rows, lambda: table.weights, ids())


def padded_ids(changed):
    table = layers.Embedding(ROWS, 64)
    padded = (IDS % 400 + np.arange(len(IDS))[:, None] % 99 + 1) * (np.arange(4) < 2)
    dataset = tf.data.Dataset.from_tensor_slices((padded, padded)).batch(BATCH)

    def rows(ids):
        return table(tf.ragged.boolean_mask(ids, ids != 0) if changed else ids)

    return trained(rows, lambda: table.weights, dataset)


def full_precision(changed, back_on_ps=True):
    kernel, optimizer = tf.Variable(tf.ones([8, 4096])), keras.optimizers.legacy.SGD()

    def step(features, labels):
        with tf.device(kernel.device):
            pulled = tf.cast(kernel, tf.float16 if changed else tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(pulled)
            loss = tf.reduce_mean(tf.tanh(features @ tf.cast(pulled, tf.float32)))
        gradient = tape.gradient(loss, pulled)
        with tf.device(kernel.device) if back_on_ps else contextlib.nullcontext():
            gradient = tf.cast(gradient, tf.float32)
        optimizer.apply_gradients([(gradient, kernel)])

    return step, numbers()


def mixed_policy():
    return on_numbers(layers.Dense(4096, dtype="mixed_bfloat16"))


def regularized_table(changed):
    where = "activity_regularizer" if changed else "embeddings_regularizer"
    table = layers.Embedding(ROWS, 64, name="table", **{where: "l2"})
    return on_ids(keras.optimizers.legacy.SGD(), table)


def keras_3_table(changed):
    import keras as keras_3

    table, optimizer = keras_3.layers.Embedding(ROWS, 64), keras_3.optimizers.Adagrad()
    table.build()
    optimizer.build(table.weights)

    def step(ids, labels):
        with tf.GradientTape() as tape:
            rows = tf.nn.embedding_lookup(table.embeddings.value, ids) if changed else table(ids)
            loss = tf.reduce_mean(rows)
        optimizer.apply(tape.gradient(loss, table.weights), table.weights)

    return step, ids()


def shared_layer(changed):
    tower = layers.Dense(4096)

    def outputs(x):
        inputs = [x, 2 * x, 3 * x]
        return tower(tf.concat(inputs, 0)) if changed else tf.concat([*map(tower, inputs)], 0)

    return trained(outputs, lambda: tower.weights, numbers())


def looped_weight(changed):
    kernel = tf.Variable(tf.eye(128))

    def outputs(x):
        weight = tf.identity(kernel) if changed else kernel
        return tf.while_loop(lambda n, _: n < 4, lambda n, x: (n + 1, tf.tanh(x @ weight)), (0, x))[
            1
        ]

    return trained(outputs, lambda: [kernel], numbers(128))


def frozen_trunk(changed):
    values = np.ones((8, 4096), "f")
    trunk = tf.constant(values) if changed else tf.Variable(values, trainable=False)
    head = layers.Dense(1)
    return trained(lambda x: head(x @ trunk), lambda: head.weights, numbers())
