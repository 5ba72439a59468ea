"""What does not fit in memory, and what would."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.finding import Finding
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_bytes_up, format_count


def out_of_memory(
    task: str, needed_bytes: int, excess_bytes: int, largest: Sequence[tuple[str, int]]
) -> str:
    named = ", ".join(f"{quoted(name)} ({format_bytes(size)})" for name, size in largest)
    return (
        f"{task} needs {format_bytes(needed_bytes)}, which is {format_bytes(excess_bytes)} more "
        f"than its memory. Largest there, with slots: {named or 'none'}. "
        f"It would fit in {format_bytes_up(needed_bytes)}."
    )


def no_room(
    name: str,
    num_colocated: int,
    needed_bytes: int,
    pinned_to: str | None,
    free_bytes: float,
    all_needed_bytes: int,
    all_memory_bytes: float,
) -> str:
    others = f", with {format_count(num_colocated, 'piece')} colocated," if num_colocated else ""
    where = f"{pinned_to}, where it is pinned," if pinned_to else "the roomiest ps"
    message = (
        f"No plan was found that fits. {quoted(name)}{others} needs {format_bytes(needed_bytes)} "
        f"with slots and gradients, and {where} has {format_bytes(free_bytes)} free for it."
    )
    if all_needed_bytes > all_memory_bytes:
        message += (
            f" Together the ps need {format_bytes(all_needed_bytes)}, and have "
            f"{format_bytes(all_memory_bytes)}."
        )
    return message


def would_fit(changes: Sequence[Finding]) -> str:
    first, *others = (change.message for change in changes)
    rest = f" Others: {'; '.join(others)}." if others else ""
    return f"The smallest change found that fits: {first}.{rest}"


def fit_by_planning(flags: Sequence[str]) -> str:
    return f"`{' '.join(flags)}` on the same cluster"


def fit_by_more_ps(num_ps: int, flags: Sequence[str]) -> str:
    return f"{num_ps:,} ps" + (f" with `{' '.join(flags)}`" if flags else "")


def fit_by_more_memory(memory_bytes: int, jobs: Sequence[str], only_task: str | None) -> str:
    where = only_task or " and ".join(f"each {job}" for job in jobs)
    return f"{format_bytes_up(memory_bytes)} of memory on {where}"
