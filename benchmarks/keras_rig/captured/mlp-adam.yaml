# Captured from programs.py:mlp, with Adam.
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
  batch_size: 32
  compute: 6.17 ms
  compute_cores: 1.24
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adam, api: keras}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: hidden_0/kernel, shape: [784, 1024]}
  - {name: hidden_0/bias, shape: [1024]}
  - {name: hidden_1/kernel, shape: [1024, 512]}
  - {name: hidden_1/bias, shape: [512]}
  - {name: hidden_2/kernel, shape: [512, 256]}
  - {name: hidden_2/bias, shape: [256]}
  - {name: out/kernel, shape: [256, 10]}
  - {name: out/bias, shape: [10]}
  - {name: iteration, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
