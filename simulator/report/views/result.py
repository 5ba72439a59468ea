"""The views of a prediction and of a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, replace

from simulator.advice.diagnosis import diagnosis, other_limit, uplinks, uses_ps
from simulator.engines.actors.measurement import Measurement
from simulator.engines.flow.prediction import Prediction
from simulator.engines.job import WholeJob
from simulator.engines.result import Result
from simulator.findings.headlines import HotPs
from simulator.parsing.units import (
    format_bytes,
    format_count,
    format_money,
    format_seconds,
    format_speed,
)
from simulator.report.text import distinct_labels, rounded, scenario_summary, settings_summary
from simulator.report.view import Bar, Line, Table, TableRow, Tone, View
from simulator.report.views.placement import (
    bars,
    expected_load,
    holder_loads,
    hot_variables,
    imbalance_line,
    listing,
    memory_line,
    minor_tasks,
    pipeline_line,
    task_table,
)
from simulator.studies.one_machine import one_machine_is
from simulator.studies.trial import pace_s

_MAX_RACKS = 4
_PUSHES = {"ps": "push", "all_reduce": "all-reduce", "hybrid": "push and all-reduce"}
_MAX_NODES = 4
_MAX_TASKS_OF_A_NODE = 6


def result_view(result: Result) -> View:
    placement = result.placement
    view = View(
        scenario_summary(placement.scenario),
        settings_summary(placement),
        [diagnosis(result).message],
        warnings=result.warnings,
        assumptions=result.assumptions,
    )
    if isinstance(result.details, Prediction):
        return _with_prediction(view, result, result.details)
    assert isinstance(result.details, Measurement)
    return _with_measurement(view, result, result.details)


def _with_prediction(view: View, result: Result, predicted: Prediction) -> View:
    """Of a plan that does not fit, the memory comes first and the speed is an aside."""
    placement = result.placement
    speed = [_speed_line(result), _range_line(result, predicted), _speedup_line(result, predicted)]
    memory, load = memory_line(placement), expected_load(placement, result.load_table)
    times = [_phase_table(result), _utilisation_table(result, predicted)]
    job = job_lines(result.job)
    if not placement.fits:
        return replace(view, sections=[[memory, *speed, *job[:1]], [load]], appendix=times)
    heat, bottleneck = diagnosis(result), result.timing.bottleneck
    if isinstance(heat, HotPs) and (heat.device, heat.variable) == (
        bottleneck.device,
        bottleneck.variable,
    ):
        heat = replace(heat, heaviest=None)  # the bottleneck names it
    limit = filter(None, [other_limit(result), bottleneck])
    return replace(
        view,
        headline=[heat.message, " ".join(finding.message for finding in limit)],
        evidence=_causes(predicted),
        sections=[[*speed, _cost_line(result), memory], job, *([table] for table in times)],
        appendix=[load],
    )


def _with_measurement(view: View, result: Result, measured: Measurement) -> View:
    placement, table = result.placement, result.load_table
    if placement.fits and table.hot and table.unit == "seconds":
        view = replace(view, headline=[f"On the declared hardware, {view.headline[0]}"])
    threads = measured.input_threads
    mapped = f"; maps ran on {format_count(threads, 'thread')}" if threads else ""
    lines = [
        imbalance_line(result),
        memory_line(placement),
        _speed_line(result),
        Line(result.timing.bottleneck.message),
        _staleness_line(measured),
        pipeline_line(placement, mapped),
        *_node_lines(result, measured),
    ]
    return replace(
        view,
        evidence=hot_variables(placement),
        sections=[[_counted_load(result, measured)], lines],
        appendix=[_phase_table(result)],
    )


def time_source(result: Result) -> str:
    if not isinstance(result.details, Measurement):
        return "Predicted"
    if result.details.clock_factor:  # its times are of the declared links, at any scale
        return "Measured, paced"
    scale = result.details.scale
    return f"Measured at scale {scale:g}" if scale < 1 else "Measured"


def _figure(result: Result, value: float) -> float:
    """A prediction is given to no more digits than its range supports."""
    if not isinstance(result.details, Prediction):
        return value
    low, high = result.details.worker_steps_per_s_range
    return rounded(value, (high - low) / (high + low))


def _speed_line(result: Result) -> Line:
    timing = result.timing
    rates = {"worker-steps": timing.worker_steps_per_s, "examples": timing.examples_per_s}
    step_s = pace_s(result) if isinstance(result.details, Prediction) else timing.step_s
    uneven = "" if step_s == timing.step_s else " on average (workers differ in speed)"
    parts = [f"{format_seconds(_figure(result, step_s))} a step{uneven}"]
    parts += [f"{format_speed(_figure(result, r))} {unit}/s" for unit, r in rates.items() if r]
    tone: Tone = "strong" if result.placement.fits else "plain"
    return Line(f"{time_source(result)}: {', '.join(parts)}", tone)


def _range_line(result: Result, predicted: Prediction) -> Line | None:
    low, high = (format_speed(_figure(result, end)) for end in predicted.worker_steps_per_s_range)
    return None if low == high else Line(f"Likely range: {low} to {high} worker-steps/s")


def _speedup_line(result: Result, predicted: Prediction) -> Line | None:
    if (speedup := predicted.speedup_over_one_machine) is None:
        return None
    workers = len(result.placement.scenario.workers)
    verdict = {
        "faster": "one machine would be faster",
        "close": "one machine may be as fast",
        "slower": f"the ideal is {workers:,} times",
    }[one_machine_is(result)]
    times = format_speed(_figure(result, speedup))
    return Line(f"That is {times} times as fast as one machine alone; {verdict}")


def _cost_line(result: Result) -> Line | None:
    if (hourly := result.placement.scenario.cost_per_hour) is None:
        return None
    return Line(f"The cluster costs {format_money(hourly)} an hour")


def job_lines(job: WholeJob | None) -> list[Line]:
    if not job:
        return []
    first, *rest = (finding.message for finding in job.findings)
    return [Line(first, "strong" if job.duration_s else "alarm"), *map(Line, rest)]


def _phase_table(result: Result) -> Table:
    rows = []
    push = _PUSHES[result.placement.scenario.workload.architecture]
    names = ("pull", "compute", push, "wait")
    for name, seconds in zip(names, astuple(result.timing.phases), strict=True):
        share = round(seconds / result.timing.step_s, 9)
        time = format_seconds(_figure(result, seconds) if share else 0)
        rows.append(TableRow({"phase": name, "time": time, "share": Bar(f"{share:.0%}", share)}))
    is_uneven = isinstance(result.details, Prediction) and pace_s(result) != result.timing.step_s
    notes = ["This is the mean over workers, not weighted by their steps."] * is_uneven
    return Table("A worker's step", rows, notes=notes)


def _utilisation_table(result: Result, predicted: Prediction) -> Table:
    placement, busy, bottleneck = result.placement, predicted.utilisation, result.timing.bottleneck
    tasks = [
        task
        for task in placement.scenario.cluster.tasks
        if any(busy[task.device]) or (task.job == "ps" and uses_ps(placement))
    ]
    minor = minor_tasks(
        tasks, lambda task: (task.device != bottleneck.device, -round(max(busy[task.device]), 2))
    )

    def row(label: str, shares: Sequence[float], limits: bool, is_minor: bool) -> TableRow:
        headed = zip(("link out", "link in", "CPU"), shares, strict=False)
        cells = {heading: Bar(f"{share:.0%}", share) for heading, share in headed}
        return TableRow({"": label, **cells}, "alarm" if limits else "plain", is_minor)

    rows = [
        row(task.label, busy[task.device], task.device == bottleneck.device, task.device in minor)
        for task in tasks
    ]
    steps_per_s = result.timing.worker_steps_per_s / len(placement.scenario.workers)
    racks = sorted(uplinks(result.load_table), key=lambda load: -load.busy_s)
    for place, load in enumerate(racks):
        shares = [min(busy_s * steps_per_s, 1) for busy_s in (load.send_s, load.receive_s)]
        limits = place == 0 and bottleneck.code == "uplink"
        rows.append(row(f"rack {load.resource.name}", shares, limits, place >= _MAX_RACKS))
    return Table("Share of the time in use", rows)


def _causes(predicted: Prediction) -> Table | None:
    if len(predicted.causes) < 2 or round(predicted.causes[0].share, 3) == 0:
        return None
    labels = distinct_labels(name for name, _ in predicted.causes)
    return listing((labels[name], f"{share:.1%} of it") for name, share in predicted.causes)


def _counted_load(result: Result, measured: Measurement) -> Table:
    devices = [load.task.device for load in holder_loads(result.placement)]
    columns = {
        "traffic/step": bars({d: measured.tasks[d].traffic_bytes for d in devices}, format_bytes),
        "busy/step": bars({d: measured.tasks[d].busy_s for d in devices}, format_seconds),
    }
    return task_table("Load, as counted on Ray", result.placement, result.load_table.hot, columns)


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
    for node in nodes[:_MAX_NODES]:
        ran = [
            cluster.by_device[d].label for d, task in measured.tasks.items() if task.node == node
        ]
        hidden = len(ran) - _MAX_TASKS_OF_A_NODE
        more = f" and {hidden:,} more" if hidden > 0 else ""
        lines.append(Line(f"{node} ran {', '.join(ran[:_MAX_TASKS_OF_A_NODE])}{more}"))
    if len(nodes) > _MAX_NODES:
        lines.append(Line(f"{len(nodes) - _MAX_NODES:,} more nodes: see `--json`"))
    return lines
