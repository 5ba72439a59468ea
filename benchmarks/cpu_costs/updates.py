"""Prints the time of one large update on the given number of threads, and the unit times."""

import json
import statistics
import sys
import timeit

import tensorflow.compat.v1 as tf

from simulator.standalone.timing import machine_name
from simulator.standalone.unit_times import unit_times_s

ROWS, WIDTH, IDS = 500_000, 32, 50_000


def main():
    tf.disable_eager_execution()
    table, adagrad = tf.Variable(tf.ones([ROWS, WIDTH])), tf.train.AdagradOptimizer(0.1)
    ids = tf.Variable(tf.random.uniform([IDS], 0, ROWS, tf.int64))
    rows = tf.IndexedSlices(tf.Variable(tf.ones([IDS, WIDTH])) + 0, ids + 0)
    weights, gradient = (tf.Variable(tf.ones([ROWS, WIDTH])) for _ in range(2))
    updates = {
        "whole": adagrad.apply_gradients([(gradient, weights)]),
        "by_rows": adagrad.apply_gradients([(rows, table)]),
    }
    with tf.Session(
        config=tf.ConfigProto(intra_op_parallelism_threads=int(sys.argv[1]))
    ) as session:
        session.run(tf.global_variables_initializer())
        update_s = {
            name: statistics.median(timeit.repeat(session.make_callable(op), number=1, repeat=41))
            for name, op in updates.items()
        }
    found = {"update_s": update_s, "unit_times": unit_times_s(), "machine": machine_name(False)}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
