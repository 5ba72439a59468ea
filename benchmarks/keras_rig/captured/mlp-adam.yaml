# Captured from programs.py:mlp, with Adam.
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
  shared_tensors: 2
  compute: 4.79 ms
  timed_batch_size: 32
  compute_cores: 1.4
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 32
  optimizer: {name: adam, api: keras}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000123, step_time: 0.000687, dispatch_time: 0.00372, function_time: 0.00334, partition_time: 0.00196, read_time: 0.00619, copy_rate: 0.987 GB/s, update_rate: 5.05 GB/s, op_time: 1.26e-05, row_time: 3.77e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: hidden_0/kernel, shape: [784, 1024], used_at: 0.0}
  - {name: hidden_0/bias, shape: [1024], used_at: 0.0}
  - {name: hidden_1/kernel, shape: [1024, 512], used_at: 0.55}
  - {name: hidden_1/bias, shape: [512], used_at: 0.55}
  - {name: hidden_2/kernel, shape: [512, 256], used_at: 0.909}
  - {name: hidden_2/bias, shape: [256], used_at: 0.909}
  - {name: out/kernel, shape: [256, 10], used_at: 0.998}
  - {name: out/bias, shape: [10], used_at: 0.998}
  - {name: iteration, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
