"""What each task does during one counted step."""

from __future__ import annotations

from collections import defaultdict

from simulator.engines.result import Result, Span
from simulator.parsing.units import format_seconds
from simulator.report.charts import style
from simulator.report.charts.drawing import Axis, Box, Chart, Symbol
from simulator.report.text import printable, shortened
from simulator.report.trace import in_lanes

_COLOURS = {
    "pull": style.BLUE,
    "compute": style.GREEN,
    "push": style.ORANGE,
    "wait": style.GREY,
    "update": style.PINK,
}
_MAX_TASKS_OF_A_JOB = 12
_MAX_SPANS_OF_A_TASK = 200
_MAX_LABEL_CHARACTERS = 14


def timeline_chart(result: Result) -> Chart:
    spans, step = _spans_of_one_step(result)
    tasks = [task for task in result.placement.scenario.cluster.tasks if task.device in spans]
    hot = result.load_table.hot
    named = {result.timing.bottleneck.device, hot and hot.device}
    shown = [
        task
        for job in dict.fromkeys(task.job for task in tasks)
        for place, task in enumerate(each for each in tasks if each.job == job)
        if place < _MAX_TASKS_OF_A_JOB or task.device in named
    ]
    zero_s = min(span.start_s for each in spans.values() for span in each)
    unit, unit_s, _ = style.time_unit(result.timing.step_s)
    boxes = []
    for row, task in enumerate(shown):
        lanes = list(in_lanes(spans[task.device][:_MAX_SPANS_OF_A_TASK]))
        height = 0.8 / (1 + max(lane for lane, _ in lanes))
        for lane, span in lanes:
            x = (span.start_s - zero_s) / unit_s, (span.end_s - zero_s) / unit_s
            top = row - 0.4 + lane * height
            took = format_seconds(span.end_s - span.start_s)
            hover = f"{printable(task.label)}: {span.phase}, {took}"
            boxes.append(Box(x, (top, top + height), _COLOURS[span.phase], hover))
    labels = {float(n): shortened(t.label, _MAX_LABEL_CHARACTERS) for n, t in enumerate(shown)}
    drawn = {box.colour for box in boxes}
    return Chart(
        f"Step {step + 1}",
        Axis(f"time since the step began ({unit})"),
        Axis(limits=(len(shown) - 0.5, -0.5), ticks=labels),
        {phase: Symbol(colour) for phase, colour in _COLOURS.items() if colour in drawn},
        boxes,
        subtitle=f"{len(shown)} of {len(tasks):,} tasks" if len(shown) < len(tasks) else "",
        width=style.WIDE,
        height=22 * len(shown),
    )


def _spans_of_one_step(result: Result) -> tuple[dict[str, list[Span]], int]:
    """By device: the first counted step that the timeline has, or else its last."""
    steps = {span.step for span in result.timeline}
    warmup = result.placement.scenario.workload.warmup
    step = min((each for each in steps if each >= warmup), default=max(steps))
    spans = defaultdict(list)
    for span in result.timeline:
        if span.step == step:
            spans[span.device].append(span)
    return spans, step
