"""A small recommender, for docs/walkthrough.md. It needs TensorFlow and tf_keras."""

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

USERS, ITEMS, EXAMPLES = 100_000, 20_000, 200_000


def clicks():
    """Made-up data. Items are numbered by popularity, as a vocabulary numbers them."""
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, ITEMS + 1)
    features = {
        "user": rng.integers(0, USERS, EXAMPLES),
        "history": rng.choice(ITEMS, (EXAMPLES, 10), p=popularity / popularity.sum()),
    }
    labels = rng.integers(0, 2, EXAMPLES)
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(512).repeat()


def build():
    user = keras.Input([], dtype="int64", name="user")
    history = keras.Input([10], dtype="int64", name="history")
    items = layers.Embedding(ITEMS, 64, name="items")(history)
    x = layers.Concatenate()(
        [layers.Embedding(USERS, 32, name="users")(user), layers.GlobalAveragePooling1D()(items)]
    )
    x = layers.Dense(256, "relu", name="hidden")(x)
    model = keras.Model([user, history], layers.Dense(1, "sigmoid", name="click")(x))
    model.compile(keras.optimizers.legacy.Adagrad(0.01), "binary_crossentropy")
    return model, clicks
