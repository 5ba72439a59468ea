"""The report of `placesim run`."""

from __future__ import annotations

from rich.console import RenderableType
from rich.text import Text

from simulator.engines.actors.measurement import Measurement
from simulator.engines.result import Result
from simulator.parsing.units import format_count, format_seconds
from simulator.report.terminal import pieces

_MOST_NODES = 4
_MOST_TASKS_OF_A_NODE = 6


def render(result: Result) -> RenderableType:
    placement, measured = result.placement, result.details
    assert isinstance(measured, Measurement)
    tasks = measured.tasks.items()
    return pieces.sections(
        pieces.headline(placement),
        pieces.load_table(
            placement,
            pieces.stored_column(placement),
            pieces.BarColumn("traffic/step", {d: task.traffic_bytes for d, task in tasks}),
            pieces.BarColumn("busy/step", {d: task.busy_s for d, task in tasks}, format_seconds),
        ),
        pieces.lines(
            pieces.imbalance_line(result.imbalance),
            pieces.memory_line(placement),
            _speed_line(result, measured),
            pieces.plain(result.timing.bottleneck.message),
            _staleness_line(measured),
            _input_line(result, measured),
            *_node_lines(result, measured),
        ),
        pieces.hot_variables(placement),
        pieces.assumption_list(result.assumptions),
    )


def _speed_line(result: Result, measured: Measurement) -> Text:
    timing = result.timing
    rates = [f"{timing.worker_steps_per_s:,.1f} worker-steps/s"]
    if timing.examples_per_s is not None:
        rates.append(f"{timing.examples_per_s:,.0f} examples/s")
    scaled = f" at scale {measured.scale:g}" if measured.scale < 1 else ""
    return Text(f"Measured{scaled}: {format_seconds(timing.step_s)} a step, {', '.join(rates)}")


def _staleness_line(measured: Measurement) -> Text | None:
    if (staleness := measured.staleness) is None:
        return None
    return Text(f"Gradient staleness: mean {staleness.mean:.1f} updates, most {staleness.max:,}")


def _input_line(result: Result, measured: Measurement) -> Text | None:
    line = pieces.pipeline_line(result.placement)
    if line and measured.input_threads:
        line.append(f"; maps ran on {format_count(measured.input_threads, 'thread')}")
    return line


def _node_lines(result: Result, measured: Measurement) -> list[Text]:
    """Which node ran what, if there were several."""
    nodes, cluster = measured.nodes, result.placement.scenario.cluster
    if len(nodes) < 2:
        return []
    lines = []
    for node in nodes[:_MOST_NODES]:
        ran = [
            cluster.by_device[d].label for d, task in measured.tasks.items() if task.node == node
        ]
        hidden = len(ran) - _MOST_TASKS_OF_A_NODE
        more = f" and {hidden:,} more" if hidden > 0 else ""
        lines.append(pieces.plain(f"{node} ran {', '.join(ran[:_MOST_TASKS_OF_A_NODE])}{more}"))
    if len(nodes) > _MOST_NODES:
        lines.append(Text(f"{len(nodes) - _MOST_NODES:,} more nodes: see --json"))
    return lines
