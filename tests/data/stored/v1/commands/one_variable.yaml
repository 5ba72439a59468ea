cluster: {ps: 1, worker: 1}
hardware: {default: {network: 1 Gbit/s}}
model: {variables: [{name: w, shape: [100]}]}
workload: {steps: 2, warmup: 1}
