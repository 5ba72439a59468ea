"""What the charts share: colours, widths and units."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from simulator.parsing.units import format_bytes, format_seconds, parse_bytes, parse_seconds

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
GREY, DARK_GREY, INK = "#B4BCC4", "#6E7781", "#1F2328"
NARROW, WIDE = 360, 736
"""A chart's whole width. Two narrow ones stand side by side, and one fits a phone."""


class Unit(NamedTuple):
    """The unit in which an axis reads best."""

    name: str
    size: float
    spell: Callable[[float], str]


def byte_unit(peak_bytes: float) -> Unit:
    name = format_bytes(peak_bytes).split()[1]
    return Unit(name, parse_bytes(f"1 {name}"), format_bytes)


def time_unit(peak_s: float) -> Unit:
    name = format_seconds(peak_s).split()[1]
    return Unit(name, parse_seconds(f"1 {name}"), format_seconds)
