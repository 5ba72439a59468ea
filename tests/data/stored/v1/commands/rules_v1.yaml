cluster: {chief: 1, ps: 3, worker: 1}
hardware:
  default: {network: 1 Gbit/s, latency: 50 us, memory: 1 GiB, cores: 4}
  /job:ps/task:2: {network: 500 Mbit/s}
model:
  variables:
    - {name: items, shape: [5000, 16], partitioner: {name: fixed, num_shards: 2}, lookup: {ids: 256, zipf: 1.1, routing: mod, dedup: true}}
    - {name: kernel, shape: [512, 256]}
    - {name: bias, shape: [256], device: /job:ps/task:1}
    - {name: count, shape: [], trainable: false, colocate_with: bias}
placement: {rules: v1, strategy: greedy}
workload:
  compute: 5 ms
  batch_size: 32
  steps: 3
  warmup: 1
  optimizer: adam
  input: [{range: 1000}, {batch: 32}, {map: x + 1}]
