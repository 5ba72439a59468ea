# Captured from unusual_programs.py:keras_3, with Adagrad.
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
  batch_size: 2048
  compute: 15.1 ms
  compute_cores: 2.0
  timed_on: Intel(R) Xeon(R) Processor, 2 cores, TensorFlow 2.22.1
  optimizer: {name: adagrad, api: keras}

# In creation order. `reads` and `writes` count whole pulls and pushes in a step.
model:
  variables:
  - {name: seed_generator/seed_generator_state, shape: [2], dtype: int64, partitioner: {name: none}, reads: 2, writes: 1}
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
        packed: eNrtm39kXHm/x79nevb03HnOjrnnOc4e555n7hgRVVW9VRERIyJGzB1RVasqKtZXVVSsqoqo6I2Iiqr1uH9c11qPiDHGOMYxjoioqKpVqx5Vq2pVRERERUTVY13rfj7f7zkzZ5J0f9ln773u57W7M+d8z/f7+fH+fL7fOeF5svpXX32lpoAN9gVLEYdQf3LggxPUX2I3vlfVHzGkJuZ9yIx6xOoRk+qPxab+RIaHnmrHxNZtQ/sZhlS1W4T4P/UnYmo/144xqx7rTG3LIm81jFAOqtFXV8iqGNfwQ0/mA3M19Wjq8aB8LAKPzMfJaJEJVdOOEa5jvO0ojlg/lHuiriLKZH07JrWuuotPPTYuB/RYB7UTS0clPaXLaLobK2FRi8JTu5pIjYymuvSWaqrHt40eT4xE07r6PF6PsoJ2WqJIuppwYcDjtEyrLZ3aiVoTbhJ66fHzdGwrmqnKnDEOXY/SR6daNiX7QVa4XXBVFlqTPiKPejtp0RsovKql202FqURKxWs1GXo6egiP0zgTDekGLNLjpk2l0bk0kz5U4nbiWhR03G0d1dJqFKum6npWU6PqiwWqrsngYt0zqswwKrgaNbW8VPW0tIuhoYxqsr1kSTDSWAZRRENOEalgwbLtJhYfmajFNRM9a0YahYlV1fWUISYbMgdc3C5gJIDoWpQ7rcoGt1QjajEtil6Pdqj4Ry4QqUJ4Ui3sIwxZlxVN9oQe7T98imVpb1QtalERrhbVVYzHmsW9bYjOkmXHbNKoohG1nGZqUnvIXRXFi+yosn21zqGoa9ks9oeKRUrswozMNd6FYETXdFUVHYNRpmCZeKypaV1sGRg1DLEQxrOaTDaTUXVxmcW1OnaL2skEuzWqmxYNYDekU1Ih0a9YgIw8SMS4DlYysqdkMeXhqkexw2JVzabbp5GhiQ0o26YAM7F3RHVBXugPNY2NoOmwqzBmyABtYaapuI3BBe4bzUxhriLUrGiYeLcJybVMJi1/DrDuWSMVdUF0MIqDE1tK07IwPY/agAe5X9LoEJ04mi7LZmHJMaK03Pqq/HHQMWiYASUTTQ7WDOzWTDptYqKaKKKW+NXW0nInSD0gW8OGnGEHoaQWDJswbEHR0hm0aKQyRny04RpQFWLTbVVOTPzUYRwoB1YKRUfJUCbcXXoa2jGj9cZHhJqyRRQgUNrQcfdZoB6ssIT4Yt/reCqjG/jU8ejKpFzRsVAYCMswUAp8KHe9yAvOQuyDdApKAznponianhEZQfyyWplU2tJVG56CTbBngRMd1YZia2moPFYSIwct05ixlnJ11TNUJyPMyS2L3YtXNlYfPEA7RMeTaGMwKnYy7DicbkNjZtOpdFrKktayUBtHHAQZuQlxVV6cwjp2BkiZzaY1eXAbKHtOF92Nja1lcENrliaPMQ31ycIOhHgzeP6i6OApkxXHjqmJ00mo6IlaZQ0D94CwjT8fhmgvPC5QPXlegYSwWTEuSzj94ngein+Be4vR7eL1B4uLDx48fLAwf//KF3N3ry3MLXxx5+GtL+Zm5ooLY5Mzs9PjU3evzl26sXjr+uLizfuL568/uH1nevbBrcXJuSsbM59/dun+0M74rYXLt29MTk99dnp+ojR5bmbqxrnh2d6L5eHh833l+vUXU0Pj82OXzkzsX/h0Yrb/zNWLM6NvnLN73vjE9rY5eW0iNXZh8tSNzxauGuWMmd9K2zs7fKo4zCcvbGr2pHmjWDl7+tXkJj/l3bD7fshu3Fl+c+H22Uu5grmxsdp6MX1t/EL/4M7r3a3T475h+hWnxItvL76xrzTKS69zAd/lzWb11IqVu3Vu+23vdvON7af9lZ1eXr52enOFf3fGDC/zra3+Ph5s8lbO6Q3Te3s8WN2s8p0LdvBud3D/AldPL533RzZ8rl58XfKzrf2tDOf9yxMDvCfwee2gsctbfDPbzDb8Ld4cCi/wvu3vA77T4EaL8y3OB0819oJte9Nonjvge8XAH4L7ve3zVR6GwV52g/MmT+/7TV67yd1Mz0GhuVPb474Z8IF+HrjbQ39p8INauK2/aZw54LnlHb5tvedb6YFGs+lzQOfcCjmvmzxcC8LaDmQNQW3vp/xPDX+H1zL1JV7d4EHQwNnZyrbPN7+v9+1xfq7GVw9WeGsv2Mz51truNt+q1nerfJvv11rNLR8iKzbDOg82nB+Md/WwHmwbOxxs1sGf/m053Nro3+UNvgxKhC1+A+Zb/C2v7tuc73tveZ3zAO75hhNwv8GHwP15UIufsvcafIXvlL7aewVjqXqYKuyiDnV+sNeEEQsjrfHWRoaHm2GAj4AWFzjLcN/f2MavsAYDzZ3NZXTDIRRt00enr3gdtdnkRo37/ODtIxyEK94PYwGvvg1xenOPC00czm0e7AZCTvGxvAkes37rHec7eG+BCts+Tt7gy/VV4SvsraFV1w/5xtt4JSyrfcebOg9XwkajGfL9oFkFn+eab3GCv+wfbKzy95y/rUI+O7wVLHH+EsSAle+5X+d/44193tgKIKY3dZFv60sMts5bad5carTAeau67jc3ZRS8ucmr8HgDqgbOm8s42T7gInDn1cgWjm7zdmatXbQFgNDBPg5Wl3nMynupNKTV4tutLyFwmBgGDYdHNYCiwLdQKo1RN+DunVRRBstXwQEMBeeEWLCszlfCECOtYQ1WWny34Qd/W949aEAcjdZKwHsxeLTvB7xpv+d/gatNvh1gHLAyLyzv2nz3dVPEhiWpBRsB7tuoK97ysLGD65Ev3/jbQoAlNBrEsW29C5dWxf0m1KwmbUkR5WcDjFUDoVSd18AeX27PCXkXsjRSLL6HecFxw8FskwvRYD7uTqhaiBHuh1EjtXjbIt+TNVnDxW0glvq+nNbgQbdXf21TzF0xIkPVLVlUbAPRnQHHDRFUIx/+G6hEcwePoShWbJrX4up9w+dBRqbIO52POwEaZhezEANLta0qb1fYj1Je3pLftfpylA5m/Zgn0oupvW9FrRGt/Q7ECTs6rnIPtVuL2xQ2f70WSwXPX3RZg6MFG+z1Um01CqqjURigj1W+LjtQCCOD2UU3smY4/oaLo1n0M+5kzHRZSCtla+Hcr4IVXv8BN1ekmJjcKRXcVaVkudhwFc48DKqxF284sLOMZ4LIHR+Fjc5JJlouEFtEKN3kZgPjqK6KoCCHaFuKXmskNcVRuWq9LlRptSDQJSnJrqhQe0vW6+9xN8D54Pu12LmfsCY6U02M1/D8wBMLd/pS3Olfyp6vy4okDEAXrfjRhqjWhLkDsaIe11TEhVPqKOebnWRTx6bQzzaWpdEV3HFs4KIa/OjwlUZy83R2psw86sRms92/reMNvkmEUzv8sNH+wF+oQDZJSxw6kf2O07qQ0+/kJhujGXeomOLHRayFeEbWg7gv3yW8iiV+V7uILZ+4Xl7qni23N+906UZ3Iq2jucU7spuQ7x1eiZm18GRO+gu71iTia4gfwuQ4HPPo5iD6kZQGgsSS5iF/kUQtvKy/lKPfiWmNY2rdiKoRW9mQRhqHomxFlQzEV9C9oTqmanFE9Wp3JZPWgrYUjY04Fpzm+0fzSERc79asKZ3Ffl62k6iwrf6hZuXKy3/vuX3/3mjDW1nxGn8d+s/loanlv/6XPvHN4vJ/WDendGtvtbW4efHt7sXTZx7wofc3rz09+7DyrW0uP+s7656ecqcmX07Yf316VvP2zE/Da61Tlx5/2nO7bkxeNK+F17+upKffa0+ckQn/9I1XK+7n9tVnZ8ZN98lUsPIkOP9cr9v240eZ3OrVwJngU5Nfjw+uXx+fXPv6s5svsmPTT4uvnoyXSrPhtfWH6fXwxuVHT3+Yz8zNvhxdmBkZYYFrs3C9vDgTzl52jafPLodl9s3tlZlHf75XudUztp59OnnrxWylkrGuGt9PrOdXRi4Njz6bcOdnXWPavBIO6WMzzMv0XvrWXhtmjlP4Jnv3W/9Jaeh5yRmbcRfc7Mhzlrn2rJxlF7+eNW+w0dG1R8wuM+vW9HNzoVhkdqZcYCPrM3b/8MrgOnvwrPex26y47MHNS6Z7zxocnWNsrWd8ld20XZYf8IaZxcr3nHueOwr+zHVWKJ232YjH5i3GRhnzvvGKdmmmPO88GWDF0HYduC+WHheYadrFexXGHLYw6Dos77A7czcHXjgj+SJzZ222usbsO6XWKY8N5M3S/THv6wF2q2eEle72sdGFVc9xXAbcZ+yuya7kZplp2GZ+BKKAoEqDD93r8+4Iy8/lelmhwmzbw9n3jJLLyudzj4qMPcmzzECWWUW7fMu9awyX2GghN1xgJTaYt5xRFyILHTPH7Mr0n+f7c2bOLs2PMLCZM8HtpxlztAIie6wHlDAttgLz77IhVhicYWzw9hDLMWbDPatM28z1WAvcPwa12DczRY9l2Yh5ungZxh7mzIdTw6hDjg0UHRi5i5HmmVWZY2bZtPERYDHBdA/cr3kl/DLzMOCMlHvQDWjNFssuOr3McqhNmc3nmcsGhtI4CFdsDcZsVhgycbpTZEKTacZmmD1sCznFR08ZPN5zrX7GRvD+LqhQcnFyhfXkMsKX+TyPVu+4JqsMxSthWf4ic+4zM2t6nmOyQdspgM8nzhBOcHvcgUqG9TE2VIB8Rphl9zJ2BcSAlX3MzbELzBtk3qgNMY3lRL7WGQw2x6wF5vR6Fji3CrrrlGUUzCmzAjyuQNXAudODk2cGmAh8+nJzFEdLrJ2ZNYy2ABDaHsTBQg+LyfZJpSEti5WsMxA4TDRtb5pFNYCiwLdQagGj9uCuX6oog2UZcABD9hMhFizLsaxpYqR5rEHWYsOea1/oGR7wIA7PytrsOQaP9mHzOzN97BRclVnJxjhg5efC8vAMG77kiNiwJHm7YuO+jbpiiJneCK5Hzoy5JSFALxq149hG+83ejLgvQ83y0pYUUX56YKxgC6VyLA/2WE97jsm6kKWRYrEi5sUgbzDrMCEazMfdCVUzMcJBM2oki7UtsqKsiYGL20AsuUE5zWN2t1fXKIu52fnIUGFUFhXbQHSnzXBD2IXIhzsGlXBG8BiKYsWmuSSu+jyX2XMyRdbpfNwJ0DDDmIUY6M2PFli7wm6Ucs+o/M7neqJ0MGuNJdKLyfdZUWtEay+COGZHxwy7jdoZcZvC5s/lY6ng+dUua3C0YINd6s1noqA6Gpk2+sgwXXagEEYGM4xuZM1wfIyJo1n0M+5kzLRHSCtls3DuaTvLcmdxc0WKicmdUsFdQUp2KzZcgDMPg/KK8YYDOz14Jojc8ZHpdU4y0XK22CJCaYfNehhHISOCghyibSl6zUtqiqNylZ4TqlgWBNorJRkWFWpvyVyuD3cDnA+um4+duwlrojMfJMbzeH7giYU7vTfu9DOy53OyIgkD0EVZN9oQhbwwNyBW5OKairhwSg7lHBtJNnVsCv2UxC9mV3DHUcFFefjRYVkvuXk6O1NmHnWi47T71zre4FginPzhh177A3+hbNkkljh0Ivsdpzkhp9vJTTaGE3eomOLGRcybeEbm7Lgv+xNexRK3q13Elk9c9/R2z5bbm3W6tNKdiHU0t3hHdmOy4uGVmJmFJ3PSn9m1JhGfJ34Ik+NwzKObgehHUhqwE0ucQ/4iiSy8zF2RoxfFNO+YWntRNWIrFWnEOxSlFVXSFl9294bqmMrHEeUK3ZVMWrPbUniVOBac5rpH80hEnOvWzJHOYj9XOklsiM9PPvlEfJ+9pzCCIAiCIAiCIP6vovxOsK6vD89ihxZEl3h3XLD4SIyz5AoWz2WdS0VJ5Cuv2muYvGRyOmNRGEzcKfFnZ5n8YrHnhJjR/Nhz4oK1nXSmd7y1x5WEJda1OPm06zMRgyJXdpmLFyeiTjw4/Pec0nbd3SUdx8rRBI401aHHyqEVyqG5ynHGD48qyiHjiWy6vSgfCulDf7wqv/A+oeCP2VI+7Ev5OWGwX/zHtvKzhn5iscJ+oz/yFfaLw1F+pXXlwz1IsN9YCuXvaPvXRqH8Pqn/byzHr7ak/I8mQTuTIH5j/u1fi//yz3/60z998o9/zPzR+Phj4w9/MD4+qemadlI7qZ/8h9QJTf/o5MmTH51Q1BMfqSdOwL8nFO1ESknBdeqjlAbfygkF/x8H8IFX8EyFC5UpOAv/l/xKSmGpFMMvBWfgbIWdUJQUS+E72YnoLTJ6nU/FL+Qp8aEkXpWj12P5KPk3Sfy+pihK98tbSvzXnps69JIZO2bK4Te+I+90yq85iJSffL87+h77i97sUr/LC9ff77fnt3hlJQiCIAiC+H/M2e5bgxQhCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgCIIgiN+K/wa+2EY4
    partitioner: {name: none}
  - {name: model/hidden/kernel, shape: [32, 256], partitioner: {name: none}}
  - {name: model/hidden/bias, shape: [256], partitioner: {name: none}}
  - {name: model/norm/gamma, shape: [256], partitioner: {name: none}}
  - {name: model/norm/beta, shape: [256], partitioner: {name: none}}
  - {name: model/norm/moving_mean, shape: [256], trainable: false, partitioner: {name: none}, writes: 1}
  - {name: model/norm/moving_variance, shape: [256], trainable: false, partitioner: {name: none}, writes: 1}
  - {name: model/out/kernel, shape: [256, 1], partitioner: {name: none}}
  - {name: model/out/bias, shape: [1], partitioner: {name: none}}
  - {name: adagrad/iteration, shape: [], dtype: int64, writes: 1, role: optimizer}
  - {name: adagrad/learning_rate, shape: [], reads: 0, role: optimizer}
  - {name: loss/total, shape: [], reads: 2, writes: 1, role: metric}
  - {name: loss/count, shape: [], reads: 2, writes: 1, role: metric}
