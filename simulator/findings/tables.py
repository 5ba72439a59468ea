"""Hash tables: what is not known of them, and how they grow."""

from __future__ import annotations

from collections.abc import Mapping

from simulator.findings.finding import AboutNames, Finding
from simulator.parsing.errors import quoted, some


def _about(count: float) -> str:
    """
    >>> [_about(each) for each in (950, 12_345, 2e9)]
    ['950', '12,300', '2,000,000,000']
    """
    return f"{float(f'{count:.3g}'):,.0f}"


class HashTableWithoutLookup(AboutNames):
    text = (
        "The model does not say how many ids a step looks up in {names}, so it counts one for each "
        "example of `workload.batch_size`. Give each a `lookup`, or use the `capture` command."
    )


class KeysNotCounted(AboutNames):
    text = (
        "Memory is for the keys that are in {names} today, and a hash table grows as it trains. "
        "Set `job.examples`, and give each table a `sample` unless it was captured."
    )


class KeysAfterJob(Finding):
    name: str
    examples: int
    today: int
    keys: int
    keys_range: tuple[int, int]

    def __str__(self) -> str:
        low, high = map(_about, self.keys_range)
        return (
            f"Memory is for the end of the run. In {self.examples:,} examples, {quoted(self.name)} "
            f"grows from {self.today:,} keys to about {_about(self.keys)} ({low} to {high})."
        )


class KeysFillPs(Finding):
    examples: Mapping[str, float]
    """By task, the first to fill first."""

    def __str__(self) -> str:
        when = ", ".join(f"{task} after {_about(n)}" for task, n in list(self.examples.items())[:8])
        more = f", and {len(self.examples) - 8} more later" if len(self.examples) > 8 else ""
        return f"New keys fill each ps after about this many examples: {when}{more}."


class KeysMayFillPs(Finding):
    tasks: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"At the top of the range of keys, {some(self.tasks)} would fill before the run ends. "
            "A larger sample narrows the range."
        )


class TablesNotLaunched(Finding):
    tasks: Mapping[str, str]

    def __str__(self) -> str:
        cuts = "; ".join(f"{quoted(name)} on ps {tasks}" for name, tasks in self.tasks.items())
        return (
            "The exported module cannot place these hash tables. Do it in the program, with one "
            f"shard on each ps listed: {cuts}."
        )
