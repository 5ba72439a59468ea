# A saved plan: every variable is pinned, so no strategy moves it.
# To plan again and stay near it: placesim place CONFIG --strategy balanced --from THIS_FILE
version: 1
cluster: {chief: 1, ps: 3, worker: 1}
hardware:
  default: {network: 1 Gbit/s, latency: 5.0e-05, memory: 1073741824, cores: 4.0}
  /job:ps/task:2: {network: 0.5 Gbit/s}
transport: grpc
model:
  variables:
  - {name: items, shape: [5000, 16], partitioner: {name: fixed, num_shards: 2, axis: 0}, device: ['/job:ps/task:0', '/job:ps/task:1'], lookup: {ids: 256, zipf: 1.1, routing: mod, dedup: true, row_overhead: 0}}
  - {name: kernel, shape: [512, 256], device: '/job:ps/task:2'}
  - {name: bias, shape: [256], device: '/job:ps/task:1'}
  - {name: count, shape: [], trainable: false, device: '/job:ps/task:1', colocate_with: bias}
placement: {strategy: greedy, rules: v1}
workload:
  mode: sync
  schedule: phased
  steps: 3
  warmup: 1
  compute: 0.005
  batch_size: 32
  jitter: 0.0
  seed: 0
  optimizer: {name: adam}
  gradient: x
  input:
  - {range: 1000}
  - {batch: 32}
  - {map: x + 1}
