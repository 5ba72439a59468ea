"""The actor that trains, for one task or for several."""

from __future__ import annotations

import heapq
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simulator.engines.actors.layout import Training
from simulator.engines.actors.links import Links, Server
from simulator.engines.actors.meter import Meter, Tally
from simulator.engines.actors.trainer import Model, Replies, Role, Trainer
from simulator.kernels.blocks import Array


@dataclass(frozen=True, slots=True)
class Record:
    """How one training task's steps went."""

    times_s: Array
    """`Trainer.times_s`, by the node's wall clock."""
    map_threads: int


class Worker:
    """One thread runs the trainers, each until it waits. Another answers `ping`."""

    def __init__(self) -> None:
        self._trainers: dict[int, Trainer] = {}

    def load(
        self,
        roles: Sequence[Role],
        model: Model,
        training: Training,
        servers: Sequence[Server],
        server_of_device: Mapping[str, int],
    ) -> None:
        self._meter = Meter(training.warmup)
        self._links = Links(roles[0].index, model.bundles, servers, server_of_device)
        self._trainers = {
            role.index: Trainer(role, model, training, self._meter, self._links.send)
            for role in roles
        }
        self._waits_for_every_call = len(roles) == 1 and len(model.stage_shares) == 1
        self._steps = {index: trainer.train() for index, trainer in self._trainers.items()}
        self._deadlines: list[tuple[float, int]] = []
        self._awaited: dict[int, tuple[Replies, float]] = {}

    def ping(self) -> dict[str, int]:
        """The steps that each task has finished."""
        return {trainer.role.device: trainer.steps_done for trainer in self._trainers.values()}

    def train(self) -> dict[str, Record]:
        shift_s = time.time() - time.perf_counter()
        for index in self._trainers:
            self._advance(index)
        while self._deadlines or self._awaited:
            self._receive()
            while self._deadlines and self._deadlines[0][0] <= time.perf_counter():
                self._advance(heapq.heappop(self._deadlines)[1])
        self._tallies = self._meter.close()
        return {
            trainer.role.device: Record(trainer.times_s + shift_s, trainer.map_threads)
            for trainer in self._trainers.values()
        }

    def tallies(self) -> dict[str, Tally]:
        return self._tallies

    def _receive(self) -> None:
        timeout_s = max(self._deadlines[0][0] - time.perf_counter(), 0) if self._deadlines else None
        replies = self._links.receive(timeout_s, from_all=self._waits_for_every_call)
        answered = sorted({reply.worker for reply in replies})
        for reply in replies:
            self._trainers[reply.worker].deliver(reply)
        for index in answered:
            trainer = self._trainers[index]
            if index in self._awaited and trainer.has(self._awaited[index][0]):
                _, since_s = self._awaited.pop(index)
                tally = self._meter.tally(trainer.role.device, trainer.steps_done)
                tally.waiting_s += time.perf_counter() - since_s
                self._advance(index)

    def _advance(self, index: int) -> None:
        """Run a trainer until it has to wait, or has finished."""
        for wait in self._steps[index]:
            if isinstance(wait, Replies):
                if not self._trainers[index].has(wait):
                    self._awaited[index] = wait, time.perf_counter()
                    return
            elif wait > time.perf_counter():
                heapq.heappush(self._deadlines, (wait, index))
                return
