"""The report of `placesim predict`."""

from __future__ import annotations

from dataclasses import astuple

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from simulator.cluster.cluster import Task
from simulator.engines.flow.prediction import Prediction
from simulator.engines.result import Result
from simulator.parsing.units import format_seconds
from simulator.report.terminal import pieces

_MOST_ROWS = {"ps": 8, "others": 3}


def render(result: Result) -> RenderableType:
    placement, predicted = result.placement, result.details
    assert isinstance(predicted, Prediction)
    return pieces.sections(
        pieces.headline(placement),
        pieces.lines(
            _speed_line(result),
            _range_line(result, predicted),
            _speedup_line(result, predicted),
            pieces.memory_line(placement),
        ),
        _phase_table(result),
        _utilisation_table(result, predicted),
        pieces.lines(pieces.plain(result.timing.bottleneck.message, "bold"), _causes(predicted)),
        pieces.assumption_list(result.assumptions),
    )


def _rate(per_s: float) -> str:
    return f"{per_s:,.0f}" if per_s >= 100 else f"{per_s:.3g}"


def _speed_line(result: Result) -> Text:
    timing = result.timing
    rates = [f"{_rate(timing.worker_steps_per_s)} worker-steps/s"]
    if timing.examples_per_s is not None:
        rates.append(f"{_rate(timing.examples_per_s)} examples/s")
    return Text(f"Predicted: {format_seconds(timing.step_s)} a step, {', '.join(rates)}", "bold")


def _range_line(result: Result, predicted: Prediction) -> Text | None:
    low, high = map(_rate, predicted.worker_steps_per_s_range)
    if result.placement.scenario.workload.mode == "sync" or low == high:
        return None
    return Text(f"By chance alone, a run's rate ranges from {low} to {high} worker-steps/s")


def _speedup_line(result: Result, predicted: Prediction) -> Text | None:
    if (speedup := predicted.speedup_over_one_machine) is None:
        return None
    workers = len(result.placement.scenario.workers)
    verdict = "one machine would be faster" if speedup < 1 else f"{workers:,} would be perfect"
    return Text(f"That is {_rate(speedup)} times one machine alone; {verdict}")


def _phase_table(result: Result) -> Table:
    grid = pieces.table("phase", "time", "share", "", left=(0, 3))
    names = ("pull", "compute", "push", "wait")
    for name, seconds in zip(names, astuple(result.timing.phases), strict=True):
        share = round(seconds / result.timing.step_s, 9)
        time = format_seconds(seconds if share else 0)
        grid.add_row(name, time, f"{share:.0%}", pieces.bar(share, 30))
    return grid


def _utilisation_table(result: Result, predicted: Prediction) -> Table:
    """Of many tasks, the busiest."""
    grid = pieces.table("task", "link out", "", "link in", "", "CPU", "", left=(0, 2, 4, 6))
    busy, cluster = predicted.utilisation, result.placement.scenario.cluster
    others = [task for task in cluster.tasks if task.job != "ps" and any(busy[task.device])]

    def rank(task: Task) -> tuple[bool, float]:
        return task.device != result.timing.bottleneck.device, -round(max(busy[task.device]), 2)

    for tasks, most in ((cluster.ps, _MOST_ROWS["ps"]), (others, _MOST_ROWS["others"])):
        shown = tasks if len(tasks) <= most + 1 else sorted(tasks, key=rank)[:most]
        for task in shown:
            style = "red" if task.device == result.timing.bottleneck.device else "blue"
            cells = [(f"{share:.0%}", pieces.bar(share, 12, style)) for share in busy[task.device]]
            grid.add_row(pieces.plain(task.label), *(cell for pair in cells for cell in pair))
        if hidden := len(tasks) - len(shown):
            grid.add_row(Text(f"{hidden:,} more", "dim"))
    return grid


def _causes(predicted: Prediction) -> RenderableType | None:
    if len(predicted.causes) < 2 or round(predicted.causes[0].share, 3) == 0:
        return None
    grid = pieces.table("", "")
    grid.show_header = False
    for name, share in predicted.causes:
        grid.add_row(pieces.short_name(name), f"{share:.1%} of it")
    return Padding(grid, (0, 0, 0, 2), expand=False)
