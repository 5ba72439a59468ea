# Two racks with thin uplinks. Every ps is in rack a, so all that the workers of rack b pull and
# push crosses one. With a ps in each rack, both directions of the uplinks share the pulls.
#   placesim predict configs/racks.yaml
#   placesim predict configs/racks.yaml --set hardware./job:ps/task:1.rack=b
cluster: {ps: 2, worker: 4}
racks:
  a: {uplink: 10 Gbit/s}
  b: {uplink: 10 Gbit/s}
hardware:
  default: {network: 25 Gbit/s, latency: 50 us, memory: 16 GiB, cores: 16, rack: b}
  /job:ps: {rack: a}
model: resnet50
placement:
  strategy: balanced
workload:
  compute: 90 ms
  batch_size: 32
  optimizer: momentum
