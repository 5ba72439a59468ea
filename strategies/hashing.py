"""Rendezvous hashing (Thaler and Ravishankar, 1998): little moves when a ps comes or goes."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Sequence

from strategies.interface import Server, Variable

# One digest scores this many tasks, which is far quicker than a digest for each.
_BLOCK = 32
_SCORES = struct.Struct(f"<{_BLOCK}I")


def rendezvous(
    variables: Sequence[Variable], servers: Sequence[Server], seed: int = 0
) -> list[int]:
    """Each colocation group scores every ps task by a hash of the two, and takes the highest."""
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
