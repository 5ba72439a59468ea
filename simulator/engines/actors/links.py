"""A worker actor's calls to the servers. Requests that are ready together travel together."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import ray

from simulator.engines.actors.layout import Bundle
from simulator.engines.actors.messages import INLINE_BYTES, Payload, Push, Reply, Request, Weights

# Each server unpickles the whole of a shared message, which soon costs more than sharing saves.
_MOST_REQUESTS_SHARED = 64


class Server(NamedTuple):
    actor: Any
    node_id: str


class Links:
    def __init__(
        self,
        client: int,
        bundles: Sequence[Bundle],
        servers: Sequence[Server],
        server_of_device: Mapping[str, int],
    ) -> None:
        self._client = client
        self._servers = servers
        self._routes = [(server_of_device[bundle.device], bundle.stage) for bundle in bundles]
        self._outgoing: defaultdict[tuple[int, int], list[Request]] = defaultdict(list)
        self._owed: Counter[int] = Counter()
        self._calls: dict[Any, int] = {}
        ray.get([each.actor.ping.remote() for each in servers])  # connect before the clock starts

    def send(self, request: Request) -> None:
        """Queue a request until the next `receive`."""
        self._outgoing[self._routes[request.bundle]].append(request)

    def receive(self, timeout_s: float | None, *, from_all: bool) -> list[Reply]:
        """Send what is queued, then wait for any call to return, or for all of them."""
        self._flush()
        calls = list(self._calls)
        if not calls:
            time.sleep(timeout_s or 0)
        elif not from_all:
            calls, _ = ray.wait(calls, timeout=timeout_s)
        replies = []
        for call, answered in zip(calls, ray.get(calls), strict=True):
            self._owed[self._calls.pop(call)] -= len(answered)
            replies += answered
        return _with_snapshots(replies)

    def _flush(self) -> None:
        large: defaultdict[tuple[str, int], dict[int, list[Request]]] = defaultdict(dict)
        are_few = sum(map(len, self._outgoing.values())) <= _MOST_REQUESTS_SHARED
        for (server, stage), requests in self._outgoing.items():
            self._owed[server] += len(requests)
            if are_few and _pushed_bytes(requests) >= INLINE_BYTES:
                large[self._servers[server].node_id, stage][server] = requests
            else:
                self._call(server, requests)
        self._outgoing.clear()
        # Ray spends about 2 ms of CPU on each stored object, so a node's servers share one.
        for by_server in large.values():
            message = ray.put([request for each in by_server.values() for request in each])
            for server in by_server:
                self._call(server, message)
        for server in set(+self._owed) - set(self._calls.values()):
            self._call(server, [])

    def _call(self, server: int, requests: object) -> None:
        self._calls[self._servers[server].actor.exchange.remote(self._client, requests)] = server


def _pushed_bytes(requests: list[Request]) -> int:
    return sum(each.gradients.moved_bytes for each in requests if isinstance(each, Push))


def _with_snapshots(replies: list[Reply]) -> list[Reply]:
    shared = list(
        {
            r.buffers
            for r in replies
            if isinstance(r, Weights) and not isinstance(r.buffers, Payload)
        }
    )
    if not shared:
        return replies
    snapshots = dict(zip(shared, ray.get(shared), strict=True))
    return [
        reply._replace(buffers=snapshots[reply.buffers])
        if isinstance(reply, Weights) and not isinstance(reply.buffers, Payload)
        else reply
        for reply in replies
    ]
