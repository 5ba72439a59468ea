# Captured from programs.py:text_lstm, with legacy.Adam.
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
  batch_size: 16
  compute: 14.1 ms
  compute_cores: 1.63
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adam, epsilon: 1.0e-07}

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
        examples: 16672
        ids: 200064
        hottest: row 0 x 21100, row 1 x 10138, row 2 x 6892, row 3 x 4793, row 4 x 3897
        packed: eNrtm3+EZGe6x09O3vvmOLfUfb1aG61veb3KWJFbjqOMsVo5Ssu9YpRSxhUxWiltjBijtBERMUaLcY3R2lgxxhgtYsWKNiLWijFWXDFixVgRK67rWmvFFWv/iDXWWvd53vc9p05VujuZSXY3ufv9zHT1+fG+z+/nOeWMUUmv1xMxcbloRzEAfw3Ed12F+IayayvkkdvEEcf+Rzy2S+KobUIcaYw4XKKYWTfTIasVNYtFnMw5sLDpQC2itkzECxEI8ZT1VV8vYwe5O0uNOHTbQfdFXI/AoZkWR1slqkjOpVgcbIFc0CvCVTGnXfhLYnFduUouOuLXivjL1+f2LaSwiqZIy0tyUYP4qq6p1xJrlKXi0mSnRFb7ZLgt5+wUXyrauSzIZFGzrKLSkPGcZFGZwlKFPCgRZUkGYxMSN7tOP0lwScYLVsZlmEUqvzQR5GJTyHoehKi5loha/GUwPnWfVYkvmC5k0CjELJ5SHFjrNSe9wPlCEIms5Ff5K21xoVZ8pSF4b4hFMrMm8cER3lwf8sogf5CIELCkliwhypAGF+LSk4TiTxrSmQtJWBBKycdLxrWYpr5twoJ0bloxqRAhTD6qtRotnZ+dp6HLZFKlY356yxAiVQXUTUXhfJOzzJIbYtbRdD+lc5kmUpYW0Kk7TkXIdVI6UcoVviNllZ80SXxaRa2vEpEIb4NXSCqX4zTYKYM8mbC4VM7NNlnVlw90nIa01spXJ1U+RaVSplV3y6oNJclJY28IOZb48vaVJJO01NyU/inigy/L3PiCcRmSM/eSEPa0bH5Wk8RzRZ/GPitln7jDJG7y/ab0gqVoxA2/hIKleYErHM0yQv1Ll/5YKrIgCfUo47lSC+UtvG5RVa/0lU+zQGjZkKFal6oIJdVkKMuHglX67apCiFQEobzapTxx0478Tcp5Gvs5JmqPQM4LOec2Cf5I+JTDrzj6SewTIch94b3x5Sq8fLrQcF0lwwB0MU5lePSE4ekz5UsppUUUJi4w3/BsQVoWlJIuKwnZTIKlMzstJ2hDBAdcdXLVypRMT1O2lzZwkTjHxZKIV5OyQFLa0uQysuSc5PJJGpKC5haXdRUiFvq5LHwOinBNxLGQIfTOIuFHnBCqnErUXc4ZLjCOISl1s0i4SHF1hCw22VzJKpWTr3wlcjiboVMawpWYFP7HzTUSRYJcGSZJ6rpW+pzTBZW4AvVl5QxKm81y7InUubJUjepG3HLpljQQnMOJajSFa7el0CSi/gT0ZZr6PmmEUesy0mDLyE1yp8ER177Qm1y9iSsaKV3KmlxKTTchZYMP6bHQdMXueqfhykYm5UPafbANtKd8ajszjknfMqSwRcuWqEpkUydchSQ7EYouJFLMGo6scHkJ5dqkpxFXRSNOmg2fQ7rrZkPKIVym/avkF/caVRdVolR+uqZhHpPLKQeaPeIZIZSPiW6Ilnta0BmHg/KaUj+n7FQSnn5SriZuwCbK1dSSaCYceG5oF/AlLoo4VRQp6wKguHTjJVl2SIMmoOBfsWtXLidOBNnL5pIC5ZrSV6Z/RgseSeyiUGlIoEj80Kc2aLrxsdLwCfd1Hif+e3VCKfGFQZFYJmGKDKYm5ZZtuIHFO3hq8bmgvkp4cLhnTeoPV8leTtvSkna1SclJySVa2fQekaqlWLoWc+3syiZd5jnr+lW6vhN6hauLH3a0iqxPlkQjzHz/PE/Sphv+5E3Tz7NjTS413xCuWciZ8jHhhgm3W8Mdcr/xnOAoJSuUcdn0XxXa1K1+HjSXUlIs2CNKfSLa7fby5w/unOr94tf7r7907/Pf/HTy8L/e+/Tm/+5fb19pPOztffqr45tP719978aVz5779z/dyj//2d13LlzdvXju/u0/vr82enD3zx/HSw9/+6vmuavyR2+8uxddv/Pw7Nlod//B9gtnr1w/c2737LnN93b73ZdfeONi59kXTp0biEudzfzU2mBwvLV64vdvd3v3W6c7vQ9P5uLu3of2T58UP2v++OzvmisP0jfsH7p37/3o5Y9vH2/+9uRnn9/7+IedT1e+uHUz3jn25sbO7159X73+2a29l/Yuf7T9QXr/4Qfvb33w4f2PLt17MH7rgbl/Zby3tX397t4fPt565Z270zuTN/bHt6ZXr/9i8v7GRzfevn/h7tXf7965efOd925/dGt08/xPJhsb+4Ot27vbdxu3fj1568yF99Yu3bpw++XLnzzcevs/743v3di7d+/87u75nfHNF3cm+xu9Wz//5HqxN33thf1fvnlmxwx2rw1+cnfQe2t6/fxk8M6F6eXpq/2b+dVPi4sXb0yHWxvb77zy841r2/uvjkdnzu+8Uow7t9fv7e0WW73heLClNi71X7u8eWfQN9n13uDa1mA6fvH262r34nhtfKHI+kMztB11eS0bj8Y31ODS3mQy2R6+emrav2iG29f6p7KiKDaKazsbm1Njxv3Lk2uD4rXh1BbZ4MyFsfrpqD89dfq82ZoUo63JxUEx3dl4cdLvWtMdZMOXh6NxPryeD8xrAzUc76hp8WaRd/Lx84UpislED9Ymo/HAFJcze0blw1PPZYP1TI2H42xUWDU6P8re72fjy6ZHyzf0lrr62mk9LEaqq7L+uNjJf5wX2/1+j5ZnanjRqH5X908Nh/p033YzMzJZVpzukwvadnov6gsmz4qx6RUqH/Q6nUwVxdtZPmmvdycXMmM3O6abKZNNOtnYjoZ9le12lRpMzdQMs9HYTOxgoLrZRqGG00JnRhVZZvqGbnbMqChUVih1ylw0hRmMRhuKTDZm2s/M8HSxtkmr2rS8IEnDXG3lpKedj3uXio31/m7W2+qb3Aw7LVqittV0qGj/hTWKkspbmenY09lIFeO82MhVYU2mlOptmCLPR4biZOxgmJlsvaCjrDOkX5ntme0zasxGDCh6o+k4K0w3n6qsRyqyocmMLtRk3DNKjbpkqFLG9M+ropcN82Ge9dcodlNj2yof9XW/U2QdZYa9jibvstwO1k9lhiGXs3yQUzTygu5R+Oi2Udooo6m4jFUTZU5blVsy2Y7pMplLgTMqW2MvFElUGZlk1JDqQGfK5nao8g4ZWNgNWjh03vYLSi4ljJJiWEeW5WqU0R1jTW5PkcckYaw2yeGM8mtzOl1Xpq8seUsaKOZ5l4ztZT1WR7ctm0+2ZLZLQSBl5MsmhYFWk7quMuukMsvXOC8knoXwXdWhn4yMHk36isNGvurRwB3Rh+5kWmUtrdSzmlRQZdDVdbpJ+imEikQZ01KKokhZUK08c3HMBqyYTFGaKsPJ1Urbse2bjs5zMpkK3GZFrzB5i04LKl4ySI1IK9tJRWhMW41yV5BW9zkvxnYokT3KoGVHKfCUmdxasph0Kc4TyejYE3Sxz8ekNPOVoPlEFRxvtku1epavtGi9VlZTNvvKpcIOcnbRnbpw0i1SnJH5Lh6qT22snHqnoceKSTXd7xnNmbVUrmxQ7lRSnDLV5uU5C1A5lwqVJxuWG5bdoejlln2eULgpxN32iJPJW4fclZqahEWzJF5MN8ljm2vlNZAQsqxlOKGmzdVBCc761EeUZrKFjLGKnOrmbICrPmudC7S+Raar1pgNzAoXDcopSW7zQmudA4bLXqsuGa58UMgPpdouAHRzwDKphLhmrS1aziaSwSZ1MtNqWRctFtBhgw2HiDdmQRjHjEtRs4tkQUv1yWy3hsYD/aY8UflkXEqs2ZWTdQlh1W5t7rpPZf6u6VFgOftlkLyt1LzcsBww1bHksrLrZJY1E2XdqjaFjkW7enUtwAJ9WLwcJ+4ZngfcPpqS6A3iqmcnO1qZ0q22E2O1K23+sdwobIIOJeR6v6WoKay329vqpwofUlTJc77lkuEEu+Aq3Vr3NeWkKOcVm9b3Erw2N5rYQnexY8I976FxpeNg/8iolm8rzfkLPRPKwBnaKaPi4+xu9wyXl/KBzt1MaDstmapixstHuSqV8zxih5ziltbahFDrwk+lEAgqpD4r5EBbyrFWpVDvMl+wPqHeJlfb5SlFSHsVZfK5+ozxsVG5qnLqtRknPytPqlyzEU5YWUc947vOjwQV7jjzOiETfqu30Htsueu9GeSw98PLd08XKuG+U/2sq5G2y8bMNm6m4L0OIch4nPlgFNoFyLZcGoK7NtSvey6o0mTjUlxzzlWCLtMyaxWaGEprUxZ9GUFXs9aWg0eHSPnTVgiRVT2fXaPDBz+NfIyoX7SPWMghlygPVbpbaD8wfS5cntyHW6mND7GqOlPN5a8szJl7uiptXeZ9tsmNEFMTsK58Q4RtJvdNrap1ZHenql/20B1oHQLmkmNCSGdo74T2h77qzazCKnN1SFswWJdNyZc6qtodfoXNxszU2NIQ3Q4x9wUfgpXPTGqzkGeUHwGhj3RQNlf3QYuth9WvrCq+7Tdpl83Q0rNc1D1qqXlMKOJyqrnC9FNE19JUpbesYK7Kcnj4sRViot0MdsYFM1ou2LkT6x4bTrStApipcrEpg5vNZW5WcpVvZWy0q1OdVQtmdlOP+WGlrKm7YeuSbKhP4+f6bKKYzNeKrbqWE+pUekdqnVoFSuuaKPcIdIMgWKvrSzM1J6Icndo3WC3uZWmYMFV8lDP/pJi1ota6mg3aVmmnLzJ++PKXy9ngDtK43H0uaKFWVh2CS6cx9eqbM38uvqZ+j8S6R6eqz4r6Nm8deZ2rsnbm27Z2Yst202Urab242OjZQ6E8mvlFI1OH8jL+O86sP3S9vspJ4b6c1lrKuGrmB0lLtW3lkdFV8WnWV31RMVmZ8pqpulwfkm5rK4y/y5HIyydWuZhlt2oDrxb5d9W7Z668fXb/l/rz5Gzz3/amXzy/v3nlxuruicnuM7c2P7B7g8Z//8/JxrO9P9/94jc7//Hmnb2rL525+uLm1vXhG/no4snWKB+c7q4/N7ny9PrTJ/onhyeKvj33/PHih91ma/l4a/WkWbHPtNvL+fF+9werK8dWf7D0zMrq0rGV5ZVseUXrpJlkK0Ydk08vH5MnkqVjjZXGUmrE0opsiGbLitjwG9d02aRNGTWPpamS0sgkPi6WhVyOmkkcCZlGqpE2GzJKk5RfOMdpqhs6EnHEbyybEf/TBL9K0kmcRDKK46VENKVMDL9Lci8/o0QkEb9EimL3fl3x+3F+EyUESWvGq/yqKfVvmklsIuNI8iu3ZiQSPhRNwXL9K/9ERCIKb6yjJEqSWMeN2InnfzSJSHTEL8H4SkTr/VraIqKGewUZRWwG2y9FGtHpUuQu8nVeRSQRG6voXAh/g5VGfOZeLfu1ZIkT5q5FDboto7DciSIfvVhal7orrMhJ9JbxhTSOvDiW4fUndCa9qHCTN5A5fCLCtSSqE0ep1xrXLrGLs5NSEq3hNHnhsVdcFxh768PS4JDbUAqQUVAkahdne0vlpQZRNyEW8+tnmgTLjWuaqzi68Ie1ZbTqiuO64/Hss1orfKIiUdskovlr8ZwjbIuYrYziRZPjuHJJzDu0GJODmVsiFi/FCyvFXAIPkBbPi1rIxoGq4yoEUT1kB+6Mo4OzPb9rwfT4gNPFxB9wW3xlzOK68vhrBHuhAb4yiF9jVRwdkPU4+rrpPzzdj1A2BxgcH+r24d7FR8coPioQ8WOYffj1eUviOZvjx1P06KGNv7pQosdHHC7zMcQevSt+tBviiFXx42b4iNvxYXPp4EfKo6j8Jhl6tEDHj2LAl6+qb8OZR4x9/JjVFz/WkHrEHd965h7Lir+k6Ph74VH8yBPsb+dE/H2qhO+o4u+ga/Hfs/PfSEB8xPfmv76Ph12/7D6tte53bzuJAAAAAAAAAAAAAP6+SYinGP7fWvIfGFHyJP+ZEdPf+Mn6f2Z+gv4S7pPP3El15esRReWB+4n4gv8TfvF55M9mv8Mdfy/wxIJrT3yTuDzxbQgBAAAAAAAAAADA94Fb//ov/7ys/+kf0+SppyS/GXmyegGy8AYDsQIAAAAAAAAAAMD/T3oIAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB4bP4PiVkyiA==
  - {name: reader/lstm_cell/kernel, shape: [96, 768]}
  - {name: reader/lstm_cell/recurrent_kernel, shape: [192, 768]}
  - {name: reader/lstm_cell/bias, shape: [768]}
  - {name: next/kernel, shape: [192, 2000]}
  - {name: next/bias, shape: [2000]}
  - {name: total, shape: [], writes: 1, role: metric}
  - {name: count, shape: [], writes: 1, role: metric}
  - {name: Variable, shape: [], dtype: int64, reads: 0, role: metric}
  - {name: Adam/iter, shape: [], dtype: int64, reads: 0, writes: 1, role: optimizer}
  - {name: Adam/beta_1, shape: [], reads: 0, role: optimizer}
  - {name: Adam/beta_2, shape: [], reads: 0, role: optimizer}
  - {name: Adam/decay, shape: [], reads: 0, role: optimizer}
  - {name: Adam/learning_rate, shape: [], reads: 0, role: optimizer}
