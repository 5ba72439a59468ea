# Captured from programs.py:triplets, with legacy.SGD.
version: 1

# Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.
cluster: {ps: 1, worker: 1}

# `predict` needs `network`, and the check of what fits needs `memory`.
# hardware:
#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}

# Add your strategy's partitioner, like `partitioner: {name: fixed, num_shards: 4}`, and round robin
# replays your job's placement.
placement: {rules: v2}

# `compute` is a worker's step, less the update. Correct it if your workers differ from the machine
# that it was timed on.
workload:
  batch_size: 16
  compute: 3.43 ms
  compute_cores: 1.16
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: sgd, learning_rate: 0.001}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: wide/kernel, shape: [512, 512], reads: 3}
  - {name: wide/bias, shape: [512], reads: 3}
  - {name: code/kernel, shape: [512, 64], reads: 3}
  - {name: code/bias, shape: [64], reads: 3}
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: SGD/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: SGD/decay, shape: [], reads: 0, role: optimizer}
  - {name: SGD/learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: SGD/momentum, shape: [], reads: 0, role: optimizer}
