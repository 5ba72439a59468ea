"""One training run's actors, from the driver's side. No tensor passes through the driver."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from simulator.engines.actors.assignment import Assignment
from simulator.engines.actors.initial import array_dtype
from simulator.engines.actors.layout import Training
from simulator.engines.actors.links import Server
from simulator.engines.actors.meter import Tally, add_up
from simulator.engines.actors.packing import pack_model, region_of
from simulator.engines.actors.regions import assemble
from simulator.engines.actors.server import ParameterServer, Update
from simulator.engines.actors.supervisor import Actor, Supervisor
from simulator.engines.actors.trainer import Role
from simulator.engines.actors.worker import Worker
from simulator.engines.step import Step
from simulator.kernels.blocks import Array


@dataclass(frozen=True, slots=True)
class Readings:
    """What the actors recorded. The mappings are by device."""

    times_s: dict[str, Array]
    tallies: dict[str, Tally]
    updates: list[Update]
    input_threads: int
    weights_sum: float


class Job:
    def __init__(
        self, supervisor: Supervisor, step: Step, assignment: Assignment, training: Training
    ) -> None:
        self._supervisor, self._step, self._training = supervisor, step, training
        self._model, self._server_of_device = pack_model(step), assignment.server_of_device
        self._index_of = {task: index for index, task in enumerate(step.workers)}
        # Under sync each worker actor has a call that waits and one that relieves it.
        threads = 2 * len(assignment.workers) if training.sync else 1
        self._servers = [
            supervisor.start(ParameterServer, each, threads) for each in assignment.servers
        ]
        self._workers = [supervisor.start(Worker, each) for each in assignment.workers]

    def train(self, progress: Callable[[int, int], object]) -> Readings:
        supervisor = self._supervisor
        loading = {server: self._load_server(i) for i, server in enumerate(self._servers)}
        supervisor.wait(loading | {worker: self._load_worker(worker) for worker in self._workers})
        records = {
            d: r for each in supervisor.train(self._workers, progress) for d, r in each.items()
        }
        return Readings(
            times_s={device: record.times_s for device, record in records.items()},
            tallies=add_up(supervisor.ask([*self._servers, *self._workers], "tallies")),
            updates=list(chain.from_iterable(supervisor.ask(self._servers, "updates"))),
            input_threads=max(record.map_threads for record in records.values()),
            weights_sum=float(sum(supervisor.ask(self._servers, "weights_sum"))),
        )

    def final_weights(self) -> list[Array]:
        """Each variable, put together from its shards."""
        held = chain.from_iterable(self._supervisor.ask(self._servers, "weights"))
        values = {(part.variable, part.shard): array for part, array in held}
        variables, pieces = {}, defaultdict(list)
        for shard in (tensor.shard for tensor in self._step.tensors):
            variables[shard.position] = shard.variable
            pieces[shard.position].append((region_of(shard), values[shard.position, shard.index]))
        return [assemble(v.shape, array_dtype(v.dtype), pieces[i]) for i, v in variables.items()]

    def _load_server(self, server: int) -> Any:
        bundles = enumerate(self._model.bundles)
        held = {i: each for i, each in bundles if self._server_of_device[each.device] == server}
        return self._servers[server].handle.load.remote(held, self._training)

    def _load_worker(self, worker: Actor) -> Any:
        roles = [
            Role(
                self._index_of[task],
                task.device,
                math.ceil(task.hardware.cores or worker.spec.node.cores),
                self._step.compute_times_s(self._index_of[task], self._step.total_steps),
            )
            for task in worker.spec.tasks
        ]
        servers = [Server(server.handle, server.spec.node.id) for server in self._servers]
        return worker.handle.load.remote(
            roles, self._model, self._training, servers, self._server_of_device
        )
