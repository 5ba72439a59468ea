"""The strategies that follow a fixed rule: TensorFlow's three, and those of other systems."""

from __future__ import annotations

import hashlib
import heapq
import math
import struct
from collections.abc import Sequence

from strategies.interface import Planner, PlanRequest, Server, Variable

_LARGE_ELEMENTS = 1_000_000  # MXNet's MXNET_KVSTORE_BIGARRAY_BOUND
# One digest scores this many tasks, which is far quicker than a digest for each.
_BLOCK = 32
_SCORES = struct.Struct(f"<{_BLOCK}I")


def round_robin(variables: Sequence[Variable], servers: Sequence[Server]) -> list[int]:
    """Take turns, starting at the first ps."""
    return [turn % len(servers) for turn in range(len(variables))]


def random(variables: Sequence[Variable], servers: Sequence[Server], seed: int = 0) -> list[int]:
    """Hash each name, so that every worker reaches the same answer."""
    return [task_by_hash(variable.name, seed, len(servers)) for variable in variables]


def greedy(variables: Sequence[Variable], servers: Sequence[Server]) -> list[int]:
    """Give each variable to the ps with the fewest bytes so far, the lowest on a tie."""
    loads = [(0, index) for index in range(len(servers))]
    chosen = []
    for variable in variables:
        load_bytes, index = loads[0]
        heapq.heapreplace(loads, (load_bytes + variable.bytes, index))
        chosen.append(index)
    return chosen


def rendezvous(
    variables: Sequence[Variable], servers: Sequence[Server], seed: int = 0
) -> list[int]:
    """Each colocation group scores every ps task by a hash of the two, and takes the highest.

    Little moves when a ps comes or goes (Thaler and Ravishankar, 1998).
    """
    tasks = [server.index if server.task is None else server.task for server in servers]
    blocks = {block: at for at, block in enumerate(sorted({task // _BLOCK for task in tasks}))}
    slots = [blocks[task // _BLOCK] * _BLOCK + task % _BLOCK for task in tasks]
    prefixes = [f"{seed}/{block}/".encode() for block in blocks]

    def winner(group: str) -> int:
        name = group.encode()
        scores: list[int] = []
        for prefix in prefixes:
            scores += _SCORES.unpack(hashlib.shake_128(prefix + name).digest(_SCORES.size))
        ranked = [scores[slot] for slot in slots]
        return ranked.index(max(ranked))

    return [winner(variable.group) for variable in variables]


@Planner
def split_large(request: PlanRequest) -> list[list[int]]:
    """MXNet's rule: a large variable gets a shard on every ps, and the others are hashed."""
    num_servers, plan = len(request.servers), []
    for index, variable in enumerate(request.variables):
        allowed = request.shard_counts.get(index, (1,))
        wanted = num_servers if math.prod(variable.shape) >= _LARGE_ELEMENTS else 1
        # gRPC can need more shards than that, and a short axis can allow only fewer.
        count = min(math.ceil(allowed[0] / wanted) * wanted, allowed[-1])
        first = task_by_hash(variable.name, 0, num_servers) if count < num_servers else 0
        plan.append([(first + shard) % num_servers for shard in range(count)])
    return plan


def task_by_hash(name: str, seed: int, num_tasks: int) -> int:
    digest = hashlib.md5(f"{name}_{seed}".encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest) % num_tasks
