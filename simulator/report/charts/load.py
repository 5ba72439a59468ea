"""The load on each ps, stacked by variable: the quantity that "hot" is judged by, and memory."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from simulator.advice.diagnosis import load_shares, uplinks
from simulator.cluster.cluster import Task
from simulator.engines.result import Result
from simulator.parsing.units import format_bytes, format_count
from simulator.placement.placement import Placement
from simulator.report.charts import style
from simulator.report.charts.drawing import Axis, Box, Chart, Stroke, Symbol
from simulator.report.records import placement_of
from simulator.report.text import distinct_labels, printable, shortened
from simulator.step.load import LoadTable

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY)
_OTHERS, _TEMPORARIES = "other variables", "temporaries"
_LIMITS = {"link": "link", "uplink": "uplink", "cores": "CPU"}
_MAX_SEGMENTS = 1500
_MAX_OTHER_BARS = 8
_THINNEST_SHARE = 0.012
_MAX_NARROW_BARS = 16
_MAX_TICK_CHARACTERS = 14


class _Stack(NamedTuple):
    """The bar of one task, or of one rack's uplink."""

    label: str
    task: Task | None
    total: float
    by_variable: Mapping[str, float]
    note: str = ""
    temporaries: float = 0


class _Palette(NamedTuple):
    labels: Mapping[str, str]
    """By variable."""
    colours: Mapping[str, str]
    """By label."""


def load_charts(*answers: Placement | Result) -> list[list[Chart]]:
    """Two charts for each placement. All share their scales and colours, to be compared by eye.

    Memory comes first if that is what is wrong.
    """
    loads, memories = zip(*map(_stacks, answers), strict=True)
    palette = _palette(answers[0].load_table.hot, loads[0], memories[0])
    most_load, most_memory = (
        max(stack.total for stacks in each for stack in stacks) or 1 for each in (loads, memories)
    )
    pairs = []
    for answer, load, memory in zip(answers, loads, memories, strict=True):
        pair = [
            _load_chart(answer.load_table, load, most_load, palette),
            _memory_chart(memory, most_memory, palette),
        ]
        pairs.append(pair if placement_of(answers[0]).fits else pair[::-1])
    return pairs


def _stacks(answer: Placement | Result) -> tuple[list[_Stack], list[_Stack]]:
    """Load, then memory. Of many workers that hold variables, only the most loaded are drawn."""
    placement = placement_of(answer)
    table, tasks = answer.load_table, placement.loads
    ps_count, usages = len(placement.ps_loads), table.step.usages

    def drawn(indices: Sequence[int], rank: Callable[[int], Any]) -> list[int]:
        most = 1 if indices[0] < ps_count else _MAX_OTHER_BARS
        others = heapq.nlargest(most, [n for n in indices if n >= ps_count], key=rank)
        return [n for n in indices if n < ps_count] + sorted(others)

    def by_variable(shares: Mapping[int, float], total: float) -> dict[str, float]:
        parts = defaultdict[str, float](float)
        for shard, share in shares.items():
            parts[placement.shards[shard].variable_name] += share * total
        return parts

    loads, memories = [], []
    for index in drawn(table.holders, table.amount):
        total = table.amount(index)
        parts = by_variable(load_shares(table, index), total)
        limit = _LIMITS[table.limit_of(index).resource.kind] if table.unit == "seconds" else ""
        loads.append(_Stack(tasks[index].task.label, tasks[index].task, total, parts, limit))
    racks = uplinks(table) if table.unit == "seconds" else []
    for uplink in heapq.nlargest(_MAX_OTHER_BARS, racks, key=lambda each: each.busy_s):
        parts = by_variable(table.parts(uplink.resource), uplink.busy_s)
        loads.append(_Stack(f"rack {uplink.resource.name}", None, uplink.busy_s, parts, "uplink"))
    holding = [n for n, load in enumerate(tasks) if load.shards or n in table.holders]
    for index in drawn(holding, lambda n: (tasks[n].excess_bytes, tasks[n].peak_bytes)):
        load, parts = tasks[index], defaultdict[str, float](float)
        for held in load.shards:
            parts[held.variable_name] += usages.memory(held).needed_bytes
        extra_bytes = load.peak_bytes - load.needed_bytes
        memories.append(
            _Stack(load.task.label, load.task, load.peak_bytes, parts, temporaries=extra_bytes)
        )
    return loads, memories


def _palette(hot: Task | None, loads: list[_Stack], memories: list[_Stack]) -> _Palette:
    """For the variables that do most to load the hot ps, or to fill memory."""
    shares: dict[str, float] = defaultdict(float)
    for stacks in ([each for each in loads if hot and each.task == hot] or loads, memories):
        total = sum(stack.total for stack in stacks) or 1
        for stack in stacks:
            for name, amount in stack.by_variable.items():
                shares[name] += amount / total
    names = heapq.nlargest(len(_COLOURS), shares, key=shares.__getitem__)
    labels = distinct_labels(names, taken=(_OTHERS, _TEMPORARIES))
    colours = {labels[name]: colour for name, colour in zip(names, _COLOURS, strict=False)}
    return _Palette(labels, colours | {_OTHERS: style.GREY, _TEMPORARIES: style.DARK_GREY})


