"""One training task's steps: pull, map, wait out the compute time, push."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator.engines.actors.ids import Draw
from simulator.engines.actors.layout import Bundle, Training, shrunk
from simulator.engines.actors.messages import Applied, Payload, Pull, Push, Reply, Request, Weights
from simulator.engines.actors.meter import Meter
from simulator.kernels.blocks import Array
from simulator.kernels.maps import compile_map
from simulator.kernels.pipeline import iterate

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractions of its multiples spread the most evenly


@dataclass(frozen=True, slots=True)
class Model:
    """The placed model, as a worker sees it."""

    bundles: tuple[Bundle, ...]
    draws: tuple[Draw, ...]
    stage_shares: tuple[tuple[float, float], ...]
    """Each stage's forward and backward shares of the compute time."""


@dataclass(frozen=True, slots=True)
class Role:
    """One training task."""

    index: int
    device: str
    input_threads: int
    compute_s: Array
    """For each step, with its slowdown and jitter."""


class Replies(NamedTuple):
    """A wait for the answers to every request of a stage."""

    stage: int


Wait = Replies | float
"""A float is a deadline, by `time.perf_counter`."""


class Trainer:
    """`train` yields wherever it waits, so that one thread can run many trainers."""

    def __init__(
        self,
        role: Role,
        model: Model,
        training: Training,
        meter: Meter,
        send: Callable[[Request], None],
    ) -> None:
        self.role = role
        self.steps_done = 0
        self.times_s = np.zeros((training.total_steps, 5))
        """When each step started, and when its pull, compute, push and wait for others ended."""
        self.map_threads = 0
        self._model, self._training, self._meter, self._send = model, training, meter, send
        self._stages: list[list[int]] = [[] for _ in model.stage_shares]
        for number, bundle in enumerate(model.bundles):
            self._stages[bundle.stage].append(number)
        self._unanswered: Counter[int] = Counter()
        self._pulled: dict[int, Weights] = {}
        self._gradient_room: dict[tuple[int, int], Array] = {}
        self._taken_s = self._applied_s = 0.0

    def deliver(self, reply: Reply) -> None:
        self._unanswered[self._model.bundles[reply.bundle].stage] -= 1
        if isinstance(reply, Applied):
            self._taken_s = max(self._taken_s, reply.taken_s)
            self._applied_s = max(self._applied_s, reply.applied_s)
        else:
            self._pulled[reply.bundle] = reply

    def has(self, replies: Replies) -> bool:
        return not self._unanswered[replies.stage]

    def train(self) -> Iterator[Wait]:
        steps, overlapped = self._training.total_steps, len(self._stages) > 1
        started_s = time.perf_counter()
        with closing(self._input()) as batches:
            for step in range(steps):
                if overlapped or step == 0:
                    self._pull(step)
                pulled_s, busy_until_s = yield from self._forward(step, batches)
                yield from self._backward(step, busy_until_s)
                computed_s = time.perf_counter()
                if not overlapped and step + 1 < steps:
                    self._pull(step + 1)  # in the same calls as the push, which halves their number
                yield from map(Replies, range(len(self._stages)))
                pushed_s, ended_s = self._ends_of_push_and_wait_s(computed_s)
                self.times_s[step] = started_s, pulled_s, computed_s, pushed_s, ended_s
                self.steps_done, started_s = step + 1, ended_s

    def _pull(self, step: int) -> None:
        with self._meter.working(self.role.device, step) as tally:
            drawn = {
                draw.variable: draw.rows_by_shard(self._training.seed, self.role.index, step)
                for draw in self._model.draws
            }
            turn = step * self._training.workers + self.role.index
            for number, bundle in enumerate(self._model.bundles):
                rows = _rows_to_pull(bundle, drawn, self._training.scale, turn)
                if self.role.index != bundle.own_worker:
                    tally.count_request(sent=[rows])
                self._request(Pull(self.role.index, number, step, rows))

    def _forward(
        self, step: int, batches: Iterator[None]
    ) -> Generator[Wait, None, tuple[float, float]]:
        """Returns when the last weights came, and when the forward pass will have ended."""
        arrived_s = busy_until_s = 0.0
        for stage, (share, _) in enumerate(self._model.stage_shares):
            yield Replies(stage)
            arrived_s = ready_s = time.perf_counter()
            if stage == 0 and self._training.input:
                with self._meter.working(self.role.device, step):
                    next(batches)
                ready_s = time.perf_counter()
            busy_until_s = max(busy_until_s, ready_s) + share * self.role.compute_s[step]
        return arrived_s, busy_until_s

    def _backward(self, step: int, busy_until_s: float) -> Iterator[Wait]:
        """The map runs while the compute time passes, and deadlines keep errors from adding up."""
        for stage in reversed(range(len(self._stages))):
            pushes = [self._gradients(number, step) for number in self._stages[stage]]
            busy_until_s += self._model.stage_shares[stage][1] * self.role.compute_s[step]
            yield busy_until_s
            while pushes:  # popped, since one that is kept holds on to the weights that it maps
                self._request(pushes.pop())

    def _gradients(self, number: int, step: int) -> Push:
        bundle, weights = self._model.bundles[number], self._pulled.pop(number)
        pulled = zip(
            bundle.contents,
            (*weights.buffers.arrays, *weights.rows.arrays),
            (*weights.buffers.full_sizes, *weights.rows.full_sizes),
            strict=True,
        )
        with self._meter.working(self.role.device, step) as tally:
            gradients, full_sizes = [], []
            for position, (held, array, full_size) in enumerate(pulled):
                if held.trainable:
                    gradients.append(self._map(array, held.dtype, (number, position)))
                    full_sizes.append(full_size)
            payload = Payload.of(gradients, full_sizes)
            if self.role.index != bundle.own_worker:
                tally.count_request(sent=[payload], received=[weights.buffers, weights.rows])
        return Push(self.role.index, number, step, payload)

    def _map(self, pulled: Array, dtype: str, key: tuple[int, int]) -> Array:
        function = compile_map(self._training.gradient, [dtype])
        if function.is_identity:
            return pulled  # Ray's copy into the outgoing message is the whole of this map
        weights, room = pulled.view(dtype), self._gradient_room.get(key)
        if room is None or room.size < weights.size:
            room = self._gradient_room[key] = np.empty_like(weights)
        return function(weights, out=room[: weights.size])

    def _request(self, request: Request) -> None:
        self._unanswered[self._model.bundles[request.bundle].stage] += 1
        self._send(request)

    def _ends_of_push_and_wait_s(self, sent_s: float) -> tuple[float, float]:
        """By the servers' stamps, since their answers may have brought the next weights too.

        They are kept between the sending and now, in case another node's clock is off.
        """
        now_s = time.perf_counter()
        shift_s = now_s - time.time()
        pushed_s = min(max(self._taken_s + shift_s, sent_s), now_s)
        ended_s = min(max(self._applied_s + shift_s, pushed_s), now_s)
        return pushed_s if self._training.sync else ended_s, ended_s

    def _input(self) -> Generator[None, None, None]:
        """Draws an element each time, and starts a new pass when the pipeline runs out."""
        while True:
            with iterate(self._training.input, default_threads=self.role.input_threads) as elements:
                charged_s = 0.0
                for _ in elements:
                    tally = self._meter.tally(self.role.device, self.steps_done)
                    used_s = elements.background_cpu_s
                    tally.cpu_s, charged_s = tally.cpu_s + used_s - charged_s, used_s
                    self.map_threads = max(self.map_threads, elements.map_threads)
                    yield


def _rows_to_pull(
    bundle: Bundle, drawn: dict[int, list[Array]], scale: float, turn: int
) -> Payload:
    """A scaled run draws and routes every id, then sends the same fraction to each shard."""
    parts = [table.part for table in bundle.tables]
    kept = wanted = [drawn[part.variable][part.shard] for part in parts]
    if scale < 1:
        kept = [
            rows[: _dithered(len(rows) * scale, turn + part.variable)]
            % max(shrunk(part.runs, scale), 1)
            for part, rows in zip(parts, wanted, strict=True)
        ]
    return Payload.of(kept, (rows.nbytes for rows in wanted))


def _dithered(count: float, turn: int) -> int:
    """Rounded up or down by turns, so that the mean is right even for a fraction of one row.

    >>> [_dithered(0.25, turn) for turn in range(12)]
    [0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1]
    """
    return int(count + turn * _GOLDEN_RATIO % 1)
