"""What the wire and the tasks' CPUs really achieve."""

from __future__ import annotations

import math
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from simulator.parsing.keys import (
    BYTE_RATE,
    BYTES,
    POSITIVE_BYTES,
    SECONDS,
    TEXT,
    TRUTH,
    key,
    keys_of,
    one_of,
    to_config,
    within,
)
from simulator.parsing.numbers import parse_number

MIN_EFFICIENCY = 1e-6
MAX_DUPLEX_RATIO = 1_000_000
_CORES = within(parse_number, 1, 100_000)


@dataclass(frozen=True, slots=True)
class Transport:
    """A transport acts by its parameters alone. Their defaults here are those of `ideal`."""

    name: str = key(
        one_of(["grpc", "grpc_bbr", "ideal"]),
        "The parameters to start from: gRPC under TCP CUBIC or BBR, or no costs.",
        default="grpc",
    )
    timed_on: str | None = key(TEXT, "The machine whose CPU times these are. `capture` writes it.")
    efficiency: float = key(
        within(parse_number, MIN_EFFICIENCY, 1),
        "The share of a link's nominal rate that carries payload.",
        default=1.0,
    )
    request_s: float = key(
        SECONDS,
        "One core's time, at each end, for one tensor of any size, such as 100 us.",
        name="request_time",
        default=0.0,
    )
    step_s: float = key(
        SECONDS, "A worker's time to start and end any step.", name="step_time", default=0.0
    )
    dispatch_s: float = key(
        SECONDS,
        "The coordinator's time to hand out one step. Only `rules: v2` has a coordinator.",
        name="dispatch_time",
        default=0.0,
    )
    function_s: float = key(
        SECONDS,
        "With a coordinator, one core's time at each end to run a ps's part of a step.",
        name="function_time",
        default=0.0,
    )
    partition_s: float = key(
        SECONDS, "The same in a graph, with no coordinator.", name="partition_time", default=0.0
    )
    read_s: float = key(
        SECONDS, "The coordinator's time for one of `chief_reads`.", name="read_time", default=0.0
    )
    collective_s: float = key(
        SECONDS,
        "A worker's time to set up a step's all-reduces.",
        name="collective_time",
        default=0.0,
    )
    copy_bytes_per_s: float = key(
        BYTE_RATE,
        "How fast one core sends or receives payload, such as 1 GB/s.",
        name="copy_rate",
        default=math.inf,
    )
    update_bytes_per_s: float = key(
        BYTE_RATE,
        "How fast one core rewrites weights and slots, such as 5 GB/s.",
        name="update_rate",
        default=math.inf,
    )
    op_s: float = key(
        SECONDS, "One core's time for each op of an update.", name="op_time", default=0.0
    )
    row_s: float = key(
        SECONDS,
        "One core's time to merge and update a pushed row, and again for each 128 bytes of it.",
        name="row_time",
        default=0.0,
    )
    update_cores: float = key(
        _CORES, "The most cores that the update of one shard can use.", default=math.inf
    )
    connection_cores: float = key(
        _CORES,
        "The most cores that one connection's requests can use at each end.",
        default=math.inf,
    )
    quota_period_s: float = key(
        SECONDS,
        "A task with under one core runs at full speed until it has used its share of this time.",
        name="quota_period",
        default=0.0,
    )
    allocation_bytes_per_s: float = key(
        BYTE_RATE,
        "How fast one core takes the page faults of an optimizer's large temporaries.",
        name="allocation_rate",
        default=math.inf,
    )
    connection_bytes_per_s: float = key(
        BYTE_RATE,
        "The top rate from one task to another, however fast their links.",
        name="connection_rate",
        default=math.inf,
    )
    window_bytes: float = key(
        POSITIVE_BYTES,
        "The most bytes that one connection sends in one round trip.",
        name="window",
        default=math.inf,
    )
    reduce_bytes_per_s: float = key(
        BYTE_RATE,
        "How fast a worker with no accelerator packs, sums and unpacks an all-reduce's data.",
        name="reduce_rate",
        default=math.inf,
    )
    ring_efficiency: float = key(
        within(parse_number, MIN_EFFICIENCY, 1),
        "The share of the time that a ring keeps its slowest link busy.",
        default=1.0,
    )
    unfairness: float = key(
        within(parse_number, 0, 2),
        "How unevenly senders share a link, as the spread of their shares' logarithms. 0 is even.",
        default=0.0,
    )
    burst_bytes: int = key(
        BYTES,
        "The bytes that a sender writes to one connection before it turns to the next.",
        name="burst",
        default=0,
    )
    queue_bytes: int = key(
        BYTES,
        "The bytes that a connection keeps queued before a full link, where they delay requests.",
        name="queue",
        default=0,
    )
    duplex_ratio: float = key(
        within(parse_number, 1, MAX_DUPLEX_RATIO),
        "While a link is full inwards, the top ratio of an outgoing connection's rate to an "
        "incoming one's.",
        default=math.inf,
    )
    control_messages: bool = key(
        TRUTH,
        "Whether a pull's request and a push's confirmation each add a latency.",
        default=False,
    )
    shuffled_pulls: bool = key(
        TRUTH, "Whether a ps sends its variables in no particular order.", default=False
    )

    @property
    def uses_cores(self) -> bool:
        return self.transfer_s(1, 1) > 0 or self.update_bytes_per_s < math.inf

    @property
    def is_ideal(self) -> bool:
        return self.efficiency == 1 and not self.uses_cores

    @property
    def remote_read_s(self) -> float:
        """A ps's time for one of the coordinator's reads, which is a function of its own."""
        return self.function_s + self.request_s

    def transfer_s(self, tensors: float, size_bytes: float) -> float:
        """One core's time, at each end, to request tensors and copy their bytes."""
        return tensors * self.request_s + size_bytes / self.copy_bytes_per_s

    def slower_cpu(self, factor: float) -> Transport:
        """With every parameter that is a core's time taking `factor` times as long."""
        times: tuple[str, ...] = "request_s", "step_s", "dispatch_s", "function_s", "collective_s"
        times += "partition_s", "read_s", "op_s", "row_s"
        rates = [
            f"{what}_bytes_per_s"
            for what in ("copy", "update", "allocation", "connection", "reduce")
        ]
        changes = {name: getattr(self, name) * factor for name in times}
        return replace(self, **changes, **{name: getattr(self, name) / factor for name in rates})

    def payload_bytes_per_s(self, link_bytes_per_s: float) -> float:
        return link_bytes_per_s * self.efficiency

    def to_dict(self) -> str | dict[str, object]:
        """As a config spells it: the preset, and the parameters that differ from it."""
        preset = {
            name: getattr(PRESETS[self.name], k.field) for name, k in keys_of(Transport).items()
        }
        changed = to_config(self, **preset)
        return {"name": self.name, **changed} if changed else self.name


@cache
def measurements(name: str) -> dict[str, Any]:
    """A preset's data file, which also says how each parameter was measured."""
    file, _, variant = name.partition("_")
    tables = tomllib.loads(Path(__file__).with_name(f"{file}.toml").read_text("utf-8"))
    return tables | tables[variant] if variant else tables


def _measured(name: str) -> Transport:
    tables = measurements(name)
    keys = (each for each in keys_of(Transport).values() if each.name in tables)
    values = {k.field: k.kind.parse(tables[k.name]["value"]) for k in keys if k.kind}
    return Transport(name, **values)


IDEAL, GRPC, GRPC_BBR = Transport("ideal"), _measured("grpc"), _measured("grpc_bbr")
PRESETS = {preset.name: preset for preset in (GRPC, GRPC_BBR, IDEAL)}
