# Captured from unusual_programs.py:rnn_cell, with legacy.Adam.
version: 1

# Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.
cluster: {ps: 1, worker: 1}

# `predict` needs `network`, and the check of what fits needs `memory`.
# hardware:
#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}

# The default strategy replays the program's own placement. `today_partitioner`, here or on a
# variable, is how the program splits.
placement: {rules: v2}

# `compute` is a worker's step, less the update. Correct it if your workers differ from the machine
# that it was timed on.
workload:
  mode: async
  shared_tensors: 4
  compute: 3.21 ms
  timed_batch_size: 16
  compute_cores: 1.7
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 16
  optimizer: {name: adam, api: legacy, epsilon: 1.0e-07}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', step_time: 0.000697, dispatch_time: 0.00374, function_time: 0.00339, partition_time: 0.00199, read_time: 0.00628, copy_rate: 1.04 GB/s, update_rate: 5.29 GB/s, op_time: 1.56e-05, row_time: 4.11e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: reader/cell/kernel, shape: [96, 192], reads: 10, used_at: 0.0}
  - {name: reader/cell/recurrent_kernel, shape: [192, 192], reads: 10, used_at: 0.0}
  - {name: reader/cell/bias, shape: [192], reads: 10, used_at: 0.0}
  - {name: out/kernel, shape: [192, 1], used_at: 0.0}
  - {name: out/bias, shape: [1], used_at: 0.0}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Adam/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: Adam/beta_1, shape: [], reads: 0, role: optimizer}
  - {name: Adam/beta_2, shape: [], reads: 0, role: optimizer}
  - {name: Adam/decay, shape: [], reads: 0, role: optimizer}
  - {name: Adam/learning_rate, shape: [], reads: 0, role: optimizer}
