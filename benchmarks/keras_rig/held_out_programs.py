"""More ordinary tf_keras programs. No figure of the model was chosen on their records."""

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

from benchmarks.keras_rig.programs import EXAMPLES, batches, compiled, skewed


def transformer(optimizer="Adam"):
    """Two encoder blocks that classify a text."""
    rng = np.random.default_rng(0)
    tokens = keras.Input([16], dtype="int32")
    x = layers.Embedding(4000, 128, name="tokens")(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(128)(layers.Dense(512, "relu")(x)))
    model = keras.Model(tokens, layers.Dense(4, "softmax")(layers.GlobalAveragePooling1D()(x)))
    texts = skewed(rng, 4000, 1.0, (2048, 16)).astype("int32")
    data = batches(texts, rng.integers(0, 4, 2048), 8)
    return compiled(model, optimizer, "sparse_categorical_crossentropy", ["accuracy"]), data


def convnet(optimizer="legacy.RMSprop"):
    rng = np.random.default_rng(0)
    model = keras.Sequential([keras.Input([16, 16, 3])])
    for filters in (32, 64, 128):
        model.add(layers.Conv2D(filters, 3, 2, "same", activation="relu"))
        model.add(layers.BatchNormalization())
    for layer in (layers.Flatten(), layers.Dense(768, "relu"), layers.Dense(10, "softmax")):
        model.add(layer)
    data = batches(rng.random((256, 16, 16, 3), np.float32), rng.integers(0, 10, 256), 8)
    return compiled(model, optimizer, "sparse_categorical_crossentropy", ["accuracy"]), data


def two_towers(optimizer="Adagrad"):
    """Raw ids that the model hashes, and a table of words that both towers use."""
    rng = np.random.default_rng(0)
    words, inputs, ids, towers = layers.Embedding(30_000, 48, name="words"), {}, {}, []
    for side, rows in (("query", 80_000), ("item", 40_000)):
        own = inputs[side] = keras.Input([], dtype="int64", name=side)
        text = inputs[f"{side}_text"] = keras.Input([6], dtype="int64", name=f"{side}_text")
        row = layers.Embedding(rows, 32, name=f"{side}_table")(layers.Hashing(rows)(own))
        x = layers.Concatenate()([row, layers.GlobalAveragePooling1D()(words(text))])
        towers.append(layers.Dense(32)(layers.Dense(128, "relu")(x)))
        ids[side] = skewed(rng, 10**6, 0.9, EXAMPLES)
        ids[f"{side}_text"] = skewed(rng, 30_000, 1.1, (EXAMPLES, 6))
    model = keras.Model(inputs, tf.sigmoid(layers.Dot(1)(towers)))
    data = batches(ids, rng.integers(0, 2, EXAMPLES), 384)
    return compiled(model, optimizer, "binary_crossentropy"), data


def cross_network(optimizer="legacy.Adagrad"):
    """Eight tables of a size, under two layers that cross their features."""
    rng = np.random.default_rng(0)
    inputs = {f"f{i}": keras.Input([], dtype="int64", name=f"f{i}") for i in range(8)}
    x = first = layers.Concatenate()([layers.Embedding(20_000, 24)(f) for f in inputs.values()])
    for _ in range(2):
        x = first * layers.Dense(192)(x) + x
    model = keras.Model(inputs, layers.Dense(1, "sigmoid")(x))
    ids = {name: skewed(rng, 20_000, 1.0, EXAMPLES, hashed=True) for name in inputs}
    data = batches(ids, rng.integers(0, 2, EXAMPLES), 512)
    return compiled(model, optimizer, "binary_crossentropy", [keras.metrics.AUC()]), data


def autoencoder(optimizer="legacy.Adam"):
    rng = np.random.default_rng(0)
    widths = [512, 128, 512, 1024]
    model = keras.Sequential([keras.Input([1024]), *(layers.Dense(n, "relu") for n in widths)])
    rows = rng.random((256, 1024), np.float32)
    return compiled(model, optimizer, "mse"), batches(rows, rows, 16)
