"""The actor of `run_map`: it holds shards of the operands, and maps those of the first."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import ray

from simulator.engines.actors.arrays import Region, fill, overlap, shape_of, within
from simulator.engines.actors.messages import Meter, Packed, TaskTally, as_bytes
from simulator.engines.actors.program import Part
from simulator.kernels.blocks import Array, array_dtype
from simulator.kernels.maps import compile_map

Key = tuple[int, int]
"""A variable's position in the model, and a shard's in the variable."""
Offers = dict[tuple[Key, Key], Any]
"""Ray's references to arrays, by source and target."""


@dataclass(frozen=True, slots=True)
class Held:
    """A shard of an operand."""

    task: int
    dtype: str
    region: Region
    part: Part

    @property
    def key(self) -> Key:
        return self.part.variable, self.part.shard


@dataclass(frozen=True, slots=True)
class Move:
    """The elements of `source` that the map of `target` needs."""

    source: Held
    target: Held

    @property
    def region(self) -> Region:
        return overlap(self.source.region, self.target.region)

    @property
    def is_local(self) -> bool:
        return self.source.task == self.target.task


@dataclass(frozen=True, slots=True)
class MapOrder:
    """One actor's part in a map."""

    expression: str
    operands: tuple[tuple[int, str], ...]
    """Each one's variable and dtype."""
    threads: int
    hosts: tuple[str, ...]
    """By task."""
    held: tuple[Held, ...]
    targets: tuple[Held, ...]
    """Its shards of the first operand."""
    outgoing: tuple[Move, ...]
    incoming: tuple[Move, ...]
    """Local ones included."""


class MapServer:
    def load(self, order: MapOrder) -> None:
        self._order, self._meter = order, Meter(order.hosts, warmup=0)
        self._values = {}
        for shard in order.held:
            self._values[shard.key] = np.empty(shape_of(shard.region), array_dtype(shard.dtype))
            fill(self._values[shard.key].reshape(-1), shard.part)
        self._incoming = defaultdict(list)
        for move in order.incoming:
            self._incoming[move.target.key, move.source.part.variable].append(move)

    def ping(self) -> None:
        """Returns if the actor is alive."""

    def offer(self) -> Offers:
        """Put what other tasks need in Ray's object store; the driver sees only references."""
        offers = {}
        for move in self._order.outgoing:
            with self._meter.working(move.source.task, step=0):
                values = np.ascontiguousarray(self._read(move))
                packed = Packed.of(values, values.nbytes)
                self._meter.count(move.source.task, move.target.task, step=0, sent=[packed])
                offers[move.source.key, move.target.key] = ray.put(packed)
        return offers

    def map(self, offers: Offers) -> list[Array]:
        """The result for each target, as bytes."""
        order, results = self._order, []
        function = compile_map(order.expression, [dtype for _, dtype in order.operands])
        for target in order.targets:
            with self._meter.working(target.task, step=0) as tally:
                arrays = {each: self._operand(target, *each, offers) for each in {*order.operands}}
                done = function.run(*map(arrays.__getitem__, order.operands), threads=order.threads)
                tally.cpu_s += done.background_cpu_s
                results.append(as_bytes(done.value))
        return results

    def tallies(self) -> dict[int, TaskTally]:
        return self._meter.close()

    def _operand(self, target: Held, variable: int, dtype: str, offers: Offers) -> Array:
        moves = self._incoming[target.key, variable]
        pieces = [self._read(m) if m.is_local else self._receive(m, offers) for m in moves]
        if len(pieces) == 1:
            return pieces[0]
        operand = np.empty(shape_of(target.region), array_dtype(dtype))
        for move, piece in zip(moves, pieces, strict=True):
            operand[within(move.region, target.region)] = piece
        return operand

    def _read(self, move: Move) -> Array:
        return self._values[move.source.key][within(move.region, move.source.region)]

    def _receive(self, move: Move, offers: Offers) -> Array:
        packed = cast(Packed, ray.get(offers[move.source.key, move.target.key]))
        self._meter.count(move.target.task, move.source.task, step=0, received=[packed])
        return packed.copies[0].view(array_dtype(move.source.dtype)).reshape(shape_of(move.region))
