"""The rows of a comparison, side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import altair as alt

from simulator.parsing.units import format_bytes, format_seconds
from simulator.report.charts import style
from simulator.report.text import shortened
from simulator.studies.comparison import Comparison
from simulator.studies.trial import Trial

_COLOURS = {
    "recommended": style.BLUE,
    "current": style.ORANGE,
    "other": style.GREY,
    "does not fit": style.RED,
}


def strategies_chart(comparison: Comparison) -> style.Chart:
    rows = comparison.rows
    if rows[0].predicted:
        main = _panel(comparison, {row: row.cost for row in rows}, "predicted step")
    else:
        traffic = {row: row.cost for row in rows}
        main = _panel(comparison, traffic, "busiest ps's traffic", style.byte_unit, format_bytes)
    if measured := {row: row.measured.timing.step_s for row in rows if row.measured}:
        return alt.vconcat(main, _panel(comparison, measured, "step measured on Ray"))
    return main


def _role(comparison: Comparison, row: Trial) -> str:
    if not row.fits:
        return "does not fit"
    if row is comparison.recommended:
        return "recommended"
    return "current" if row is comparison.current else "other"


def _panel(
    comparison: Comparison,
    values: Mapping[Trial, float],
    quantity: str,
    unit_for: Callable[[float], tuple[str, float]] = style.time_unit,
    spell: Callable[[float], str] = format_seconds,
) -> style.Chart:
    unit, unit_size = unit_for(max(values.values()))
    data = [
        {
            "row": shortened(row.label),
            "value": value / unit_size,
            "role": _role(comparison, row),
            "text": spell(value) + ("" if row.fits else ", does not fit"),
            style.HOVER: f"{shortened(row.label)}: {spell(value)}, in {row.pieces:,} pieces",
        }
        for row, value in sorted(values.items(), key=lambda item: item[1])
    ]
    roles = [role for role in _COLOURS if any(each["role"] == role for each in data)]
    base = style.marks(data).encode(
        y=alt.Y("row:N", sort=None, title="strategy", axis=alt.Axis(labelLimit=260)),
        x=alt.X("value:Q", title=f"{quantity} ({unit}); shorter is better", stack=None),
    )
    colours = alt.Scale(domain=roles, range=[_COLOURS[role] for role in roles])
    return alt.layer(
        base.mark_bar().encode(color=alt.Color("role:N", scale=colours)),
        base.mark_text(align="left", dx=4, aria=False).encode(text="text:N"),
    ).properties(width=style.FULL_WIDTH - 220, height=alt.Step(22))
