"""The actor that holds variables, for one task or for several."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import ray

from simulator.engines.actors.layout import Bundle, Part, Training
from simulator.engines.actors.messages import (
    INLINE_BYTES,
    Applied,
    Payload,
    Pull,
    Push,
    Reply,
    Request,
    Weights,
    as_bytes,
)
from simulator.engines.actors.meter import Meter, Tally
from simulator.engines.actors.store import Store
from simulator.kernels.blocks import Array

Update = tuple[str, int, float, float]
"""For the timeline: the task, the step, and the start and end by the wall clock."""


class ParameterServer:
    """Answers the workers' actors, which it calls clients.

    Ray copies a reply's weights after `exchange` returns. Under async that is safe because the
    actor has one thread; under sync, because no update comes before the reply's own gradient.
    """

    def load(self, bundles: Mapping[int, Bundle], training: Training) -> None:
        self._training = training
        self._stores = {number: Store(bundle, training) for number, bundle in bundles.items()}
        self._meter = Meter(training.warmup)
        self._changed = threading.Condition()
        self._parked: defaultdict[int, list[tuple[int, Request]]] = defaultdict(list)
        self._replies: defaultdict[int, list[Reply]] = defaultdict(list)
        self._owed: Counter[int] = Counter()
        self._calls: Counter[int] = Counter()
        self._pulled_versions: dict[tuple[int, int], int] = {}
        self._taken_s: dict[tuple[int, int], float] = {}
        self._updated_s: dict[int, float] = {}
        self._updates: list[Update] = []
        self._snapshots: dict[int, Any] = {}

    def ping(self) -> None:
        """Returns if the actor is alive."""

    def exchange(self, client: int, requests: Sequence[Request]) -> list[Reply]:
        """Take those of a client's requests that are for this actor, and return what is ready.

        Under sync a reply may have to wait for other workers. Only a client's latest call waits
        and an earlier one returns nothing, so a thread for each client is enough for any number
        of workers.
        """
        with self._changed:
            self._calls[client] += 1
            call = self._calls[client]
            self._take(client, [each for each in requests if each.bundle in self._stores])
            self._changed.notify_all()
            while call == self._calls[client]:
                if self._replies[client] or not self._owed[client]:
                    self._owed[client] -= len(self._replies[client])
                    return self._replies.pop(client)
                self._changed.wait()
            return []

    def tallies(self) -> dict[str, Tally]:
        return self._meter.close()

    def updates(self) -> list[Update]:
        return self._updates

    def weights_sum(self) -> float:
        return sum(store.total() for store in self._stores.values())

    def weights(self) -> list[tuple[Part, Array]]:
        """Every shard's values, as bytes."""
        stores = self._stores.values()
        return [(part, as_bytes(values)) for each in stores for part, values in each.parts()]

    def _take(self, client: int, requests: Sequence[Request]) -> None:
        self._owed[client] += len(requests)
        versions = {request.bundle: self._stores[request.bundle].version for request in requests}
        arrived: list[tuple[int, Request]] = []
        for request in requests:
            if isinstance(request, Push):
                self._update(request)
                request = request._replace(gradients=Payload([], []))  # or it pins the message
            arrived.append((client, request))
        for bundle, version in versions.items():
            if self._stores[bundle].version != version:
                arrived += self._parked.pop(bundle, [])
        for asker, request in arrived:
            if self._must_wait(request):
                self._parked[request.bundle].append((asker, request))
            else:
                self._replies[asker].append(self._answer(request))

    def _must_wait(self, request: Request) -> bool:
        updates_due = request.step + isinstance(request, Push)
        return self._training.sync and self._stores[request.bundle].version < updates_due

    def _update(self, push: Push) -> None:
        store, started_s = self._stores[push.bundle], time.time()
        with self._meter.working(store.bundle.device, push.step) as tally:
            if push.worker != store.bundle.own_worker:
                tally.count_request(received=[push.gradients])
            if store.is_trained:
                pulled_version = self._pulled_versions[push.worker, push.bundle]
                tally.staleness[store.version - pulled_version] += 1
            self._snapshots.pop(push.bundle, None)
            tally.slowed_s += _add_at_its_pace(store, push)
        ended_s = self._updated_s[push.bundle] = time.time()
        self._taken_s[push.worker, push.bundle] = ended_s
        if self._training.is_in_timeline(push.worker, push.step):
            self._updates.append((store.bundle.device, push.step, started_s, ended_s))

    def _answer(self, request: Request) -> Reply:
        if isinstance(request, Pull):
            return self._read(request)
        key = request.worker, request.bundle
        return Applied(*key, self._taken_s[key], self._updated_s[request.bundle])

    def _read(self, pull: Pull) -> Weights:
        store = self._stores[pull.bundle]
        self._pulled_versions[pull.worker, pull.bundle] = store.version
        with self._meter.working(store.bundle.device, pull.step) as tally:
            buffers, rows = store.buffers(), store.gather(pull.worker, pull.rows)
            if pull.worker != store.bundle.own_worker:
                tally.count_request(sent=[buffers, rows], received=[pull.rows])
            same_for_several = self._training.sync and self._training.workers > 1
            if not same_for_several or buffers.moved_bytes < INLINE_BYTES:
                return Weights(pull.worker, pull.bundle, buffers, rows)
            if pull.bundle not in self._snapshots:
                self._snapshots[pull.bundle] = ray.put(buffers)
            return Weights(pull.worker, pull.bundle, self._snapshots[pull.bundle], rows)


def _add_at_its_pace(store: Store, push: Push) -> float:
    """Returns the time that the task's `slowdown` added."""
    started_s = time.thread_time()
    store.add(push.worker, push.gradients)
    slowed_s = (time.thread_time() - started_s) * (store.bundle.slowdown - 1)
    if slowed_s <= 0:
        return 0.0
    time.sleep(slowed_s)
    return slowed_s
