cluster: {chief: 1, ps: 3, worker: 2}
hardware:
  default: {network: 1 Gbit/s, memory: 1 GiB}
model:
  variables:
    - {name: items, shape: [5000, 16], lookup: {ids: 256, zipf: 1.1}}
    - {name: kernel, shape: [512, 256]}
    - {name: bias, shape: [256]}
    - {name: count, shape: [], trainable: false, colocate_with: bias}
placement:
  rules: v2
  partitioner: {name: min_size, min_shard_bytes: 128 KiB, max_shards: 3}
workload: {mode: async, compute: 5 ms, batch_size: 32, steps: 3, warmup: 1, optimizer: adam}
