"""One training step, described once for both engines.

Each worker pulls every tensor, computes, and pushes a gradient for each trainable one.

- `phased`: all pulls, then all of the compute time, then all pushes.
- `overlapped`: all pulls are requested at once. Each variable is a stage; the forward pass takes
  a third of the compute time, and runs a stage once all of its tensors have arrived. The backward
  pass takes the rest, in reverse, and releases each stage's gradients as it finishes it.
- `sync`: a server adds up the gradients and applies their mean once, and all workers wait.
- `async`: a server applies each gradient as it arrives, and a worker waits only for its own.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.transport import Transport
from simulator.config.scenario import Workload
from simulator.parsing.errors import InputError
from simulator.placement.demand import Demands
from simulator.placement.placement import Placement
from simulator.placement.shards import Shard

FORWARD_SHARE = 1 / 3


@dataclass(frozen=True, slots=True)
class Tensor:
    """A shard where it lives. `shard` has its `id_bytes`, `pull_bytes` and `push_bytes`."""

    shard: Shard
    server: int
    """An index into `Step.servers`."""
    update_bytes: float
    """The weights and slots that applying one worker's gradient rewrites."""
    updates_whole: bool
    """False if an update touches only the rows that were looked up."""

    @property
    def stage(self) -> int:
        return self.shard.position


@dataclass(frozen=True, slots=True)
class Step:
    cluster: Cluster
    servers: tuple[Task, ...]
    """Every ps, then any other task that holds a variable. Such a task may be a worker too,
    and then its use of its own tensors is not traffic."""
    workers: tuple[Task, ...]
    tensors: tuple[Tensor, ...]
    """In creation order, as in `Placement.shards`."""
    num_stages: int
    workload: Workload
    transport: Transport

    @property
    def total_steps(self) -> int:
        """Of each worker, warm-up included."""
        return self.workload.warmup + self.workload.steps

    def compute_times_s(self, worker: int, num_steps: int, trial: int = 0) -> NDArray[np.float64]:
        """A worker's accelerator time in each step, with its slowdown and the seeded jitter.

        Jitter is log-normal, which keeps the mean and is never negative. Trial 0 is the
        trajectory that both engines share; other trials are independent draws.
        """
        mean_s = self.workload.compute_s * self.workers[worker].slowdown
        if not self.workload.jitter:
            return np.full(num_steps, mean_s)
        sigma = math.sqrt(math.log1p(self.workload.jitter**2))
        rng = np.random.default_rng([self.workload.seed, worker, trial])
        return mean_s * rng.lognormal(-(sigma**2) / 2, sigma, num_steps)


def describe_step(placement: Placement) -> Step:
    if not isinstance(placement, Placement):
        raise InputError(
            f"An engine takes a placement, not a {type(placement).__name__}. "
            "Pass it simulator.place(scenario)."
        )
    scenario = placement.scenario
    servers = tuple(load.task for load in placement.server_loads)
    server_of = {task.device: index for index, task in enumerate(servers)}
    demands = Demands(scenario)
    tensors = tuple(
        Tensor(
            shard, server_of[task.device], demands.update_bytes(shard), demands.updates_whole(shard)
        )
        for shard, task in zip(placement.shards, placement.holders, strict=True)
    )
    return Step(
        scenario.cluster,
        servers,
        scenario.workers,
        tensors,
        len(scenario.model.variables),
        scenario.workload,
        scenario.transport,
    )
