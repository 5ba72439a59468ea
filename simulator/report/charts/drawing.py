"""A chart as plain data, and the step from it to a picture.

Matplotlib draws it. Renderers that embed V8 reserve 64 GiB of address space, and abort the
process under `ulimit -v`.
"""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from simulator.report.charts.style import INK, NARROW

_THEME: Any = {
    "font.size": 11,
    "text.color": INK,
    "text.parse_math": False,  # names can have dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "placesim",
    "axes.axisbelow": True,
    "axes.edgecolor": "#8C959F",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "grid.color": "#E8EBEE",
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1,
}
_LINE_PX, _CHARACTER_PX, _Y_AXIS_PX = 15, 7, 70
_MAX_KEY_CHARACTERS = 42
_HOVER = re.compile(r'<a xlink:href="#(\d+)"[^>]*>')
_NOT_INLINE = re.compile(
    r"^.*?(?=<svg)|<style.*?</style>|<metadata.*?</metadata>| id=\"\w+_\d+\"", re.S
)


class Box(NamedTuple):
    x: tuple[float, float]
    y: tuple[float, float]
    colour: str
    hover: str
    label: str = ""
    """Written above it."""


class Stroke(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    colour: str = INK
    hover: str = ""
    is_dashed: bool = False


class Symbol(NamedTuple):
    colour: str
    shape: str = "s"
    """A Matplotlib marker."""
    is_outline: bool = False


class Point(NamedTuple):
    x: float
    y: float
    symbol: Symbol
    hover: str


class Axis(NamedTuple):
    title: str = ""
    limits: tuple[float, float] | None = None
    """By default, from 0 to the largest value."""
    ticks: Mapping[float, str] | None = None
    """The most important first: on the x axis, one that would collide is left out."""
    is_rotated: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    legend: Mapping[str, Symbol]
    boxes: Sequence[Box] = ()
    strokes: Sequence[Stroke] = ()
    points: Sequence[Point] = ()
    subtitle: str = ""
    width: int = NARROW
    height: int = 220
    """Of the plot alone, in pixels."""


def to_svg(chart: Chart) -> str:
    """For a page. It needs no script: a mark's hover text is its <title>."""
    text = io.StringIO()
    with picture([chart]) as figure:
        figure.savefig(text, format="svg")
    marks: list[Box | Stroke | Point] = [*chart.boxes, *chart.strokes, *chart.points]
    svg = _NOT_INLINE.sub("", text.getvalue()).replace('pt"', '"', 2).replace("</a>", "</g>")
    return _HOVER.sub(lambda link: f"<g><title>{escape(marks[int(link[1])].hover)}</title>", svg)


@contextmanager
def picture(charts: Sequence[Chart]) -> Iterator[Figure]:
    """The charts side by side, at a point for each pixel. Save it inside the block."""
    with matplotlib.style.context(["default", _THEME]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        size = sum(chart.width for chart in charts) / 72, max(map(_whole_height, charts)) / 72
        figure = Figure(size, dpi=72, layout="constrained")
        panels = figure.subfigures(1, len(charts), squeeze=False)[0]
        for panel, chart in zip(panels, charts, strict=True):
            _draw(panel, chart)
        yield figure


def _legend_columns(chart: Chart) -> int:
    longest = max(map(len, chart.legend), default=0)
    return max(chart.width // (min(longest, _MAX_KEY_CHARACTERS) * _CHARACTER_PX + 45), 1)


def _whole_height(chart: Chart) -> int:
    legend_lines = -(-len(chart.legend) // _legend_columns(chart))
    lines = 3 + bool(chart.title) + bool(chart.subtitle) + legend_lines + 2 * chart.x.is_rotated
    return chart.height + lines * _LINE_PX


def _draw(panel: SubFigure, chart: Chart) -> None:
    axes = panel.subplots()
    _draw_marks(axes, chart)
    axes.set(xlabel=chart.x.title, ylabel=chart.y.title)
    axes.set_xlim(chart.x.limits or (0, axes.dataLim.xmax * 1.08 or 1))
    axes.set_ylim(chart.y.limits or (0, axes.dataLim.ymax * 1.08 or 1))
    if chart.x.ticks is None:
        axes.locator_params(axis="x", nbins=chart.width // 80)
    else:
        ticks = _ticks_with_room(chart, axes.get_xlim())
        axes.set_xticks(list(ticks), ticks.values(), rotation=90 * chart.x.is_rotated)
    if chart.y.ticks is not None:
        axes.set_yticks(list(chart.y.ticks), chart.y.ticks.values())
    axes.grid(axis="y" if chart.y.ticks is None else "x")
    if chart.title:
        panel.suptitle(chart.title, x=0.02, ha="left", size=13, weight="bold")
    if chart.subtitle:
        axes.set_title(chart.subtitle, loc="right", size=11, color="#57606A")
    if chart.legend:
        keys = [_dot([], [], symbol, 8) for symbol in chart.legend.values()]
        columns = _legend_columns(chart)
        panel.legend(keys, chart.legend, loc="outside lower left", ncols=columns, fontsize=10.5)


def _draw_marks(axes: Axes, chart: Chart) -> None:
    """Each links to its number, which `to_svg` turns into its hover text."""
    links = (f"#{n}" for n in range(len(chart.boxes) + len(chart.strokes) + len(chart.points)))
    boxes = PolyCollection(
        [[(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])] for x, y, *_ in chart.boxes],
        facecolors=[box.colour for box in chart.boxes],
        edgecolors="white",
        linewidths=0.5 if chart.y.ticks is None and len(chart.x.ticks or ()) <= 32 else 0,
        urls=[next(links) for _ in chart.boxes],
    )
    axes.add_collection(boxes)
    for box in chart.boxes:
        if box.label:
            axes.text(box.x[0], box.y[0] - 0.12, f" {box.label}", in_layout=False)
    for x, y, colour, hover, is_dashed in chart.strokes:
        link = next(links)
        axes.plot(x, y, "--" if is_dashed else "-", color=colour, url=link if hover else None)
    for point in chart.points:
        dot = _dot([point.x], [point.y], point.symbol, 15 if point.symbol.is_outline else 6)
        dot.set(url=next(links), clip_on=False, in_layout=False)
        axes.add_line(dot)


def _dot(x: list[float], y: list[float], symbol: Symbol, size: int) -> Line2D:
    fill = "none" if symbol.is_outline else symbol.colour
    style: dict[str, Any] = {"markerfacecolor": fill, "markeredgewidth": 1.5, "markersize": size}
    return Line2D(x, y, linestyle="", marker=symbol.shape, color=symbol.colour, **style)


def _ticks_with_room(chart: Chart, limits: tuple[float, float]) -> dict[float, str]:
    px_per_unit = (chart.width - _Y_AXIS_PX) / (limits[1] - limits[0])
    ticks, kept = chart.x.ticks or {}, dict[float, str]()
    longest = max(map(len, ticks.values()), default=0)
    room_px = _LINE_PX if chart.x.is_rotated else longest * _CHARACTER_PX + 6
    for at, label in ticks.items():
        if all(abs(at - other) * px_per_unit >= room_px for other in kept):
            kept[at] = label
    return kept