def _load_chart(table: LoadTable, stacks: list[_Stack], top: float, palette: _Palette) -> Chart:
    if table.unit == "seconds":
        limits = " or ".join(sorted({stack.note for stack in stacks if stack.total}, reverse=True))
        unit, title, quantity = style.time_unit(top), "Busy time", f"{limits} busy in a step"
    else:
        unit, title, quantity = style.byte_unit(top), "Traffic", "sent and received in a step"
    mean = sum(map(table.amount, table.holders)) / len(table.holders)
    label = f"the mean, {unit.spell(mean)}"
    chart = _bars(title, stacks, quantity, unit, top, palette)
    rule = Stroke(chart.x.limits or (), [mean / unit.size] * 2, hover=label, is_dashed=True)
    return replace(chart, subtitle=f"dashed: {label}", strokes=[rule])


def _memory_chart(stacks: list[_Stack], top: float, palette: _Palette) -> Chart:
    unit = style.byte_unit(top)
    limits = {s.task: s.task.usable_bytes for s in stacks if s.task and s.task.usable_bytes}
    what = "memory limit"
    if any(task.hardware.reserved_bytes for task in limits):
        what = "memory less reserved"
    # A limit far above the need would flatten the bars, so it is stated and not drawn.
    drawn = {task: limit for task, limit in limits.items() if limit <= 4 * top}
    sizes = sorted(limits.values())
    stated = f"{what}, " + " to ".join(dict.fromkeys(map(format_bytes, sizes[:1] + sizes[-1:])))
    subtitle = f"solid: {stated}" if drawn else f"{stated}, is far above"
    strokes = [
        Stroke(span, [limit / unit.size] * 2, hover=f"{what}, {format_bytes(limit)}")
        for stack, span in zip(stacks, _spans(stacks), strict=True)
        if stack.task and (limit := drawn.get(stack.task))
    ]
    top = max([top, *drawn.values()])
    chart = _bars("Peak memory", stacks, "weights, slots and gradients", unit, top, palette)
    return replace(chart, subtitle=subtitle if limits else "no limit declared", strokes=strokes)


def _spans(stacks: Sequence[_Stack]) -> list[tuple[float, float]]:
    """Beside many ps, any other bar is wider, to leave room for its label."""
    wider = max(len(stacks) / 12, 1)
    widths = [1 if stack.task and stack.task.job == "ps" else wider for stack in stacks]
    return list(pairwise(accumulate(widths, initial=0)))


def _x(stacks: Sequence[_Stack]) -> Axis:
    """The tallest bar is always labelled. If all are of one job, a label is a bare index."""
    jobs = {stack.task and stack.task.job for stack in stacks}
    job = jobs.pop() if len(jobs) == 1 else None
    spans, totals = _spans(stacks), [stack.total for stack in stacks]
    tallest = totals.index(max(totals))

    def rank(index: int) -> tuple[bool, float, int]:
        """`index & -index` puts 32 before 16 and 48, so that what is left is evenly spaced."""
        left, right = spans[index]
        return index == tallest, round(right - left, 3), index & -index or len(stacks)

    ticks = {
        sum(spans[n]) / 2: stacks[n].label.rpartition(" ")[2]
        if job
        else shortened(stacks[n].label, _MAX_TICK_CHARACTERS)
        for n in sorted(range(len(stacks)), key=rank, reverse=True)
    }
    return Axis(shortened(job or ""), (0, spans[-1][1]), ticks, is_rotated=not job)


def _bars(
    title: str, stacks: list[_Stack], quantity: str, unit: style.Unit, top: float, palette: _Palette
) -> Chart:
    boxes = []
    for stack, (left, right) in zip(stacks, _spans(stacks), strict=True):
        below, gap = 0.0, (right - left) / 14
        where = printable(stack.label) + (f"'s {stack.note}" if stack.note else "")
        for name, label, amount in _segments(stack, top, _MAX_SEGMENTS // len(stacks), palette):
            y = below / unit.size, (below := below + amount) / unit.size
            hover = f"{name}: {unit.spell(amount)} on {where}"
            boxes.append(Box((left + gap, right - gap), y, palette.colours[label], hover))
    drawn = {box.colour for box in boxes}
    return Chart(
        title,
        _x(stacks),
        Axis(f"{quantity} ({unit.name})", (0, 1.05 * top / unit.size)),
        {label: Symbol(colour) for label, colour in palette.colours.items() if colour in drawn},
        boxes,
        width=style.NARROW if len(stacks) <= _MAX_NARROW_BARS else style.WIDE,
    )


def _segments(
    stack: _Stack, top: float, most: int, palette: _Palette
) -> Iterator[tuple[str, str, float]]:
    """Each with its name and its legend label. What is too thin to see is drawn as one."""
    amounts = stack.by_variable
    thick = [name for name in amounts if amounts[name] >= _THINNEST_SHARE * top]
    names = sorted(thick, key=lambda name: (name not in palette.labels, -amounts[name]))
    names = names[: max(most, len(_COLOURS))]
    for name in names:
        yield printable(name), palette.labels.get(name, _OTHERS), amounts[name]
    rest = stack.total - stack.temporaries - sum(amounts[name] for name in names)
    if count := len(amounts) - len(names):
        yield format_count(count, "smaller variable" if names else "small variable"), _OTHERS, rest
    if stack.temporaries:
        yield "an update's or an initializer's temporaries", _TEMPORARIES, stack.temporaries
