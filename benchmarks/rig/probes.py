"""Keras programs that compute next to nothing, so that a step is only what TensorFlow adds to it.

The Keras rig runs them from the records in `probes/`, and `costs.py` reads those.
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Weights(keras.layers.Layer):
    def __init__(self, count, floats):
        super().__init__()
        self.each = [self.add_weight(f"w{n}", [floats], initializer="ones") for n in range(count)]

    def call(self, inputs):
        return inputs * tf.reduce_sum(tf.add_n(self.each))


def weights(size):
    """`size` is like `200x1`: that many variables, of that many floats each."""
    model = keras.Sequential([keras.Input([1]), Weights(*map(int, size.split("x")))])
    model.compile(keras.optimizers.legacy.SGD(0.0), "mse")
    rows = np.ones((2, 1, 1), np.float32)
    return model, lambda context=None: tf.data.Dataset.from_tensors(tuple(rows)).repeat()
