# Captured from held_out_programs.py:transformer, with Adam.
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
  compute: 9.15 ms
  timed_batch_size: 8
  compute_cores: 1.52
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 8
  optimizer: {name: adam, api: keras}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000144, step_time: 0.000807, dispatch_time: 0.00624, function_time: 0.00392, partition_time: 0.00231, read_time: 0.00726, copy_rate: 0.987 GB/s, update_rate: 5.67 GB/s, op_time: 2.03e-05, row_time: 4.52e-07}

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
        examples: 14824
        ids: 237184
        hottest: row 0 x 27085, row 1 x 12986, row 2 x 8819, row 3 x 6362, row 4 x 5171
        packed: eNrtmm1oHMcZx9eb6XZ7uQ6DEEIcw/RwjRDDsJhgxDIsIgixLIcxRhzLIUoRx3GIIMxxFSIYI4QxoRhxCFFEMEKYEIIQxYRijClBH0JqRAgmGH8wJZQgiikhlBBCKKWEPjN7bzq9WLaTkJbnJ+l2d3bmmeflP6OMFeY7jkNc4PVPrzougiA/BGTg+oxuLznLqbuQl5j7h+lPyGlHkFNN8LwRkqOeM6fI4Q7kmYbICZ3IM506QjbkeWTlnWzXO86jg/OR04V6iuCP6Okf1YccW7/Os/9MXZM+L452f3DM8dojJ6e/++gdTBnxMu0Qt/NxyO9uCyHkZBG27/zDSSCn3W3I6dYBOWJBdhXTS5PXvSPtbmQwU4QcI0vS35X0br0DySCDTvfXqNeFHCH7/CHx2uqQQTukX/UnCfGYPao/D8TNpnD7qt7bNfqKBlVsN/jdV22NdMMdVMMBbZKDZSGe39831+vnkYNpzIZm97nja0/6U0kGX/j2h5D+MLsdsiR4Nt1ef1r7BNL7IX0VzXck49lMkqxch/aHzPyhCnVEaSPuKIz0yQvs5Tzbw+s0ZY72zeD1Finx2uGQ7MH3vH4xZgvBvu7uorRjwssWqk+8rou5dq2NF3Dje91CkE4wXn+ApLcc/PaN191TDkrFG1glnrWby9LYSz8hg4X0eruWl+0lxOuTi29ylQ3sDPXaXuY64jZB5LriI1lCvW6pSccJLxucs2b7RON6ZiXY1WCHkdyAAklvp7Apy3kDv5y8/l9UXjZfbw3BcD9LoPXJ7y0Hj/QWUt56cPXqbwrb3j/eb0T7D4e2HkzHn8Tq0uZVvvJmKVd87+L+h5Ms9/kn69v35+/v1dYrU7e35m8+TOc/LQ5rWX94+d2lsebYnY0JcvfSf8beHT27trBRHb+cfHldbc5OfTH0wH1Y+vfdp4XHXy589dlu9Y17j5/s/6Exeue7xt92dmcuvb03Na43X3vnw2Wv8pFe/br2+finheLW1sY3E4rkk3PnR0mYTtWv7F+aLc5/OfQte/rowug3tYvu9Hbh8d+Wn5S+G5/OfX1+/5v4n+feOT/32SPnTb/w1uj+hScPpDMiyNOR2/Lv2/STx7TyxejIzmeFvdaIr/f+TB6s7N758F+bv3/6wVe7H19Y23/84KOd5tqNr7daf32089G9Rw+/3Lr9oLh5a/3uvz74ePHJnXef7jxo3n7/i/f3bu1e39vcfLSy/O1eqzzfaD15b+tpc3/2/v2172pLO9tr6yvbW3tvtK6vlb7dupZWN+7H0d4y3f5qpb449+bnq+utyuxG5e6j9Xevb9yff68RJ0t7emehXGlV325ciRpbjfVaa6n81nKz/PfWVvOdO/VW+UZp5dYfr9+fDjdXHu22Wh+vljf0zdK9zSSq1JvqzfnFxbTc2qk3tu4qXa1dW77Tqm43l27sbKarS2I+vbvT+irZl62l2txs/ZOt5uJaWk6rE+FavbpVq6ZpTclbdRjGQ+i/VJmt1Mv10hsfyJpabSm9slufuRnWr5Wu6lLS3Ema8/UgWdhoLDY2Vi7fWKuIylvVuFptpbU0TevbcaLVQrpUryS1ZF6XyvMJeDlTvq1rOk7UTRXGKxVenwyjYoXrtBTWS7wa1S6pOJwtLV5fnktjWeJqOWi+sVST4dyyuNKMEpXE+lat0ZS1ORVHrKliUWtquZIkN3S1WtY0DlUahZpXy6oRxOENEYs0DK6X06VSWrooYphWxvWS2o1lxIReLVM5G9Uri6FOVS3WWjZ5wpvlxfKCnOfJ9UZ19p0wbeh6MMujstKc8zSeHw/nkkYsV5O6LtXKMp6MeUXHUUWq5cmUq6SelGfmb4SpliIU+qJM5mdC1VRhuRbzuFSWnM/GRS24plzohuKxDuNY8LASCxnXLizyZlqMeJ0qWSnLWiWJoWfCUxgrlNbhtXKUppSXVcpkLKlWJRVpzmaTQIYzgoYNSHEq45CnNT6XymuKX6klMcQOIVbC6aQmyuFFvsB5JHk4K8dZQCWPwkinsT4fqaZohvJKyKIETE9LRRNKqdKSluOozlWNSlXnEYXslcVFoaKJGUmboUo4E0nAI6a4lo0SNKgZUdaVuuIwpwwl5TzmJS0SWaFSRuNS8HIM+axqVtRJIpRMudRUaJ4kMKYmZhWvJDxkitIlaKRhiXMtTMiKFkXCxxkXlyHdUumQirAqEhpA+JCU8UURTyvOqAyS8yGPaTIHhmVQk+AcjA5DLuOAKQlxcwEegRExLy8IaeIMI1UNpkOutFAKShRQFsaCBlxRQSuSQa6F4pOyKhNd4jBlqug0VXyasliBPTqppJjkKtCioIIJIWEoRBJyrrgKoc5SgjPznMkiFxzcoaGKpZimNKChyZAqUCqECIRKaALZlwVBEwmjIqahJrICtuk4uAzeyUCHPBqDUDWIjV6BYASXPJgIUw5TRyUlKeWUKyHCGfBDFCGfKoU5wS43RRkHD2SFgd2SSQ8PqTZmE6pCeKsKrMhAAFIwMBybQZB9yiAVVHAoWsRL5g7i52W4BpJBGDBZCBVnYAjsGQeUgg4UVMOLMF9ML8Atg75QXvMSOnEB3TlMJLSmUzLkQvIC3IJ10AvEzSQfl+BTEJgm0IwGZyioIaHGEL8IF12UYbU4LhT4FmrjF3RlUpaEmThm0A9GFKDOQsCbi+AR5GKc8khIbYVOGQ+hTnAnYm0KArmHMoFnDLInWMR5EdwpQu7Ac/jiXIJXkwLqbJ6hdmAsgHYGs5joYVKoaQR2TXwMOirwlwbQP1Q0KsA9xAS7QgpmRVlMUlpKRMI4xCkTVuOguCJk0sjPWKCmQBx2gEDKmEGWwAMBLRLybnM8wagyNYOUgsOcWeGaJBopCKM5s4QUyAcEBBWBlcDHQQQxPEAEZq0yDi6awcLYgTRHJiPmO9K22FAzWjSBwAjTB5Jis8dpYNaM0YBpBMnDfgGtMAi8gaoZKxCZgDxwsGEi4mYRSDOLqZbJEaSQURZZT7mNGsLn5iXVpqTciIVmYcLrxDh8XpgqqSw/DLYneAEpoTYTEEnR3Jr00MiMtk4razQ0coAlZXRvE6xshNZTbjuaqpnlCXaMFiHdEHcRtiO4M00Mtie4FGEfguVliwuDwWUJKdCTlBVNcrhdigEzulWBcTQAl4ugjywnBVjA3KRcmNVkFhjIz84eQO5MLkS2/kA4sMtQK0oJ0oimmVWjFWAxgJ3GWAcFWrWAg0XTrkwWYKOEMSB5eMdsQiTj2fq1BaK0CKm388KTrY8po4nJFJiBqMEzZe9Ni12fKmC2eCa7ICsQuklCgdqKtRcPtcm1g4QogRNmR4DZmA6NWwX44GY582wRwhfsO0VhZhDZHpBNAG5D98gqHqrMuZ2Vm9721qxrYZVCoRxKgrem2BACpJAZN6zIeeaK0SkLpS22sEIDYTKreKOX0IrAFBtqbpJuZrJ7p7LCgt8xVo6gQ7PO7EtbH511NIOLJnzwQtrsQpNuNxhN8fOR3V1hezZ9pTRTwtLjdtMV5taoXdrawg5jikkzTRtrWdVtOGYHNUkDJ+xSNFu+zZayO5cyMWSbgt0V7XglbF2yFQz6YNZDmi0qbj2yHQKzb0vrT1ZJxQO7ULL+kcpCY3ad0Y639pdYlgdhsmu2AJrNCL9muDjPrDfa7ARWi6woMgkFJjvcipdnvsKaMatO8HFhRctN8pmdjRp1x3aPMJZYe5CE/24RZjcXWcrALag+vNaZ8kV7O6CZgkAh/755a/ftjc/yxcvbr//m8af/nHmytlK7p/XqvT8/9seC9UiR7z7/x/YXD562dn/fWL+6+sc7f6rcW5itzf72xlTr8mQ6US9NLUzKmd8WpvTUxLnLr/GJs+dEEARj43Lkda7ksDp37jItnh15LT9aPCfZ2IXRs/mx0TGf8hE/l8+NMjqUO3c2X/Byo3Ay9M6OjHgjhI66uRxlI0P5YUVy1Mnlhoib93P2N8vQ8LA3VHDHfC+fy1NCmMdcmst5/pA37OQ8OAznmDmZwxlv2B4n2XDeJ74PN3Bw9Yjj+n72LwJwkvSdvM/gROg4MMKBk+oQcXKu4+Udz/FILu84ZAiOyg6c9QkZ6pwrGfR14KwMXjmuQ5zsGAxNxBygoQmGOaan6UXyBC6O75l2H6w69rV9CX1Ns3HGsY92rNP+p4as1XhsumR/uTMj2zZcO8QcbR3X7bQMwbHatpvuZlLfsROZmVx7sdasg+bDfnodcz3c9it76X8Px2vHbc/nZH9MzCwRZxCbkczN7Nt1jiVLiAm3E5nTtmin6zwZc1ncjtt1qc+s223qTnawk+sORup0zXXidhg5FInXmd1pZ3Gwg3twqiO9O+yQ20k17X/be8rIJOA4R+TY9vcOPnt9HUnmm9sZ7PZbacdB+rw96K47EATt14bb7wJx+wcfWWn3qGQch+sc4U+f8+6zbBNnMGHu4QnIQClOEcEzojmm7q5zsjnXOVKtgyLtdSIH4+xTnXvStK7z7CKcukbHO3hUusnJU3ZLQU/hjHvU6jupi3vKGN0XCN89NgWndMZ5oYXxsiVzn7vDCwvjezXxvdr5oeyd0q77wj64z+3+DxXi9xOB8+N496NP+pLRuy/07hnGqfO/hHv65uet7uv2s1Ao2Ouvfve/lRgEQRAEQRAEQZCXwPzV6Je/zL/66qu5X+R+4fv+z+Hb8+D7Zx5AfgZk/3sgeYW8MoD7iuu2Pw5y5oz9zL7O2J/epXsdxGn/dD4PvIAP+Oq9cOxz1t6+dQb7tW/NU/batttrH2eOSc2Z7y3JZ1BnCIIgCIIgCPJT4C/pxK8LwwyOPz4cerITTucMc8Z120cNBEEQBEEQBEGQ/wN+hSlAEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEARBEOQnzn8BDnEKwA==
    used_at: 0.0
  - {name: multi_head_attention/query/kernel, shape: [128, 4, 32], used_at: 0.0}
  - {name: multi_head_attention/query/bias, shape: [4, 32], used_at: 0.037}
  - {name: multi_head_attention/key/kernel, shape: [128, 4, 32], used_at: 0.0}
  - {name: multi_head_attention/key/bias, shape: [4, 32], used_at: 0.037}
  - {name: multi_head_attention/value/kernel, shape: [128, 4, 32], used_at: 0.0}
  - {name: multi_head_attention/value/bias, shape: [4, 32], used_at: 0.037}
  - {name: multi_head_attention/attention_output/kernel, shape: [4, 32, 128], used_at: 0.05}
  - {name: multi_head_attention/attention_output/bias, shape: [128], used_at: 0.05}
  - {name: layer_normalization/gamma, shape: [128], used_at: 0.05}
  - {name: layer_normalization/beta, shape: [128], used_at: 0.05}
  - {name: dense_1/kernel, shape: [128, 512], used_at: 0.1}
  - {name: dense_1/bias, shape: [512], used_at: 0.1}
  - {name: dense/kernel, shape: [512, 128], used_at: 0.3}
  - {name: dense/bias, shape: [128], used_at: 0.3}
  - {name: layer_normalization_1/gamma, shape: [128], used_at: 0.3}
  - {name: layer_normalization_1/beta, shape: [128], used_at: 0.3}
  - {name: multi_head_attention_1/query/kernel, shape: [128, 4, 32], used_at: 0.5}
  - {name: multi_head_attention_1/query/bias, shape: [4, 32], used_at: 0.537}
  - {name: multi_head_attention_1/key/kernel, shape: [128, 4, 32], used_at: 0.5}
  - {name: multi_head_attention_1/key/bias, shape: [4, 32], used_at: 0.537}
  - {name: multi_head_attention_1/value/kernel, shape: [128, 4, 32], used_at: 0.5}
  - {name: multi_head_attention_1/value/bias, shape: [4, 32], used_at: 0.537}
  - {name: multi_head_attention_1/attention_output/kernel, shape: [4, 32, 128], used_at: 0.55}
  - {name: multi_head_attention_1/attention_output/bias, shape: [128], used_at: 0.55}
  - {name: layer_normalization_2/gamma, shape: [128], used_at: 0.55}
  - {name: layer_normalization_2/beta, shape: [128], used_at: 0.55}
  - {name: dense_3/kernel, shape: [128, 512], used_at: 0.6}
  - {name: dense_3/bias, shape: [512], used_at: 0.6}
  - {name: dense_2/kernel, shape: [512, 128], used_at: 0.8}
  - {name: dense_2/bias, shape: [128], used_at: 0.8}
  - {name: layer_normalization_3/gamma, shape: [128], used_at: 0.8}
  - {name: layer_normalization_3/beta, shape: [128], used_at: 0.8}
  - {name: dense_4/kernel, shape: [128, 4], used_at: 0.999}
  - {name: dense_4/bias, shape: [4], used_at: 0.999}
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
