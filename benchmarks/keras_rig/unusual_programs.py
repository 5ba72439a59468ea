"""Programs whose traffic cannot be told from their layers, written like those of programs.py.

One that returns a function, or a Keras 3 model, is trained by a ClusterCoordinator loop.
"""

import operator

import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

from benchmarks.keras_rig.programs import batches, compiled, skewed

EXAMPLES = 8192


def regularized(optimizer="legacy.Adagrad"):
    """An L2 penalty on one table of two."""
    rng = np.random.default_rng(0)
    inputs = [keras.Input([], dtype="int64") for _ in range(2)]
    penalty = keras.regularizers.L2(1e-6)
    user = layers.Embedding(5000, 32, embeddings_regularizer=penalty, name="user")(inputs[0])
    item = layers.Embedding(50_000, 32, name="item")(inputs[1])
    model = keras.Model(inputs, layers.Dot(1)([user, item]))
    ids = skewed(rng, 5000, 0.7, EXAMPLES), skewed(rng, 50_000, 1.0, EXAMPLES, hashed=True)
    return compiled(model, optimizer, "mse"), batches(ids, rng.random(EXAMPLES), 2048)


def rnn_cell(optimizer="legacy.Adam"):
    """A cell that `RNN` runs in a loop, over 10 time steps."""
    rng = np.random.default_rng(0)
    reader = layers.RNN(layers.SimpleRNNCell(192, name="cell"), name="reader")
    model = keras.Sequential([keras.Input([10, 96]), reader, layers.Dense(1, name="out")])
    data = batches(rng.random((256, 10, 96), np.float32), rng.random(256, np.float32), 16)
    return compiled(model, optimizer, "mse"), data


class TiedWords(keras.Model):
    """The table that embeds the words also scores the next one."""

    def __init__(self):
        super().__init__(name="tied")
        self.words = layers.Embedding(4000, 64, name="words")
        self.mix = layers.Dense(64, "tanh", name="mix")

    def call(self, ids):
        state = self.mix(tf.reduce_mean(self.words(ids), axis=1))
        return tf.matmul(state, self.words.embeddings, transpose_b=True)


def tied(optimizer="Adam"):
    rng = np.random.default_rng(0)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum")
    data = batches(skewed(rng, 4000, 1.0, (EXAMPLES, 16)), rng.integers(0, 4000, EXAMPLES), 64)
    return compiled(TiedWords(), optimizer, loss), data


def raw_features(optimizer="Adagrad"):
    """Strings that the model hashes or looks up itself, a ragged list, and a metric of vectors."""
    rng = np.random.default_rng(0)
    cities = [f"city {i}" for i in range(3000)]
    inputs = {
        "user": keras.Input([], dtype="string"),
        "city": keras.Input([], dtype="string"),
        "tags": keras.Input([None], dtype="int64", ragged=True),
    }
    rows = [
        layers.Embedding(40_000, 48, name="user")(layers.Hashing(40_000)(inputs["user"])),
        layers.Embedding(3001, 16, name="city")(
            layers.StringLookup(vocabulary=cities)(inputs["city"])
        ),
        tf.reduce_sum(layers.Embedding(9000, 24, name="tags")(inputs["tags"]), axis=1),
    ]
    model = keras.Model(inputs, layers.Dense(1, "sigmoid", name="click")(tf.concat(rows, 1)))
    lengths = rng.integers(0, 6, EXAMPLES)
    tags = skewed(rng, 9000, 0.9, lengths.sum())
    features = {
        "user": [f"user {i}" for i in skewed(rng, 10**6, 0.9, EXAMPLES)],
        "city": [cities[i] for i in skewed(rng, 3000, 1.2, EXAMPLES)],
    }
    labels = rng.integers(0, 2, EXAMPLES)

    def data(context=None):
        ragged = tf.RaggedTensor.from_row_lengths(tags, lengths)
        return batches({**features, "tags": ragged}, labels, 1024)()

    return compiled(model, optimizer, "binary_crossentropy", [keras.metrics.AUC()]), data


def clipped(optimizer="Adagrad"):
    """The optimizer clips each gradient by its norm."""
    rng = np.random.default_rng(0)
    table = layers.Embedding(50_000, 32, name="table")
    stack = [table, layers.Flatten(), layers.Dense(512, name="wide"), layers.Dense(1, name="out")]
    model = keras.Sequential([keras.Input([4], dtype="int32"), *stack])
    model.compile(operator.attrgetter(optimizer)(keras.optimizers)(1e-3, clipnorm=1.0), "mse")
    ids = skewed(rng, 50_000, 1.0, (EXAMPLES, 4), hashed=True).astype("int32")
    return model, batches(ids, rng.random(EXAMPLES, np.float32), 512)


def keras_3(optimizer="Adagrad"):
    rng = np.random.default_rng(0)
    model = keras3.Sequential(
        [
            keras3.Input([], dtype="int32"),
            keras3.layers.Embedding(6000, 32, name="table"),
            keras3.layers.Dense(256, "relu", name="hidden"),
            keras3.layers.BatchNormalization(name="norm"),
            keras3.layers.Dropout(0.1, name="drop"),
            keras3.layers.Dense(1, name="out"),
        ],
        name="model",
    )
    model.compile(getattr(keras3.optimizers, optimizer)(1e-3), "mse")
    ids = skewed(rng, 6000, 0.8, EXAMPLES).astype("int32")
    return model, batches(ids, rng.random(EXAMPLES, np.float32), 2048)


def own_loop(optimizer="legacy.Adam"):
    """A plain step: a bag of sparse ids under Ftrl, and clipped dense weights under another."""
    rng = np.random.default_rng(0)
    table = tf.Variable(lambda: tf.random.normal([30_000, 64]), name="table")
    hidden = tf.Variable(tf.random.normal([64, 512], stddev=0.1), name="hidden")
    out = tf.Variable(tf.random.normal([512, 1], stddev=0.1), name="out")
    sparse = keras.optimizers.legacy.Ftrl(0.01)
    dense = operator.attrgetter(optimizer)(keras.optimizers)(1e-3)

    @tf.function
    def step(ids, labels):
        with tf.GradientTape() as tape:
            bags = tf.nn.embedding_lookup_sparse(table, tf.sparse.from_dense(ids), None, "sum")
            loss = tf.reduce_mean((tf.nn.relu(bags @ hidden) @ out - labels) ** 2)
        of_table, *of_dense = tape.gradient(loss, [table, hidden, out])
        sparse.apply_gradients([(of_table, table)])
        dense.apply_gradients(
            zip(tf.clip_by_global_norm(of_dense, 1)[0], [hidden, out], strict=True)
        )
        return loss

    ids = 1 + skewed(rng, 29_999, 1.0, (EXAMPLES, 8))
    return step, batches(ids, rng.random((EXAMPLES, 1), np.float32), 512)
