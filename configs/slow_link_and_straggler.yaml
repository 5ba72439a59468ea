# One ps sits behind a slow link, and one worker computes at half speed. `greedy` sees only bytes;
# `balanced` gives the slow ps less. Only `mode: async` stops the straggler holding up the rest.
#   placesim predict configs/slow_link_and_straggler.yaml
cluster: {ps: 3, worker: 4}
hardware:
  default: {network: 10 Gbit/s, latency: 50 us, memory: 16 GiB, cores: 8}
  /job:ps/task:2: {network: 1 Gbit/s}
  /job:worker/task:3: {slowdown: 2}
model: mobilenet_v2
placement:
  strategy: greedy
workload:
  mode: sync
  compute: 60 ms
  jitter: 0.1
  batch_size: 64
