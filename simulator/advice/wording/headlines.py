"""What a report says first: whether a placement fits, and which ps is hot."""

from __future__ import annotations

from collections.abc import Mapping

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_bytes_up, format_rate

_MOST_TASKS_NAMED = 8


def fullest_task(task: str, fits: bool, needed_bytes: int, memory_bytes: int) -> str:
    return (
        f"{'Fits' if fits else 'DOES NOT FIT'}: {task}, the fullest, "
        f"needs {format_bytes(needed_bytes)} of its {format_bytes(memory_bytes)}"
    )


def overflowing_tasks(excess_bytes: Mapping[str, int], largest: str | None) -> str:
    """`excess_bytes` is by task, the worst first."""
    worst, count = next(iter(excess_bytes)), len(excess_bytes)
    if count == 1:
        why = f"; the largest variable there is {quoted(largest)}" if largest else ""
        return f"{worst} is {format_bytes_up(excess_bytes[worst])} over its memory{why}."
    named = [f"{task} by {format_bytes_up(size)}" for task, size in excess_bytes.items()]
    if count > _MOST_TASKS_NAMED:
        named[_MOST_TASKS_NAMED - 1 :] = [f"{count - _MOST_TASKS_NAMED + 1:,} more by no more"]
    why = f" The largest variable on {worst} is {quoted(largest)}." if largest else ""
    return f"{count:,} tasks are over their memory: {', '.join(named[:-1])} and {named[-1]}.{why}"


def one_holder(task: str) -> str:
    return f"{task} holds everything."


def no_hot_ps(links_differ: bool) -> str:
    return f"No ps is hot: the traffic {'follows the link rates' if links_differ else 'is even'}."


def hot_ps(
    task: str,
    share: float,
    ratio: float,
    link_bytes_per_s: float | None,
    heaviest: str,
    heavy: int,
    heavy_share: float,
) -> str:
    due = "its even share"
    if link_bytes_per_s:
        due = f"the share for its {format_rate(link_bytes_per_s)} link"
    cause = f"{quoted(heaviest)} alone is"
    if heavy > 1:
        cause = f"{heavy:,} heavy variables, led by {quoted(heaviest)}, are"
    return (
        f"{task} is hot: it carries {share:.1%} of the traffic, {ratio:.2f} times {due}. "
        f"{cause} {heavy_share:.0%} of that."
    )
