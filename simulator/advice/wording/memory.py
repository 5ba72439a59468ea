"""What does not fit in memory, and what would."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.finding import Finding
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_bytes_up, format_count


def out_of_memory(
    task: str,
    peak_bytes: int,
    temporary_bytes: int,
    reserved_bytes: int,
    excess_bytes: int,
    largest: Sequence[tuple[str, int]],
) -> str:
    named = ", ".join(f"{quoted(name)} ({format_bytes(size)})" for name, size in largest)
    peak = f" at its peak, with {format_bytes(temporary_bytes)} of temporaries"
    room = f" has beside the {format_bytes(reserved_bytes)} reserved"
    return (
        f"{task} needs {format_bytes(peak_bytes)}{peak if temporary_bytes else ''}, which is "
        f"{format_bytes(excess_bytes)} more than its memory{room if reserved_bytes else ''}. "
        f"Largest there, with slots: {named or 'none'}. "
        f"It would fit in {format_bytes_up(peak_bytes + reserved_bytes)}."
    )


def little_memory_free(
    task: str, num_others: int, free_bytes: int, idle_bytes: int, enough_bytes: int
) -> str:
    others = f" The same holds for {format_count(num_others, 'more task')}." if num_others else ""
    return (
        f"At its peak {task} has {format_bytes(free_bytes)} left, and an idle TensorFlow server "
        f"takes about {format_bytes(idle_bytes)}.{others} Give it {format_bytes_up(enough_bytes)}, "
        "or declare `reserved`, so that plans leave room for the runtime."
    )


def no_room(
    name: str,
    num_colocated: int,
    needed_bytes: int,
    has_temporaries: bool,
    pinned_to: str | None,
    free_bytes: float,
    all_needed_bytes: int,
    all_memory_bytes: float,
) -> str:
    others = f", with {format_count(num_colocated, 'piece')} colocated," if num_colocated else ""
    where = f"{pinned_to}, where it is pinned," if pinned_to else "the roomiest ps"
    peak = " at its peak" if has_temporaries else ""
    message = (
        f"No plan was found that fits. {quoted(name)}{others} needs {format_bytes(needed_bytes)} "
        f"with slots and gradients{peak}, and {where} has {format_bytes(free_bytes)} free "
        "for it."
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
