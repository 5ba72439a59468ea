"""TensorFlow's three strategies. Each answers in creation order, blind to pins and groups."""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Sequence

from strategies.interface import Server, Variable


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


def task_by_hash(name: str, seed: int, num_tasks: int) -> int:
    digest = hashlib.md5(f"{name}_{seed}".encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest) % num_tasks
