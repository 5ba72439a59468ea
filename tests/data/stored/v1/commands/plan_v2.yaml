# A saved plan: every variable is pinned, so no strategy moves it.
# To plan again and stay near it: placesim place CONFIG --strategy balanced --from THIS_FILE
version: 1
cluster: {chief: 1, ps: 3, worker: 2}
hardware:
  default: {network: 1 Gbit/s, memory: 1073741824}
transport: grpc
model:
  variables:
  - {name: items, shape: [5000, 16], partitioner: {name: fixed, num_shards: 3, axis: 0}, device: ['/job:ps/task:0', '/job:ps/task:1', '/job:ps/task:2'], lookup: {ids: 256, zipf: 1.1, routing: div, dedup: false, row_overhead: 0}}
  - {name: kernel, shape: [512, 256], partitioner: {name: fixed, num_shards: 3, axis: 0}, device: ['/job:ps/task:0', '/job:ps/task:1', '/job:ps/task:2']}
  - {name: bias, shape: [256], device: '/job:ps/task:0'}
  - {name: count, shape: [], trainable: false, device: '/job:ps/task:0', colocate_with: bias}
placement: {strategy: round_robin, rules: v2}
workload:
  mode: async
  schedule: phased
  steps: 3
  warmup: 1
  compute: 0.005
  batch_size: 32
  jitter: 0.0
  seed: 0
  optimizer: {name: adam}
  gradient: x
