"""Small programs, each with one thing that a capture could get wrong."""

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

ROWS, BATCH = 500, 32
IDS = np.random.default_rng(0).zipf(1.3, (40 * BATCH, 4)) % ROWS


def numbers(width=8):
    rows = np.random.default_rng(0).random((4 * BATCH, width), np.float32)
    return tf.data.Dataset.from_tensor_slices((rows, rows[:, :1])).batch(BATCH)


def ids():
    return tf.data.Dataset.from_tensor_slices((IDS, np.ones((len(IDS), 1), "f"))).batch(BATCH)


def on_numbers(*stack, optimizer=None, **compiling):
    model = keras.Sequential([keras.Input([8]), *stack, layers.Dense(1, name="out")])
    model.compile(optimizer or keras.optimizers.SGD(), "mse", **compiling)
    return model, numbers()


def on_ids(optimizer, table=None):
    table = table or layers.Embedding(ROWS, 8, name="table")
    model = keras.Sequential([keras.Input([4], dtype="int64"), table, layers.Flatten()])
    model.add(layers.Dense(1, name="out"))
    model.compile(optimizer, "mse")
    return model, ids()


class Gated(layers.Layer):
    """One branch of a condition is always taken, and a loop reads its weight three times."""

    def build(self, shape):
        self.taken, self.untaken, self.looped = (
            self.add_weight(name, [8, 8]) for name in ("taken", "untaken", "looped")
        )

    def call(self, x):
        x = tf.cond(tf.reduce_max(x) >= 0, lambda: x @ self.taken, lambda: x @ self.untaken)
        for _ in tf.range(3):
            x = x @ self.looped
        return x


class Rivals(keras.Model):
    """A train_step of its own, which runs the critic twice and trains each half separately."""

    def __init__(self):
        super().__init__(name="rivals")
        self.maker, self.critic = layers.Dense(8, name="maker"), layers.Dense(1, name="critic")
        self.of_maker = keras.optimizers.legacy.Adam()
        self.of_critic = keras.optimizers.RMSprop(momentum=0.5)

    def train_step(self, batch):
        with tf.GradientTape(persistent=True) as tape:
            gap = tf.reduce_mean(self.critic(batch[0]) - self.critic(self.maker(batch[0])))
        self.of_maker.minimize(gap, self.maker.trainable_variables, tape=tape)
        self.of_critic.minimize(gap, self.critic.trainable_variables, tape=tape)
        return {"gap": gap}


def rivals():
    model = Rivals()
    model.compile()
    return model, numbers()


def by_hand(dataset=None):
    """A plain step with no optimizer, and two variables without names."""
    table, scale = tf.Variable(tf.ones([ROWS, 8])), tf.Variable(tf.ones([8]))

    def step(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.gather(table, batch[0]) * scale)
        of_table, of_scale = tape.gradient(loss, [table, scale])
        table.scatter_sub(of_table)
        scale.assign_sub(of_scale)

    return step, ids() if dataset is None else dataset
