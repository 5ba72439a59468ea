"""The summary tables of the page and of notebooks, as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes, format_bytes_up, format_rate, format_seconds
from simulator.placement.placement import Placement
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing
from simulator.studies.trial import Trial

_MOST_VARIABLES_LISTED = 8


@dataclass(frozen=True)
class Table:
    caption: str
    rows: Sequence[Mapping[str, str | None]]
    """Cells by heading."""

    @property
    def headings(self) -> list[str]:
        """A column with nothing in it is left out."""
        return [heading for heading in self.rows[0] if any(row[heading] for row in self.rows)]


def _known(value: float | None, spell: Callable[[float], str]) -> str | None:
    return None if value is None else spell(value)


def cluster_table(scenario: Scenario) -> Table:
    """Tasks of one job with the same hardware share a row."""
    kinds = Counter(
        (task.job, replace(task.hardware, host=None)) for task in scenario.cluster.tasks
    )
    rows = [
        {
            "job": job,
            "tasks": f"{count:,}",
            "network": _known(hardware.network_bytes_per_s, format_rate),
            "latency": _known(hardware.latency_s, format_seconds),
            "memory": _known(hardware.memory_bytes, format_bytes),
            "cores": _known(hardware.cores, "{:g}".format),
            "slowdown": _known(hardware.slowdown, "{:g}".format),
        }
        for (job, hardware), count in kinds.items()
    ]
    return Table("Cluster", rows)


def largest_variables_table(scenario: Scenario) -> Table:
    largest = sorted(scenario.model.variables, key=lambda variable: -variable.bytes)
    rows = [
        {
            "variable": variable.name,
            "shape": format_shape(variable.shape),
            "dtype": variable.dtype,
            "size": format_bytes(variable.bytes),
            "ids a step": f"{variable.lookup.ids:,}" if variable.lookup else None,
        }
        for variable in largest[:_MOST_VARIABLES_LISTED]
    ]
    return Table("Largest variables", rows)


def task_table(placement: Placement, result: Result | None = None) -> Table:
    counted = {row["device"]: row for row in result.tasks} if result else {}
    rows = []
    for load in placement.server_loads:
        row: Mapping[str, Any] = counted.get(load.task.device) or load.to_dict()
        rows.append(
            {
                "task": load.task.label,
                "variables": f"{len(load.shards):,}",
                "stored": format_bytes(load.stored_bytes),
                "needed": format_bytes(load.needed_bytes),
                "memory": _known(load.task.hardware.memory_bytes, format_bytes),
                "over by": _known(load.excess_bytes or None, format_bytes),
                "sent a step": format_bytes(row["sent_bytes"]),
                "received": format_bytes(row["received_bytes"]),
                "busy": _known(row.get("busy_s"), format_seconds),
            }
        )
    was_counted = result is not None and result.engine == "run"
    return Table("Load, as counted on Ray" if was_counted else "Expected load", rows)


def timing_table(result: Result) -> Table:
    timing, phases = result.timing, result.timing.phases
    times_s = {
        "step": timing.step_s,
        "pull": phases.pull_s,
        "compute": phases.compute_s,
        "push": phases.push_s,
        "waiting": phases.wait_s,
    }
    ends = result.details.timing_entries().get("worker_steps_per_s_range", ())
    rates = {
        "worker-steps/s": f"{timing.worker_steps_per_s:,.2f}",
        "likely range": " to ".join(f"{end:,.2f}" for end in ends) if len(set(ends)) > 1 else None,
        "examples/s": _known(timing.examples_per_s, "{:,.0f}".format),
    }
    row = {heading: format_seconds(time_s) for heading, time_s in times_s.items()} | rates
    if result.engine == "run":
        return Table("Step time, measured on the machines that Ray ran on", [row])
    return Table("Step time, predicted for the declared hardware", [row])


def comparison_table(comparison: Comparison) -> Table:
    marks = {"current": comparison.current, "recommended": comparison.recommended}
    rows = [
        {
            "strategy": row.label,
            **_trial_cells(row),
            "speed-up": _known(comparison.speedup(row), "{:.2f}".format),
            "step on Ray": format_seconds(row.measured.timing.step_s) if row.measured else None,
            "note": _note(row, marks),
        }
        for row in comparison.rows
    ]
    return Table("Strategies", rows)


def sizing_table(sizing: Sizing) -> Table:
    rows = []
    for series in sizing.series:
        marks = {
            "smallest that fits": series.smallest_fit,
            "knee": series.knee,
            "recommended": sizing.recommended,
        }
        for row in series.rows:
            rate = f"{row.predicted.timing.worker_steps_per_s:,.2f}" if row.predicted else None
            marks["worker knee"] = row if row in sizing.worker_knees else None
            cells = {"worker-steps/s": rate, "note": _note(row, marks)}
            rows.append({"cluster": row.label, **_trial_cells(row), **cells})
    return Table("Sizes", rows)


def _trial_cells(row: Trial) -> dict[str, str | None]:
    return {
        "pieces": f"{row.pieces:,}",
        "memory on the fullest ps": format_bytes_up(row.needed_bytes),
        "traffic on the busiest": format_bytes(row.traffic_bytes),
        "predicted step": _known(row.step_s, format_seconds),
    }


def _note(row: Trial, marks: Mapping[str, Trial | None]) -> str:
    notes = [mark for mark, marked in marks.items() if marked is row]
    return ", ".join(notes if row.fits else [*notes, "does not fit"])
