"""A variable's `lookup`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from simulator.config.schema.section import Section
from simulator.config.schema.values import Bytes, Truth, one_of, within
from simulator.model.lookup import Lookup
from simulator.model.variable import Variable
from simulator.parsing.errors import InputError
from simulator.parsing.limits import MAX_IDS
from simulator.parsing.numbers import parse_integer, parse_number


class LookupEntry(Section):
    shorthand = "ids"

    ids: Annotated[int, within(parse_integer, 1, MAX_IDS)] | None = Field(
        None, description="Ids that one worker draws in one step."
    )
    zipf: Annotated[float, within(parse_number, 0, 10)] | None = Field(
        None, description="Skew: P(k) is proportional to 1/(k+1)^zipf. Default 0, uniform."
    )
    routing: Annotated[str, one_of(["div", "mod"])] | None = Field(
        None, description="How ids map to shards (default div)."
    )
    dedup: Truth | None = Field(None, description="Whether repeated ids travel only once.")
    row_overhead: Bytes | None = Field(
        None, description="Bytes that a hash table keeps for each row, beside its values."
    )

    def over(self, base: Lookup | None) -> Lookup:
        """Field by field, so that an override can add skew to a table that has its ids."""
        given = {key: value for key, value in self if value is not None}
        if "row_overhead" in given:
            given["row_overhead_bytes"] = given.pop("row_overhead")
        if base is None and self.ids is None:
            raise InputError("its lookup has no `ids`. Add how many ids a worker draws in a step.")
        return replace(base, **given) if base else Lookup(**given)


def resolved_lookup(table: Variable, batch_size: int | None) -> Lookup | None:
    """A table's lookup, once its shape and the batch size are final."""
    if not (table.shape and table.shape[0]):
        raise InputError("a lookup needs rows. Give it a shape such as [100000, 64].")
    return table.lookup
