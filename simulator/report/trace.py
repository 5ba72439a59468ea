"""A result's timeline in the Chrome trace format, which Perfetto opens."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from simulator.engines.result import Result, Span

_ROUNDING_S = 1e-9


def in_lanes(spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    """One task's spans, each in the first lane that is free: in a lane, none may overlap."""
    free_at_s: list[float] = []
    for span in sorted(spans, key=lambda each: (each.start_s, each.end_s)):
        free = (lane for lane, at_s in enumerate(free_at_s) if at_s <= span.start_s + _ROUNDING_S)
        lane = next(free, len(free_at_s))
        free_at_s[lane : lane + 1] = [span.end_s]
        yield lane, span


def trace_json(result: Result) -> str:
    """A process for each task, and a thread for each of its lanes."""
    spans = defaultdict(list)
    for span in result.timeline:
        spans[span.device].append(span)
    events = []
    for pid, task in enumerate(result.placement.scenario.cluster.tasks, 1):
        if task.device in spans:
            events += _task_events(pid, task.device, spans[task.device])
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"})


def _task_events(pid: int, device: str, spans: list[Span]) -> list[dict[str, Any]]:
    about = {"ph": "M", "pid": pid, "tid": 0, "ts": 0}
    events = [
        about | {"name": "process_name", "args": {"name": device}},
        about | {"name": "process_sort_index", "args": {"sort_index": pid}},
    ]
    for lane, span in in_lanes(spans):
        # Whole microseconds, so that rounding cannot make neighbours overlap.
        start_us, end_us = round(span.start_s * 1e6), round(span.end_s * 1e6)
        where = {"ph": "X", "pid": pid, "tid": lane + 1, "ts": start_us, "dur": end_us - start_us}
        events.append(where | {"name": span.phase, "cat": "step", "args": {"step": span.step}})
    return events
