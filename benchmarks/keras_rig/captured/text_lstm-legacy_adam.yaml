# Captured from programs.py:text_lstm, with legacy.Adam.
version: 1

# Your job's tasks: counts, addresses, or the path of a TF_CONFIG or TFJob.
cluster: {ps: 1, worker: 1}

# `predict` needs `network`, and the check of what fits needs `memory`.
# hardware:
#   default: {network: 10 Gbit/s, memory: 32 GiB, cores: 8}

# The default strategy replays the program's own placement. `today_partitioner`, here or on a
# variable, is how the program splits.
placement: {rules: v2}

# `compute` is a worker's step, less the update. Correct it if your workers differ from the machine
# that it was timed on.
workload:
  mode: async
  shared_tensors: 4
  compute: 11.2 ms
  timed_batch_size: 16
  compute_cores: 1.69
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 16
  optimizer: {name: adam, api: legacy, epsilon: 1.0e-07}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.00012, step_time: 0.000673, dispatch_time: 0.00358, function_time: 0.00327, partition_time: 0.00192, read_time: 0.00606, update_rate: 5.72 GB/s, op_time: 1.3e-05, row_time: 3.61e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: Variable, shape: [], dtype: int64, reads: 0, writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - name: words/embeddings
    shape: [8000, 96]
    lookup:
      routing: div
      dedup: false
      id_dtype: int32
      summary:
        rows: 8000
        examples: 18992
        ids: 227904
        hottest: row 0 x 24030, row 1 x 11512, row 2 x 7856, row 3 x 5445, row 4 x 4433
        packed: eNrtm3+kXOe6xycrb9+zuswdc17v3XIjttzxeo2IqhjLMiLqqrEsIyJq28YYUccV2xhb1FER29giriNi2yp/VEVERNUVEVUVVXVExFVXHVVVdUTFFXHUcf6o/nHUfZ73fdf82Hsn2U3Pqd5zv592r1mz1vs+7/Pj+7xrrGo9PnbsmIiI8alOJQLg50D80pcQP9H2zAj51GniKef+Tzx3SOJp04R4qjPiyRbF1LvpGnIyYsZjEcVzAWyZtOMqYmaYiLZkIORTzo7aXcV2CndaGvHEaTvdF9FsBp5YafF0r8Qkk3MlFjt7ILesK8JVMbe68JfE1nHlKLk1ED9WRNuvz83bUsJJNkVSXpJbVxDP6ppZLfGKsly4dNktIifzZLgt5/wU20Q7VwUZb11ZTrJSldGcZTFxha0KuVMhSkkGZ2MyN71Of3EISUZbvIzKNItEbtsR5NamkLN1EGImtFjM5F8G5xN3nEh8i+tChhWFmOZTih21PhOkNzgvBBHLif1J/UpfXKrrfKUqeG7IRTz1JvbJEd5dn/KJQ/4kFiFh8UyxhChTGkKIykhiyj+tkExDiMOAICWfLxnN5DTxbRMGJHO7FZMIEdLkszqj0TL46fckdJmMJ+WY371lSFF9klC3KwoXm5xWlsIQ046m+wl9l0ksZekBfXXniQi1jssgSrvCd6Sc1CeJY19WMdNXsYiF98EvSEsuREnwUwZ7MmZziZzb2+REXz7RURLKOiNfFU/qKSZLymTS3XLShpLsJJF3hAKLvby9kmSclCvXpH+K+OTLsjZeMK5CchpeHNKelM3Py8TRnOiTyFel7BN3Gkc1vl+T3rAU1ajqh1CyFA9wwlFsI+hfuvJHsk4exEGPMpqTWpC38GuLiXqlVz7tBULJqgxq1ZMMxZOdoZQPJauM26lCiEQEozzalTx2ux3FG5f7aeT3MTHzCOS6UHBukuBDzF85/XXOfhz5QggKX/hovFyFt08Xqq6rZNgAXY4TGR49YfP0lfJSSmgQpYkF5huePUhKQdWlq0pMPpNh6dxOyh20KkIATp2sWpmQ60nC/tIEFokLXGgRHYhLgSQ0pcYyalBwkuUTVyUlzQ0udRUyFvq5FD4nRbgm4lzIkHrnkfBbnBD1clei7nLBsMA4h7So24uEyxSrI1Sxxu5KXrLu7Ne9EjmdtdApVeEkJoX/c/samSJDToZxnLiulb7mdKEeO4F6WTmHklqt3PZE4kLRk626Gi26ckvaEFzAcb1aE67ddGgSMfsE9DJNfJ9Uw1brKlJlzyhMCqfKGVde6DVWb+xEI6UrWY2lVHM7pKzyKT0Wak7srneqTjYyLh/S7sA+0Jzyqe3c2Cd9y9CCizRMk0pkTcWsQrIdizpdiKWYNhx54eoS5FqjpxGrohrFtaqvId11e0PCKVyg+QcoLu41UhcpUdb97pqE/ZhCTjjRHBHvEaLuc6KqYtE9Legbp4PqmlA/JxxUHJ5+Uh6I3QYb152mtKjFnHhuaJdwzaKIkjplquESUGfpRlqWHVKlHVDwR+TaleXEhSB/2V1aoO6a0ivTP6MFb0kcoqgnoYAi9ps+tUHNbR/7q77gXudR7H9Xx1QSLwzKxAIZq5PD1KTcslW3YfEM3rX4u6C+innjcM+axJ8eIH+5bForp00qTkIh0ciaj4iW0pF0Leba2ckmWeB91vWrdH0n1H5WFz/saBR5H2tRDXu+f57HSc1t/hRNze9n+2osNd8QrlkomPIx4TYTbreqO+V+432CsxTvp4rLmv+pYKhb/X5Q0wktLDgiKn0sOp1XD4sHn58qHn6+dv7Iha9vr7x873dvX11aW8svH9w4+3762871r24VP3SaPyz/54Peg3PHDx6OPn748L2bB75Z+u78zeqDVL/6m8V9B95475Ple4/ib7ufftP6j7eX7n0ff/rmux/e37zy6N13rn/3+9HJD2/8+e6/v3Fp7dLZIx+fuHBybThe65x4ZWD++zfdWn5h6fXHZ04c+vzR4+7B75e+Ovrx5R8OnXjYuNNdfPMPX9zbfHinOCyHifrqcXfw10x/cPvglfS9S+/uv/Tlq1drH7+//uHmNxe/yP64/9Gna48fPX688fm3q/cfn/zTxsrNc5euf3mr/pfxpbtfr//+zM2PV94/d+Pdb0ZfjP56++7j81++o67e/eD2J1/dfnRz8NH47mhl9d7S+INrl75+6YOFlbu/Wf+id+nm+ObmxncLa/f/54szD27f+fKrtas31m6s3jp3bXR3dPzml9+92711bmN078Hd1Sumf+P64JM/9Dr/dfbGeHX5/traxpub3Y+yt7/Px+MPx6fWzmze+d1nq1ffunt5eGp07p2NYrV1q/jso6v52bw37I31aKN45/Lwfj836Y3O4NqF3ni4dvO2urE2ys+czY8UPbtsUvVWng0Hp++o1y5+MDwz2uhv9M8XY9t/61r3VCvvdFby6++MVtaNXe1ujq728s3e2HTay6tnh+qzXr7e652342GxPB5eGBTr186sne5k1qa9Vu/SoD9KX7+e9e3FgRoMr+pxfrubHW0NV3PTPT4cqeV81B8ObH45tUOV9pf62SBP1WrvjXYvN6q3Psi+7WbDTVPYojNSZ/W1zZ7qF32VquzEqLia3k2LzaLTXUn7me6Pre5mOu+93lPLhc1S27Npq9s/nuaFtmkxVmPTzvKRKXKd9btZK9Xd/JMsG5o8XbmQWruSNbOURg7TdGSWTnVUdqWl1PIFc870st7IDu3glEqz1UIN1rsqs6qbZTa3dpCmdlAc12muVN+u06V+r39aNTu5seM8s/1B0T1t+21a3R4fpL1+qsapNqnJVvLNfJTn17JivWvbPCRLm+qiOt9Tq9qMC8qSSnmg6acDna+mndMtVVBulVLdoS3SrGcKowwt0bZZQWHaNOvnqpk2u2ZzRY2ULYq+6Zje+mqak/E1leattmn1TGZ1Rw+HXavUoFVYo5S1+VgXnbRPlUs73WaWrRm63hp0dd7utjNlex06FGTGLHeXW3TTNinkdtbP2MuOMkWmTSPLGko1lVFFr2mtGirTNyozSiuzYnTDKqtyirJdUHKVymhgSokx6lTfFjrTlhKmMo66MMMiMwOTaqW7FGae6jxnS01DxUvVcpYqTV5kzYGybGFFnda2aFO5DZVTF8qST6nNjG4P2mSTnO2mlNGM6mbJe9MgXzKTkW0KyxR6RNlI6U/l5FaRN1SrTUJqDrTJaNkW3yWHU+f08goZ57HaqqU+n2k+pKnWNFbp3LmWNbQ1r9L1lm6nmVbLitfVqmtTm5LbaZoZaxtpX3EKqbCalKGblrKlVXOV3GrrjJZs99sUVJ4XrAZ1JCdblDfV10oV7H6zZ2hSn6zlxlDqC61axpD1oktit5x0GpVanbKThrRINvlaOzVHyeHjtCiXo015Ixe15fW7qkMpy8gFS1KmK03KJIXJNchVoVskPVqSzRT0j+ET+tYiFWo2Rsuq3Og+qYEcoMGUf6pmptpUek3So3CpYMpQfkmQioPOVIvGkQOkcXIpy4+ScXKICpo2yN1mSlao7WjMqEm+NLOW7VHIljPXZ8+oM6iGbVemdoOjMVwaSr51Xhkun5uR8gfNMKdU1s1ZtSn7aEmdKa1IM0jGGQu3SUU2OmtQSjOysOqSWXAFCCqC4e8cLxVfNbgC7KTu0lgKjszQLJ8AKlOfY2vTHbd+zp3BsVvTJNfa7JnhaRxL5hy2pCW6YlnUhqNokmFeO/UOGEore0ljMk2bAAuRflikLfJat8iydYPYBcPuUxpMyiXg9mPfSf6poYGcPZ8kDpf+HbHDmhOmW1bblrI5l7c5ckZID6an3WDlPigQDlRx+Z0Z1eSlFae1mbFTjRYZ0Y0mh+MKQwGYhuH0ek+0qwDP0PynqHc0a89pwvBeRwKgKKxqNFzeWI+0I7gUkhmugQ/JaO3CcM3Eos+t01uD5c0XOLk667oOdgXhkzy1JlU+nNSVRrvkOa+sL4gOOnJOsTEa5D/pEu1g3l3bbvNAzrtWR3gA57VreOv1k9WRNEv9CBKXa3kfBIV+KlPBMZ5OXaRNuMkBu9gy1aUtqcULu37lbcWVgIP1+U+9UWMa2uXWxdh0JllfbeXzpH2c3kXKJpujf1OnGJcbKqkuA/fWjdu9Q1f50K13tlCq4UPhxNii4W26uU01C5fSC5NqyffCLC6o7oaku4Hko8srbaRBKLlTcpfj6lgnAj/VODdd9V30mbNH6VVd773JvV1usSA4vw7r0/qdwV3ntHIAzrBvKTbP/RfUrXyrcL51O/SY62Q7MUkyp/3de6Z9RUOQxujyM9ecceUVwnXITag870WuhJrc8sWn5xrtPJqL7Uscelu5ZxeV1bqdxleZJ7tIvPFwxT1eGt4Tv+0aE6IJJWYbKgiC5zS45E1V9rXVOTvnnhlOPdQzvNP5apogVNfAfsXOxLb2CXOdZIKaJnZ5eNooNw8uKgvfzti0Ieda23Kins73WfAxuJT61m86gfuM+1U068P4rdC3FgfsGp+jpEfebDvynabbEX2A4Z4PRNuQO1vqI6TVS0iVwgwBWV9qnuTOdOm233Q5m1p7Y5OUcIG8F9x62j2r3QM9JM+n2TemGxt01vTGTZBWuZQPmB8XPhjra+O2cZM2NWeg7c3wZBtSmZZRar+BsdaCmHXYMfUkbW6PoIW8yOnQ5stZed95GnbMUMcykeWeOekUjs7/0lLuIaBnhMvCCwI2fobRpZR5b1bl8moi/Jm+deu3WO2WNxh3QZc7l18lK8ugJ5XUHHdTNya2uHvZ+WaYZ7QXpXEBq0l8ZTlZkV7cwU/3jPMbTOanpMF2MzwP9WSDtSFtepp3VTpoynLbUm0z605kFtY1UxO+FF4NZvocKCf6B6hTpbIhIq8dPSPRyXCfZROeB83WXAuU+4AJbRxsmJCvcLvh9huXCv8jSOsZpUyeVz7sEIblXyqhPflp7MM3/FNj8iD1/eF/6rKMj0401lKzTRIcUVOP+JedDQnUvgXceMtP/OnTbxLhjC0fms/Ob987MLhSvfjaUvWwKv78uG7vfPKnO+99tvLdySt/Ofb1Ndv96GKj+sdOe6lo3D/87Ue3Hn59a+Pyyo3z5y+9f/Zu5/X1V4++dmypf7KfH7915MShl9LmyVf+bal1+dTL6SuHFtX+w4uLjcaBhezlwwdfop+rBw8dXHjpSO2QOXxgsbG479iBRV2TC/bIgq025KGD9Wo7UYvykKwniwt2n14QB/ZX63FT1ISuVw/WZRIv6lirSLwkdfVQpKOkWuWXgPyueV9cWxC1SNZiWUn4xXtNan6NKRKxT1WEFJVqRda0iOiEXy7HVRnF1aZMyGoSx0lFVqSIKv69bMyv56o0YX8sRVIRSS1aSGKyUon92+aKf/NaqcpqVOG3VXGN5ldoeiXh99uxqPDoCo2r0OBqRZFVOhM1/q8RfEK34kpUoS+1iqAjv2WrRHElqZCHUYWP9OnexPFX7ebQWjyH7JKzFX5luSDCeFqPZ1X4DWaF30bzF7eoZMP0T0zuimCcvgs/qTyp8JtEvifdVee+c9Mbdx9+Znla8ePdpchb4MkyisrzSE7nc3j+9WpFlCanXocVJqYqwefpSOdS7O+JytQtnzhnkvzhYWJ+pr9YmQ3CH3y6/IeYXHJ/YmbMTAYmKYhm7Mk5f8qjX0VEs6HO+bQVUVbRp8HZDMWOohmbLpFzwbjwp6MmawkxXVZG87Fvqerc5WhbsqKdfZ6/EkVi273ZeLfFLkLWo23VeUKS5t2Itg7wVYzm45mmN5qT3BNiKYsvdvB7uvJMQqKdPCzvhIyILXl6ejJ3cG7LuOhJg6KnzdoxtTuYip5tN3rm8Gh7RNGWss119u5i35rFyjNTtaXHdh61+1V3h9jJbLQ7d580aWuv7WhPzJ/O7HTPGaLbW7cKJ3qK+2JrlXdon92v/iPy9uPU8yxjYkeTYrdSE0/WbBTtpmn/1or8MY2ybW21vVmi3dh78v74ozx61pzoWfvec6bjb2c0+km3n2fR6CeqIPp7r/X8vu2qXX7m/tmV79Hft22ffvUXlZCfpKPoOU1HP7Of/1d5rvxGv3Qvn9fBsTs2Gg33eeytFysAAAAAAAAAAAAA/795kYmJXzH8v2zJFwIisHfvXrHXfezdG/kjQ+d76GPP5P873hPt2VMe3HF3VMLQivur+MPkhI70UamEse6qu+T/8QfPzGn4vv1sG3ueeH3P3P09kAoAAAAAAAAAAPCPyu0TrX/9l3/+9T9VX3wx/tUL4oUXxN7J64495TuOSjgiXQAAAAAAAAAAAPgH5BhSAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACem/8FXSqG4w==
    used_at: 0.0
  - {name: reader/lstm_cell/kernel, shape: [96, 768], used_at: 0.0}
  - {name: reader/lstm_cell/recurrent_kernel, shape: [192, 768], used_at: 0.0}
  - {name: reader/lstm_cell/bias, shape: [768], used_at: 0.0}
  - {name: next/kernel, shape: [192, 2000], used_at: 0.0}
  - {name: next/bias, shape: [2000], used_at: 0.0}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Adam/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: Adam/beta_1, shape: [], reads: 0, role: optimizer}
  - {name: Adam/beta_2, shape: [], reads: 0, role: optimizer}
  - {name: Adam/decay, shape: [], reads: 0, role: optimizer}
  - {name: Adam/learning_rate, shape: [], reads: 0, role: optimizer}
