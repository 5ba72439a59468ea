"""The actor that trains, for one task or for several."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.engines.actors.calls import Calls
from simulator.engines.actors.messages import Meter, TaskTally
from simulator.engines.actors.program import Part, StepProgram, WorkerSpec
from simulator.engines.actors.ring import Outbox
from simulator.engines.actors.trainer import Addresses, Record, Trainer
from simulator.engines.actors.weights import Weights
from simulator.kernels.blocks import Array


class Worker(Outbox):
    """One thread runs the trainers, each until it waits. Others serve the ring."""

    def __init__(self) -> None:
        super().__init__()
        self._trainers: dict[int, Trainer] = {}

    def load(
        self, specs: Sequence[WorkerSpec], program: StepProgram, addresses: Addresses, calls: Calls
    ) -> None:
        self._trainers = {}  # first, to free any earlier weights
        self._meter, self._client = Meter(program.hosts, program.warmup), calls
        self._trainers = {
            spec.index: Trainer(spec, program, addresses, calls, self, self._meter)
            for spec in specs
        }
        # It can do nothing until it has every reply, and one wait for all costs Ray less.
        self._needs_all_replies = (
            len(specs) == 1 and program.pulls_ahead and not program.leaves_workers_behind
        )
        calls.connect()

    def ping(self) -> dict[int, int]:
        """Returns the steps that each worker has finished."""
        return {index: trainer.steps_done for index, trainer in self._trainers.items()}

    def train(self) -> dict[int, Record]:
        trainers = self._trainers
        for trainer in trainers.values():
            trainer.start()
        while self._client.is_waiting or not all(each.has_finished for each in trainers.values()):
            messages = self._client.receive(from_all=self._needs_all_replies)[::-1]
            while messages:  # popped, since one that is kept holds on to its bytes
                trainers[messages[-1].worker].deliver(messages.pop())
        self._tallies = self._meter.close()
        return {index: trainer.record for index, trainer in trainers.items()}

    def tallies(self) -> dict[int, TaskTally]:
        return self._tallies

    def weights_sum(self) -> float:
        return sum(each.total() for each in self._first_replica())

    def weights(self) -> list[tuple[Part, Array]]:
        return [part for each in self._first_replica() for part in each.parts()]

    def _first_replica(self) -> list[Weights]:
        """What every worker holds is reported once."""
        return list(self._trainers[0].own_weights.values()) if 0 in self._trainers else []
