# Captured from programs.py:mobilenet, with Adam.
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
  compute: 12.5 ms
  timed_batch_size: 4
  compute_cores: 1.67
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 4
  optimizer: {name: adam, api: keras}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000116, step_time: 0.000647, dispatch_time: 0.0108, function_time: 0.00314, partition_time: 0.00185, read_time: 0.00583, copy_rate: 1.01 GB/s, update_rate: 5.67 GB/s, op_time: 1.25e-05, row_time: 3.56e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Conv1/kernel, shape: [3, 3, 3, 16], used_at: 0.0}
  - {name: bn_Conv1/gamma, shape: [16], used_at: 0.0}
  - {name: bn_Conv1/beta, shape: [16], used_at: 0.0}
  - {name: bn_Conv1/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.0}
  - {name: bn_Conv1/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.0}
  - {name: expanded_conv_depthwise/depthwise_kernel, shape: [3, 3, 16, 1], used_at: 0.056}
  - {name: expanded_conv_depthwise_BN/gamma, shape: [16], used_at: 0.056}
  - {name: expanded_conv_depthwise_BN/beta, shape: [16], used_at: 0.056}
  - {name: expanded_conv_depthwise_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.056}
  - {name: expanded_conv_depthwise_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.056}
  - {name: expanded_conv_project/kernel, shape: [1, 1, 16, 8], used_at: 0.075}
  - {name: expanded_conv_project_BN/gamma, shape: [8], used_at: 0.075}
  - {name: expanded_conv_project_BN/beta, shape: [8], used_at: 0.075}
  - {name: expanded_conv_project_BN/moving_mean, shape: [8], trainable: false, writes: 1, used_at: 0.075}
  - {name: expanded_conv_project_BN/moving_variance, shape: [8], trainable: false, writes: 1, used_at: 0.075}
  - {name: block_1_expand/kernel, shape: [1, 1, 8, 48], used_at: 0.092}
  - {name: block_1_expand_BN/gamma, shape: [48], used_at: 0.092}
  - {name: block_1_expand_BN/beta, shape: [48], used_at: 0.092}
  - {name: block_1_expand_BN/moving_mean, shape: [48], trainable: false, writes: 1, used_at: 0.092}
  - {name: block_1_expand_BN/moving_variance, shape: [48], trainable: false, writes: 1, used_at: 0.092}
  - {name: block_1_depthwise/depthwise_kernel, shape: [3, 3, 48, 1], used_at: 0.141}
  - {name: block_1_depthwise_BN/gamma, shape: [48], used_at: 0.141}
  - {name: block_1_depthwise_BN/beta, shape: [48], used_at: 0.141}
  - {name: block_1_depthwise_BN/moving_mean, shape: [48], trainable: false, writes: 1, used_at: 0.141}
  - {name: block_1_depthwise_BN/moving_variance, shape: [48], trainable: false, writes: 1, used_at: 0.141}
  - {name: block_1_project/kernel, shape: [1, 1, 48, 16], used_at: 0.156}
  - {name: block_1_project_BN/gamma, shape: [16], used_at: 0.156}
  - {name: block_1_project_BN/beta, shape: [16], used_at: 0.156}
  - {name: block_1_project_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.156}
  - {name: block_1_project_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.156}
  - {name: block_2_expand/kernel, shape: [1, 1, 16, 96], used_at: 0.18}
  - {name: block_2_expand_BN/gamma, shape: [96], used_at: 0.18}
  - {name: block_2_expand_BN/beta, shape: [96], used_at: 0.18}
  - {name: block_2_expand_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.18}
  - {name: block_2_expand_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.18}
  - {name: block_2_depthwise/depthwise_kernel, shape: [3, 3, 96, 1], used_at: 0.23}
  - {name: block_2_depthwise_BN/gamma, shape: [96], used_at: 0.23}
  - {name: block_2_depthwise_BN/beta, shape: [96], used_at: 0.23}
  - {name: block_2_depthwise_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.23}
  - {name: block_2_depthwise_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.23}
  - {name: block_2_project/kernel, shape: [1, 1, 96, 16], used_at: 0.258}
  - {name: block_2_project_BN/gamma, shape: [16], used_at: 0.258}
  - {name: block_2_project_BN/beta, shape: [16], used_at: 0.258}
  - {name: block_2_project_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.258}
  - {name: block_2_project_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.258}
  - {name: block_3_expand/kernel, shape: [1, 1, 16, 96], used_at: 0.308}
  - {name: block_3_expand_BN/gamma, shape: [96], used_at: 0.308}
  - {name: block_3_expand_BN/beta, shape: [96], used_at: 0.308}
  - {name: block_3_expand_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.308}
  - {name: block_3_expand_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.308}
  - {name: block_3_depthwise/depthwise_kernel, shape: [3, 3, 96, 1], used_at: 0.358}
  - {name: block_3_depthwise_BN/gamma, shape: [96], used_at: 0.358}
  - {name: block_3_depthwise_BN/beta, shape: [96], used_at: 0.358}
  - {name: block_3_depthwise_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.358}
  - {name: block_3_depthwise_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.358}
  - {name: block_3_project/kernel, shape: [1, 1, 96, 16], used_at: 0.365}
  - {name: block_3_project_BN/gamma, shape: [16], used_at: 0.365}
  - {name: block_3_project_BN/beta, shape: [16], used_at: 0.365}
  - {name: block_3_project_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.365}
  - {name: block_3_project_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.365}
  - {name: block_4_expand/kernel, shape: [1, 1, 16, 96], used_at: 0.378}
  - {name: block_4_expand_BN/gamma, shape: [96], used_at: 0.378}
  - {name: block_4_expand_BN/beta, shape: [96], used_at: 0.378}
  - {name: block_4_expand_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.378}
  - {name: block_4_expand_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.378}
  - {name: block_4_depthwise/depthwise_kernel, shape: [3, 3, 96, 1], used_at: 0.39}
  - {name: block_4_depthwise_BN/gamma, shape: [96], used_at: 0.39}
  - {name: block_4_depthwise_BN/beta, shape: [96], used_at: 0.39}
  - {name: block_4_depthwise_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.39}
  - {name: block_4_depthwise_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.39}
  - {name: block_4_project/kernel, shape: [1, 1, 96, 16], used_at: 0.397}
  - {name: block_4_project_BN/gamma, shape: [16], used_at: 0.397}
  - {name: block_4_project_BN/beta, shape: [16], used_at: 0.397}
  - {name: block_4_project_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.397}
  - {name: block_4_project_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.397}
  - {name: block_5_expand/kernel, shape: [1, 1, 16, 96], used_at: 0.41}
  - {name: block_5_expand_BN/gamma, shape: [96], used_at: 0.41}
  - {name: block_5_expand_BN/beta, shape: [96], used_at: 0.41}
  - {name: block_5_expand_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.41}
  - {name: block_5_expand_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.41}
  - {name: block_5_depthwise/depthwise_kernel, shape: [3, 3, 96, 1], used_at: 0.422}
  - {name: block_5_depthwise_BN/gamma, shape: [96], used_at: 0.422}
  - {name: block_5_depthwise_BN/beta, shape: [96], used_at: 0.422}
  - {name: block_5_depthwise_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.422}
  - {name: block_5_depthwise_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.422}
  - {name: block_5_project/kernel, shape: [1, 1, 96, 16], used_at: 0.429}
  - {name: block_5_project_BN/gamma, shape: [16], used_at: 0.429}
  - {name: block_5_project_BN/beta, shape: [16], used_at: 0.429}
  - {name: block_5_project_BN/moving_mean, shape: [16], trainable: false, writes: 1, used_at: 0.429}
  - {name: block_5_project_BN/moving_variance, shape: [16], trainable: false, writes: 1, used_at: 0.429}
  - {name: block_6_expand/kernel, shape: [1, 1, 16, 96], used_at: 0.442}
  - {name: block_6_expand_BN/gamma, shape: [96], used_at: 0.442}
  - {name: block_6_expand_BN/beta, shape: [96], used_at: 0.442}
  - {name: block_6_expand_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.442}
  - {name: block_6_expand_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.442}
  - {name: block_6_depthwise/depthwise_kernel, shape: [3, 3, 96, 1], used_at: 0.454}
  - {name: block_6_depthwise_BN/gamma, shape: [96], used_at: 0.454}
  - {name: block_6_depthwise_BN/beta, shape: [96], used_at: 0.454}
  - {name: block_6_depthwise_BN/moving_mean, shape: [96], trainable: false, writes: 1, used_at: 0.454}
  - {name: block_6_depthwise_BN/moving_variance, shape: [96], trainable: false, writes: 1, used_at: 0.454}
  - {name: block_6_project/kernel, shape: [1, 1, 96, 32], used_at: 0.456}
  - {name: block_6_project_BN/gamma, shape: [32], used_at: 0.456}
  - {name: block_6_project_BN/beta, shape: [32], used_at: 0.456}
  - {name: block_6_project_BN/moving_mean, shape: [32], trainable: false, writes: 1, used_at: 0.456}
  - {name: block_6_project_BN/moving_variance, shape: [32], trainable: false, writes: 1, used_at: 0.456}
  - {name: block_7_expand/kernel, shape: [1, 1, 32, 192], used_at: 0.462}
  - {name: block_7_expand_BN/gamma, shape: [192], used_at: 0.462}
  - {name: block_7_expand_BN/beta, shape: [192], used_at: 0.462}
  - {name: block_7_expand_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.462}
  - {name: block_7_expand_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.462}
  - {name: block_7_depthwise/depthwise_kernel, shape: [3, 3, 192, 1], used_at: 0.475}
  - {name: block_7_depthwise_BN/gamma, shape: [192], used_at: 0.475}
  - {name: block_7_depthwise_BN/beta, shape: [192], used_at: 0.475}
  - {name: block_7_depthwise_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.475}
  - {name: block_7_depthwise_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.475}
  - {name: block_7_project/kernel, shape: [1, 1, 192, 32], used_at: 0.478}
  - {name: block_7_project_BN/gamma, shape: [32], used_at: 0.478}
  - {name: block_7_project_BN/beta, shape: [32], used_at: 0.478}
  - {name: block_7_project_BN/moving_mean, shape: [32], trainable: false, writes: 1, used_at: 0.478}
  - {name: block_7_project_BN/moving_variance, shape: [32], trainable: false, writes: 1, used_at: 0.478}
  - {name: block_8_expand/kernel, shape: [1, 1, 32, 192], used_at: 0.491}
  - {name: block_8_expand_BN/gamma, shape: [192], used_at: 0.491}
  - {name: block_8_expand_BN/beta, shape: [192], used_at: 0.491}
  - {name: block_8_expand_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.491}
  - {name: block_8_expand_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.491}
  - {name: block_8_depthwise/depthwise_kernel, shape: [3, 3, 192, 1], used_at: 0.503}
  - {name: block_8_depthwise_BN/gamma, shape: [192], used_at: 0.503}
  - {name: block_8_depthwise_BN/beta, shape: [192], used_at: 0.503}
  - {name: block_8_depthwise_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.503}
  - {name: block_8_depthwise_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.503}
  - {name: block_8_project/kernel, shape: [1, 1, 192, 32], used_at: 0.507}
  - {name: block_8_project_BN/gamma, shape: [32], used_at: 0.507}
  - {name: block_8_project_BN/beta, shape: [32], used_at: 0.507}
  - {name: block_8_project_BN/moving_mean, shape: [32], trainable: false, writes: 1, used_at: 0.507}
  - {name: block_8_project_BN/moving_variance, shape: [32], trainable: false, writes: 1, used_at: 0.507}
  - {name: block_9_expand/kernel, shape: [1, 1, 32, 192], used_at: 0.519}
  - {name: block_9_expand_BN/gamma, shape: [192], used_at: 0.519}
  - {name: block_9_expand_BN/beta, shape: [192], used_at: 0.519}
  - {name: block_9_expand_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.519}
  - {name: block_9_expand_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.519}
  - {name: block_9_depthwise/depthwise_kernel, shape: [3, 3, 192, 1], used_at: 0.532}
  - {name: block_9_depthwise_BN/gamma, shape: [192], used_at: 0.532}
  - {name: block_9_depthwise_BN/beta, shape: [192], used_at: 0.532}
  - {name: block_9_depthwise_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.532}
  - {name: block_9_depthwise_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.532}
  - {name: block_9_project/kernel, shape: [1, 1, 192, 32], used_at: 0.535}
  - {name: block_9_project_BN/gamma, shape: [32], used_at: 0.535}
  - {name: block_9_project_BN/beta, shape: [32], used_at: 0.535}
  - {name: block_9_project_BN/moving_mean, shape: [32], trainable: false, writes: 1, used_at: 0.535}
  - {name: block_9_project_BN/moving_variance, shape: [32], trainable: false, writes: 1, used_at: 0.535}
  - {name: block_10_expand/kernel, shape: [1, 1, 32, 192], used_at: 0.548}
  - {name: block_10_expand_BN/gamma, shape: [192], used_at: 0.548}
  - {name: block_10_expand_BN/beta, shape: [192], used_at: 0.548}
  - {name: block_10_expand_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.548}
  - {name: block_10_expand_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.548}
  - {name: block_10_depthwise/depthwise_kernel, shape: [3, 3, 192, 1], used_at: 0.56}
  - {name: block_10_depthwise_BN/gamma, shape: [192], used_at: 0.56}
  - {name: block_10_depthwise_BN/beta, shape: [192], used_at: 0.56}
  - {name: block_10_depthwise_BN/moving_mean, shape: [192], trainable: false, writes: 1, used_at: 0.56}
  - {name: block_10_depthwise_BN/moving_variance, shape: [192], trainable: false, writes: 1, used_at: 0.56}
  - {name: block_10_project/kernel, shape: [1, 1, 192, 48], used_at: 0.564}
  - {name: block_10_project_BN/gamma, shape: [48], used_at: 0.564}
  - {name: block_10_project_BN/beta, shape: [48], used_at: 0.564}
  - {name: block_10_project_BN/moving_mean, shape: [48], trainable: false, writes: 1, used_at: 0.564}
  - {name: block_10_project_BN/moving_variance, shape: [48], trainable: false, writes: 1, used_at: 0.564}
  - {name: block_11_expand/kernel, shape: [1, 1, 48, 288], used_at: 0.582}
  - {name: block_11_expand_BN/gamma, shape: [288], used_at: 0.582}
  - {name: block_11_expand_BN/beta, shape: [288], used_at: 0.582}
  - {name: block_11_expand_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.582}
  - {name: block_11_expand_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.582}
  - {name: block_11_depthwise/depthwise_kernel, shape: [3, 3, 288, 1], used_at: 0.61}
  - {name: block_11_depthwise_BN/gamma, shape: [288], used_at: 0.61}
  - {name: block_11_depthwise_BN/beta, shape: [288], used_at: 0.61}
  - {name: block_11_depthwise_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.61}
  - {name: block_11_depthwise_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.61}
  - {name: block_11_project/kernel, shape: [1, 1, 288, 48], used_at: 0.616}
  - {name: block_11_project_BN/gamma, shape: [48], used_at: 0.616}
  - {name: block_11_project_BN/beta, shape: [48], used_at: 0.616}
  - {name: block_11_project_BN/moving_mean, shape: [48], trainable: false, writes: 1, used_at: 0.616}
  - {name: block_11_project_BN/moving_variance, shape: [48], trainable: false, writes: 1, used_at: 0.616}
  - {name: block_12_expand/kernel, shape: [1, 1, 48, 288], used_at: 0.644}
  - {name: block_12_expand_BN/gamma, shape: [288], used_at: 0.644}
  - {name: block_12_expand_BN/beta, shape: [288], used_at: 0.644}
  - {name: block_12_expand_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.644}
  - {name: block_12_expand_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.644}
  - {name: block_12_depthwise/depthwise_kernel, shape: [3, 3, 288, 1], used_at: 0.672}
  - {name: block_12_depthwise_BN/gamma, shape: [288], used_at: 0.672}
  - {name: block_12_depthwise_BN/beta, shape: [288], used_at: 0.672}
  - {name: block_12_depthwise_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.672}
  - {name: block_12_depthwise_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.672}
  - {name: block_12_project/kernel, shape: [1, 1, 288, 48], used_at: 0.677}
  - {name: block_12_project_BN/gamma, shape: [48], used_at: 0.677}
  - {name: block_12_project_BN/beta, shape: [48], used_at: 0.677}
  - {name: block_12_project_BN/moving_mean, shape: [48], trainable: false, writes: 1, used_at: 0.677}
  - {name: block_12_project_BN/moving_variance, shape: [48], trainable: false, writes: 1, used_at: 0.677}
  - {name: block_13_expand/kernel, shape: [1, 1, 48, 288], used_at: 0.705}
  - {name: block_13_expand_BN/gamma, shape: [288], used_at: 0.705}
  - {name: block_13_expand_BN/beta, shape: [288], used_at: 0.705}
  - {name: block_13_expand_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.705}
  - {name: block_13_expand_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.705}
  - {name: block_13_depthwise/depthwise_kernel, shape: [3, 3, 288, 1], used_at: 0.733}
  - {name: block_13_depthwise_BN/gamma, shape: [288], used_at: 0.733}
  - {name: block_13_depthwise_BN/beta, shape: [288], used_at: 0.733}
  - {name: block_13_depthwise_BN/moving_mean, shape: [288], trainable: false, writes: 1, used_at: 0.733}
  - {name: block_13_depthwise_BN/moving_variance, shape: [288], trainable: false, writes: 1, used_at: 0.733}
  - {name: block_13_project/kernel, shape: [1, 1, 288, 80], used_at: 0.735}
  - {name: block_13_project_BN/gamma, shape: [80], used_at: 0.735}
  - {name: block_13_project_BN/beta, shape: [80], used_at: 0.735}
  - {name: block_13_project_BN/moving_mean, shape: [80], trainable: false, writes: 1, used_at: 0.735}
  - {name: block_13_project_BN/moving_variance, shape: [80], trainable: false, writes: 1, used_at: 0.735}
  - {name: block_14_expand/kernel, shape: [1, 1, 80, 480], used_at: 0.746}
  - {name: block_14_expand_BN/gamma, shape: [480], used_at: 0.746}
  - {name: block_14_expand_BN/beta, shape: [480], used_at: 0.746}
  - {name: block_14_expand_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.746}
  - {name: block_14_expand_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.746}
  - {name: block_14_depthwise/depthwise_kernel, shape: [3, 3, 480, 1], used_at: 0.766}
  - {name: block_14_depthwise_BN/gamma, shape: [480], used_at: 0.766}
  - {name: block_14_depthwise_BN/beta, shape: [480], used_at: 0.766}
  - {name: block_14_depthwise_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.766}
  - {name: block_14_depthwise_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.766}
  - {name: block_14_project/kernel, shape: [1, 1, 480, 80], used_at: 0.768}
  - {name: block_14_project_BN/gamma, shape: [80], used_at: 0.768}
  - {name: block_14_project_BN/beta, shape: [80], used_at: 0.768}
  - {name: block_14_project_BN/moving_mean, shape: [80], trainable: false, writes: 1, used_at: 0.768}
  - {name: block_14_project_BN/moving_variance, shape: [80], trainable: false, writes: 1, used_at: 0.768}
  - {name: block_15_expand/kernel, shape: [1, 1, 80, 480], used_at: 0.788}
  - {name: block_15_expand_BN/gamma, shape: [480], used_at: 0.788}
  - {name: block_15_expand_BN/beta, shape: [480], used_at: 0.788}
  - {name: block_15_expand_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.788}
  - {name: block_15_expand_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.788}
  - {name: block_15_depthwise/depthwise_kernel, shape: [3, 3, 480, 1], used_at: 0.807}
  - {name: block_15_depthwise_BN/gamma, shape: [480], used_at: 0.807}
  - {name: block_15_depthwise_BN/beta, shape: [480], used_at: 0.807}
  - {name: block_15_depthwise_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.807}
  - {name: block_15_depthwise_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.807}
  - {name: block_15_project/kernel, shape: [1, 1, 480, 80], used_at: 0.809}
  - {name: block_15_project_BN/gamma, shape: [80], used_at: 0.809}
  - {name: block_15_project_BN/beta, shape: [80], used_at: 0.809}
  - {name: block_15_project_BN/moving_mean, shape: [80], trainable: false, writes: 1, used_at: 0.809}
  - {name: block_15_project_BN/moving_variance, shape: [80], trainable: false, writes: 1, used_at: 0.809}
  - {name: block_16_expand/kernel, shape: [1, 1, 80, 480], used_at: 0.829}
  - {name: block_16_expand_BN/gamma, shape: [480], used_at: 0.829}
  - {name: block_16_expand_BN/beta, shape: [480], used_at: 0.829}
  - {name: block_16_expand_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.829}
  - {name: block_16_expand_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.829}
  - {name: block_16_depthwise/depthwise_kernel, shape: [3, 3, 480, 1], used_at: 0.848}
  - {name: block_16_depthwise_BN/gamma, shape: [480], used_at: 0.848}
  - {name: block_16_depthwise_BN/beta, shape: [480], used_at: 0.848}
  - {name: block_16_depthwise_BN/moving_mean, shape: [480], trainable: false, writes: 1, used_at: 0.848}
  - {name: block_16_depthwise_BN/moving_variance, shape: [480], trainable: false, writes: 1, used_at: 0.848}
  - {name: block_16_project/kernel, shape: [1, 1, 480, 160], used_at: 0.85}
  - {name: block_16_project_BN/gamma, shape: [160], used_at: 0.85}
  - {name: block_16_project_BN/beta, shape: [160], used_at: 0.85}
  - {name: block_16_project_BN/moving_mean, shape: [160], trainable: false, writes: 1, used_at: 0.85}
  - {name: block_16_project_BN/moving_variance, shape: [160], trainable: false, writes: 1, used_at: 0.85}
  - {name: Conv_1/kernel, shape: [1, 1, 160, 1280], used_at: 0.889}
  - {name: Conv_1_bn/gamma, shape: [1280], used_at: 0.889}
  - {name: Conv_1_bn/beta, shape: [1280], used_at: 0.889}
  - {name: Conv_1_bn/moving_mean, shape: [1280], trainable: false, writes: 1, used_at: 0.889}
  - {name: Conv_1_bn/moving_variance, shape: [1280], trainable: false, writes: 1, used_at: 0.889}
  - {name: predictions/kernel, shape: [1280, 10], used_at: 0.993}
  - {name: predictions/bias, shape: [10], used_at: 0.993}
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: iteration, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
