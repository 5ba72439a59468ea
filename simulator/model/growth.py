"""How a table's rows grow with time."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from simulator.parsing.errors import InputError, quoted
from simulator.parsing.keys import ValueKind, single, within
from simulator.parsing.numbers import parse_count, parse_number, split_quantity

_DAYS_A_MONTH = 365.25 / 12
_MONTHS = {
    "day": 1 / _DAYS_A_MONTH,
    "week": 7 / _DAYS_A_MONTH,
    "month": 1,
    "quarter": 3,
    "year": 12,
}
_SHORT = {"d": "day", "w": "week", "wk": "week", "mo": "month", "y": "year", "yr": "year"}
_RATE = re.compile(r"\+?(.+?)\s*(?:rows?\s*)?(?:/|\bper\b|\ba\b)\s*([a-z]+)", re.IGNORECASE)
MAX_MONTHS = 1200


@dataclass(frozen=True, slots=True)
class Growth:
    """In each period the rows grow by `percent`, which compounds, or by `rows`."""

    period: str
    percent: float = 0.0
    rows: int = 0

    def rows_after(self, rows: int, months: float) -> int:
        """
        >>> [parse_growth(each).rows_after(1000, 24) for each in ("10%/year", "5 rows a month")]
        [1210, 1120]
        """
        periods = months / _MONTHS[self.period]
        # Capped far above any table that would be accepted, so that it cannot overflow.
        factor = math.exp(min(math.log1p(self.percent / 100) * periods, 100))
        return round(rows * factor + self.rows * periods)

    def __str__(self) -> str:
        return f"{self.rows or f'{self.percent:.15g}%'}/{self.period}"


def parse_growth(value: object) -> Growth:
    match = _RATE.fullmatch(str(single(value)).strip()[:100])
    if not match or not (period := _period(match[2])):
        raise InputError(
            f"{quoted(value)} is not a rate of growth. Write it like 5%/month, or 2M/month for "
            "rows. The period may be a day, week, month, quarter or year."
        )
    if not match[1].endswith("%"):
        return Growth(period, rows=parse_count(match[1]))
    if (percent := parse_number(match[1][:-1])) < 0:
        raise InputError(f"{quoted(value)} is negative. For a smaller table, change its `shape`.")
    return Growth(period, percent=percent)


def parse_months(value: object) -> float:
    """
    >>> [parse_months(text) for text in ("6months", "1.5 years", "2y", "0")]
    [6.0, 18.0, 24.0, 0.0]
    """
    number, unit = split_quantity(single(value), "6months")
    period = _period(unit.strip() if number else "month")
    if not period or not 0 <= (months := float(number) * _MONTHS[period]) <= MAX_MONTHS:
        raise InputError(
            f"{quoted(value)} is not a length of time between 0 and 100 years. "
            "Write it like 90days, 6months or 2years."
        )
    return months


def format_months(months: float) -> str:
    """
    >>> [format_months(each) for each in (0.5, 1, 6.04, 30)]
    ['15 days', '1 month', '6 months', '2.5 years']
    """
    period = "day" if months < 1 else "month" if months < 24 else "year"
    count = round(months / _MONTHS[period], 0 if period == "day" else 1)
    return f"{count:g} {period}{'' if count == 1 else 's'}"


def _period(word: str) -> str | None:
    singular = word.lower().removesuffix("s")
    return singular if singular in _MONTHS else _SHORT.get(singular)


FACTOR = within(lambda value: parse_number(str(value).strip().rstrip("xX")), 1, 1_000_000)
GROWTH = ValueKind(parse_growth, str, str)
MONTHS = ValueKind(parse_months, str, lambda months: f"{months!r} months")
