# Captured from unusual_programs.py:keras_3, with Adagrad.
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
  shared_tensors: 1
  compute: 14.1 ms
  timed_batch_size: 2048
  compute_cores: 1.74
  timed_on: Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1
  batch_size: 2048
  optimizer: {name: adagrad, api: keras}

# What CPU work costs on that machine. Delete it to use the defaults.
transport: {name: grpc, timed_on: 'Intel(R) Xeon(R) Processor @ 2.80GHz, 2 cores, TensorFlow 2.22.1', request_time: 0.000117, step_time: 0.000658, dispatch_time: 0.00294, function_time: 0.00319, partition_time: 0.00188, read_time: 0.00592, update_rate: 5.5 GB/s, op_time: 1.32e-05, row_time: 3.71e-07}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: seed_generator/seed_generator_state, shape: [2], dtype: int64, partitioner: {name: none}, reads: 2, writes: 1, used_at: 0.0}
  - name: model/table/embeddings
    shape: [6000, 32]
    lookup:
      routing: div
      dedup: false
      gather: worker
      id_dtype: int32
      summary:
        rows: 6000
        examples: 409600
        ids: 409600
        hottest: row 0 x 16750, row 1 x 9800, row 2 x 8250, row 3 x 6500, row 4 x 4200
        packed: eNrtm39kHOvewJ/dzpnOO3fumHfumDP2nbvvWhEVVX0rKiJixVorb0RVVVVV1aOqqqqiKiryRlVUVP/oH/ePVx0VsdZaY6y1IiKq6jiO4ziOquOoiFhRERF1HNdx3e/3eWZ2Z5O054d77uu9vp8kszPPj+/v77NTzrG0Z8+eKWlgnT1haWIfys8OfHCB8mvkxs+K8hFBSmLdh8QoB6QeEKl8zDblZzzcN6seYluvDPUXCFKU3iDEf8rP2NSZVw8RqxyqTOmERT6qaKEcVKKPHpMVMa7iRUv6A2tV5aDr8aCcFoZH4mNn1EiEoqqHBK4rvKMotljb53sir8LKZH67ItWevIurFguXA1ocB6VrSzdKWlqT1vQWVkKiGpmn9BSREglN98RbRlM5vGy0eGEUNLWnzuP9GFaInZpIkqYkVBgwrUu3OqFTularQk0iXlo8r8eyopWK9Bnt0LTIfVSqWmlZDzLDnYQrMtGq1BFp1DpOi9rAwCuq3ikqdCWKVLxXlabr0SRM67gSBWkGbNLiok3rqFyK0feluOO4GhkdV1s3aroS2aoqmmapSpR9sUHRVGlcHHdTkR5GCVeiopa3iqZLuWgahlFJlpdMCVoah0Ek0ZBLhCuYMKtTxOJiRiWu2qhZNXQMTBxVTUsbYrEhfcDNnQRGARBVi+HWFVngjmJEJaZG1mtRh4ofuUG4CubJaGEdocmazGiyJrSo/3AW09JpVDUqUWGuGuVVjMcxi2vbEJUl047e6BhFIyo51VZl7MF3RSQvkqPI8lW7h6KmWhbWh4JJSnShKX2NuxCEaKqmKKJi0Mo0bBPTqqJromVg1DDERhi3VOmsaSqauLVwr4bVonQ9wWqN8qZGA1gNelpGSNQrJsCUB4kY10CKKWtKJlMerlpkO2xWFEvvnEaGKhpQlk0eVmLtiOxCeKE+FB0LQdWgq9Bm8ABloafpuIxBBfaNaqfRV2GqJQom7jYRctU0dfl1gHm3jHRUBdHBKA5OLClVtWB5DmMDGmS/6KgQlXiqJtPmYMrRIl22viK/HDQ0GlZAykSRgzQDq9XUdRsdVUUS1cS3tqrLTpDxAG8NF3yGDsKQOjBsw7ADSdNNlGikTSM+2nAPRBVs01xFLkx81aEdGA7MFAYdQ4Zhwu7SdChHU+2Pjwgl7QorIEC6oWH3ORA92OGI4Iu+1/BURjVw1fDoMtMZUbGQGDDLMDAUOCm7XvgFZyHWgZ6G1IBPmkieqpnCI7BfZstM646muDALMkGeA0o0jDYkW9Uh85hJtBxiqaPHajqjKb6heKYQJ1sWqxfvXMw+aIByiI4nUcYgVHQydBwud6EwLT2t6zIsumpBbjxxEJiyCXFXTpzCGlYGhNKydFUe3AaGPauJ6sbCVk1saNVR5TGmYnws6ECw18TzF4MOmkxLHDu2Kk4nEUVf5MoyDOwBIRu/PgxRXnhcYPTkeQUhhGZFuxyh9MmhLDx5vPDkyWO4m5efCwsLVx4/evJg/tHjh/MPLi4sTF+ennv46N7CvSfTD2cH5y5dnbv/kN++e2lmfOrhnXOP792efXzs6oPp23enFm7euzdzbfPOdLk8Pfb66tVpPn/j/r0bfGj2/OT0yakL08MnHo0UhiaKp0+OLt3auT15aerqxdz17cHy+ekTx89evl/e/mlgc4Bf3Nwwr1+5Zk8M3ctevHr3ojPmO4MbnrX1Pb89MsGvFNYN44Z94cz5kfF3tzf4kHMtfdpVtu6G70/fHRx3j1vvXleD99PlK4Pncu/X9zYK16u2Xz2jjZ092S6+UyaWJpd+7G9eWeeVcPHksn36Rnln/dRea90OMmG1fZqPXT6xV+Hbx+3KBd7eGhzh4RZvONqpurcJeyrtkG+ccptvdwf3Rrh2onksHNyqcfXyRikwl3baec5PNM+e5Ga1wpc2q295jW9q1b7l1ve8MfH8BL+ws13h3wXcDDjf5rw0FG7WN81NrT7U5tungupYvV19u3U85M2w/l3+HYf9drtR54u3uW1a2+Xa9soOr5pLfOgEr6pbp8Mqb1caO8764tA2N4Idvmv/yNu54Xq9Bho4V+A34FdWLF5pLDWqbV6pfbbH29/5wRU72OQVs7bEm1u8Va/gaqu0Vec77eaxdc4HGrzRDnhlt/nGbDrB5hbfbjU3a/yvfKO5WFmv84APhI3nvLaV1jPfVYNKdfen73lzh9dCzu2/Xlxsbw2s8yYPKzW+VOW3eMgHwOXWW5vzdvYtbOcNvsP5jlHjrQrvA/XHYISfsjabvMV/KDe+2YUxPQjcn9ocdod89x1aqaGli7y26fP6ZrCIYoAmF1grnAenqhswVqnh2NLeZsDbONXiP72twSz/gddQzja3Ar7EN/bAkhVUwE/yt7zKw+26ELjDRQTBXJfXN5ZCfBCXyjp8GNXVTc438NmtL/G9ZyiyzYNAbGo1TjdxtdUI+JbQviRtrL/mTZs3a0iLbyyHaFx/DeQsc0jZzvdNDknfqkDeDR40QOgWbmvy93y1DibXIYLbDQNUCa95PURjazw0+HKjBtXAg2pYab5bFpO4HF3e4ptoeq3eglEGyeXfQbTb/bvo+Hse28eD11E031Z4SwS9Vucxy2+4fIBR/qYeogy+22hVfdwp9dVgt4jAMdSLJbgjY8Zl0pq7IvCNU/CBZtTBxKUA/VtGN6F0NutPw+3G9l4zxNn6Mh/c4G+EVTXw0m/jHRTsu88woRAeU0het3n7TSBMgPDxRvhjg4ftKF+gqb4Ef7JEqu3qFke7aiiqGtu2vb1UEynjbfD5eS1ONvoBrILkBq9XhYoACmhXRkpmocJ7+Ix3agUjhLeQ4KCB8RMVU+XLIdrfCFEAFuv7zg4pERImVC/3CIe5pS1pc8DD5z1Kq7VdjDCvapHN4H89Sm01DMVulF2pRDrqbyFW4Q4eQ9FC3PZO3P0IMVgxY0G8s0LBz702WidHKztLHU95NWrC1bb8DJoN3hJ3Wx0J1d5QNdNRHccNvA46g7jicFzFQwLK9K3sb9hSi4WBJ3s90gxxqPL1WqMRCemWb9ioYkMI37+Xs2EQG1eV9S/M+6ETBdzcaqJ7deGkPGia+NSoQOpEa/Jd3gle1zk83YLYYikr3OYVlFhfjzXBU9AS+YmiXAm7JxkMBCg0lPmHfnAauPD5Kuytxm0blUctSEQBXXkuHW+gVTq0ZIgmPY9T0e3JZqWK5rR3+FKlWouV1xPSRIQzMjwimS10uIkRCmtSULPTJpVAFnilJyfLtShCYOa2qG3c8QybMA6WUNkQuXmTUF4TJR11xVvcHPKAf5x3IKpVX4R1i83IrA4JuyrPIuWNjrvPPyAwsX1p/2QYOwAX/BH2QrnC92QU4W5VNMVXxHKvtlpHpghB/FQTxbKJ9RfldCuhVSRiCc/InoZK5q3a6N5GbdkbhM39jtQOd3/fOnBw50BQwx4/n/PEN3LiEO0cM43Ig3j8eUv0904QDf0vjy/RcdiT82rH4qpomm0ZobZQ2c1wM7lhK6FNJLQViU5IDqK/Cpdfub05jp2P8ocnbXhAUyVxUgvWOB7LsohxWdg6PFuRnGQKAvxdTi7c6TxMsM2hQjBx4dunfVPzs+Wa32r5ta+Lf1kq3lz85iftysv5xb+4N28a3vZa+Oj7C7s7kwPHnlwtbt+6/M2Jx2e/9YzFbwZO9p24kr9289UF5/XLU6a1Z18PbwcnJ7+8ePxWYE6d8W5XbiyX7VuW9Y17/uLq6Qsvm9rtzIWVk9d0/eXU50vLr/pb3orhrL7M5MPRQL8ydfHqt+cKa1PXbr36/Mblr63C0y/KX6xcLY/PtS4tzxgrlTtXV1//7b47dX9t/N5s8QwLfIOtNSYePGjOcC3dqo4F42zl/vLj1emF4h13aNVcuzP9+ezY+aw3pFuX1pRvhyaGxxvnsjNTWW3evfGy5IwtGHk9P/iVvTbBcm7fS3NmtVkbnXgxbE3MeHfdbGmVuZdfDedY4fOZHGel4lqLuUXm3J9/kblXhj25ksvGX0zbkyNrwy02/8r+0l0r+uzR5XHbm8uPlm4x9sq+8ZLNZXMsX85OMp+V57M3TesMc4z+V4yNFnLsrMfmPMYKjNkrbjlTnivPZ1ZKrPDCy7qZUnay+LnLbDdz9tYYg/0zJSfD+hw2MzdbqPkFY5Rl5/Js5RXLPiquullWyjmj9yf6VgrsgTfKRmYGWen2cibjgwbGFuDXY5eMWZZz8k62xHL+sWFWOjvlXZrxyiw35+eZXWRWJoerZ+1iho2W7C8nGPvCYU7JY7kR+9ycfd8rF1nBsss+O8XG7b7cRIZ57AvX6Wd+8fHDu2ezXi478vQMs0eZ7zI2c+pvfaXiFxPMZm7OZ/ksC5nLroHL1uQMY6U7k7CdOWwUAvLAZ1aOfQ3qv4QR9mK2bDOLnbaciyMw9tDzpp+WGOx22cgYWjmPlvYxvzzFMmWvD8UANhPMGox5L7LjMJbzcSw/XPZYCacs9nTSh1l2mvkop8BmPZZn48NgiYEK2Es2ybLMLWSEwFEmIgjmTrPMeN7FB3HJTcDHg6xeZmwcn6czeTY8gCJLzPPEJstZtXH1rOOxotCelzZmzjN7htk+YrFx00XjvvJBjskgZaNnbAZJL+Yg7znmOSC0iNtsNsT0DJicgQgWnAegSnjNMi4a6zP3ATMdH6qBQQ3l7DFTTOJydLnIymi6n7Fg9Akkl51l7HrpqxF0fIjF9jHvfBTNyRyzRND9DIsxzzH5AKPsXMZFGWzEsbJTuFPq82G3iMB11IslOCpjxmTS7BEReOcFfKAZGTAx76F/JroJpVPODLoFpzBsuzibMdnaODsnrPLBy6kS3kHBjh3DhEJ45oTkiRlWOucJEyB8zHEHHeaWonyBpkwe/mSJZEvZIkO7fBSVjW0rFPK+SBkrgc/9fpxs9APQQbLDMlmhwoMCGpGRklnIsR6OsU6tYITwFhLsORg/UTFZZrpov+OiACzWoc4OKRESJlSbPcJhLl+UNnvM7e9RmvVHMMIsOx/ZDP5notRmXVfsRtm5XKQjMwmxckfxGIoW4rYxcTcIMTDmYkGss2IBP4dLaJ0czY3mO56ybNSEekl+erbDLHFX7EjI9obKHojqOG7gCdDpxRWH44/wkIAynZT9DVv8WBh4Mtwj7YE4VNmE7ziRkG75uk4WG0L4fkbOul5sXFbWvzDvdCcKuNmy0b2McFIeNDY+OTlInWhNNsI6wes6h6ebF1ssZbkFlkOJmYlYEzx5lshPFOWc2z3JYMBDoa7MP/TDfQcX9uuwNxu3bVQevpeIArrSLx130KqH0JIumtQfp6Lbk3Yui+aURlk+l/Vj5ZmENBHhuzI8IpkWOmxjhFxfCrI7bZLzZIHnenJi+lGEwMyCqG3cMYBNGAdLqHREbs4llPuipKOumMTNLvPYxxkDUVamD9b12ZFZHRJ25QYi5U7H3f4PCExsz++fdGMH4II/wl4oV/iejCLcrQpbfEWYvdr8jkwRgvjJF8VSxvqLclpMaBWJyOMZ2dNQybxlne5t1Ja9QSjvd8Q/3P1968DB0QNBdXv87GeJb+TEIdo5ZpzIg3i83xL9PepFQ8dZfImOw56cZzsWZ0XTFGSESkJlN8N2ckMxoU0k1IpEJyR70V+Oya/c3hzHzkf5w5PWPaAplzipBRrDY1kWMS5zrcOzFclJpsDDXzO5cLT7sC6un376qfg8MZtiBEEQBEEQBEH8fyX1T4L1fHx4Fdu3QdzK4cOMZTjMopukGHbIbddfedfZw+St0CNXsVhvPBZZwKKFrCuOpRLBjNZLkfFqOdpR0l3e1dYZTyUksZ7Nydmea8KGlNzZIy7enLA6MbH/33OpjureKukqTh104EBRdWrr4Mw+EYnnw2YSo6kU2xeD1KFa2aFGpT408RH72ccEHmLA/rWpD8tO/RK1H4/uL5z65f9gT/1MVn/92cJ+tTmp3yg99cEapCP+N8T2VwtK/fOtTf2K5al/5XT8Zkmp/1MnqDMJ4h/M//z36H/955///B+f/vufzD8Zf/yj8Yc/GH88qmqqelQ9qh39t/QRVfvk6NGjnxxJKUc+UY4cgd8jKfVIOpWG+/QnaRU+U0dS+H8cwAXvYE6BG4WlcBX+l/ypdIrBFT9SuAJXp9gRGGBpfEs7Er1FRq/z6fgtPC0uqcSrcvR6LKeS/yaJ39dSqVTvy1ta/HXWpnvefVlHMUvtf+M78E6X+i0HUepn3+8Ovsf+8je7yL/f/4Xr9zt7U7/7BoIgCIIgiH9pTvQ+GhQRgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgiAIgvhH8XfpUUU5
    partitioner: {name: none}
    used_at: 0.0
    scans: 1
  - {name: model/hidden/kernel, shape: [32, 256], partitioner: {name: none}, used_at: 0.0}
  - {name: model/hidden/bias, shape: [256], partitioner: {name: none}, used_at: 0.0}
  - {name: model/norm/gamma, shape: [256], partitioner: {name: none}, used_at: 0.0}
  - {name: model/norm/beta, shape: [256], partitioner: {name: none}, used_at: 0.0}
  - {name: model/norm/moving_mean, shape: [256], trainable: false, partitioner: {name: none}, writes: 1, used_at: 0.0}
  - {name: model/norm/moving_variance, shape: [256], trainable: false, partitioner: {name: none}, writes: 1, used_at: 0.0}
  - {name: model/out/kernel, shape: [256, 1], partitioner: {name: none}, used_at: 0.97}
  - {name: model/out/bias, shape: [1], partitioner: {name: none}, used_at: 0.97}
  - {name: adagrad/iteration, shape: [], dtype: int64, writes: 1, role: optimizer}
  - {name: adagrad/learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: loss/total, shape: [], reads: 2, writes: 1, role: metric}
  - {name: loss/count, shape: [], reads: 2, writes: 1, role: metric}
