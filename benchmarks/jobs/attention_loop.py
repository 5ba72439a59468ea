"""Next-item prediction by self-attention: a ClusterCoordinator loop with legacy Adam and SGD."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"
import numpy as np
import tensorflow as tf
import tf_keras as keras

ITEMS, LENGTH, BATCH, WIDTH, ROUND = 40_000, 20, 64, 48, 40


def make_dataset(_):
    items = np.random.default_rng(1).zipf(1.2, (12_800, LENGTH + 1)) % ITEMS
    return (
        tf.data.Dataset.from_tensor_slices(items).batch(BATCH, drop_remainder=True).cache().repeat()
    )


resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
if resolver.task_type != "chief":
    tf.distribute.Server(resolver.cluster_spec(), resolver.task_type, resolver.task_id).join()
strategy = tf.distribute.ParameterServerStrategy(resolver)
coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
with strategy.scope():
    table = keras.layers.Embedding(ITEMS, WIDTH, name="items")
    table.build([])
    x = seen = keras.Input([LENGTH, WIDTH])
    x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(2, 24)(x, x))
    x = keras.layers.Dense(WIDTH)(keras.layers.Dense(192, "relu")(x))
    encoder = keras.Model(seen, x[:, -1])
    adam, sgd = keras.optimizers.legacy.Adam(), keras.optimizers.legacy.SGD(0.1)


@tf.function
def train(batches):
    def step(items):
        with tf.GradientTape() as tape:
            rows = table(items)
            scores = tf.matmul(encoder(rows[:, :-1]), rows[:, -1], transpose_b=True)
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.range(BATCH), scores)
        of_table, *rest = tape.gradient(loss, [table.embeddings, *encoder.trainable_variables])
        sgd.apply_gradients([(of_table, table.embeddings)])
        adam.apply_gradients(zip(rest, encoder.trainable_variables))

    strategy.run(step, (next(batches),))


per_worker = tf.function(lambda: strategy.distribute_datasets_from_function(make_dataset))
batches = iter(coordinator.create_per_worker_dataset(per_worker))
for done in range(ROUND, 10**8, ROUND):
    for _ in range(ROUND):
        coordinator.schedule(train, (batches,))
    coordinator.join()
    print("step", done, flush=True)
