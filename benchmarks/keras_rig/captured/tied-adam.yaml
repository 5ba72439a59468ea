# Captured from unusual_programs.py:tied, with Adam.
version: 1

# Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.
cluster: {ps: 1, worker: 1}

# `predict` needs `network`, and the check of what fits needs `memory`.
# hardware:
#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}

# Add your strategy's partitioner, like `partitioner: {name: fixed, num_shards: 4}`, and round robin
# replays your job's placement.
placement: {rules: v2}

# `compute` is a worker's step, less the update. Correct it if your workers differ from the machine
# that it was timed on.
workload:
  batch_size: 64
  compute: 6.2 ms
  compute_cores: 1.26
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adam, api: keras}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: iteration, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - name: tied/words/embeddings
    shape: [4000, 64]
    lookup:
      routing: div
      dedup: false
      gradient: dense
      summary:
        rows: 4000
        examples: 12800
        ids: 204800
        hottest: row 0 x 23390, row 1 x 11550, row 2 x 7406, row 3 x 5679, row 4 x 4521
        packed: eNrtnH+EJGmax2Nj34t9Jy72FfcK4b1XiIsLIYQQUkoppZRSKamUUkpJpZTSSimllNJaa621UVprrbTWWmvjtNbWae2MNVZbfWOMMcYaN22NMdY6Z40z1lpjtTF/rLPWOvd9M+tHZnVV9/SZ2dvbeT49lZUZ8cb7/Po+T0T2jAn5s2fPtre2tqwpy56y7lg2QRAEQRDfcRi587+z/Qqrnb/0rP+FVpD9tUTHXnaI/T/K1zdphbGvae7UdLFvxjn26qe+tQp+UxpjL1/F/rxNdqyW7BWlxb51KbNvzvDkNXeOcfvOrTs3b92+dePmjds39/Z2r924vrt39dq1C5cube1e297Y3to+t7gy2FlbGCwNFuYXF9aXzizMrE7NNhZazaJV5vUiayVVIJqZq4LQ8bTlBzF3ZfJHbrPwj9YXX34Vy8+//K9nXzl/+uor2/r1s9/bf/rdHz7+4vPf/vw/f/fl5+/+/PMPP/63Tz99/xfPfvXx0ye/+vjTz37+7r//5pO3n/zsncdv/viTHz/95P1fvvv5J3cef/iTx2+//d6Tdz588Nabj95+7+FP33pw78n7Tx7+5F/efOPR/Xf++af3H9968/2rdx49vPXB/cf337x359HtK+88eHjr7s2r5x88vPaj3SuP7r5+7/aTSw/eeHjz7vW795/c37t7442bl+7ef+ONtSt3b+zuPvynH115/fb2tZtbV89ev763c213d+/OjUsPLy7vXbx9ZnVz5/6VrfOX763v7V64emn38q0rFy7uXdhd39na3Lm9ce78ys7uxtnX1+/sXb9y9vLW9df3zu4N1tc2z17Y2Lq0cXFrc2lzsHFp+dy5pa311Z1zO8uLS5cvXD57bnl5fXX+ysadrb3bmytnLq6tr2wMVgZrm5tr55a2N8+dXx1sLm8sT/e3VpaXz6xtbMzODDZn17eu9ddXFjfPX7iwvbF8/vza8s7mYHZrde3yxvneRn/h9bXV2YWN5fmLg9m1wfzy9NLM9s78oL+yMtMZtBcXNjv9he2FzZnB6mBptTV/Zm56qb/WWTq7VMyvrKwszvSXZ1qDMxtrc7P9+V5/e7G5Ojc3P1hq99cGK/3Z6TPrC1NzzW6/3+1Otea63bnZpXZ7oT/dXegtbLQHM7OtRr25sDTbb88P2oNad765lPZqxUpvdXFmsbM4Vet3+v35WmepUeZVf6o71e/PtnqD9mqnV5atotWb3licnp/PsbBdTlUzS72ZwUxnvjnVrZqtdq/ot2uNstvpTU33pxdn2/WFftGaby/MN/vtenOm1e80l+artaKay/u9mUbSmaump2abjVoJJ6pmv5zKZ6darW5vsep2OnO9dtmdbuw0+zJvNZt5XrQXyqTdqM/NpgutXrNRNRppVWtNNacXq5bZpcrr3Woe0Zedqpa0oqodTy/mrUatV3ajZtKMe3mzUdQ7cVbV07KZRc1mt9aqted6WaOR59NZvapnjaIxW5WqyNK02SpbuKLsNTpFp2p0qnqjEU91qlYrrOpFNw17tazeSWu6VaXTzSCPwiqrdL/d7la1etpoh3kjixutrFVvdmAizWrRVK+oJdiukaRxUKVFo6qFKpBBlbR1Uktr/WZaxnA3rapCNrJaoYqirnNXlqUqo6LW6KWNZhGlc0JlYaNZttJaXnXztJ6UjSSvq7SVplPxvIKtKgqTspkWeZGGadysF0mYBVla6TJpFVmVVmkjr+dpt4plrd3MYt0q6+28pbM4r4VBVCZ5nLdmYl2WupclcZqUST1u1uphEWWdPC1rMq8aaVqESVCkCCpNw2Cqkau0HdWjPJZwt5XUVCttqbiI3LxR4sIqaxepTNNavV0vtAzTPFeqSItEK7+Ky7RSuqnyLNeRDAtVlWUWdJtRWi/zJJV5qMqiDGRaZFkp41JrhcQEWZmGeRzHeVUEOs0jFZVZpuq6iDMdRGEZaA/RxF5XhVEtU0ke1XXUUFpE9UqHUaZVFCV5EIiwKGKFOANf5jqVPqzVa2mapzrSWdbMwyTUpZu6QZmlUeTHsYx1HOsklmGYZFEjLXMZlSLSceDFoQ5NtqOkyP3QR9JVpkskt/DzVLYlqhM1YoSbSREXKojySkdR7ssg9mVWKKVlIFWgdZzJIAvLLIJ7mOZFofOgTEqeJCpMUlwhRKhkEAWJ8HwFVYRxXMQhcoBEqFz4CQokiyBW+OUXWqdB4SBZkfIUE35ZFqlCADESjmr5SGYiE2QWsozSSBYs0ZnvhGEoFIqSpipM0yT1az6TqhaEsY5CnWYi9uuJSjIIx0PvuJnWWcGz1JGRSuMs8BKNWMJIpxH6RIdK+RobB9jOjcMqirEs0ZXw4X3q6gDGElXIyvW8GFUuQi8QyAxMI3O+Fpnr+zCMW5yrXeXmOmA6xa0u0jLSboSLkcZEJ1HmKZFlvpvwIIoD4fFI+j5TaaS1ll5hWitQoR8EWgSedJMgFLFyPT/nQaaEzAtY0aLUoZQODwMdJV7MfZVxJ4wCHnOG05JLN4QcQrwoFYVhoHLt+tzzpYk0ZJ5SbuCnOCoTniCUvCzjPMx8+BTWFUcSXZVDU1Be4HLhOVBjoUJdiMjJsUrFYYC9PYEYUZdMCF9Br0EKv0MOu2EIC4FCBsIYn7QfhL6LuQIX8FHFKpQ6Vr4v3CiUqLgfJlEKiUK9AkKAUiBSLtGQCtf5CDMKYgGzDhduERRMSx/WfbMvV35Sy1wpAj/yEKQfuyHCFaEP/UWxcLGV8ARXwncFMssiIQvPFw70jGpH6AY4IlLmCO57LnpHaq59iUcVbBl6OoCb0LIIUh+p5X7gul6sdOBGUuK8F0iBqHyO2OAdOlGiGf2AIWki1B66Br6iq70AgkD3C+UHknFVSY87MBqFSiuIUsMORybhUBx6XMADPzQvSB+cYQqZ1VKgXtxngfJQG/SBH3Gczdw44ALpRqiICFcrjfd+5AqD8iLpiVAEfLSDp1F+qaTnxNAfvIul44V+EXsiwlhCKc0qKDHQTAQJKs48+IL1UDhzkAMZOEIKiBqTXwrBkDlkSEIpUYDCehKZxsjSvusFvpIae4lAOJ4Rc6ZRROSVFxJKdUyufd83vSo9jCkv9Bzf81ORIr8xPnlOxEWiPajB4ypIPaQKeyJHHk+wpUikcUug8FC5kiXzmeNq7THPM+swuQRyLbn2XOGpCAlEqRRCRCagWxiTXsA8lJ9DClpwjxmFoE0yxgPNHYFuxAkduhgcTCARmDdBLD3X6Mh3uQcnEYqrFIcEHQzLJMRZITjkG0gJQcISSsDRphql9RzBeOiGLuSufc1d4WCeOYrBMaNUGUIMCjUSjvEW/YWpqqG1EHl3sY9EKl3BcaOCD9CeKzDmfROg5+KEGdcC51ET03c4jWUCM9mTHD5CNfiEtLtocQee8sjxsYwzD/Vl3ETgSnxEzXwXMTDkkWEFCzzXbIap5rge0sId5eA8Mi2QQYVM8WH14RL3HPSFyYnDXa4lgvNDF9NbOKYpgyBAZuEVZINSwguOTLoRdxClhxQEHBpEGCm2Rp64g+hco0FfBIznowqZLXykwoQuUX4hHAhDOqZ1XJdjiGifmY5JHQd+QSEixI3G8UxjJ8wI09RJmSbnymQg5JgCsMM5qsR8TGjkAtmLjIRcKEQLtCqyAtVghKQu2h55CdGOAUxA547viBS97GgoGVpG+NAG3sABR/nINYYhBoZ2zQqPcc4hFIwEF4LyBIYcuhFpdgr0jIceZkgFw0QQCAa1F7hQwD3FXI5g4bunHdy4zR4e7gyhK9DmKJyPOGEOMsB086Bb15HICcQHOEPPoD+RK0gMAwb5QgdBi0ZBxmnMXjhumoRzyB6i8h28C+Cig7xH+ArnoNMCF62FdEAFSLzZHhd4ko3yz3ENnA2xv5l3GBame8yow/h1JcMCFARSQDq46VfohWEEQ9IO9kYxArMMgjDXcM4UekXixogJhXsgNjMdggGPqALo18FwRMU0Rix0p0zP4RxiMsUL8eiAGrmOaUDonyH7ZoyELk9cbWyIobi0GfnINoe7qK6Rlc8YZ3iL65A0VIT7HB6ahsDAG6rKNeMcCTVVRyJwUBgxBcqkGkVFdzDYRrchv1CuY+YeHnvgqpTVW/Of/GyhN/do83EmP/zi9e6dT++nD377p9vvfXj1y9rT3y+9tfzuynRvJUq+fHTh/pVzOysb+Qcff/X51f+4eGtr59bZpbubb9/Mt+rnErflZn/87FfOM+f3zi8+fUt88OTpZ++++/jXj37y9i8fPvjgw70ff/L4vSv3bt6++f7De5fub197a/mN7XuX565fvXTz7OXtS3uXF1c3byx1Wjtr64OZfmtnY2v6fHutuzyH74RLG7Ot5ky/15ptLvYWV2fW5sq53nR7bq5bTE0X7U5z0JifztNObSrNW1WnakftTj1r1io8i+f44tJpR1088Cb5fNqMUzzXlq1sKlCdWlwklcbXh6yGr1F1HbbyIqlFtXriRXmU+FlUBeZeGoiMxx7ur4WOm6Vs4caORywl3Qx3SyNNzHoX92A8RWo8FKAHUvOcgFFiboBC49EC9x6toabYg4DNtIoDn4fcx/Msuk7gRohmw3hSaEg8/LAADeUnnidMc6I3cPvE/dXMqECiC7lto5KoM47hsQSNgFuvP7wpSCNlDA84jlGKAZRi7LsYKBg/wksgK8xbG9I3g4t7NgYvZ75txA6NQCXChnSMsvEnZGY0mZZgpotxzmUMamfMQxO6FsOYc8zw49y2OLOEjTAgUFs4DJ8dz8Eh9A/AIbxzXYfbmEvDv/J3YRzzANdiJ6y2PZvb+MVGq+A1NGzbFi7wOVy2GM6bi3CQuxbsOENPbGYBGLbNK7NwGNuYk3hjPGbYwnLNCWljkYNd4bqFDR3LtlyYEsinbT4hYVjiwG+46Ax34ljBzHvX8izjjLlbYUsLJ138OJZjvLJhh5s9GR+e4sao+a9J4JQYLTf2LHNg+K88jIPDD4jQvGCOYAWCRDDYzsMqJBFR4YBnDQ1Y2N9cOLreGoaK1Y7Z3jJ54MMt4JBlD7M+tMf2Ax2aHy43ew3NDN1zhq+WZbwf+QLnDSPnEA4zRTAZcq2hh3BudDEbmrONfdvkyryy0WXDXybNZnfzw0c78uHKoUFmqmGN/p7bGnltDcvL7WHyjNmRe6bkwxBHFod7D3+ZFyOy4cqRKWPFHaZ55MbwxRnFazI/SoIxb7YyCXWGEdgjB4ZHzPaMWYc5coaBmHj2S2rqMfzIGNtP33DDoYvD60aJ3D81PDi6xBq5vi8E6yDR7DDj+/KwDi89WmqPFGRWOyMv9oMc7rdfL+vg1TpYYH6coUpGnXJwlI3yvb/kKHv7MdomantYJ5OjkffMGsfe/7hv1jrM3lh07DAS/MMPnTNdcuTjobvGxEhVEycs+zBX9oFIxzw9SKFtTf4caNg+SslI0Qdl2C/Z4RX2mFVnItgJZ4b7OYeJG4V55OlhWx+/3B537eTNx8p4VJhJ24eb2Ucn94+yo6rb+wsOw9hfP1pq7zfnCY7YE/tP5uSgMPakL88J49DOWL5GerPHEjVu4nlVHYnK2pe7dSj6wysOmtQ50MIEbLzLTsS2TnBgrKjDOTQMzp6Uoj152WHRJkza9rFmZJOlngj/eN3tScFZEyo7LZwJ2dlHKpjM7ISkxqYPe1Fa7JM1a1s2s04VtDPRvGP7Pj+ijhs9wYdxYZwwH+xjnTSevBMrbD+33p40dWrY9nEBnOD7WIhsvFePt4k9HpB91PP2izU7KUf7eDiHhbWfS8Lh2LZONmJbx+pzmgOnyNU6YfQ919LW14luOKSsk0t3YvpPlIblnCZiZh/m4/CWw04urn36xH5ZU542cE68wb241cab+AXSe1F1rVOb6AVH7K8X6qkKeFnh7VfZ+/n82C+NwZoc4uN341Mss8lC2ZNzwX5ZlU+LJ06+9Bq9KcdOivUW3+3993SVXbkl+p+1CzcuVkS913NUwjP5h4a3Wxe2KlaPHnbGhoR9MN4PfRy/Lb1KNo/dZV7FykeTWPhzSPHR+KfRh/0DT48dt6yjJZMbWicePzxsEf+3jNXDGq+PNSrycwU9rpdXOG4d083zi62XXX+qBSok8e21x9eS4EfWKcJ90Xz86CXz8UVN8PT0/nv60dfEetl5gvhOE8fx8LHR4dY/bH6P8kEQBEEQBEEQBEEQ3xbf+7NhjV6GNkemD97SV3+CIAiCIAiCIAjir5N/XWmX/xj9ffB3vvjhD//2tdde4z/4wQ+cvwHM/Pk++/4BR/8joBd8szZfofe/WlNuCYIgCIIgCIIgiO86/tG34+8994YgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIL4tvgfInS4iQ==
    reads: 1
  - {name: tied/mix/kernel, shape: [64, 64]}
  - {name: tied/mix/bias, shape: [64]}
