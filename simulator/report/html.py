"""A view drawn as HTML: for a notebook, or as one self-contained page.

Everything is escaped, but the charts' own SVG.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from simulator.advice.actions import Advice
from simulator.config.scenario import Scenario
from simulator.engines.result import Result
from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes
from simulator.placement.placement import Placement
from simulator.report.charts import figures_of
from simulator.report.charts.drawing import Chart, to_svg
from simulator.report.charts.style import NARROW
from simulator.report.records import Answer, Record, placement_of, variable_records
from simulator.report.text import cluster_summary, printable, warning_lines
from simulator.report.view import Bar, Line, View
from simulator.report.views.advice import advice_view
from simulator.report.views.calibration import calibration_view
from simulator.report.views.placement import placement_view, scenario_view
from simulator.report.views.result import result_view
from simulator.report.views.studies import comparison_view, sizing_view
from simulator.studies.calibration import Calibration
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing

_VIEWS: dict[type, Any] = {
    Scenario: scenario_view,
    Placement: placement_view,
    Result: result_view,
    Comparison: comparison_view,
    Sizing: sizing_view,
    Advice: advice_view,
    Calibration: calibration_view,
}
_HEADINGS = ("name", "role", "shape", "dtype", "size", "traffic a step", "device")
_CODE = re.compile(r"`([^`]+)`")


class Reproduction(NamedTuple):
    """A command that gives an answer again, and the config that it reads."""

    command: str
    config_name: str
    config: str


def notebook_html(answer: object) -> str:
    return _fill("notebook.html", answer)


def page(answer: Answer, reproduction: Reproduction, advice: str = "") -> str:
    """`advice` is what to change; it follows the headline."""
    placement = placement_of(answer)
    return _fill(
        "page.html",
        answer,
        advice=advice,
        placed=f"by {placement.strategy} on {cluster_summary(placement.scenario)}",
        headings=_HEADINGS,
        rows=[_cells(record) for record in variable_records(placement)],
        reproduction=reproduction,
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


def _prose(text: str) -> Markup:
    """A sentence, with what it has in backticks set as code.

    >>> print(_prose("Add `a<b` & go"))
    Add <code>a&lt;b</code> &amp; go
    """
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _narrowed(chart: Chart) -> Chart | None:
    """A wide chart drawn again for a phone, where shrinking it would leave its text unreadable."""
    return None if chart.width == NARROW else replace(chart, width=NARROW)


def _fill(template: str, answer: object, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("simulator.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "svg": lambda chart: Markup(to_svg(chart)),
        "narrowed": _narrowed,
        "printable": printable,
        "prose": _prose,
        "warning_lines": warning_lines,
    }
    environment.tests |= {
        "line": lambda part: isinstance(part, Line),
        "bar": lambda cell: isinstance(cell, Bar),
    }
    view: View = _VIEWS[type(answer)](answer)
    return environment.get_template(template).render(
        view=view, figures=figures_of(answer), **values
    )
