"""Keras programs that compute next to nothing, so that a step is only what TensorFlow adds to it.

The Keras rig runs them from the records in `probes/`, which `costs.py` reads:
`python -m benchmarks.keras_rig.rig --programs benchmarks/rig benchmarks/rig/probes/NAME.json`
"""

import operator

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Weights(keras.layers.Layer):
    def __init__(self, count, floats):
        super().__init__()
        self.each = [self.add_weight(f"w{n}", [floats], initializer="ones") for n in range(count)]

    def call(self, inputs):
        for weight in self.each:  # in a chain, so that each has a gradient of its own
            inputs *= tf.reduce_mean(weight)
        return inputs


def weights(probe):
    """`probe` is like `200x1 legacy.SGD`: that many variables, of that many floats each."""
    size, optimizer = probe.split()
    model = keras.Sequential([keras.Input([1]), Weights(*map(int, size.split("x")))])
    model.compile(operator.attrgetter(optimizer)(keras.optimizers)(0.0), "mse")
    rows = np.ones((2, 1, 1), np.float32)
    return model, lambda context=None: tf.data.Dataset.from_tensors(tuple(rows)).repeat()
