"""All-reduce and all-gather round a ring, as rounds in which each worker sends to the next."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import numpy as np

from simulator.engines.actors.calls import Mailbox
from simulator.engines.actors.messages import Message, Packed, Payload, as_bytes

Round = Callable[[int, Message], Generator[Any, Message, Message]]
"""Sends a message to the next worker in the nth round, and returns that of the one before."""


class Outbox(Mailbox):
    """What an actor's workers send round the ring waits here, until the next worker fetches it."""

    def __init__(self) -> None:
        super().__init__()
        self._offered: dict[tuple[int, ...], Message] = {}
        self._asked: dict[tuple[int, ...], int] = {}

    def offer(self, message: Message) -> None:
        """Its `worker` is the one that it is for."""
        with self._changed:
            self._offered[message[:4]] = message
            self._match(message[:4])
            self._changed.notify_all()

    def take(self, client: int, requests: Sequence[Message]) -> int:
        for request in requests:
            self._asked[request[:4]] = client
            self._match(request[:4])
        return len(requests)

    def _match(self, key: tuple[int, ...]) -> None:
        if key in self._offered and key in self._asked:
            self._replies[self._asked.pop(key)].append(self._offered.pop(key))


def all_reduce(
    own: Message, size: int, dtypes: Mapping[int, np.dtype[Any]], send: Round
) -> Generator[Any, Message, Message]:
    """Returns the sum of `size` workers' dense gradients, which is the same to the bit for all.

    Each buffer is cut into a chunk for each worker. A chunk goes round once to be summed, and once
    more to be handed out (Patarasuk and Yuan, 2009).
    """
    chunks: list[Payload] = [{} for _ in range(size)]
    for number, packed in own.whole.items():
        for chunk, piece in zip(chunks, _cut(packed, dtypes[number], size), strict=True):
            chunk[number] = piece
    for turn in range(2 * (size - 1)):
        sent, due = (own.worker - turn) % size, (own.worker - turn - 1) % size
        received = (yield from send(turn, own._replace(whole=chunks[sent]))).whole
        if turn < size - 1:
            received = {n: _added(each, chunks[due][n], dtypes[n]) for n, each in received.items()}
        chunks[due] = received
    sums = {n: np.concatenate([chunk[n].copies[0] for chunk in chunks]) for n in own.whole}
    return own._replace(whole={n: own.whole[n]._replace(copies=[sums[n]]) for n in sums})


def all_gather(own: Message, size: int, send: Round) -> Generator[Any, Message, list[Message]]:
    """Returns every worker's sparse gradients. Each passes on what it was last sent."""
    gathered = [own]
    for turn in range(size - 1):
        received = yield from send(turn, gathered[-1])
        gathered.append(received._replace(worker=(own.worker - turn - 1) % size))
    return gathered


def _cut(packed: Packed, dtype: np.dtype[Any], count: int) -> list[Packed]:
    times = len(packed.copies)
    each, extra = divmod(packed.full_bytes // times // dtype.itemsize, count)
    return [
        Packed.of(chunk, (each + (index < extra)) * dtype.itemsize, times)
        for index, chunk in enumerate(np.array_split(packed.copies[0].view(dtype), count))
    ]


def _added(first: Packed, second: Packed, dtype: np.dtype[Any]) -> Packed:
    with np.errstate(all="ignore"):
        total = first.copies[0].view(dtype) + second.copies[0].view(dtype)
    return first._replace(copies=[as_bytes(total) for _ in first.copies])
