"""One worker's step as streams of messages: which tensors travel together, and at what cost."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from simulator.engines.flow.state import IDS, PULL, PUSH
from simulator.engines.step import FORWARD_SHARE, Step, Tensor

_MOST_MESSAGES_A_STEP = 1_200_000
_FEWEST_MESSAGES_A_STREAM = 2

_Bundle = Sequence[Tensor]


class Message(NamedTuple):
    """The fields of `state.MESSAGE` that do not change in a run."""

    bytes: float
    copy_s: float
    compute_share: float = 0.0
    update_s: float = 0.0
    last_update_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Stream:
    kind: int
    holder: int
    """An index into `Step.servers`."""
    messages: Sequence[Message]
    num_rows: int = 0
    """How many of the messages, at the end, answer ids."""
    request_s: float = 0.0

    @property
    def bytes(self) -> float:
        return sum(message.bytes for message in self.messages)


@dataclass(frozen=True, slots=True)
class Exchange:
    """What every worker sends to and gets from the holders, in one step."""

    streams: tuple[Stream, ...]
    forward_share: float
    is_coarse: bool
    """Whether neighbouring variables were merged, because there were too many to follow."""


def describe_exchange(step: Step) -> Exchange:
    held: dict[int, list[Tensor]] = defaultdict(list)
    for tensor in step.tensors:
        held[tensor.server].append(tensor)
    bundled = {holder: _bundles(step, held[holder]) for holder in sorted(held)}
    counts = [len(bundles) for both in bundled.values() for bundles in both if bundles]
    most = _most_bundles(counts, len(step.workers))
    streams = tuple(
        stream
        for holder, (dense, tables) in bundled.items()
        for stream in _streams(step, holder, _at_most(dense, most), _at_most(tables, most))
    )
    forward_share = FORWARD_SHARE if step.workload.schedule == "overlapped" else 1.0
    return Exchange(streams, forward_share, is_coarse=most < max(counts, default=0))


def _bundles(step: Step, tensors: Sequence[Tensor]) -> tuple[list[_Bundle], list[_Bundle]]:
    """A holder's dense tensors and its tables, each in the groups that are waited for together."""
    overlapped = step.workload.schedule == "overlapped"
    dense = [tensor for tensor in tensors if tensor.shard.rows_fetched is None]
    tables = [tensor for tensor in tensors if tensor.shard.rows_fetched is not None]
    return (
        [list(group) for _, group in groupby(dense, lambda each: overlapped and each.stage)],
        [list(group) for _, group in groupby(tables, lambda each: each.stage)],
    )


def _most_bundles(counts: Sequence[int], num_workers: int) -> int:
    """The bundles that a stream may have, if a step is to fit in time and memory."""
    allowed = _MOST_MESSAGES_A_STEP / (2 * num_workers)
    if sum(counts) <= allowed:
        return max(counts, default=0)
    return max(math.floor(allowed / len(counts)), _FEWEST_MESSAGES_A_STREAM)


def _at_most(bundles: list[_Bundle], most: int) -> list[_Bundle]:
    if len(bundles) <= most:
        return bundles
    neighbours = groupby(enumerate(bundles), lambda entry: entry[0] * most // len(bundles))
    return [[tensor for _, bundle in group for tensor in bundle] for _, group in neighbours]


def _streams(
    step: Step, holder: int, dense: list[_Bundle], tables: list[_Bundle]
) -> Iterator[Stream]:
    bundles = dense + tables
    if tables:
        sizes = [sum(tensor.shard.id_bytes for tensor in bundle) for bundle in tables]
        yield Stream(IDS, holder, [Message(size, _copy_s(step, size)) for size in sizes])
    # One request starts the holder's part of the step, and one more fetches each tensor.
    request_s = (1 + sum(map(len, bundles))) * step.transport.request_s
    yield Stream(PULL, holder, [_pull(step, each) for each in bundles], len(tables), request_s)
    trained = [[tensor for tensor in each if tensor.shard.variable.trainable] for each in bundles]
    last_first = sorted(filter(None, trained), key=lambda bundle: -bundle[0].stage)
    if last_first:
        yield Stream(PUSH, holder, [_push(step, bundle) for bundle in last_first])


def _copy_s(step: Step, size_bytes: float, requests: int = 0) -> float:
    return step.transport.service_s(requests=requests, wire_bytes=size_bytes, updated_bytes=0)


def _pull(step: Step, bundle: _Bundle) -> Message:
    size_bytes = sum(tensor.shard.pull_bytes for tensor in bundle)
    phased = step.workload.schedule == "phased"
    share = 1.0 if phased else FORWARD_SHARE * _share_from(step, bundle)
    return Message(size_bytes, _copy_s(step, size_bytes), share)


def _push(step: Step, bundle: _Bundle) -> Message:
    size_bytes = sum(tensor.shard.push_bytes for tensor in bundle)
    phased, sync = step.workload.schedule == "phased", step.workload.mode == "sync"
    share = 0.0 if phased else (1 - FORWARD_SHARE) * _share_from(step, bundle)
    each_bytes = sum(t.update_bytes for t in bundle if not (sync and t.updates_whole))
    once_bytes = sum(t.update_bytes for t in bundle if sync and t.updates_whole)
    holder = step.servers[bundle[0].server]
    rate = step.transport.update_bytes_per_s / (holder.slowdown if holder.job == "ps" else 1)
    copy_s = _copy_s(step, size_bytes, len(bundle))
    return Message(size_bytes, copy_s, share, each_bytes / rate, once_bytes / rate)


def _share_from(step: Step, bundle: _Bundle) -> float:
    """The share of the stages that come from the bundle's first one on."""
    return (step.num_stages - bundle[0].stage) / step.num_stages
