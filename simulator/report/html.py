"""Filling the HTML templates. Everything is escaped, but the charts' own SVG."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from simulator.report.charts.style import to_svg
from simulator.report.text import printable, warning_lines

_TEMPLATES = Environment(
    loader=PackageLoader("simulator.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "svg": lambda chart: Markup(to_svg(chart)),
    "printable": printable,
    "warning_lines": warning_lines,
}


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
