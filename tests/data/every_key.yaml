# Config format 1, with every key. Users have files like this one: it must load for ever, unchanged.
version: 1
cluster:
  ps: [ps0:2222, ps1:2222]
  worker: 4
hardware:
  default: {network: 10 Gbit/s, latency: 50 us, memory: 64 GiB, cores: 16}
  /job:ps/task:1: {network: 1 Gbit/s, host: rack7}
  /job:worker/task:3: {slowdown: 1.5}
transport: grpc
model:
  from: bert_base_uncased
  variables:
    - name: items
      shape: [40000000, 64]
      dtype: float32
      partitioner: {name: fixed, num_shards: 2, axis: 0}
      device: [/job:ps/task:0, /job:ps/task:1]
      lookup: {ids: 4096, zipf: 1.1, routing: div, dedup: true, row_overhead: 48 B}
    - {name: head, shape: [64, 1], init: 1.0}
    - {name: head_count, shape: [], trainable: false, colocate_with: head}
  overrides:
    "*word_embeddings*": {lookup: {ids: 4096}}
    "*pooler*weight": {partitioner: {name: max_size, max_shard_bytes: 1 MiB}}
placement:
  strategy: {name: random, seed: 7}
  partitioner: {name: min_size, min_shard_bytes: 256 KiB, max_shards: 4}
  rules: v1
workload:
  mode: sync
  schedule: phased
  steps: 20
  warmup: 3
  compute: 120 ms
  batch_size: 256
  jitter: 0.1
  seed: 0
  optimizer: {name: adam, learning_rate: 0.001}
  gradient: "x"
  input:
    - range: 1000000
    - batch: 4096
    - map: "x * x + 1"
    - max_intra_op_parallelism: 2
  disable_intra_op_parallelism: true
