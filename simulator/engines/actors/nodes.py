"""The machines that a run may use, and the room on each."""

# mypy: allow-untyped-calls

from __future__ import annotations

import sys
from dataclasses import dataclass

import psutil
import ray
from ray._private import ray_constants, utils

from simulator.kernels.maps import usable_cpus


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    address: str
    cores: int
    memory_bytes: int
    """Free for the run: its processes, its arrays and its messages."""
    store_bytes: int
    """The most of that which can be messages, in Ray's object store."""

    @property
    def name(self) -> str:
        """Two nodes can have one address."""
        return f"{self.address} ({self.id[:8]})"


def free_memory_bytes() -> int:
    """This machine's, within its container's limit."""
    return int(min(utils.estimate_available_memory(), psutil.virtual_memory().available))


def embedded_store_bytes() -> int:
    """As large as any later run could use: the store takes memory only as it is written to."""
    if sys.platform == "linux":
        most_bytes = utils.get_shared_memory_bytes() * 0.9
    else:
        most_bytes = ray_constants.MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT
    least_bytes = ray_constants.OBJECT_STORE_MINIMUM_MEMORY_BYTES
    return int(max(min(most_bytes, free_memory_bytes() * 0.6), least_bytes))


def local_cores() -> int:
    return max(1, min(usable_cpus(), int(utils.get_num_cpus(override_docker_cpu_warning=True))))


def connected_nodes() -> list[Node]:
    """The cluster's live nodes. One with no CPUs, as heads often have, is kept free of work."""
    alive = sorted((node for node in ray.nodes() if node["Alive"]), key=lambda n: n["NodeID"])
    working = [node for node in alive if node["Resources"].get("CPU")] or alive
    own_address = ray.util.get_node_ip_address()
    neighbours = sum(node["NodeManagerAddress"] == own_address for node in working)
    nodes = []
    for node in working:
        resources, address = node["Resources"], node["NodeManagerAddress"]
        store_bytes = int(resources.get("object_store_memory", 0))
        memory_bytes = int(resources.get("memory", 0)) + store_bytes
        if address == own_address:
            memory_bytes = min(memory_bytes, free_memory_bytes() // neighbours)
        cores = max(int(resources.get("CPU", 0)), 1)
        nodes.append(Node(node["NodeID"], address, cores, memory_bytes, store_bytes))
    return nodes
