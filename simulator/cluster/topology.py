"""Which way bytes go, and what tasks share: links, uplinks and cores."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from simulator.cluster.cluster import Cluster
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.cluster.transport import Transport

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

NONE = -1
"""In place of a link or of cores."""


@dataclass(frozen=True, slots=True)
class Resource:
    """A host's link, a rack's uplink, or the cores of a task or of a host that tasks share."""

    kind: Literal["link", "uplink", "cores"]
    name: str
    """The host, the rack, or a task's device."""
    tasks: tuple[int, ...]
    """Those that are behind the link, or that use the cores."""
    capacity: float | None
    """Payload bytes a second in each direction, or a number of cores. None if not declared."""


class Routes(NamedTuple):
    """Arrays with an entry for each pair of a sender and a receiver."""

    directions: NDArray[Any]
    """With one more axis, padded with NONE. Link n is 2n outwards, and 2n + 1 inwards."""
    latency_s: NDArray[Any]
    ceiling_bytes_per_s: NDArray[Any]
    """The cap on one connection."""


class Topology:
    """A tree: tasks in hosts, hosts in racks, and racks on a switch that is never the limit.

    A transfer crosses each link that exactly one of its ends is behind. Tasks are known by their
    index in `cluster.tasks`.
    """

    def __init__(self, cluster: Cluster, transport: Transport) -> None:
        self.tasks, self._transport = cluster.tasks, transport
        on_host = _grouped(task.host for task in self.tasks)
        in_rack = _grouped(cluster.rack_of_host.get(task.host) for task in self.tasks)
        rates, uplinks = cluster.link_bytes_per_s, cluster.uplink_bytes_per_s
        self.links = (
            *(self._link("link", host, each, rates.get(host)) for host, each in on_host.items()),
            *(
                self._link("uplink", rack, each, uplinks[rack])
                for rack, each in in_rack.items()
                if rack in uplinks
            ),
        )
        own = [task.hardware.cores or DEFAULT_CORES for task in self.tasks]
        jobs = [task.job for task in self.tasks]
        self.chief = next((jobs.index(job) for job in ("chief", "master") if job in jobs), NONE)
        self.cores = (
            *(Resource("cores", t.device, (i,), own[i]) for i, t in enumerate(self.tasks)),
            *(
                Resource("cores", host, each, max(own[i] for i in each))
                for host, each in on_host.items()
                if len(each) > 1
            ),
            Resource(
                "cores", "coordinator", (), 1 if self.chief == NONE else min(own[self.chief], 1)
            ),
        )
        """Each task's own limit, by its index; the cores of each host that tasks share; and last
        what a coordinator's Python can use of the chief's, which is one at most."""
        self.host_link = self._by_task(self.links, range(len(on_host)))
        self.uplink = self._by_task(self.links, range(len(on_host), len(self.links)))
        self.host_cores = self._by_task(self.cores, range(len(self.tasks), len(self.cores)))

    @property
    def levels(self) -> list[list[int]]:
        """From the hosts upwards, each task's link."""
        has_uplinks = self.links[-1].kind == "uplink"
        return [self.host_link, self.uplink] if has_uplinks else [self.host_link]

    def connection_cap(self, latency_s: float) -> float:
        """Bytes a second: a connection's own ceiling, or one window for each round trip."""
        by_window = self._transport.window_bytes / (2 * latency_s) if latency_s else math.inf
        return min(self._transport.connection_bytes_per_s, by_window)

    def routes(self, senders: ArrayLike, receivers: ArrayLike) -> Routes:
        """The latency is the larger of the two ends', and nothing within a host."""
        import numpy as np  # placing needs no routes, and starts sooner without it

        senders, receivers = np.broadcast_arrays(senders, receivers)
        directions = []
        for links in np.array(self.levels):
            out, into = links[senders], links[receivers]
            directions.append(np.where((out != into) & (out != NONE), 2 * out, NONE))
            directions.append(np.where((out != into) & (into != NONE), 2 * into + 1, NONE))
        declared_s = np.array([task.hardware.latency_s or 0.0 for task in self.tasks])
        farther_s = np.maximum(declared_s[senders], declared_s[receivers])
        latency_s = np.where(directions[0] == NONE, 0.0, farther_s)
        caps = np.array([self.connection_cap(each) for each in declared_s.tolist()])
        farther_cap = np.minimum(caps[senders], caps[receivers])
        cap = np.where(directions[0] == NONE, self.connection_cap(0), farther_cap)
        return Routes(
            np.stack(directions, axis=-1), latency_s, np.where(senders == receivers, math.inf, cap)
        )

    def _link(
        self, kind: Literal["link", "uplink"], name: str, tasks: tuple[int, ...], rate: float | None
    ) -> Resource:
        return Resource(kind, name, tasks, rate and self._transport.payload_bytes_per_s(rate))

    def _by_task(self, resources: Sequence[Resource], indices: range) -> list[int]:
        found = [NONE] * len(self.tasks)
        for index in indices:
            for task in resources[index].tasks:
                found[task] = index
        return found


def _grouped(keys: Iterable[Hashable]) -> dict[Any, tuple[int, ...]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return {key: tuple(indices) for key, indices in groups.items()}
