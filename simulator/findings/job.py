"""What a whole job takes, and what its saves and preemptions cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from simulator.findings.finding import AboutName, Finding, Remark
from simulator.parsing.units import format_bytes, format_count, format_duration, format_money


class JobTakes(Finding):
    examples: int
    duration_s: float
    cost: float | None
    lost_share: float
    unpriced: Sequence[str]
    """The jobs that have a task with no price."""

    def __str__(self) -> str:
        jobs, cost = " and ".join(self.unpriced), ""
        if self.cost is not None:
            cost = f" and costs {format_money(self.cost)}"
            cost += f", without a `price` for the {jobs}" * bool(jobs)
        elif jobs:
            cost = f"; its cost needs a `price` for the {jobs}"
        lost = f" Saves and preemptions take {self.lost_share:.0%} of that."
        return (
            f"The whole job of {self.examples:,} examples takes {format_duration(self.duration_s)}"
            f"{cost}.{lost * (self.lost_share >= 0.005)}"
        )


class NeverFinishes(Finding):
    cause: Literal["workers", "no_checkpoint", "interval", "losses"]

    def __str__(self) -> str:
        regular = "Use regular tasks for the ps and the chief (`mean_lifetime: never`)"
        why = {
            "workers": "too many workers are restarting at any time. Use regular workers, or "
            "`backup_workers`, or shorten `job.restart`.",
            "no_checkpoint": "it is preempted before it ends, and has no checkpoint to go back "
            "to. Add `job.checkpoint`.",
            "interval": "at this `job.checkpoint.every`, almost no work reaches a checkpoint. "
            "Change the interval.",
            "losses": f"tasks are lost faster than it can restart, restore and save. {regular}, "
            "or shorten the saves.",
        }
        return f"The job never finishes: {why[self.cause]}"


class SaveTakes(Finding):
    save_s: float
    task: str
    size_bytes: int
    stops_all: bool

    def __str__(self) -> str:
        who = "Training stops meanwhile" if self.stops_all else "Only the chief stops for it"
        return (
            f"A save takes {format_duration(self.save_s)}, for the {format_bytes(self.size_bytes)} "
            f"on {self.task}. {who}."
        )


class WorkIsUndone(Finding):
    tasks: Sequence[str]
    every_s: float
    has_checkpoint: bool

    def __str__(self) -> str:
        who = self.tasks[0] if len(self.tasks) == 1 else f"any of {len(self.tasks):,} tasks"
        kinds = ", ".join(dict.fromkeys(label.rpartition(" ")[0] for label in self.tasks))
        return (
            f"Losing {who}{f' ({kinds})' * (len(self.tasks) > 1)} sends the job back to its "
            f"{'last checkpoint' if self.has_checkpoint else 'start'}, about every "
            f"{format_duration(self.every_s)}."
        )


class BestInterval(Finding):
    best_s: float
    today_s: float
    duration_s: float | None
    """With the best interval, if that is worth a change."""

    def __str__(self) -> str:
        best, today = format_duration(self.best_s), format_duration(self.today_s)
        if self.duration_s is None:
            return f"The best checkpoint interval is {best}, but {today} is nearly as good."
        return (
            f"Save every {best} in place of {today}, and the job takes "
            f"{format_duration(self.duration_s)}."
        )


class PreemptiblePays(Finding):
    job: str
    discount: float

    def __str__(self) -> str:
        who = "Preemptible " + ("ps" if self.job == "ps" else "workers")
        if self.discount >= 0.995:
            return f"{who} do not pay, at any discount."
        return (
            f"{who} pay if they cost at least {max(self.discount, 0.01):.0%} less than regular "
            "ones."
        )


class AlwaysSaving(Finding):
    save_s: float
    every_s: float

    def __str__(self) -> str:
        return (
            f"A save takes {format_duration(self.save_s)} and one is due every "
            f"{format_duration(self.every_s)}, so the chief takes one step between saves. Raise "
            "`job.checkpoint.every`, or spread the variables over more ps."
        )


class FewerWorkersDo(Finding):
    num_ps: int
    workers: int
    instead_of: int
    saving: float
    """0 without prices."""
    is_sync: bool

    def __str__(self) -> str:
        where = f"On {self.num_ps:,} ps, the" if self.num_ps else "The"
        saving = f", for {self.saving:.0%} less" if self.saving >= 0.005 else ""
        batch = " Each update then has a smaller batch." * self.is_sync
        return (
            f"{where} job is as fast with {format_count(self.workers, 'worker')} as with "
            f"{self.instead_of:,}{saving}.{batch}"
        )


class WithinBudget(Finding):
    per_hour: float

    def __str__(self) -> str:
        return f"Sizes that cost over {format_money(self.per_hour)} an hour are left out."


class TablesAreScaled(Finding):
    factor: float

    def __str__(self) -> str:
        return (
            f"Each table has {self.factor:g} times its rows. A step looks up as many ids as today."
        )


class JobNeedsKey(AboutName):
    text = "The job's hours and cost are not known without `{name}`. Add it."


class NoSaves(Remark):
    text = "The job's hours include no saves (job.checkpoint), and no start-up."


class SavesAreSharded(Remark):
    text = (
        "Every ps saves its own variables at once, as with an Estimator or `tf.train.Checkpoint`. "
        "The job's hours include no start-up."
    )


class LossesAreRandom(Finding):
    has_restart: bool

    def __str__(self) -> str:
        back = (
            "is paid for while it restarts" if self.has_restart else "is back at once (job.restart)"
        )
        return f"Tasks are preempted one at a time, at random. A lost task {back}."
