# VGG16 has one huge layer: fc1 is three quarters of its bytes. No strategy can balance four ps
# while that is whole, so this needs a split.
#   placesim compare configs/vgg16.yaml
cluster: {ps: 4, worker: 4}
hardware:
  default: {network: 10 Gbit/s, latency: 50 us, memory: 16 GiB, cores: 8}
model: vgg16
placement:
  strategy: greedy
workload:
  compute: 200 ms
  batch_size: 32
  optimizer: momentum
