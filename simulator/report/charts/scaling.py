"""Throughput against the number of ps and of workers, with the knee marked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import altair as alt

from simulator.parsing.units import format_bytes, format_seconds
from simulator.report.charts import style
from simulator.studies.sizing import Sizing
from simulator.studies.trial import Trial

_AXES = {"ps": "ps tasks", "workers": "workers"}


def scaling_chart(sizing: Sizing) -> style.Chart:
    """A panel for each count that was swept."""
    swept = [axis for axis in _AXES if len({getattr(row, axis) for row in sizing.rows}) > 1]
    knees = {
        "ps": [series.knee for series in sizing.series if series.knee],
        "workers": sizing.worker_knees,
    }
    width = (style.FULL_WIDTH - 70) // 2 if len(swept) == 2 else style.FULL_WIDTH - 120
    panels = [_panel(sizing.rows, axis, knees[axis], width) for axis in swept or ["ps"]]
    return alt.hconcat(*panels, resolve={"scale": {"color": "independent"}})


def _panel(rows: Sequence[Trial], axis: str, knees: Sequence[Trial], width: int) -> style.Chart:
    other = "workers" if axis == "ps" else "ps"
    title, points = _points(rows)
    counts = sorted({getattr(row, axis) for row in rows})
    ticks = alt.Axis(values=counts, format="d", labelOverlap=True)
    position: dict[str, Any] = {
        "x": alt.X(f"{axis}:Q", title=_AXES[axis], axis=ticks, scale=alt.Scale(nice=False)),
        "y": alt.Y("value:Q", title=title),
    }
    colour = alt.Color(
        f"{other}:O",
        scale=alt.Scale(scheme=alt.SchemeParams("viridis", extent=[0.1, 0.85])),
        legend=alt.Legend(title=_AXES[other], columns=8, symbolLimit=32),
    )
    every = style.marks(list(points.values())).encode(**position, color=colour)
    too_small = style.marks([points[row] for row in rows if not row.fits]).encode(**position)
    at_knee = style.marks([points[row] for row in knees]).encode(**position)
    legend = ["ring: the knee, past which more stops helping" if knees else "no knee in this range"]
    legend += ["cross: does not fit in memory"] * (not all(row.fits for row in rows))
    return alt.layer(
        every.mark_line(aria=False),
        every.mark_point(filled=True, opacity=1, size=45),
        too_small.mark_point(
            shape="cross", angle=45, filled=True, color=style.RED, size=110, opacity=1
        ),
        at_knee.mark_point(color=style.INK, size=260, strokeWidth=1.5, opacity=1),
    ).properties(width=width, height=240, title=alt.Title(f"By {_AXES[axis]}", subtitle=legend))


def _points(rows: Sequence[Trial]) -> tuple[str, dict[Trial, dict[str, Any]]]:
    """The y axis's title, and each row's point."""
    unit, unit_bytes = style.byte_unit(max(row.traffic_bytes for row in rows))
    title, points = f"busiest ps's traffic in a step ({unit})", {}
    for row in rows:
        value, text = row.traffic_bytes / unit_bytes, format_bytes(row.traffic_bytes)
        if row.predicted:
            timing = row.predicted.timing
            title = f"throughput ({'examples' if timing.examples_per_s else 'worker-steps'}/s)"
            value = timing.examples_per_s or timing.worker_steps_per_s
            text = f"{value:,.1f} a second, {format_seconds(timing.step_s)} a step"
        hover = f"{row.label}: {text}{'' if row.fits else ', does not fit'}"
        points[row] = {"ps": row.ps, "workers": row.workers, "value": value, style.HOVER: hover}
    return title, points
