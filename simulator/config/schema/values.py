"""The types of a config's values. Each takes text as typed, or the Python value."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from simulator.config.schema.section import plain_word
from simulator.parsing.dtypes import ITEM_BYTES, parse_dtype
from simulator.parsing.errors import InputError, did_you_mean, quoted
from simulator.parsing.numbers import parse_integer, parse_number, parse_truth
from simulator.parsing.shapes import parse_shape
from simulator.parsing.units import parse_bytes, parse_rate, parse_seconds

_NUMERIC = {"type": ["number", "string"]}


def parsed_by(parse: Callable[[Any], Any], json_schema: Mapping[str, Any]) -> GetPydanticSchema:
    """The annotation for a value that `parse` reads, and that editors see as `json_schema`."""
    return GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(parse),
        lambda _schema, _handler: dict(json_schema),
    )


def within(
    parse: Callable[[Any], float],
    least: float | None = None,
    most: float | None = None,
    *,
    above: float | None = None,
    below: float | None = None,
) -> GetPydanticSchema:
    def parse_within(value: object) -> float:
        number = parse(_single(value))
        for broken, bound, mend in (
            (least is not None and number < least, least, "too small. Write at least"),
            (above is not None and number <= above, above, "too small. Write more than"),
            (most is not None and number > most, most, "over the limit. Write at most"),
            (below is not None and number >= below, below, "too large. Write less than"),
        ):
            if broken:
                raise InputError(f"{quoted(value)} is {mend} {bound:,}.")
        return number

    return parsed_by(parse_within, _NUMERIC)


def one_of(choices: Collection[str]) -> GetPydanticSchema:
    def parse_choice(value: object) -> str:
        if (word := plain_word(value)) not in choices:
            raise InputError(f"{quoted(value)} is not known. {did_you_mean(word, choices)}")
        return word

    return parsed_by(parse_choice, {"type": "string", "enum": list(choices)})


def _single(value: object) -> object:
    if isinstance(value, list | Mapping):
        raise InputError(f"expected a single value, but found {quoted(value)}.")
    return value


def parse_text(value: object) -> str:
    if value is None or isinstance(value, list | Mapping):
        raise InputError(f"expected text, but found {quoted(value)}. Put it in quotes.")
    text = str(value)
    if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"{quoted(text)} is not valid Unicode. Retype it.")
    return text


def _parse_texts(value: object) -> tuple[str, ...]:
    return tuple(map(parse_text, value if isinstance(value, list | tuple) else [value]))


Text = Annotated[str, parsed_by(parse_text, {"type": ["string", "number", "boolean"]})]
Texts = Annotated[
    tuple[str, ...],
    parsed_by(_parse_texts, {"type": ["string", "array"], "items": {"type": "string"}}),
]
Truth = Annotated[bool, parsed_by(parse_truth, {"type": "boolean"})]
Integer = Annotated[int, within(parse_integer)]
Count = Annotated[int, within(parse_integer, 0)]
PositiveCount = Annotated[int, within(parse_integer, 1)]
Number = Annotated[float, within(parse_number)]
NotNegative = Annotated[float, within(parse_number, 0)]
Positive = Annotated[float, within(parse_number, above=0)]
Bytes = Annotated[int, within(parse_bytes)]
PositiveBytes = Annotated[int, within(parse_bytes, 1)]
Seconds = Annotated[float, within(parse_seconds, most=86_400)]
Rate = Annotated[float, parsed_by(lambda value: parse_rate(_single(value)), {"type": "string"})]
Dtype = Annotated[
    str,
    parsed_by(
        lambda value: parse_dtype(_single(value)),
        {"anyOf": [{"enum": list(ITEM_BYTES)}, {"type": "string"}]},
    ),
]
Dimensions = Annotated[
    tuple[int, ...],
    parsed_by(parse_shape, {"type": ["array", "string", "integer"], "items": _NUMERIC}),
]
