"""MOVED to simulator.parsing.keys."""

from typing import Annotated

from simulator.parsing import keys
from simulator.parsing.keys import Kind as parsed_by
from simulator.parsing.keys import one_of, parse_text, within

__all__ = ["one_of", "parse_text", "parsed_by", "within"]

Text = Annotated[str, keys.TEXT]
Texts = Annotated[tuple[str, ...], keys.TEXTS]
Truth = Annotated[bool, keys.TRUTH]
Integer = Annotated[int, keys.INTEGER]
Count = Annotated[int, keys.COUNT]
PositiveCount = Annotated[int, keys.POSITIVE_COUNT]
Number = Annotated[float, keys.NUMBER]
NotNegative = Annotated[float, keys.NOT_NEGATIVE]
Bytes = Annotated[int, keys.BYTES]
PositiveBytes = Annotated[int, keys.POSITIVE_BYTES]
Seconds = Annotated[float, keys.SECONDS]
Rate = Annotated[float, keys.RATE]
Dtype = Annotated[str, keys.DTYPE]
Positive = Annotated[float, within(keys.NUMBER.parse, above=0)]
