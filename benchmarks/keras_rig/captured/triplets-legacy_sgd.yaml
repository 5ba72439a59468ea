# Captured from programs.py:triplets, with legacy.SGD.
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
  shared_tensors: 1
  compute: 2.05 ms
  timed_batch_size: 16
  compute_cores: 1.61
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 16
  optimizer: {name: sgd, api: legacy, learning_rate: 0.001}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000117, step_time: 0.000655, dispatch_time: 0.00334, function_time: 0.00318, partition_time: 0.00187, read_time: 0.0059, copy_rate: 0.994 GB/s, update_rate: 5.26 GB/s, op_time: 1.28e-05, row_time: 3.73e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: wide/kernel, shape: [512, 512], reads: 3, used_at: 0.0}
  - {name: wide/bias, shape: [512], reads: 3, used_at: 0.0}
  - {name: code/kernel, shape: [512, 64], reads: 3, used_at: 0.889}
  - {name: code/bias, shape: [64], reads: 3, used_at: 0.889}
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
