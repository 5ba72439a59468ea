"""What a strategy is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable, or one shard of it, that wants a ps."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    bytes: int
    stored_bytes: int
    """With its optimizer slots."""
    needed_bytes: int
    """With its slots, and the gradients in flight from all workers: what counts against memory."""
    traffic_bytes: float
    """Sent and received in one step of every worker."""
    service_s: float
    """One core's time to serve its requests and copy their bytes, in one step of every worker."""
    update_s: float
    """One core's time to apply its updates in that step."""
    pinned: int | None
    """The server that it goes to whatever the strategy answers."""
    group: str
    """Equal within a colocation group, which goes where its first member does."""


@dataclass(frozen=True, slots=True)
class Server:
    """A ps task. A rate or memory that the config does not declare is None."""

    index: int
    """Its position in `servers`, which is its task index unless the job is sparse."""
    bytes_per_s: float | None = None
    """The payload rate of its share of its host's link, in each direction."""
    memory_bytes: int | None = None
    cores: float = 1.0
    """They share `service_s` and `update_s`. If none are declared, as many as `predict` assumes."""
    slowdown: float = 1.0
    """Multiplies `update_s`."""
    task: int | None = None
    """Its task index, which stays the same when other tasks come and go. None means `index`."""


Strategy = Callable[[Sequence[Variable], Sequence[Server]], Sequence[int]]
"""One index into the servers for each variable. Variables come in creation order."""
