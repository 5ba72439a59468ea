# Captured from unusual_programs.py:tied, with Adam.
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
  shared_tensors: 2
  compute: 4.87 ms
  timed_batch_size: 64
  compute_cores: 1.32
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 64
  optimizer: {name: adam, api: keras}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000133, step_time: 0.000744, dispatch_time: 0.00374, function_time: 0.00361, partition_time: 0.00213, read_time: 0.0067, copy_rate: 0.994 GB/s, update_rate: 5.23 GB/s, op_time: 1.43e-05, row_time: 3.95e-07}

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
        hottest: row 0 x 23386, row 1 x 11538, row 2 x 7413, row 3 x 5768, row 4 x 4551
        packed: eNrtnG1oHEeax3s7db29fbVFX1EUfU3T19c0TTPXNM0wDMMwDIMQQggxCCGEEUIII4wwRghjghFhMUYIY4IxJpjFhHwISwhLMCbkTAhhCUeITQhHyIdwhGNZjmU/hP0QjhBCOML9a0ajd3ud3Zi9Y5+fI2nUXfXU8/yfl55xQrT72WefXd7e3rYGlj2wbls2QRAEQRDE/ynY/tdf6ejntfrH3v63VA7PU0T2I13/wcex51AN7DkEfOL2j6gLY2dtZCdfsqfffmYP2J+lJ/vLVWfPnDr2Q109w0HG/oIyfK5NzE6dyZ7Rhx/XXfaMN9gPN3PM0dunuHX71i3zdfPW3s3dl16+vnvtF9d3ru/sbW9vXT1/6cWtna1z59cuLZ9fWlxbnp5d2hyuDAd1Nd/vddrNolVHWRQNVCp6SsR17H2ff+84NfcC/s23zBbfOl9/+5Xz3fdfffXNN/6X7Ov0+89/97X15ddffv7lH3/70R8+/PL9hx/9/qMvPvnsi7cff/GHdz9/9/OHn33y7uPH//n44w/v//uH9x+8/+sPP/jsvz7+7ae33n//gwcf/eadB289fOWNx6+9+9Y779+9+/Z7D3752r1fvXPnjVcfvn7/7tuv3PrNK6+8cf/e22++/su33rzz6s6Nt+7ev/na3Ze337x77Z1re6++evWV2/ev3N1748avdu/ceXB757Wbu7fu3H7z3t763u3dnSuv39jbuXrtwkt3tq5ffPnm3uWdl67t3Lu7e/fy6p0bLy+ubV+/dXt16+rN9euX129cfPHqSy9fubx7+crK5sqla9c3ty+vr1zbPL+z8dLe7otbuxt3bl1b21ncPr9xaWt9Y+f85fVLw/WlC1dXX9xevbC6dHV9c2FxafvC1sWN4drq2sze5s2NX9zYXNrY3lhaXz23vLy0ubF+GSsvXjo/v3x+ZWl27tJwfmF9+cLyytTa2tLq5hX8sry8cnH7wvLw8uVzSysbi7Mr55c2Nrbn1ntzl9YWBwuX5lZ2l+Y25+dXu7PT5zemF2YXh73OcGp2bqPbm7+wtDJ9bnlt/lx3fnlmfmV4rnd+ZaOYXV1YWRjMLSz2zq2urw6ne7PTw7WFztrC/HB1eWp2YXm5M720tr446LRmB71Be7Y9P+jPz6x2pmfnBjNLvbnFzvzS3KDd7wznpme6M8vNYdnrtYd5p1UN+4vn+tPd+V49NZhdmmp3F/tl0ZrutGe7vW5nMN9bbPebdTetB9Nrw87CucawNVOX7XJxYdCemWnONIftulu0eo1Bs1M3u+3pbrc/ONdvtmamk/50Z26qPd/pVPM9c95UY6HZnGsPO7OtZGaqbPaGdbPKeq2kqmeyXrbQ73R6vZmiNdNa6PYa7WFxvu6ERbPoFkm3PVfkVdmcnU7mGq3+VKfbzqt2u9OcnSl73Wa3URbVXDndmurknWYZtOJGOxzM151WPUg7aTNuJL1+WWV5V6eNbtrIs6TVHuTdqjPsZlWVJVXSKhtpUdSzZRm2yzg2IVftOkdY2VTV7reLqi5bvWavFkU3b6XRdJ51sCusymzYCPMwKaoiaXbrXtGpy7qbZJ0iqtuNutMc1GVZ5M10ZrpsZFU/r+M0CcokaRRVEAQqaGTNAJuLKfgRztS9vFmWuszyVpTFTV26Kq+iMsqrVidrdcoknhNRHpSQPWonyETaDbNWaKxWadqP5/I4bbdjmWR1lBfNVMdxq1UUOlZp3FBVWDbqKmlmdaNVJL1GosqZZhIk7Ua7nZdhFDUaQiUJ9lX1IImrNOqWaQpbWZU1y0ZUxGndLIpS5q0yS8swVVUzT+syy4LZdh5kjSALklDmSdJJa92KmiqMC69oQ1Wo3snDIIk7rU4TL6I4y0K/SqI4ilQjbadVEtdhChOxVJWsqiJWRscqTRK4Gei0qiKV5lnR8KM0iELuVyrPsyDNE1RJpZKoDMOwqOK0jKskjUMd5DrkUZ5mfjOQYSOLgjypg6SOtIhaRRRpyBqkWaoCEWR56mdZrjwRB5n0w7TOGkmeJjrSSdpJwkhHsRcL2SjiOBJh6kdxksJ3GegoCJt5Uag8E1kYK14EcWC8iZM81sqP8whRZ0kW1yKLdC3SQCftqFIyl0IXGgGgIMIoFH7MeQoBo0ApHURRlmkd66wRC52WXpA3gkQXRe4UGcomDDMlPKXhq46FEArR6iRMAxWjuOI4ToRONFYan2IV+EWgQ9XgQZzGgZ86XpDFCD3TEsbiPJNumqSpH4dwHjayROUs1Kl04QyH3PAEX1kUSyzVYRWqyMQZh6pQNbKYBTLzojzjuZJx5WaRi01FmkmByFQUxohSpnGipVZRHNZ+pAMnVc0IcSRpVmqhoyiBOArawXLkejxSEU8jHskwkdBbpnhlROKJzhtayNBNRKwyppJAQxFkwosCHYQ+hMijwgsksuo0uIxjJX0vjHzJ4FUQxj5sJVxikxQQwBfaTbFGI/+i4FghZNJAcqXI40BK1xPaRxyhJ4PEcVBnbuwx2JHMd80dKVWiRKgV6izi0vV9rUMZRUxEgSv9LCiQHLcQipdonMJPBIfQDe3FSSB1DgM4Ubku84UjlZcgBwnXToZujDMpfQjh55BIxTn3/dD3tAh8TA9XogAC5UmIpHWQIJDQlwF3hRJCelIZUSPcCTXOTlAJRuA0SmUAIVIPPsNKKH1XSuRXiEgFQRypUGAJh9mGbES+7+G6r2PpBH5SpQInKI0zNE/gIFdKSR7oOIFrgfS474Y8EIhQOw3hZT70w3XloR554EPwyGHCFZzDYUia4JaUcFghEiW4JwIUjI9Njq89T2Y6ER6qWUSe52vh+8qHvsqRXq59ESocABl8xIqv0BdchqEPa7GEEwGqhLkYfZ7rONpFiUSM6QRtx33P9fwgQhHEwnOVH3pGSOOpHwau5igpyYWSjmDGjELwyJUrPT/jgXK4ue2KQEsPr9FbXGoupI/jRYjppOEixEEAXuQH8F4IJ4OmuB/7LqomCQSyhsNDrX0Ph0ZKMWG6TDJuxPBcROs4jtIKOvi+8FNfpUqgSsxZSJoKELOPw0Tkm5EA8z4PTUdrFLIrFRximeJuijb2UiVF4BqvFbKpYu7DS+0HnEFUtJ5GzFxy6WjoHPphghwqXbjKaKQ17HkBUoKSiSEnNNHcwS+p4zuuByFRJ5jlmB5CYjJ5AcrGl3HIkS3EAGMCpaGhuzSl7viuIzkPXMdjCXTToZe6SruO4NoUNQRNRzJLYXSHSalxD4J6wnEDZsYlTDoC1Yey8ThnHLUlMSKwW3h+5MQBQ5N7risdT7uhi6yiKT2GyoqQA40EQVioKAWmla84asqXiFmieFDWEiXuIRKUtesiG6gtHyvgSRC4AgOKe47LIQ9XHKFBU/S9p5A9dA7q0INZ5BuPDeWhrYWWodntIQ4lJXdQgcxB52G55Ax1hCi0z1BsaGGoypWLwhCxg+wrx3MCFKyJ2cdi3+SXGzMwLjyUnh9JF+6Y5GJieIEXK+Mdx6/4gWRIbHU5U76DH07EUV6w4KLCTcgBT33uRr6DtuA41UEr+iJDDtENwvGhh2ltlAR88AQzMkAZ7hoRtK9RRQjdCIWJKpgXIln4B9omLERCkGIRIRkQWWA3hJAoQO5wkx/UcWAiYiJ2YZYzH0KjehWs+SKVIkPzIhHKdCHjJiYHAwKNy5mDUeQzbHZNoEghQnfgZOTCf58h4W7sQD3HYTgZRYB1yIyxDRMCQmCgJCZEE5WLSaSRO4drz5ToaAR5DuqPh7CNqJjLzQUuTHeihRTUdSOjhtHDx/RzXcgMfXy4g8JDILCMKcugrKsDFo1Kx7guuAuL6ABULvzGc1yjuB2UBI6GGe2Zs5iL4F1YQflBU9xAqYSQG4WBhOMh5BiDXDL87mIhHhiYiUgNutXEiccXg3ceZpzrigRz0mUyNIlwHPQjagZtZ9yFfMxlAQoEQwdHBzCBzGNc4xgP3acYOheplnhY4rHocYXuxF4cAU1dB24qhumLvJkDEaLHNGYvkpCIRIxSIgLGTOYgHUYXBBOuaQiODMESwxPQXAvxyjPXMCukGfeaoVQYgkIZo34wgjBGUX/ChIWD8Gz3FcNM4hzNilAgNwaDxEw1hfzKyrXvr3aXvE9ebXbvvbcbXf7m3Svvffvt0htf/ur79Q9+139r5t7KevlS/R+f3ru5d3Xz4uKyevPT7z6+9PjWq1tzd148d2frjev9q8mcbtZJ44///a7zHf/mq/95+NG3n3zw6e8f3H/nd+89ePjFa68/fH/n9X976529Gy9e2v34l1u7Nzbv/PrSjRtXdlevX796e+PC2s7FK8PFrb0LM9Mbm2v4hNbbuDRcvDBYXuovzMyubK33O7PTZa+1Ws4Mhiu9C0vloJ3jc85scwGfvar2dHsw3aqzclAVdXO6kxZ1VZVVMlUmQbNuTJettF9nYZrOBlUW48mfVnEr0N0Sb7dbGp8E8LamCDpJlkdVnMWNHPO6xruAFt7nmHfeIR7pmPV4eytSPCRrz4l99J3DGzEeFDmP8AAPoyRTkYp1MHq8NvC2BM2B5yXeVaWJiFwcK0OJ4SMxEHxYNLUhIo5HZYRyRL45R8vjfQGeYaiykIeRa2MwI/EcDYPJhkeEeRs1mgWWYwYbnjjIquc5aDJMTUxbHqAI0JfcTG6UlTJ9bTmmizzTgKY8BarBgVV0DfoZzWHDgilllJ8tfIvhMHzhkcBNJ6Bu8Qc1zn2HMQsW0Iy2Y3nSZigoZioLs8S28NSybRudAFdsB2PchlnTyMw2r22H2aYIbWPKcnANuzBMOGxbONS2PYvhhW0Cg13cErZl9sJFVL2yLVh3LVi1MTuwDnsc89d23LEty2GeaxZ4sM9tM5JgxrYcxzLeeLaA58wstxjHHtdsdHDBwlsHh7sW85iHpdhrrtscTsESs+C6seuOVpsfFg7Dl2PZfPT3VjDBEDKGqeWZ1+N/E2O55ruLZSZSNnIQ68xSy2yBSZgb/Y2XZYI2G7EIN0c2YQr7GFwyV+EG1iJK3GDGARwPr8xL3LWNSQTqmjXGNZMl2xxsmSCtyb8cMtcNMDw61Kw0sYzPxBGWO7qPYKwx+7EaLJMk17NG542dcIzczr4PWGBCtkan7EdiPHdHL619N81GNroyVsSYGB8/dmb/xyhLYzfY/n92Y1aZZY43cmDs/Ug5E9E4aGNtZGC02pooas5g48SZUhz7MvLZ+DCyMnoxqkG2L+nIB7N9tN4ZHznWZbRgvGkc+bhsjbl9j/cPMOnaXzMKcV8pe+SKfeD9RB/bnsjOTJUcsT/+tn+ofZCX8Xe2L9/RmxNL+17YzviGM9LM3s/Q/lmjotm3foA9qoqDAIwNZrI2Nmkf6MAOK4UdmjjwmVnj+rbGmbHH0pnXaH7bnpx6ENI4lfZhAJOQDhQ9cmOi0ASHHYvCPlRvpDE7lrVxIs4yY09cPoxunGHr2NnWgeNs4tRBFthBWCeWj3NzNF2TVJoasw/dPczvKLCJ4OxoimzrsHjYsY61ji87DHNcoLZ1kEp70k3WsdicI1v3K9Wsdw4TaU2+M+vwwuE/1llSscO9k7DZqXVHq+i4cOxALsc68wRmnYz9SAInfp1adFaeDn4ZN8zJxNuHU8A+WSn2yTKZNMCkgo+lxrHPOv9YSg+1sK2DYXqkzY8fZ58KzbZtyz59xzqp41HJTq9lB4JYp1U6WXGHGozG8KFAk4Tbx3v5LN3sU0VwOmnHq52dFf0Re7Z9RmXa+/PfPrp8NLrOHA7HTJ5VhGc6ah8P5Wh5nZkK9jRjTwjyyY7Y1qliOnO9fTy+/afx06I+00PbOkPkYw+W41P67MJ9Fmmdp6ycDCj2DB4fbHXso4+/Q03s408c+3R/nk6O/YS2tp7Srmd3lP1M0o8fZyfL9U/ut59FH/tPF4F95sQ/9c5gMmFs69nTbT9FxJMCPkuFPtHWD1LlByyz+t6HZTG912xO9eV3zYFsrgg/lYsrg8IV/f58XOUNe9GfeuCLGFfqfi2kW9QNbU/eNU1+HH0LNZ6zRx669pGB/2fy5573yGDhz/jn6Msa//aoGF85uP1o8tN6NDW5sn/Bmmw9WHN47/A7vj0+ccci/rocyZt1PGUHubKsE0m1Tr04nnbrVBFMbjw+vtR69ITfrZPHTZ1cax0tR6oj4rm1x6NT4896dGbdnt0YJ+fjEzrj6dessy5OHY7VkxsfW0+0bj31lMePTnlOEH/DxHE8+mTnuNY/bfyE9CAIgiAIgiAIgiCIH5GfPGesn0yOGJ1lmU/2+5/uR/esw98JgiAIgiAIgiAI4v8//3qu8y//HP2jkr74+c///mc/+5n705/+1Pk7wMyfF9gL+xz5v/485WO1NfnwTBAEQRAEQRAEQRB/k/yD+fYC6UAQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBEEQBHGK/wW4eaYD
    reads: 1
    used_at: 0.0
  - {name: tied/mix/kernel, shape: [64, 64], used_at: 0.0}
  - {name: tied/mix/bias, shape: [64], used_at: 0.0}
