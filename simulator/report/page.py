"""One self-contained HTML file: the finding, the charts, the variables, and the config."""

from __future__ import annotations

from dataclasses import replace

from simulator.config.dump import to_yaml
from simulator.config.scenario import AS_SAVED
from simulator.engines.result import Result
from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes
from simulator.placement.placement import Placement
from simulator.placement.saving import pinned_scenario
from simulator.report.html import fill
from simulator.report.records import Answer, Record, placement_of, variable_records
from simulator.report.text import printable
from simulator.report.views import view_of
from simulator.studies.advice import advice
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing
from strategies.registry import strategy_names

_HEADINGS = ("name", "role", "shape", "dtype", "size", "traffic a step", "device")


def page(answer: Answer) -> str:
    view, placement = view_of(answer), placement_of(answer)
    if isinstance(answer, Placement | Result):
        view = replace(view, finding=f"{view.finding} {advice(placement)}")
    command, config = _reproduction(answer, placement)
    return fill(
        "page.html",
        view=view,
        placed_by=placement.strategy,
        headings=_HEADINGS,
        rows=[_cells(record) for record in variable_records(placement)],
        command=command,
        config=config,
    )


def _cells(record: Record) -> list[list[object]]:
    """Each is its text, then the number to sort by if it has one."""
    return [
        [printable(record["name"])],
        [record["role"]],
        [format_shape(record["shape"])],
        [record["dtype"]],
        [format_bytes(record["bytes"]), record["bytes"]],
        [format_bytes(record["traffic_bytes"]), record["traffic_bytes"]],
        [printable(record["device"])],
    ]


def _reproduction(answer: Answer, placement: Placement) -> tuple[str, str]:
    """A command, and the config that it reads."""
    if isinstance(answer, Comparison):
        measure = " --measure" if any(row.measured for row in answer.rows) else ""
        return f"placesim compare config.yaml{measure}", to_yaml(answer.scenario.to_dict())
    has_name = placement.strategy in (AS_SAVED, *strategy_names())
    if isinstance(answer, Sizing):
        strategy = placement.strategy if has_name else "YOUR_FILE.py:FUNCTION"
        command = f"placesim size config.yaml {_sweep(answer)} --strategy {strategy}"
        return command, to_yaml(answer.scenario.to_dict())
    scenario = placement.scenario
    if has_name and placement.moved is None:
        settings = replace(scenario.placement, strategy=placement.strategy)
        scenario = replace(scenario, placement=settings)
    else:  # no config can name a user's function, or the plan that this one started from
        scenario = pinned_scenario(placement)
    engine = answer.engine if isinstance(answer, Result) else "place"
    return f"placesim {engine} config.yaml", to_yaml(scenario.to_dict())


def _sweep(sizing: Sizing) -> str:
    def counts(axis: str) -> str:
        return ",".join(map(str, sorted({getattr(row, axis) for row in sizing.rows})))

    target = f" --target-step-time {sizing.target_step_s:g}" if sizing.target_step_s else ""
    return f"--ps {counts('ps')} --workers {counts('workers')}{target}"
