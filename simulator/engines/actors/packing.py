"""From the step description to what the actors are told."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from simulator.engines.actors.ids import Draw
from simulator.engines.actors.layout import Buffer, Bundle, Part, Table, Training
from simulator.engines.actors.regions import Region
from simulator.engines.actors.trainer import Model
from simulator.engines.step import FORWARD_SHARE, Step
from simulator.placement.shards import Shard

_MOST_STAGES = 8  # each costs two calls to each ps, which a stage for each variable would swamp


def pack_model(step: Step) -> Model:
    """A bundle for each server. Under `overlapped`, one for each stretch of variables there."""
    workload, variables = step.workload, step.num_stages
    overlaps = workload.schedule == "overlapped" and workload.compute_s > 0
    stages = min(_MOST_STAGES, variables) if overlaps else 1
    held: defaultdict[tuple[int, int], list[Shard]] = defaultdict(list)
    for tensor in step.tensors:
        held[tensor.stage * stages // variables, tensor.server].append(tensor.shard)
    firsts = [math.ceil(stage * variables / stages) for stage in range(stages + 1)]
    shares = [(firsts[stage + 1] - firsts[stage]) / variables for stage in range(stages)]
    return Model(
        tuple(_bundle(step, *key, shards) for key, shards in sorted(held.items())),
        tuple(_draws(tensor.shard for tensor in step.tensors)),
        tuple((share * FORWARD_SHARE, share * (1 - FORWARD_SHARE)) for share in shares),
    )


def pack_training(step: Step, scale: float) -> Training:
    workload = step.workload
    return Training(
        workers=len(step.workers),
        warmup=workload.warmup,
        total_steps=step.total_steps,
        sync=workload.mode == "sync",
        optimizer=workload.optimizer,
        gradient=workload.gradient,
        input=workload.pipeline,
        seed=workload.seed,
        scale=scale,
    )


def region_of(shard: Shard) -> Region:
    """The elements that a shard holds. Under `mod` those are every nth row, by id."""
    region = tuple(range(o, o + n) for o, n in zip(shard.offset, shard.shape, strict=True))
    lookup = shard.variable.lookup
    if lookup and lookup.routing == "mod":
        return (range(shard.index, shard.variable.shape[0], shard.count), *region[1:])
    return region


def part_of(shard: Shard) -> Part:
    variable = shard.variable
    if variable.lookup:
        rows, width = region_of(shard)[0], math.prod(variable.shape[1:])
        stretches = rows.start * width, len(rows), width, rows.step * width
    else:
        axis = shard.split.axis if shard.split else 0
        stretches = (
            sum(shard.offset) * math.prod(variable.shape[axis + 1 :]),
            math.prod(shard.shape[:axis]),
            math.prod(shard.shape[axis:]),
            math.prod(variable.shape[axis:]),
        )
    return Part(shard.position, shard.index, variable.name, variable.init, *stretches)


def _bundle(step: Step, stage: int, server: int, shards: Sequence[Shard]) -> Bundle:
    dense: defaultdict[tuple[str, bool], list[Part]] = defaultdict(list)
    tables = []
    for shard in shards:
        kind = shard.variable.dtype, shard.variable.trainable
        if shard.variable.lookup:
            tables.append(Table(*kind, part_of(shard)))
        else:
            dense[kind].append(part_of(shard))
    buffers = tuple(Buffer(*kind, tuple(parts)) for kind, parts in dense.items())
    task = step.servers[server]
    own_worker = step.workers.index(task) if task.job != "ps" and task in step.workers else None
    # A worker's slowdown is for its compute time alone.
    slowdown = task.slowdown if own_worker is None else 1.0
    return Bundle(task.device, stage, buffers, tuple(tables), slowdown, own_worker)


def _draws(shards: Iterable[Shard]) -> Iterable[Draw]:
    for shard in shards:
        if shard.variable.lookup and shard.index == 0:
            yield Draw(shard.position, shard.variable.lookup, shard.variable.shape[0], shard.count)
