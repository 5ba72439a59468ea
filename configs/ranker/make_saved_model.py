"""Writes the small, untrained SavedModel beside this file."""

from pathlib import Path

import tensorflow as tf

SHAPES = {
    "items/embeddings": [1000, 16],
    "hidden/kernel": [16, 128],
    "hidden/bias": [128],
    "score/kernel": [128, 1],
    "score/bias": [1],
}

ranker = tf.Module()
ranker.weights = [tf.Variable(tf.zeros(shape), name=name) for name, shape in SHAPES.items()]
tf.saved_model.save(ranker, str(Path(__file__).with_name("saved_model")))
