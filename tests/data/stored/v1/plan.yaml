# A saved plan: every variable is pinned, so no strategy moves it.
# To plan again and stay near it: placesim place CONFIG --strategy balanced --from THIS_FILE
version: 1
cluster:
  ps: ['ps0:2222', 'ps1:2222', 'ps2:2222']
  chief: ['chief0:2222']
  worker: 2
hardware:
  default: {network: 10 Gbit/s, latency: 5.0e-05, memory: 1073741824, cores: 4.0}
  /job:ps/task:2: {network: 5 Gbit/s, slowdown: 1.5, host: rack7}
transport: ideal
model:
  variables:
  - {name: items, shape: [1000000, 32], partitioner: {name: fixed, num_shards: 5, axis: 0}, device: ['/job:ps/task:2', '/job:ps/task:1', '/job:ps/task:0', '/job:ps/task:0', '/job:ps/task:1'], lookup: {ids: 4096, zipf: 1.1, routing: mod, dedup: true, row_overhead: 16}}
  - {name: conv/kernel, shape: [1, 1, 512, 1024], partitioner: {name: fixed, num_shards: 5, axis: 2}, device: ['/job:ps/task:0', '/job:ps/task:1', '/job:ps/task:2', '/job:ps/task:1', '/job:ps/task:0']}
  - {name: head, shape: [64, 1], dtype: float16, init: 1.0, device: '/job:ps/task:2'}
  - {name: head_count, shape: [], dtype: int64, device: '/job:ps/task:2', colocate_with: head}
  - {name: 'no: Ǝ #1', shape: [300], device: '/job:ps/task:2'}
  - {name: 'null', shape: [8], trainable: false, device: '/job:worker/task:1'}
placement: {strategy: balanced, rules: v1}
workload:
  mode: async
  schedule: phased
  steps: 20
  warmup: 3
  compute: 0.02
  batch_size: 256
  jitter: 0.0
  seed: 0
  optimizer: {name: lazy_adam, learning_rate: 0.001}
  gradient: x
  input:
  - {range: 1000}
  - {batch: 10}
  disable_intra_op_parallelism: true
