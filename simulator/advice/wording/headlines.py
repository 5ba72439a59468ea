"""What a report says first: whether a placement fits, and which ps is hot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.parsing.errors import quoted
from simulator.parsing.units import (
    format_bytes,
    format_count,
    format_rate,
    format_seconds,
)

_MOST_TASKS_NAMED = 8


def fullest_task(
    task: str, fits: bool, peak_bytes: int, memory_bytes: int, reserved_bytes: int | None
) -> str:
    reserved = f", less {format_bytes(reserved_bytes)} reserved" if reserved_bytes else ""
    return (
        f"{'Fits' if fits else 'DOES NOT FIT'}: {task}, the fullest, "
        f"peaks at {format_bytes(peak_bytes)} of its {format_bytes(memory_bytes)}{reserved}"
    )


def overflowing_tasks(excess_bytes: Mapping[str, int], largest: str | None) -> str:
    """`excess_bytes` is by task, the worst first."""
    worst, count = next(iter(excess_bytes)), len(excess_bytes)
    if count == 1:
        why = f"; the largest variable there is {quoted(largest)}" if largest else ""
        return f"{worst} is {format_bytes(excess_bytes[worst])} over its memory{why}."
    named = [f"{task} by {format_bytes(size)}" for task, size in excess_bytes.items()]
    if count > _MOST_TASKS_NAMED:
        named[_MOST_TASKS_NAMED - 1 :] = [f"{count - _MOST_TASKS_NAMED + 1:,} more by no more"]
    why = f" The largest variable on {worst} is {quoted(largest)}." if largest else ""
    return f"{count:,} tasks are over their memory: {', '.join(named[:-1])} and {named[-1]}.{why}"


def one_holder(task: str, holds: str) -> str:
    return f"{task} holds {holds}."


def workers_hold_all(peak_bytes: int, sent_bytes: int) -> str:
    return (
        f"No ps is needed: every worker holds the whole model, in {format_bytes(peak_bytes)} at "
        f"its peak, and sends {format_bytes(sent_bytes)} a step."
    )


def no_hot_ps(unit: str) -> str:
    return f"No ps is hot: {'the traffic is even' if unit == 'bytes' else 'all are equally busy'}."


def hot_but_not_the_limit() -> str:
    return "But that is not what limits the step."


def busiest_is_uplink(rack: str, busy_s: float) -> str:
    return (
        f"The uplink of rack {quoted(rack)} is busier than any task's own link or CPU, at "
        f"{format_seconds(busy_s)} a step."
    )


def hot_ps(
    task: str,
    resource: str | None,
    sharers: int,
    busy_s: float,
    link_bytes_per_s: float | None,
    ratio: float,
    traffic_share: float,
    heaviest: str | None,
    heavy_shares: Sequence[float],
) -> str:
    """`resource` is None where no link has a rate, so that traffic is all there is to go by."""
    traffic = f"carries {traffic_share:.1%} of the traffic"
    if resource is None:
        load = f"it {traffic}, {ratio:.2f} times the mean"
    else:
        rate = f"{format_rate(link_bytes_per_s)} " if link_bytes_per_s else ""
        what = "CPU" if resource == "cores" else f"{rate}link"
        if sharers:
            what += f", shared with {format_count(sharers, 'other task')},"
        elif resource == "link":
            what += f" {traffic}, and"
        load = f"its {what} is busy for {format_seconds(busy_s)} a step, {ratio:.2f} times the mean"
    if heaviest is None:
        return f"{task} is hot: {load}."
    cause = f"{quoted(heaviest)} alone is"
    if len(heavy_shares) > 1:
        cause = f"{len(heavy_shares):,} variables, led by {quoted(heaviest)}, are"
    return f"{task} is hot: {load}. {cause} {sum(heavy_shares):.0%} of that."
