"""What is shown of an answer, as text. The terminal, the page and notebooks each draw this."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from simulator.findings.finding import Finding

Tone = Literal["plain", "strong", "faint", "alarm"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"


class Bar(NamedTuple):
    """A cell whose figure is also drawn, as a share of the column's width."""

    text: str
    share: float


class TableRow(NamedTuple):
    cells: Mapping[str, str | Bar | None]
    """By heading."""
    tone: Tone = "plain"
    is_minor: bool = False
    """A terminal only counts these rows, so that the report fits a screen."""


@dataclass(frozen=True)
class Table:
    caption: str
    """For the page and notebooks. A table without one is a list under a sentence: no headings."""
    rows: Sequence[TableRow]
    text_columns: Collection[str] = ()
    """These are aligned left, as the first column is. The others hold figures."""
    spare_columns: Sequence[str] = ()
    """A terminal that is too narrow leaves these out, the last one first."""
    notes: Sequence[str] = ()

    @property
    def headings(self) -> list[str]:
        """A column with nothing in it is left out."""
        every = dict.fromkeys(heading for row in self.rows for heading in row.cells)
        return [heading for heading in every if any(row.cells.get(heading) for row in self.rows)]

    def is_text(self, heading: str) -> bool:
        return heading in self.text_columns or heading == next(iter(self.rows[0].cells))


Section = Sequence[Line | Table | None]
"""Parts that belong together. None stands for a part that this answer does not have."""


@dataclass(frozen=True)
class View:
    title: str
    subtitle: str = ""
    headline: Sequence[str] = ()
    """The answer in a few sentences. A page starts with it, and a terminal report ends with it."""
    evidence: Table | None = None
    """What stands under the headline, such as the variables that make a ps hot."""
    sections: Sequence[Section] = ()
    warnings: Sequence[Finding] = ()
    assumptions: Sequence[str] = ()
    appendix: Sequence[Table] = ()
    """What the page and notebooks have room for, and a terminal has not."""
    headline_leads: bool = False
    """Whether a terminal report starts with the headline too."""
