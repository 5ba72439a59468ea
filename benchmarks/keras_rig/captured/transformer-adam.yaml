# Captured from held_out_programs.py:transformer, with Adam.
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
  batch_size: 8
  compute: 10.1 ms
  compute_cores: 1.38
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adam, api: keras}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - name: tokens/embeddings
    shape: [4000, 128]
    lookup:
      routing: div
      dedup: push
      id_dtype: int32
      summary:
        rows: 4000
        examples: 12504
        ids: 200064
        hottest: row 0 x 22828, row 1 x 10922, row 2 x 7438, row 3 x 5364, row 4 x 4351
        packed: eNrtmX+EXOf+x09Pn55Op49jv7HW41i5MR7HqhqPY0SN4xhV49yxItZxrKg13xH5Y41VVWutiGutuCpiRVwRq6IiIiIqouL6qoiKqLjqq66o64rqH19RUVVxXVHfz/M8Z37s7Oxmt7epuvf92t2ZM895ns/n/fnxPJMjEyXHcZhLND457LgAgBcBG3l/zrR/0cuep7B/wfeLmc/YXlewPTnYb4Rs3Gcrim2fwJ5riO0yiT1X1Ji2YftpK293u95Oirb6Y3sLdQ/Bj5lZGjeH7Vi/3ufSc/uaDakYL390zc69x3ZPf/+jtzVlzLO9w9zeyzbd/RHG2O5NWFyVtieB7fW0YXvbB2zMhux3zCBNXv+KFdPYaKYY26Et2fBUNrj0tiSDjYoertFgChvT9nxb85rqsFE7bLjrd2vEHc6o4Tww17pwh6o+ODWGikZVLAZK/VtFj/TDHe2GLb3JtpaFeaXhueXBPI9tTaNdaq/LO9eeDaeSjd4omT/GhsPsT7BJ8Ey6veG0DjXI4I8NVZT3WsYzmWS2XNvOB2t+W4V6TWki7nUYG2ovslf2zAyvN2SFDnnwBpuUeUU4zH4oed5wM9qNYG73T1G/Z8KzG7XEvL7EclFrrYIuSl6/EKwXjDccIBtsh1Jx4fXPlK2t4o3sEs/YLds0DtLP2GghvcGp5dmzhHlD7VLSubILe0u9QmW519w6iHK/+ZhNqNcvNeuJ8OzisjE71DSup3eC2Q1mGSuPdCAbnBQmZWVv5MvJG/6i8qy/wR6i5SWbQKOpNNgOHhtsJG4UHK5NPjzJ7z24ePIf+VK4ETxcf3L/6emrP147c/Wg+HA+erhwZLZc+us3/ic/HLzww9Mr3hs/Pj589/GBKx/duvzt3L23/fP+J4ffvH07+nH9S3XnfuVx1f3sybcfz/+18uzx5s3VB+uPbx+/cPfsR9XNiys8XP7owvm5xv0Tm7ULJ7rBwblT/NlE/tOx949+e+jkgaMPKptPb3z/5ETn6INnPz16NPHEffy3n+RE7c3/EYe+q917cv+bezdK352vBo8OLj399M/prTe++n7y71+W798/8ODZWunQ5zceHv7mx+53t72bV374+u///OrOD+s/fXb2m8uffn3o8++fbNx+fG35ySP36qX/vb50Y/PqvfWTdy5+8fEVd/nOrcuXz7RXFh+sLX96/eylS7eufb62dv0f6+sr5/9y9Xrn1rkzd89ea3945qtz109/3L3yx7Xr7y0+vLaczi+s3jy7dqdzN710ceXL/N1zGyvL3Y3T19rLi8vxF+vvz86tfRRHl7uPzn3RzdpZ+7OVkyuzrbXZizdW15eWL2XnOm8nnSu18+3WkQ+y0wudaOGPJ1az1XZzsdtu3vlgvbN2NltOl+Kl9Y3uhVitL9288MHytZXmulpNNtfjWivvVNrZ8XZrdmUjb69tyuhY1u2eWz16trPQPX86Pbkg5mYvbHzwl/iOXO7k+Wx2c63dPpm2mvMqOpnnp7M8bWVy5nSed7uimp5a6DRbrbyVJ/lFOSeXl6V6bzNPV1TeTRZV/NaxjbidZWHc+XCh01leai2uzIp08Wicza+0srSVZhv1RMn52XbeirP4mIrTLK6rVpquq0zFiVyVKllKRa6UEi2hmnGUJyKPskTGqvX28e5SltbDWMwshgtZZy6M8veDdidKZJKo9bzdkdlcGCu/LeMgOx7JpXq8qPI8VTyOZFqtKjHXlB2ZRF0Ri6aS3TRdiNM4FrGMYlnP6nIzDpUvqqeaXKYqS9tKpTJLVBR2RCKOtzqzucxE3F2YT0+ptKMymYoolTUhRKuRySiLO3W5EmfVZC4lxbFoRQ3VCsMllQqZzMetNO+qtCqFEiqWcd5S8ngYNfM4SJJWKESaiEgIxQPx5ruhiFVE2kTUjAOaq94VnVRUxTyXstmS82kjDhRPglQkjaBSVdFSWms1eZDKFpcNyZVMKioSPK3LkNzzqKPyKKX0iFYu8rTSlaKT1XXsLZmlUT3ORYsUt4Wokb5UhjzkUkRUiVZDSSU7ohPJhchXMY/CeEbyhHMuI8nfSaI5MZNzGc6LiHNKSJAIEtSSvEMiBA9iskO2lFxIorBBOUsVNRWloKHXC1EXiSIdlHQZhVIEzUYgmnmNC1VPAilbQkZ0LZJEilommlIcSShJkvM2DXISTTfJLgkWQUNISt+RQCZSKm0iFzGXgU/zY7lgbJBsuqvEWzzOFBehzCSJ8aWvalQlSXd1gQJSFDbC6blKjaYoyWuqkslGJKQKQq065No1D6dnuOCtkKuACxlUw0zWVV2ElHnKkU9l5Fx7E1QRshvIkNollFXSKYVoUj0CGchomtJD+qm9ODWCCLj0eURq9HKyTc0gwoCyK4QUMuZxg+t5nDRWuOJVrkKdp1BHSZaFlDXqsZD7MiKfvE3BmJWRalJsUlFTkDEKnnL3jnZIbv0w5ZwqSHLIj/TJWItqLeMwDKqU8BqnYlAylb4r+BTnPoVAvwFpNF5pRFiNFHCsr3SMqS+mQwqHJgTUTlQ37VfpNx6GoZjivm8EUEvRaKArS+Wid1kzNuiP8iiqtI9DFZDvIKr5erWkNtddqieSNhORqiujijLh00gUJHRN2VZz5JTUCKWsTd0GcaAd607W/RRUQjVNJjhJ5y3Kna9zVYspzorPRY3W02CQkM9ILxMmbxSVoP4iS7qANCWcoixQCSkJ/LAQFa1Ku9Nd6uuUyCigwMiqrgQPrJ5AUC4oKt1blCMqmk4TtUwwq8uR6oTFyXRCtSXlDT4vfC2CYudmta9rJ8Q7Po1U9CxSFWodWlUgyJsuLdeY/qIfitgkUZohUwFSL/QrlVeYzFZ8Om+N/grtVb2G68VC26E0mxbTdmuUAD1A8ml7kEse6AgCrZZ6me5V9MJCLJXCn5EmTUYcBTejw9WOjGJqJEEGtBQpTK1psc+Dqi6VtVPshtCqq4kiLiNMe6Z0SdNpwmwaU2NTBF14M437gUm9aQZt17aFbiVjUobRlAzp6BDWHYk2p4dvUkBybHeGxhkFTi1rQqL66fWUGL0JaJgs+DNmu2jPciYwfRiZ3WK2m94JugWFNEKlbSxtWbuOAhu/PRr0ZGUE+3bjmpzq/Uczp6jKgRFFBYhosxrFWg2dMTrtRrIxHthxs2/pJzLuZD8h0vqUJiA9XZkUmfWhmWHG/aKnSLjZj75v7JhUS108m11/hkpQ1akrdsOU6FXLVN16jmvakBHp078Aiv4Q5pChKRXtjlsJutkLnSaUwCyKjFzqE5Mtzqd7URZRa5OUF6vWxuAHNuIpnSPb2KahdW+LXkJ0qLYwpu7Ktphv8i5qRYw07BfJCHwSoc8C31g1E3R9VFFyuwnJ5pQ+PnUjhXo3C18UUiuql1Sda6nPeNMNRXFMAcz+1tbDooF9e5NOq17eha6a2T8BZdxqtl8jvGIUhtzuGJsLbUL4drFZ7fPCum/tC7ujfbtC6l2qX/QeNVN1LYtNRBUKjVyf9xqt6EQ+bfautUDZn7KjWpUSNmk6+7zYBDYhvs6CXmcWF4kITFr0JqatqXUEZtMIe0WrEnPYFB3sTwU69TEXM+bQLuIObQOp/q4oMjZlbVQOlSbWulMHT/xJrYojj733v87DXBx6etV55w8Xrt99kvJnf/u/L+9tfnbjzsbNU0fOLb17dvNM50/vzbWPHjvRWD6c5G/MNt7KIvX2kelE1d+qN2TlMJ19oQoDWZusiHCavl2n6xPBxHRlkr46KuXJgyIsi8mQewdF2eOemJzkbiDLU4wLr+QxMeF7E4wdKE1MlMqBXyq/6R3wy5x7JV6mp+tJzhk/wN1J4dIUr8zpqfsAoyf1SafMJr2yUyrRY6U/QXP1o+ik55Vc/8Bk2WP6hn48dzzPceh5ljn04Ojoh0JG/mjIp49ll084Ttk8INI7PafS1Al6eHT0U6nDPYc5eoxe9ZDr61GHrkqOeWqlO/ZPD+tlTskp0RMqzdE39ZtZb340dtCYs7dds0ybcDwy49j/rTPT6JHVPEQ7dmphw9qhQOy7lqTvGHsUI9NiikmefStWbL1wnb4me+UyI6yvnDI1rLWYzFgRhtE5bG3wPvg45HLIV98nK6Ywd2jeYFbfQJECNnTbHbjv2xy+X6RkOMitKRj24jnc2abAGSqQsxPu1qjccVZ6ORv2TyN8i2q+3aY7xpE76neL8/FBjhc+fpY3Osy3OetHtbVOI7639JzLRlS5Oyl1nyd6S4ndUTVbm2BcudztjbmzG7e/xNmLLtfZVzQ7WXJ3XueOzaPrjMnDLs7d/UzeNSTX+bkhuyM9tsP2d3doPHe/Sndpo91X7Brw/gu8L9heBO4j2+4vJvwXaPUXnr2dD+vfkKZfR4v7YsW5P8P/C62F+5uqlzt6hrj7sbGHU2n3L73xJ+wLyqH7a5XI/VmzG+Y1CALz/rv/5g4AAAAAAAAA/IfAOX/99dfLr732Wol49VWPeMXAzIvl5Zfp9+WXXdfVL/Z3Cy/ZH/1Cr5ribZgxQy855tf8mWviJfvm0Gf7yU5yeoO9iWas/9sbc/qvw7w09nKHAQAAAAAAAMC/J1d+Xz049V9++bXSq694r+hnHPOY03tYKR5JAAAAAAAAAODfgN8hBQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAPiN8/9IuMJe
  - {name: multi_head_attention/query/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention/query/bias, shape: [4, 32]}
  - {name: multi_head_attention/key/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention/key/bias, shape: [4, 32]}
  - {name: multi_head_attention/value/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention/value/bias, shape: [4, 32]}
  - {name: multi_head_attention/attention_output/kernel, shape: [4, 32, 128]}
  - {name: multi_head_attention/attention_output/bias, shape: [128]}
  - {name: layer_normalization/gamma, shape: [128]}
  - {name: layer_normalization/beta, shape: [128]}
  - {name: dense_1/kernel, shape: [128, 512]}
  - {name: dense_1/bias, shape: [512]}
  - {name: dense/kernel, shape: [512, 128]}
  - {name: dense/bias, shape: [128]}
  - {name: layer_normalization_1/gamma, shape: [128]}
  - {name: layer_normalization_1/beta, shape: [128]}
  - {name: multi_head_attention_1/query/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention_1/query/bias, shape: [4, 32]}
  - {name: multi_head_attention_1/key/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention_1/key/bias, shape: [4, 32]}
  - {name: multi_head_attention_1/value/kernel, shape: [128, 4, 32]}
  - {name: multi_head_attention_1/value/bias, shape: [4, 32]}
  - {name: multi_head_attention_1/attention_output/kernel, shape: [4, 32, 128]}
  - {name: multi_head_attention_1/attention_output/bias, shape: [128]}
  - {name: layer_normalization_2/gamma, shape: [128]}
  - {name: layer_normalization_2/beta, shape: [128]}
  - {name: dense_3/kernel, shape: [128, 512]}
  - {name: dense_3/bias, shape: [512]}
  - {name: dense_2/kernel, shape: [512, 128]}
  - {name: dense_2/bias, shape: [128]}
  - {name: layer_normalization_3/gamma, shape: [128]}
  - {name: layer_normalization_3/beta, shape: [128]}
  - {name: dense_4/kernel, shape: [128, 4]}
  - {name: dense_4/bias, shape: [4]}
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: iteration, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
