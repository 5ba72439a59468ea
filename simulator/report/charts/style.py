"""What the charts share: colours, units, and the step from Altair to a picture."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import vl_convert

from simulator.parsing.units import format_bytes, format_seconds, parse_bytes, parse_seconds

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
GREY, INK = "#B4BCC4", "#1F2328"
FULL_WIDTH = 720

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.HConcatChart | alt.VConcatChart
HOVER = "hover"
"""The data field that holds a mark's hover text."""

_LABELLED_MARK = re.compile(r'<(path|line) aria-label="([^"]*)"([^>]*)/>')


def marks(rows: Sequence[Mapping[str, Any]]) -> alt.Chart:
    """A chart over rows that each have a HOVER field."""
    return alt.Chart({"values": list(rows)}).encode(description=f"{HOVER}:N")


def byte_unit(peak_bytes: float) -> tuple[str, float]:
    """The unit in which an axis up to this size reads best, and its bytes."""
    unit = format_bytes(peak_bytes).split()[1]
    return unit, parse_bytes(f"1 {unit}")


def time_unit(peak_s: float) -> tuple[str, float]:
    unit = format_seconds(peak_s).split()[1]
    return unit, parse_seconds(f"1 {unit}")


def specification(chart: Chart) -> dict[str, Any]:
    styled = (
        chart.configure(background="white", font="sans-serif", padding=8)
        .configure_view(stroke=None)
        .configure_axis(gridColor="#E8EBEE", labelFontSize=11, titleFontWeight="normal")
        .configure_legend(orient="bottom", labelFontSize=11, labelLimit=330, title=None)
        .configure_title(anchor="start", fontSize=13, subtitleColor="#57606A", offset=10)
    )
    spec: dict[str, Any] = styled.to_dict(validate=False)
    return spec


def to_svg(chart: Chart) -> str:
    """Needs no script: a mark's hover text is its <title>, already escaped as its aria-label."""
    svg = vl_convert.vegalite_to_svg(specification(chart), allowed_base_urls=[])
    return _LABELLED_MARK.sub(r'<\1 aria-label="\2"\3><title>\2</title></\1>', svg)


def to_png(chart: Chart) -> bytes:
    return vl_convert.vegalite_to_png(specification(chart), scale=2, allowed_base_urls=[])
