# A ps and a worker on each of four machines. Tasks on one host share its link, and what they send
# each other crosses none.
#   placesim predict configs/shared_hosts.yaml
cluster:
  ps: [node0:2222, node1:2222, node2:2222, node3:2222]
  worker: [node0:2223, node1:2223, node2:2223, node3:2223]
hardware:
  default: {network: 10 Gbit/s, latency: 50 us}
  /job:ps: {memory: 8 GiB, cores: 4}
model: inception_v3
placement:
  strategy: balanced
workload:
  schedule: overlapped
  compute: 150 ms
  batch_size: 32
  optimizer: rmsprop
