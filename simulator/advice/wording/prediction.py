"""What limits a step, and what a predicted one assumes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_rate, format_seconds

_NOTABLE_SHARE = 0.01


def compute(share: float) -> str:
    return f"Compute limits it, and takes {share:.0%} of a step. More ps can cut only the rest."


def straggler(share: float, task: str | None = None) -> str:
    if task:
        return f"{task} limits it: all wait for its compute, which takes {share:.0%} of a step."
    return f"Jitter limits it: all wait for the longest compute, which takes {share:.0%} of a step."


def latency(delay_s: float) -> str:
    return f"Latency limits it: {format_seconds(delay_s)} of a step is spent in flight."


def coordinator(share: float) -> str:
    return (
        f"The coordinator limits it: it is busy {share:.0%} of the time handing out steps. "
        "Raise Keras's `steps_per_execution`, and divide `transport.dispatch_time` by it."
    )


def step_overhead(fixed_s: float) -> str:
    return (
        f"TensorFlow's own work limits it: any step takes {format_seconds(fixed_s)} to start and "
        "end. A larger batch spreads that over more examples."
    )


def ps_link(task: str, **load: Any) -> str:
    return _link(f"The link of {task}", **load)


def worker_link(task: str, **load: Any) -> str:
    return ps_link(task, **load)


def uplink(rack: str, **load: Any) -> str:
    return _link(f"The uplink of rack {quoted(rack)}", **load)


def ps_cpu(
    task: str, share: float, host: str | None = None, largest: tuple[str, float] | None = None
) -> str:
    shared = f", which it shares with the other tasks on {quoted(host)}," if host else ""
    busy = f"The CPU of {task}{shared} limits it: it is busy {share:.0%} of the time."
    return busy + _largest(largest)


def worker_cpu(**load: Any) -> str:
    return ps_cpu(**load)


def _link(
    which: str, send: float, receive: float, in_turn: bool, largest: tuple[str, float] | None
) -> str:
    return (
        f"{which} limits it: it sends for {send:.0%} of the time and"
        f"{', in turn,' if in_turn else ''} receives for {receive:.0%}.{_largest(largest)}"
    )


def _largest(largest: tuple[str, float] | None) -> str:
    if not largest:
        return ""
    name, share = largest
    if share < _NOTABLE_SHARE:
        return f" No variable is even {_NOTABLE_SHARE:.0%} of that."
    return f" The largest part, {share:.1%}, is {quoted(name)}."


def no_compute_time() -> str:
    return "`workload.compute` is 0, so a step is only its transfers and updates."


def default_latency(tasks: Sequence[str]) -> str:
    return f"No `latency` is declared{_for(tasks)}: 0."


def default_cores(tasks: Sequence[str], cores: int) -> str:
    return f"No `cores` are declared{_for(tasks)}: {cores} a host."


def _for(tasks: Sequence[str]) -> str:
    """Nothing if it is all of them."""
    more = f" and {len(tasks) - 1:,} more" if tasks[1:] else ""
    return f" for {tasks[0]}{more}" if tasks else ""


def input_keeps_up() -> str:
    return "The input pipeline keeps up, and adds nothing to a step. `placesim run` times it."


def workers_stay_in_step() -> str:
    return (
        "Equal workers stay in step, since nothing here is random. Real async workers drift "
        "apart, and may be faster for it: set `workload.jitter`, or use `transport: grpc`."
    )


def ideal_transport() -> str:
    return (
        "`transport: ideal`: links carry payload at their full rate, CPU work is free, and the "
        "likely range is chance alone."
    )


def unchecked(link_bytes_per_s: float | None = None, tasks: int | None = None) -> str:
    limits = [
        link_bytes_per_s and f"links of {format_rate(link_bytes_per_s)}",
        tasks and f"{tasks} tasks",
    ]
    return (
        f"The model was checked only up to {' and '.join(each for each in limits if each)}, so the "
        "likely range is wider here. Time one real run, and `placesim calibrate` fits your cluster."
    )


def ring(efficiency: float) -> str:
    return (
        "The all-reduce starts when the backward pass ends, and keeps its slowest link "
        f"{efficiency:.0%} busy, as TensorFlow's does over gRPC. NCCL and Horovod can be faster."
    )


def computes_on_accelerators() -> str:
    return (
        "Workers that share a host compute on accelerators of their own. If they compute on its "
        "cores, set `workload.compute_cores` to how many one step keeps busy."
    )


def tcp_window(window_bytes: int) -> str:
    return (
        "TCP's window is large enough for the latency. Linux's default, "
        f"{format_bytes(window_bytes)}, may not be."
    )


def approximation(
    tick_s: float, steps: tuple[int, int] | None, may_drift: bool, is_merged: bool
) -> str:
    notes = []
    if tick_s:
        tick = format_seconds(tick_s)
        notes.append(f"links were shared out anew after up to {tick}, not at every event")
    if steps:
        notes.append(
            f"{steps[0]:,} of the {steps[1]:,} steps were simulated, and the rest go at their pace"
            + (", though async workers may yet drift apart and gain" if may_drift else "")
        )
    if is_merged:
        notes.append("neighbouring variables on a ps travel as one")
    return f"To keep so large a job quick, an approximation: {'; '.join(notes)}."
