# BERT-base under ParameterServerStrategy, with Adam. Its word table is read by id, so only the
# rows of a batch travel; lazy Adam then updates only those rows.
#   placesim size configs/bert.yaml --ps 1-12 --workers 8,16
cluster: {chief: 1, ps: 4, worker: 8}
hardware:
  default: {network: 25 Gbit/s, latency: 50 us, memory: 32 GiB, cores: 16}
model:
  from: bert_base_uncased
  overrides:
    "*word_embeddings*": {lookup: {ids: 4096, zipf: 1.0, dedup: true}}    # 32 x 128 tokens
placement:
  rules: v2
  strategy: balanced
workload:
  mode: async
  schedule: overlapped
  compute: 300 ms
  batch_size: 32
  optimizer: {name: lazy_adam, learning_rate: 0.0001}
