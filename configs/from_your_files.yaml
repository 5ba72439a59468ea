# The cluster from a TF_CONFIG, and the variables from a SavedModel. Reading a SavedModel needs
# TensorFlow: pip install ".[tensorflow]"
#   placesim inspect configs/ranker/saved_model
#   placesim place configs/from_your_files.yaml
cluster: ranker/tf_config.json
hardware:
  default: {network: 1 Gbit/s, latency: 100 us, memory: 8 GiB, cores: 4}
model:
  from: ranker/saved_model
  overrides:
    "items*": {lookup: {ids: 256}}      # no file says how a table is used
placement:
  rules: v2
  strategy: balanced
workload:
  mode: async
  compute: 2 ms
