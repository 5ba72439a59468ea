"""What timed runs do and do not say about a transport."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_rate, format_seconds

_FIGURES = {"cpu": "the CPUs", "connection": "a connection's ceiling"}


def not_determined_hidden(figure: str, compute_share: float) -> str:
    what = _FIGURES.get(figure, "the links")
    cause = f"The step is {compute_share:.0%} compute, and says"
    if compute_share < 0.5:
        cause = "Other things set the step, so it says"
    return (
        f"{cause} too little of {what} to fit them: noise, or an error in `workload.compute`, "
        "would explain as much. The transport is unchanged. Time a run that waits on the ps: more "
        "workers, fewer ps or a smaller batch."
    )


def not_determined_no_one_figure() -> str:
    return (
        "No one figure of the transport explains this step, and one run cannot fix two. The "
        "transport is unchanged. Check `network`, `latency` and `workload.compute`, or time other "
        "cluster sizes too, and pass them all with `--observed`."
    )


def not_determined_readings() -> str:
    return (
        "A ps whose load differs points to a wrong placement or wrong ids, not to a slow link, so "
        "the transport is unchanged. Check the strategy, the partitioner and each `lookup`."
    )


def ps_differs(task: str, run: str, quantity: str, observed: float, predicted: float) -> str:
    if quantity == "cores":
        return (
            f"{run}: {task} used {observed:.2g} cores where {predicted:.2g} are predicted, which "
            "is out of proportion to the other ps."
        )
    return (
        f"{run}: {task} carried {format_rate(observed)}, where the config gives it "
        f"{format_rate(predicted)} at that pace."
    )


def _flags(settings: Mapping[str, str]) -> str:
    return " ".join(
        f"--strategy {value}" if key == "placement.strategy" else f"--set {key}={value}"
        for key, value in settings.items()
    )


def settings_explain(found: Sequence[tuple[Mapping[str, str], float]], exactly: bool) -> str:
    named = " or ".join(f"`{_flags(each)}` ({format_seconds(step_s)})" for each, step_s in found)
    how = "with no fit at all" if exactly else "with a slower transport"
    return f"It would be explained, {how}, by {named}. Check how your job really runs."


def no_setting_explains() -> str:
    return (
        "No other schedule, mode or strategy would explain it. Check `network`, `latency` and "
        "`workload.compute`, and that tables have a `lookup`."
    )


def no_compute() -> str:
    return (
        "`workload.compute` is 0, so the whole step was put down to the transport. "
        "Time a step on one machine alone, and set it to that."
    )


def loose_fit(step_s: float) -> str:
    return (
        f"The closest fit gives {format_seconds(step_s)} a step. Whether workers fall in or out of "
        "step is partly chance: time a longer run, or a sync one."
    )


def loose_fit_runs(run: str, residual: float) -> str:
    return (
        f"No transport explains all the runs: the prediction for {run or '`--step-time`'} is "
        f"{residual:+.0%} off. Check what else was different in that run."
    )


def one_run_fits_one_figure() -> str:
    return (
        "One run cannot tell slow links from slow CPUs, so the figure that had to move least was "
        "fitted. Runs of several sizes (--observed) can."
    )


def unused_run_columns(headings: Sequence[str]) -> str:
    named = ", ".join(map(quoted, headings))
    return f"These columns are not keys of a config, and were not used: {named}."
