# Pins and colocation overrule the strategy, but still take their turn, as in TensorFlow.
#   placesim place configs/pins_and_colocation.yaml --csv variables.csv
cluster: {ps: 3, worker: 2}
hardware:
  default: {network: 10 Gbit/s, latency: 50 us, memory: 16 GiB, cores: 8}
model:
  variables:
    - name: items
      shape: [200_000, 32]
      lookup: {ids: 8192, zipf: 1.1, routing: mod}
      partitioner: {name: fixed, num_shards: 2}
      device: [/job:ps/task:0, /job:ps/task:1]          # one for each shard
    - {name: tower/kernel, shape: [512, 256], device: /job:ps/task:2}
    - {name: tower/bias, shape: [256], colocate_with: tower/kernel}
    - {name: tower/gain, shape: [256], colocate_with: tower/bias}     # a chain: loc:@tower/kernel
    - {name: hot_counts, shape: [1024], dtype: int64, colocate_with: items/part_0}
    - {name: head, shape: [256, 1]}
workload:
  compute: 10 ms
  optimizer: adagrad
