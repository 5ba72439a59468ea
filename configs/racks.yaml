# Two racks with thin uplinks. The ps are in rack a and the workers in rack b, so every pull and
# push crosses the uplinks. Moving one ps to rack b halves that traffic.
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
  compute: 350 ms
  batch_size: 128
  optimizer: momentum
