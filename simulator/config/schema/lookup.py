"""A variable's `lookup`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from simulator.config.schema.section import section_for
from simulator.model.lookup import Lookup, Sample
from simulator.parsing.errors import InputError
from simulator.parsing.located import location_of

_ALTERNATIVES = (("ids", "ids_per_example"), ("zipf", "sample", "summary"))
_Keys: Any = section_for(Lookup, "LookupKeys", shorthand="ids", only_changes=True)


class LookupEntry(_Keys):  # type: ignore[misc]
    @model_validator(mode="wrap")
    @classmethod
    def _find_the_sample(cls, raw: object, validate: Any, info: ValidationInfo) -> Self:
        entry: Self = validate(raw)
        if not (entry.sample and isinstance(entry.sample.source, Path) and info.context):
            return entry
        path = info.context.path(str(entry.sample.source), location_of(raw, "sample"))
        found: Self = entry.model_copy(update={"sample": Sample(path.absolute())})
        return found

    def over(self, base: Lookup | None) -> Lookup:
        """Key by key, so that an override can add skew to a table that has its ids."""
        given = self.changes()
        cleared: set[str] = set()
        for keys in _ALTERNATIVES:
            stated = [key for key in keys if given.get(key)]
            if len(stated) > 1:
                raise InputError(f"its lookup has both `{stated[0]}` and `{stated[1]}`. Keep one.")
            cleared |= set(keys if stated else ())
        if given.get("sample") or given.get("summary"):  # these have their own count of ids
            cleared |= set(_ALTERNATIVES[0])
        defaults = {key: getattr(Lookup(), key) for key in cleared}
        return replace(base or Lookup(), **defaults | given)
