"""The rows of a study: strategies side by side, speed against size, and cost against speed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from matplotlib import colormaps
from matplotlib.colors import to_hex

from simulator.parsing.units import format_money, format_seconds, format_speed
from simulator.report.charts import style
from simulator.report.charts.drawing import Axis, Box, Chart, Point, Stroke, Symbol
from simulator.report.text import shortened
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing
from simulator.studies.trial import Trial, unit_of

_COLOURS = {
    "recommended": style.BLUE,
    "current": style.ORANGE,
    "other": style.GREY,
    "does not fit": style.RED,
}
_AXES = {"ps": "ps tasks", "workers": "workers"}
_MARKS = {
    "recommended": Symbol(style.BLUE, "o", is_outline=True),
    "current": Symbol(style.ORANGE, "s", is_outline=True),
    "knee": Symbol(style.INK, "^", is_outline=True),
    "does not fit": Symbol(style.RED, "x", is_outline=True),
}
"""What sets a point apart."""
_MAX_NAME_CHARACTERS = 28


def strategy_charts(comparison: Comparison) -> list[Chart]:
    rows = sorted(comparison.candidates, key=lambda row: row.slowness)
    if steps_s := {row: row.pace_s for row in rows if row.pace_s}:
        unit = style.time_unit(max(steps_s.values()))
        charts = [_row_bars(comparison, steps_s, "predicted step", unit)]
    else:
        traffic = {row: row.traffic_bytes for row in rows}
        unit = style.byte_unit(max(traffic.values()))
        charts = [_row_bars(comparison, traffic, "busiest ps's traffic", unit)]
    if measured := {row: row.measured.timing.step_s for row in rows if row.measured}:
        unit = style.time_unit(max(measured.values()))
        charts.append(_row_bars(comparison, measured, "step measured on Ray", unit))
    return charts


def architecture_charts(comparison: Comparison) -> list[Chart]:
    names = {
        row: name + " (an estimate)" * (name == "hybrid")
        for name, row in comparison.architectures.items()
    }
    if not (steps_s := {row: row.pace_s for row in names if row.pace_s}):
        return []
    unit = style.time_unit(max(steps_s.values()))
    return [_row_bars(comparison, steps_s, "predicted step", unit, names)]


def _roles(study: Comparison | Sizing, row: Trial) -> list[str]:
    roles = {
        "does not fit": not row.fits,
        "recommended": row is study.recommended,
        "current": row is study.current,
    }
    return [role for role, applies in roles.items() if applies]


def _row_bars(
    comparison: Comparison,
    values: Mapping[Trial, float],
    quantity: str,
    unit: style.Unit,
    names: Mapping[Trial, str] | None = None,
) -> Chart:
    """Each bar's label stands above it, which leaves a phone's whole width to the bars."""
    boxes = []
    for order, (row, value) in enumerate(values.items()):
        # The recommendation is among strategies, and says nothing of architectures.
        roles = [each for each in _roles(comparison, row) if not (names and each == "recommended")]
        name = shortened(names[row] if names else row.label, _MAX_NAME_CHARACTERS)
        text = ", ".join([f"{name}: {unit.spell(value)}", *roles])
        colour, hover = (
            _COLOURS[roles[0] if roles else "other"],
            f"{text}, in {row.pieces:,} pieces",
        )
        boxes.append(Box((0, value / unit.size), (order + 0.6, order + 0.9), colour, hover, text))
    x = Axis(f"{quantity} ({unit.name}); shorter is better")
    y = Axis(limits=(len(boxes), 0), ticks={})
    return Chart("", x, y, {}, boxes, width=style.WIDE, height=28 * len(boxes))


def scaling_charts(sizing: Sizing) -> list[Chart]:
    """Speed against each count that was swept; and with a target, the step time too."""
    rows = sizing.rows
    swept = [axis for axis in _AXES if len({getattr(row, axis) for row in rows}) > 1] or ["ps"]
    if speeds := {row: speed for row in rows if (speed := row.progress_per_s)}:
        panels = [(axis, speeds, f"{unit_of(rows[0])}/s", None) for axis in swept]
    else:
        unit = style.byte_unit(max(row.traffic_bytes for row in rows))
        traffic = {row: row.traffic_bytes / unit.size for row in rows}
        panels = [(a, traffic, f"busiest ps's traffic ({unit.name})", None) for a in swept]
    width = style.NARROW if len(panels) + bool(sizing.target_step_s) > 1 else style.WIDE
    charts = [_lines(sizing, *panel, width) for panel in panels]
    if speeds and (target_s := sizing.target_step_s):
        unit = style.time_unit(max(row.step_s or 0 for row in rows))
        steps = {row: (row.step_s or 0) / unit.size for row in rows}
        target = target_s / unit.size, f"the target, {format_seconds(target_s)}"
        charts.append(_lines(sizing, swept[0], steps, f"step ({unit.name})", target, width))
    return charts


def cost_charts(sizing: Sizing) -> list[Chart]:
    """A point for each size: by what an hour costs, and by what a billion examples do."""
    charts = []
    for title, key in (
        ("An hour", "cost_per_hour"),
        ("A billion examples", "cost_per_billion_examples"),
    ):
        points = {
            row: (
                row.progress_per_s,
                cost,
                f"{row.label}: costs {format_money(cost)}, at "
                f"{format_speed(row.progress_per_s)} {unit_of(row)}/s",
            )
            for row in sizing.rows
            if row.progress_per_s and (cost := getattr(row, key)) is not None
        }
        if points:
            x, subtitle = Axis(f"{unit_of(sizing.shown)}/s"), "lower and further right is better"
            chart = Chart(title, x, Axis("cost"), {}, subtitle=subtitle)
            charts.append(_with_points(chart, sizing, points, "workers"))
    return charts


def _lines(
    sizing: Sizing,
    axis: str,
    values: Mapping[Trial, float],
    quantity: str,
    target: tuple[float, str] | None,
    width: int,
) -> Chart:
    other = "workers" if axis == "ps" else "ps"
    points = {
        row: (getattr(row, axis), value, f"{row.label}: {format_speed(value)} {quantity}")
        for row, value in values.items()
    }
    strokes = []
    for count, colour in _series_colours(sizing, other).items():
        if line := sorted(
            point[:2] for row, point in points.items() if getattr(row, other) == count
        ):
            strokes.append(Stroke([x for x, _ in line], [y for _, y in line], colour))
    counts = sorted({getattr(row, axis) for row in values})
    margin = (counts[-1] - counts[0]) / 16 or 1
    limits = counts[0] - margin, counts[-1] + margin
    x = Axis(_AXES[axis], limits, {count: str(count) for count in counts})
    chart = Chart(f"By {_AXES[axis]}", x, Axis(quantity), {}, strokes=strokes, width=width)
    if target:
        strokes.append(Stroke(limits, [target[0]] * 2, hover=target[1], is_dashed=True))
        chart = replace(chart, title="Against the target", subtitle=f"dashed: {target[1]}")
    knees = [each.knee for each in sizing.series] if axis == "ps" else sizing.worker_knees
    return _with_points(chart, sizing, points, other, knees)


def _series_colours(sizing: Sizing, axis: str) -> dict[int, str]:
    counts = sorted({getattr(row, axis) for row in sizing.rows})
    step = 0.75 / max(len(counts) - 1, 1)
    return {count: to_hex(colormaps["viridis"](0.1 + n * step)) for n, count in enumerate(counts)}


def _with_points(
    chart: Chart,
    sizing: Sizing,
    points: Mapping[Trial, tuple[float, float, str]],
    series: str,
    knees: Sequence[Trial | None] = (),
) -> Chart:
    """A dot for each, coloured by its count of `series`, and an outline if it is set apart."""
    dots = {count: Symbol(each, "o") for count, each in _series_colours(sizing, series).items()}
    drawn = [Point(x, y, dots[getattr(row, series)], text) for row, (x, y, text) in points.items()]
    drawn += [
        Point(x, y, _MARKS[mark], f"{text}, {mark}")
        for row, (x, y, text) in points.items()
        for mark in _roles(sizing, row) + ["knee"] * (row in knees)
    ]
    noun = {"ps": ("ps", "ps"), "workers": ("worker", "workers")}[series]
    legend = {f"{count:,} {noun[count > 1]}": dot for count, dot in dots.items()} | _MARKS
    symbols = {point.symbol for point in drawn}
    return replace(chart, points=drawn, legend={k: v for k, v in legend.items() if v in symbols})
