"""Findings about a config, and about changes to one."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.parsing.errors import quoted

_MOST_NAMED = 3


def sparse_ps(listed: str, asked: str) -> str:
    return (
        f"The ps tasks are {listed}, and are used as listed. TensorFlow's own setter "
        f"would ask for tasks {asked}: number them from 0, or place with `placesim export`."
    )


def sparse_workers(listed: str, count: int) -> str:
    return (
        f"Only worker {listed} {'is' if count == 1 else 'are'} listed, so no other "
        "worker's load is counted. If there are more, set `cluster.worker` to their number."
    )


def no_such_mode(mode: str, title: str, rules: str) -> str:
    return (
        f"{title} (`rules: {rules}`) has no {mode} mode, so TensorFlow will not run the job as "
        "it is modelled here. Remove `workload.mode`; or, to train in sync, try "
        "`architecture: all_reduce`."
    )


def overruled_hardware(key: str, patterns: Sequence[str]) -> str:
    named = _some([f"`hardware.{pattern}.{key}`" for pattern in patterns])
    return (
        f"The new `{key}` is only a default, and {named} overrule{'' if patterns[1:] else 's'} it. "
        f"To change {'those' if patterns[1:] else 'that'} too, give the whole key to `--set`, or "
        "to `vary` in a dict."
    )


def overruled_variables(key: str, names: Sequence[str]) -> str:
    return (
        f"The new `{key}` does not apply to {_some(list(map(quoted, names)))}, which "
        f"{'have their' if names[1:] else 'has its'} own. To clear those, set "
        f'`model.overrides."*".{key}` to null.'
    )


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    *first, last = [*names[:_MOST_NAMED], *([f"{more:,} more"] if more > 0 else [])]
    return f"{', '.join(first)} and {last}" if first else last
