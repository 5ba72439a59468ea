"""The load on each ps, stacked by variable: traffic and its even share, memory and its limit."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from simulator.advice.diagnosis import heat_of
from simulator.parsing.units import format_bytes, format_count
from simulator.placement.demand import Demands
from simulator.placement.load import TaskLoad
from simulator.placement.placement import Placement
from simulator.placement.shards import Shard
from simulator.report.charts import style
from simulator.report.text import printable, shortened

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY)
_OTHERS = "other variables"
_MOST_SEGMENTS = 1500
_THINNEST_SHARE = 0.012
_MOST_PS_SIDE_BY_SIDE = 16
_HEIGHT = 220

Weigh = Callable[[Shard], float]


def load_chart(placement: Placement, like: Placement | None = None) -> style.Chart:
    """`like` lends its scales and colours, so that two placements can be compared by eye."""
    loads, pair = placement.server_loads, [placement, like or placement]
    workers, demands = len(placement.scenario.workers), Demands(placement.scenario)

    def traffic(shard: Shard) -> float:
        return workers * shard.traffic_bytes

    def needed(shard: Shard) -> float:
        return demands.stored_bytes(shard) + workers * shard.push_bytes

    def peak(weigh: Weigh) -> float:
        return max(sum(map(weigh, load.shards)) for each in pair for load in each.server_loads) or 1

    side_by_side = len(loads) <= _MOST_PS_SIDE_BY_SIDE
    width = (style.FULL_WIDTH - 70) // 2 if side_by_side else style.FULL_WIDTH
    colours = _legend_entries(pair[1], traffic, needed)
    panels = [
        _traffic_panel(_Bars(loads, traffic, peak(traffic), colours, width)),
        _memory_panel(_Bars(loads, needed, peak(needed), colours, width)),
    ]
    return alt.hconcat(*panels) if side_by_side else alt.vconcat(*panels)


def _legend_entries(placement: Placement, traffic: Weigh, needed: Weigh) -> dict[str, str]:
    """The variables that do most to heat the hot ps or to fill memory, and their legend labels."""
    shares: dict[str, float] = defaultdict(float)
    heat = heat_of(placement)
    heating = placement.shards if heat.is_even else heat.load.shards
    for weigh, shards in ((traffic, heating), (needed, placement.shards)):
        total = sum(map(weigh, shards)) or 1
        for shard in shards:
            shares[shard.variable_name] += weigh(shard) / total
    names = heapq.nlargest(len(_COLOURS), shares, key=shares.__getitem__)
    return {name: shortened(name) for name in names}


@dataclass(frozen=True)
class _Bars:
    loads: Sequence[TaskLoad]
    weigh: Weigh
    peak_bytes: float
    legend: dict[str, str]
    width: int

    @property
    def unit_bytes(self) -> float:
        return style.byte_unit(self.peak_bytes)[1]

    @property
    def x(self) -> alt.X:
        labels = [_tick(load) for load in self.loads]
        axis = alt.Axis(labelAngle=0, values=labels[:: -(-len(labels) // 24)], labelOverlap=True)
        return alt.X("task:N", title="ps task", scale=alt.Scale(domain=labels), axis=axis)

    def chart(self, quantity: str, top_bytes: float) -> alt.Chart:
        names = list(dict.fromkeys(self.legend.values()))
        colours = alt.Scale(domain=[*names, _OTHERS], range=[*_COLOURS[: len(names)], style.GREY])
        scale = alt.Scale(domain=[0, top_bytes / self.unit_bytes], nice=True)
        title = f"{quantity} ({style.byte_unit(self.peak_bytes)[0]})"
        outline = 0.6 if len(self.loads) <= 64 else 0
        segments = [segment for load in self.loads for segment in self._segments(load)]
        bars: alt.Chart = (
            style.marks(segments)
            .mark_bar(stroke="white", strokeWidth=outline)
            .encode(
                x=self.x,
                y=alt.Y("bottom:Q", title=title, scale=scale),
                y2="top:Q",
                color=alt.Color("variable:N", scale=colours, legend=alt.Legend(columns=3)),
            )
            .properties(width=self.width, height=_HEIGHT)
        )
        return bars

    def _segments(self, load: TaskLoad) -> Iterator[dict[str, Any]]:
        """Largest first. What would be too thin to see or to point at is drawn as one."""
        shards = sorted(load.shards, key=self.weigh, reverse=True)
        most = max(2, _MOST_SEGMENTS // len(self.loads))
        least_bytes = _THINNEST_SHARE * self.peak_bytes
        parts = [
            (
                printable(shard.name),
                self.legend.get(shard.variable_name, _OTHERS),
                self.weigh(shard),
            )
            for shard in shards[:most]
            if self.weigh(shard) >= least_bytes or len(shards) <= 8
        ]
        if rest := shards[len(parts) :]:
            name = format_count(len(rest), "smaller variable" if parts else "small variable")
            parts.append((name, _OTHERS, sum(map(self.weigh, rest))))
        below_bytes = 0.0
        for name, variable, size_bytes in parts:
            yield {
                "task": _tick(load),
                "variable": variable,
                "bottom": below_bytes / self.unit_bytes,
                "top": (below_bytes := below_bytes + size_bytes) / self.unit_bytes,
                style.HOVER: f"{name}: {format_bytes(size_bytes)} on {load.task.label}",
            }


def _tick(load: TaskLoad) -> str:
    return str(load.task.index) if load.task.job == "ps" else printable(load.task.label)


def _traffic_panel(bars: _Bars) -> style.Chart:
    even_bytes = sum(sum(map(bars.weigh, load.shards)) for load in bars.loads) / len(bars.loads)
    label = f"even share, {format_bytes(even_bytes)}"
    rule = style.marks([{"bottom": even_bytes / bars.unit_bytes, style.HOVER: label}])
    return alt.layer(
        bars.chart("sent and received in a step", bars.peak_bytes),
        rule.mark_rule(color=style.INK, strokeDash=[5, 3], strokeWidth=1.5).encode(y="bottom:Q"),
    ).properties(title=alt.Title("Traffic", subtitle=f"dashed: {label}"))


def _memory_panel(bars: _Bars) -> style.Chart:
    limits = {
        _tick(load): memory_bytes
        for load in bars.loads
        if (memory_bytes := load.task.hardware.memory_bytes)
    }
    # A limit far above the need would flatten the bars, so it is stated and not drawn.
    drawn = {task: limit for task, limit in limits.items() if limit <= 4 * bars.peak_bytes}
    sizes = sorted(set(limits.values()))
    stated = " to ".join(dict.fromkeys(map(format_bytes, sizes[:1] + sizes[-1:])))
    subtitle = (
        f"solid: memory limit, {stated}" if drawn else f"memory limit, {stated}, is far above"
    )
    rows = [
        {
            "task": task,
            "bottom": limit / bars.unit_bytes,
            style.HOVER: f"memory limit, {format_bytes(limit)}",
        }
        for task, limit in drawn.items()
    ]
    ticks = style.marks(rows).mark_tick(
        color=style.INK, opacity=1, thickness=2.5, size=bars.width / len(bars.loads)
    )
    return alt.layer(
        bars.chart("weights, slots and gradients", max([bars.peak_bytes, *drawn.values()])),
        ticks.encode(x=bars.x, y="bottom:Q"),
    ).properties(title=alt.Title("Memory", subtitle=subtitle if limits else "no limit declared"))
