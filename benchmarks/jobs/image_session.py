"""A small convolutional network as a graph, with momentum and SyncReplicasOptimizer."""

import json
import os

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
config = json.loads(os.environ["TF_CONFIG"])
cluster, task = tf.train.ClusterSpec(config["cluster"]), config["task"]
server = tf.train.Server(cluster, job_name=task["type"], task_index=task["index"])
if task["type"] == "ps":
    server.join()

is_chief, workers = task["index"] == 0, cluster.num_tasks("worker")
own = f"/job:worker/task:{task['index']}"
with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device=own)):
    step = tf.train.get_or_create_global_step()
    x, labels = tf.random.uniform([16, 16, 16, 3]), tf.random.uniform([16], 0, 10, tf.int32)
    for n, width in enumerate((16, 32, 32)):
        kernel = tf.get_variable(f"conv{n}/w", [3, 3, x.shape[-1], width])
        x = tf.nn.conv2d(x, kernel, 1 + n % 2, "SAME") + tf.get_variable(f"conv{n}/b", [width])
        x = tf.nn.relu(x)
    x = tf.reshape(x, [16, -1])
    for n, width in enumerate((256, 10)):
        kernel = tf.get_variable(f"dense{n}/w", [x.shape[1], width])
        x = tf.nn.xw_plus_b(tf.nn.relu(x), kernel, tf.get_variable(f"dense{n}/b", [width]))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x))
    momentum = tf.train.MomentumOptimizer(0.01, 0.9)
    optimizer = tf.train.SyncReplicasOptimizer(momentum, workers, workers)
    train = optimizer.minimize(loss, step)

hooks = [optimizer.make_session_run_hook(is_chief, num_tokens=0)]
with tf.train.MonitoredTrainingSession(server.target, is_chief, hooks=hooks) as session:
    for mine in range(10**8):
        _, done = session.run([train, step])
        if is_chief and mine % 5 == 0:
            print("step", done, flush=True)
