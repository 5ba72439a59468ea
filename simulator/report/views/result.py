"""The views of a prediction and of a run."""

from __future__ import annotations

from dataclasses import astuple

from simulator.advice.diagnosis import diagnosis
from simulator.cluster.cluster import Task
from simulator.engines.actors.measurement import Measurement
from simulator.engines.flow.prediction import Prediction
from simulator.engines.result import Result
from simulator.parsing.units import format_bytes, format_count, format_seconds
from simulator.report.text import format_speed, scenario_summary, settings_summary, shortened
from simulator.report.view import Bar, Line, Section, Table, TableRow, Tone, View
from simulator.report.views.placement import (
    bars,
    hot_variables,
    imbalance_line,
    listing,
    load_table,
    memory_line,
    pipeline_line,
)

_MOST_PS, _MOST_OTHER_TASKS = 8, 3
_MOST_NODES = 4
_MOST_TASKS_OF_A_NODE = 6


def result_view(result: Result) -> View:
    placement, details = result.placement, result.details
    memory, headline = memory_line(placement), [diagnosis(placement).message]
    if isinstance(details, Prediction):
        speed = [_speed_line(result), _range_line(result, details), _speedup_line(result, details)]
        sections: list[Section] = [
            [*speed, memory] if placement.fits else [memory, *speed],
            [_phase_table(result)],
            [_utilisation_table(result, details)],
        ]
        if placement.fits:
            headline.append(result.timing.bottleneck.message)
        evidence = _causes(details) if placement.fits else None
    else:
        assert isinstance(details, Measurement)
        threads = details.input_threads
        mapped = f"; maps ran on {format_count(threads, 'thread')}" if threads else ""
        lines = [
            imbalance_line(result.imbalance),
            memory,
            _speed_line(result),
            Line(result.timing.bottleneck.message),
            _staleness_line(details),
            pipeline_line(placement, mapped),
            *_node_lines(result, details),
        ]
        sections, evidence = [[_counted_load(result, details)], lines], hot_variables(placement)
    return View(
        scenario_summary(placement.scenario),
        settings_summary(placement),
        headline,
        evidence,
        sections,
        result.warnings,
        result.assumptions,
    )


def time_source(result: Result) -> str:
    if not isinstance(result.details, Measurement):
        return "Predicted"
    scale = result.details.scale
    return f"Measured at scale {scale:g}" if scale < 1 else "Measured"


def _speed_line(result: Result) -> Line:
    timing = result.timing
    rates = [f"{format_speed(timing.worker_steps_per_s)} worker-steps/s"]
    if timing.examples_per_s is not None:
        rates.append(f"{format_speed(timing.examples_per_s)} examples/s")
    text = f"{time_source(result)}: {format_seconds(timing.step_s)} a step, {', '.join(rates)}"
    return Line(text, "strong" if result.placement.fits else "plain")


def _range_line(result: Result, predicted: Prediction) -> Line | None:
    low, high = map(format_speed, predicted.worker_steps_per_s_range)
    if result.placement.scenario.workload.mode == "sync" or low == high:
        return None
    return Line(f"By chance alone, a run's rate ranges from {low} to {high} worker-steps/s")


def _speedup_line(result: Result, predicted: Prediction) -> Line | None:
    if (speedup := predicted.speedup_over_one_machine) is None:
        return None
    workers = len(result.placement.scenario.workers)
    verdict = "one machine would be faster" if speedup < 1 else f"{workers:,} would be perfect"
    return Line(f"That is {format_speed(speedup)} times one machine alone; {verdict}")


def _phase_table(result: Result) -> Table:
    rows = []
    names = ("pull", "compute", "push", "wait")
    for name, seconds in zip(names, astuple(result.timing.phases), strict=True):
        share = round(seconds / result.timing.step_s, 9)
        time = format_seconds(seconds if share else 0)
        rows.append(TableRow({"phase": name, "time": time, "share": Bar(f"{share:.0%}", share)}))
    return Table("A worker's step", rows)


def _utilisation_table(result: Result, predicted: Prediction) -> Table:
    busy, cluster = predicted.utilisation, result.placement.scenario.cluster
    limiting = result.timing.bottleneck.device
    others = [task for task in cluster.tasks if task.job != "ps" and any(busy[task.device])]

    def rank(task: Task) -> tuple[bool, float]:
        return task.device != limiting, -round(max(busy[task.device]), 2)

    rows = []
    for tasks, most in ((cluster.ps, _MOST_PS), (others, _MOST_OTHER_TASKS)):
        busiest = sorted(tasks, key=rank)[:most] if len(tasks) > most + 1 else tasks
        major = {task.device for task in busiest}
        for task in tasks:
            shares = zip(("link out", "link in", "CPU"), busy[task.device], strict=True)
            cells = {heading: Bar(f"{share:.0%}", share) for heading, share in shares}
            tone: Tone = "alarm" if task.device == limiting else "plain"
            rows.append(TableRow({"task": task.label, **cells}, tone, task.device not in major))
    return Table("Share of the time in use", rows)


def _causes(predicted: Prediction) -> Table | None:
    if len(predicted.causes) < 2 or round(predicted.causes[0].share, 3) == 0:
        return None
    return listing((shortened(name), f"{share:.1%} of it") for name, share in predicted.causes)


def _counted_load(result: Result, measured: Measurement) -> Table:
    devices = [load.task.device for load in result.placement.server_loads]
    columns = {
        "traffic/step": bars({d: measured.tasks[d].traffic_bytes for d in devices}, format_bytes),
        "busy/step": bars({d: measured.tasks[d].busy_s for d in devices}, format_seconds),
    }
    return load_table("Load, as counted on Ray", result.placement, columns)


def _staleness_line(measured: Measurement) -> Line | None:
    if (staleness := measured.staleness) is None:
        return None
    return Line(f"Gradient staleness: mean {staleness.mean:.1f} updates, most {staleness.max:,}")


def _node_lines(result: Result, measured: Measurement) -> list[Line]:
    """Which node ran what, if there were several."""
    nodes, cluster = measured.nodes, result.placement.scenario.cluster
    if len(nodes) < 2:
        return []
    lines = []
    for node in nodes[:_MOST_NODES]:
        ran = [
            cluster.by_device[d].label for d, task in measured.tasks.items() if task.node == node
        ]
        hidden = len(ran) - _MOST_TASKS_OF_A_NODE
        more = f" and {hidden:,} more" if hidden > 0 else ""
        lines.append(Line(f"{node} ran {', '.join(ran[:_MOST_TASKS_OF_A_NODE])}{more}"))
    if len(nodes) > _MOST_NODES:
        lines.append(Line(f"{len(nodes) - _MOST_NODES:,} more nodes: see `--json`"))
    return lines
