"""Sizes, rates and times: from text, and back."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from simulator.parsing.errors import InputError, quoted
from simulator.parsing.numbers import split_quantity

_PREFIX = r"(?P<prefix>(?:[kmgtp]i?)?)"
_SIZE_UNIT = re.compile(rf"{_PREFIX}(?:b|bytes?)?", re.IGNORECASE)
_RATE_UNIT = re.compile(
    rf"{_PREFIX}(?P<what>bits?|bytes?|be|b)(?P<per>/s|/sec|/second|ps)?", re.IGNORECASE
)
_SECONDS = {
    unit: Decimal(seconds)
    for units, seconds in {
        "ns": "1e-9",
        "us usec \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s microsecond microseconds": "1e-6",
        "ms msec millisecond milliseconds": "1e-3",
        "s sec secs second seconds": "1",
        "min mins minute minutes": "60",
        "h hr hrs hour hours": "3600",
        "d day days": "86400",
    }.items()
    for unit in units.split()
}


def _scale(prefix: str) -> int:
    if not prefix:
        return 1
    base: int = 1024 if len(prefix) == 2 else 1000
    return int(base ** ("kmgtp".index(prefix[0].lower()) + 1))


def _not_negative(value: object, example: str) -> tuple[Decimal, str]:
    number, unit = split_quantity(value, example)
    if number < 0:
        raise InputError(f"{quoted(value)} is negative. Write it like {example}.")
    return number, "".join(unit.split())


def parse_bytes(value: object) -> int:
    """A size. `G` and `GB` are 10^9, `Gi` and `GiB` are 2^30, and a bare number is bytes.

    >>> [parse_bytes(text) for text in ("3Gi", "251G", "48 B", "1e3")]
    [3221225472, 251000000000, 48, 1000]
    """
    number, unit = _not_negative(value, "64 GiB")
    match = _SIZE_UNIT.fullmatch(unit)
    # A lone `m` is a thousandth to Kubernetes and a mebibyte to Docker. Only the first can be
    # meant by a billion of them, which is how Kubernetes prints a size such as 1.2Gi.
    if unit == "m" and number >= 10**9:
        return math.ceil(number / 1000)
    if match is None or unit == "m":
        raise InputError(f"{quoted(value)} is not a size. Use B, KiB, MiB, GiB, TiB, MB or GB.")
    return round(number * _scale(match["prefix"]))


def parse_rate(value: object) -> float:
    """A rate in bytes a second. The case of the b separates bits from bytes.

    >>> [parse_rate(text) for text in ("25GbE", "4 Gb/s", "125MB/s")]
    [3125000000.0, 500000000.0, 125000000.0]
    """
    number, unit = _not_negative(value, "10 Gbit/s")
    match = _RATE_UNIT.fullmatch(unit)
    # `GB` with no "per second", and `GBPS` in capitals, are typed for bits as often as for bytes.
    if match is None or (match["what"] == "B" and match["per"] in (None, "PS")):
        prefix = unit[0].upper() if unit[:1].lower() in tuple("kmgt") else "G"
        raise InputError(
            f"{quoted(value)} is not a clear rate: bits or bytes a second? "
            f"Write {number:f} {prefix}bit/s or {number:f} {prefix}B/s."
        )
    is_bytes = match["what"] == "B" or match["what"].lower().startswith("byte")
    bytes_per_s = float(number * _scale(match["prefix"]) / (1 if is_bytes else 8))
    if bytes_per_s < 1:
        raise InputError(f"{quoted(value)} is under 1 byte/s. Write a rate like 10 Gbit/s.")
    return bytes_per_s


def parse_seconds(value: object) -> float:
    """A time; a bare number is seconds."""
    number, unit = _not_negative(value, "120 ms")
    if unit and unit.lower() not in _SECONDS:
        raise InputError(f"{quoted(value)} is not a time. Use us, ms, s, min, h or days.")
    return float(number * _SECONDS[unit.lower() or "s"])


def _scaled(number: float, base: int, units: tuple[str, ...]) -> str:
    """Three significant digits, or four where a binary unit needs them."""
    power = 0
    while abs(number) >= base - 0.5 and power < len(units) - 1:
        number, power = number / base, power + 1
    return f"{number:{'.0f' if abs(number) >= 999.5 else '.3g'}} {units[power]}"


def format_bytes(size_bytes: float) -> str:
    """
    >>> format_bytes(102_546_848), format_bytes(1023), format_bytes(0)
    ('97.8 MiB', '1023 B', '0 B')
    """
    return _scaled(size_bytes, 1024, ("B", "KiB", "MiB", "GiB", "TiB", "PiB"))


def format_bytes_up(size_bytes: float) -> str:
    """A size to request: rounded up, so that it is enough when typed back in.

    >>> format_bytes_up(10 * 2**30 + 1)
    '10.1 GiB'
    """
    padded = float(size_bytes)
    while parse_bytes(text := format_bytes(padded)) < size_bytes:
        padded = padded * 1.0005 + 0.5
    return text


def format_rate(bytes_per_s: float) -> str:
    return _scaled(bytes_per_s * 8, 1000, ("bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"))


def format_seconds(seconds: float) -> str:
    """
    >>> format_seconds(0.1204), format_seconds(5e-5), format_seconds(1234.5), format_seconds(0)
    ('120 ms', '50 us', '1234 s', '0 s')
    """
    return _scaled(seconds * 1e6, 1000, ("us", "ms", "s")) if seconds else "0 s"


def format_duration(seconds: float) -> str:
    """Of a job, in a unit that a config takes.

    >>> [format_duration(each) for each in (42.04, 600, 32_700, 4e6)]
    ['42 s', '10 min', '9.08 h', '1,111 h']
    """
    if seconds < 120:
        return format_seconds(seconds)
    return f"{seconds / 60:.3g} min" if seconds < 3600 else f"{format_speed(seconds / 3600)} h"


def format_speed(per_s: float) -> str:
    return f"{per_s:,.0f}" if per_s >= 100 else f"{per_s:.3g}"


def format_money(amount: float) -> str:
    """It has no currency, since prices are in the user's own.

    >>> [format_money(amount) for amount in (0.0123, 3.2, 87654.3)]
    ['0.0123', '3.20', '87,700']
    """
    if amount >= 100:
        return f"{float(f'{amount:.3g}'):,.0f}"
    return f"{amount:.2f}" if amount >= 1 or not amount else f"{amount:.3g}"


def format_count(count: int, noun: str) -> str:
    """
    >>> format_count(1, "worker"), format_count(1200, "variable")
    ('1 worker', '1,200 variables')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
