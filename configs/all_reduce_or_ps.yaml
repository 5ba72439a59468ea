# Should it be a parameter server at all? A dense model with one large table, on 8 workers.
# All-reduce spares the dense variables the ps, but every worker must hold the whole table.
#   placesim compare configs/all_reduce_or_ps.yaml --architectures ps,all_reduce,hybrid
#   placesim predict configs/all_reduce_or_ps.yaml --set workload.architecture=all_reduce
cluster: {ps: 2, worker: 8}
hardware:
  default: {network: 25 Gbit/s, latency: 50 us, cores: 16}
  /job:ps: {memory: 32 GiB, reserved: 1 GiB, price: 0.40}
  /job:worker: {memory: 32 GiB, reserved: 1 GiB, price: 3.00}
model:
  from: resnet50
  variables:
    - name: items
      shape: [20_000_000, 64]
      lookup: {ids_per_example: 20, zipf: 1.05, hashed: true}
placement:
  strategy: balanced
workload:
  architecture: ps          # or all_reduce; or hybrid, with only the table on the ps
  compute: 180 ms
  batch_size: 64
  optimizer: adagrad
