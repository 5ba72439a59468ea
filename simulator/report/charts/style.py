"""What the charts share: colours, widths, labels and units."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from os.path import commonprefix
from typing import NamedTuple

from simulator.parsing.units import format_bytes, format_seconds, parse_bytes, parse_seconds
from simulator.report.text import shortened

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
GREY, DARK_GREY, INK = "#B4BCC4", "#6E7781", "#1F2328"
NARROW, WIDE = 360, 736
"""A chart's whole width. Two narrow ones stand side by side, and one fits a phone."""

_SHARED_CHARACTERS_KEPT = 12


def distinct_labels(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Short labels by name. Names that would look alike are shown from where they differ.

    >>> names = ["encoder/" * 4 + f"layer_{n}" + "/attention" * 2 + "/w" for n in (1, 2)]
    >>> list(distinct_labels(names).values())
    ['…coder/layer_1/attention/attention/w', '…coder/layer_2/attention/attention/w']
    """
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shortened(name)].append(name)
    labels, seen = {}, Counter(taken)
    for group in alike.values():
        shared = len(commonprefix(group)) if len(group) > 1 else 0  # noqa: RUF071
        start = max(shared - _SHARED_CHARACTERS_KEPT, 0)
        for name in group:
            seen[label := shortened("…" * bool(start) + name[start:])] += 1
            labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels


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
