# Captured from held_out_programs.py:autoencoder, with legacy.Adam.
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
  compute: 3.79 ms
  compute_cores: 1.44
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adam, epsilon: 1.0e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: dense/kernel, shape: [1024, 512]}
  - {name: dense/bias, shape: [512]}
  - {name: dense_1/kernel, shape: [512, 128]}
  - {name: dense_1/bias, shape: [128]}
  - {name: dense_2/kernel, shape: [128, 512]}
  - {name: dense_2/bias, shape: [512]}
  - {name: dense_3/kernel, shape: [512, 1024]}
  - {name: dense_3/bias, shape: [1024]}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Adam/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: Adam/beta_1, shape: [], reads: 0, role: optimizer}
  - {name: Adam/beta_2, shape: [], reads: 0, role: optimizer}
  - {name: Adam/decay, shape: [], reads: 0, role: optimizer}
  - {name: Adam/learning_rate, shape: [], reads: 0, role: optimizer}
