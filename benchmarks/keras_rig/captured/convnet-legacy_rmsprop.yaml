# Captured from held_out_programs.py:convnet, with legacy.RMSprop.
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
  compute: 5.04 ms
  timed_batch_size: 8
  compute_cores: 1.42
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 8
  optimizer: {name: rmsprop, api: legacy, learning_rate: 0.001, epsilon: 1.0e-07}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000131, step_time: 0.000734, dispatch_time: 0.00426, function_time: 0.00356, partition_time: 0.0021, read_time: 0.0066, copy_rate: 1.01 GB/s, update_rate: 5.47 GB/s, op_time: 1.46e-05, row_time: 3.9e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: conv2d/kernel, shape: [3, 3, 3, 32], used_at: 0.0}
  - {name: conv2d/bias, shape: [32], used_at: 0.0}
  - {name: batch_normalization/gamma, shape: [32], used_at: 0.0}
  - {name: batch_normalization/beta, shape: [32], used_at: 0.0}
  - {name: batch_normalization/moving_mean, shape: [32], trainable: false, writes: 1, used_at: 0.0}
  - {name: batch_normalization/moving_variance, shape: [32], trainable: false, writes: 1, used_at: 0.0}
  - {name: conv2d_1/kernel, shape: [3, 3, 32, 64], used_at: 0.053}
  - {name: conv2d_1/bias, shape: [64], used_at: 0.053}
  - {name: batch_normalization_1/gamma, shape: [64], used_at: 0.053}
  - {name: batch_normalization_1/beta, shape: [64], used_at: 0.053}
  - {name: batch_normalization_1/moving_mean, shape: [64], trainable: false, writes: 1, used_at: 0.053}
  - {name: batch_normalization_1/moving_variance, shape: [64], trainable: false, writes: 1, used_at: 0.053}
  - {name: conv2d_2/kernel, shape: [3, 3, 64, 128], used_at: 0.335}
  - {name: conv2d_2/bias, shape: [128], used_at: 0.335}
  - {name: batch_normalization_2/gamma, shape: [128], used_at: 0.335}
  - {name: batch_normalization_2/beta, shape: [128], used_at: 0.335}
  - {name: batch_normalization_2/moving_mean, shape: [128], trainable: false, writes: 1, used_at: 0.335}
  - {name: batch_normalization_2/moving_variance, shape: [128], trainable: false, writes: 1, used_at: 0.335}
  - {name: dense/kernel, shape: [512, 768], used_at: 0.617}
  - {name: dense/bias, shape: [768], used_at: 0.617}
  - {name: dense_1/kernel, shape: [768, 10], used_at: 0.993}
  - {name: dense_1/bias, shape: [10], used_at: 0.993}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: RMSprop/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: RMSprop/decay, shape: [], reads: 0, role: optimizer}
  - {name: RMSprop/learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: RMSprop/momentum, shape: [], reads: 0, role: optimizer}
  - {name: RMSprop/rho, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
