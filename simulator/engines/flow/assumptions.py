"""The defaults that a prediction rests on, and signs that it is outside what was checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from simulator.cluster.cluster import Task
from simulator.cluster.hardware import DEFAULT_CORES
from simulator.cluster.transport import GRPC, IDEAL
from simulator.engines.flow.layout import Layout
from simulator.engines.step import Step
from simulator.parsing.units import format_bytes, format_rate

_FASTEST_CHECKED_BYTES_PER_S = 1e9 / 8
_TCP_WINDOW_BYTES = 4 << 20  # Linux's default limit on a socket's send buffer


def assumptions(layout: Layout) -> Iterator[str]:
    step = layout.step
    if not step.workload.compute_s:
        yield "`workload.compute` is 0, so a step is only its transfers and updates."
    if lacking := [task for task in layout.tasks if task.hardware.latency_s is None]:
        yield f"No `latency` is declared{_for_whom(layout, lacking)}: 0."
    uses_cpu = step.transport.service_s(requests=1, wire_bytes=1, updated_bytes=1) > 0
    if uses_cpu and (lacking := [task for task in layout.tasks if task.hardware.cores is None]):
        yield f"No `cores` are declared{_for_whom(layout, lacking)}: {DEFAULT_CORES} a task."
    if step.workload.pipeline:
        yield "The input pipeline keeps up, and adds nothing to a step. `placesim run` times it."
    if _stays_in_step(step):
        yield (
            "Equal workers stay in step, since nothing here is random. Real async workers drift "
            "apart, and may be faster for it: set `workload.jitter`, or use `transport: grpc`."
        )
    yield from _transport(layout)


def _stays_in_step(step: Step) -> bool:
    workload = step.workload
    is_random = step.transport.unfairness or (workload.jitter and workload.compute_s)
    kinds = {
        (worker.slowdown, step.cluster.link_bytes_per_s.get(worker.host)) for worker in step.workers
    }
    return workload.mode == "async" and not is_random and len(kinds) < len(step.workers)


def _for_whom(layout: Layout, tasks: Sequence[Task]) -> str:
    if len(tasks) == len(layout.tasks):
        return ""
    return f" for {tasks[0].label}" + (f" and {len(tasks) - 1:,} more" if tasks[1:] else "")


def _transport(layout: Layout) -> Iterator[str]:
    transport, crossing = layout.step.transport, layout.streams["local"] == 0
    flows, capacity = layout.flows[crossing], layout.links["capacity"]
    alone_rates = np.minimum(capacity[flows["tx"]], capacity[flows["rx"]])
    in_flight_bytes = 2 * layout.streams["latency_s"][crossing] * alone_rates
    if transport == IDEAL:
        yield "`transport: ideal`: links carry payload at their full rate, and CPU work is free."
    if transport == GRPC and (alone_rates > _FASTEST_CHECKED_BYTES_PER_S).any():
        yield (
            f"`transport: grpc` was checked up to {format_rate(_FASTEST_CHECKED_BYTES_PER_S)}. "
            "Faster links may deliver less: `placesim calibrate` fits yours."
        )
    if transport.name != "ideal" and (in_flight_bytes > _TCP_WINDOW_BYTES).any():
        yield (
            "TCP's window is large enough for the latency. Linux's default, "
            f"{format_bytes(_TCP_WINDOW_BYTES)}, may not be."
        )
