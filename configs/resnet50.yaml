# ResNet-50 on two parameter servers, placed the way TensorFlow does by default.
#   placesim run configs/resnet50.yaml
cluster:
  ps: [ps0:2222, ps1:2222]
  worker: [worker0:2222, worker1:2222]
hardware:
  default: {network: 10 Gbit/s, latency: 50 us, memory: 16 GiB, cores: 8}
model: resnet50
placement:
  strategy: round_robin     # try greedy, or balanced
workload:
  mode: sync
  steps: 20
  compute: 90 ms            # one batch on the accelerator: waited, not burned
  batch_size: 32
  optimizer: sgd
