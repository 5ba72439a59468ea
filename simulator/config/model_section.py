"""The `model` section to variables: those of `from`, then those listed, then the overrides."""

from __future__ import annotations

import fnmatch
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from simulator.config.checker import Checker
from simulator.config.partial import completed
from simulator.config.scenario import Model
from simulator.config.schema.config import ModelSection, OverrideEntry, VariableEntry
from simulator.config.schema.section import Declared
from simulator.model.bundled import bundled_models
from simulator.model.variable import VariableSpec, trainable_by_default
from simulator.parsing.errors import InputError, Location, closest, did_you_mean, quoted
from simulator.parsing.keys import parse_text, plain_word
from simulator.parsing.limits import MAX_GLOBS, MAX_VARIABLES, check_limit
from simulator.parsing.located import location_of
from simulator.readers.models import read_model

_WILDCARD = re.compile(r"[*?\[]")


def build_model(raw: object, location: Location | None, checker: Checker) -> tuple[Model, bool]:
    """As much of the model as could be read, and whether that is all of it."""
    checked = checker.section(ModelSection, raw, ("model",), location)
    section = ModelSection.spelled_out(raw)
    where = {key: location_of(section, key) or location for key in section}
    base: Model | None = Model(())
    if section.get("from") is not None and not isinstance(section["from"], list | Mapping):
        base = None
        with checker.at(("model",), where["from"]):
            base = _from_source(parse_text(section["from"]), where["from"], checker)
    entries = section.get("variables")
    entries = [] if entries is None else entries
    listed = _listed(entries, where.get("variables"), checker)
    model = base or Model(())
    if checked:
        missing = model.missing if checked.missing is None else checked.missing
        model = replace(model, missing=missing, after_months=checked.after, grow=checked.grow)
    model = completed(model, listed)
    variables = list(model.variables)
    unread = _unread_names(entries, listed)
    is_whole = base is not None and checked is not None and not unread
    if is_whole and not variables:
        message = "has no variables. Name a bundled model such as resnet50, or list `variables`."
        checker.note(("model",), message, location)
    with checker.at(("model",), location):
        check_limit(len(variables), MAX_VARIABLES, "variables")
    overrider = _Overrider(variables, unread if base else None, checker)
    overrides = overrider.apply(section.get("overrides") or {}, where.get("overrides"))
    return replace(model, variables=tuple(variables), overrides=overrides), is_whole


def _from_source(source: str, location: Location | None, checker: Checker) -> Model:
    bundled, path = bundled_models(), checker.path(source, location)
    name = plain_word(source)
    if name in bundled and not path.is_file():
        path, source = bundled[name], name
    elif re.fullmatch(r"[\w -]{1,100}", source) and not any(path.parent.glob(f"{source}*")):
        match = closest(name, bundled)
        fix = f"Did you mean {match!r}?" if match else f"Bundled: {', '.join(bundled)}."
        raise InputError(f"{quoted(source)} is neither a bundled model nor a file. {fix}")
    else:
        source = str(path.absolute())
    with checker.reading(location):
        found = read_model(path)
    return Model(
        found.variables,
        source,
        in_creation_order=found.in_creation_order,
        assumptions=found.assumed,
        warnings=found.warnings,
    )


def _listed(
    entries: object, location: Location | None, checker: Checker
) -> tuple[VariableSpec, ...]:
    variables = []
    with checker.at(("model", "variables"), location):
        if not isinstance(entries, list | tuple):
            raise InputError("expected a list. Write each as `- {name: w, shape: [512, 256]}`.")
        check_limit(len(entries), MAX_VARIABLES, "variables")
    if not isinstance(entries, list | tuple) or len(entries) > MAX_VARIABLES:
        return ()
    for position, raw in enumerate(entries):
        path, where = ("model", "variables", position), location_of(entries, position) or location
        if entry := checker.section(VariableEntry, raw, path, where):
            with checker.at(path, where):
                variables.append(VariableSpec(location=where, **_changes(entry, None)))
    return tuple(variables)


def _changes(entry: Declared[VariableSpec], base: VariableSpec | None) -> dict[str, Any]:
    """The fields that an entry sets, in a new variable or over `base`."""
    found = entry.changes()
    for name in ("shape", "dtype", "trainable"):  # these cannot be cleared
        if getattr(entry, name) is None:
            found.pop(name, None)
    if not trainable_by_default(found.get("dtype", "float32"), found.get("role", "weight")):
        found.setdefault("trainable", False)
    if found.keys() & {"partitioner", "today_partitioner"}:
        found.setdefault("saved_devices", ())  # they belonged to the old shards
    if lookup := found.get("lookup"):
        found["lookup"] = lookup.over(base.lookup if base else None)
    return found


def _unread_names(entries: object, listed: Sequence[VariableSpec]) -> list[str]:
    """The names in entries that had mistakes, so that those are not reported again as unknown."""
    if not isinstance(entries, list | tuple):
        return [""]
    if len(entries) == len(listed):
        return []
    return [str(each.get("name")) if isinstance(each, Mapping) else "" for each in entries]


class _Overrider:
    """Applies overrides to `variables` in place. `unread` is None if no name can be ruled out."""

    def __init__(self, variables: list[VariableSpec], unread: list[str] | None, checker: Checker):
        self._variables, self._unread, self._checker = variables, unread, checker
        self._positions: dict[str, list[int]] = defaultdict(list)

    def apply(self, raw: object, location: Location | None) -> dict[str, dict[str, Any]]:
        """Returns the overrides as a config spells them."""
        applied: dict[str, dict[str, Any]] = {}
        with self._checker.at(("model", "overrides"), location):
            if not isinstance(raw, Mapping):
                raise InputError('expected globs. Write each as `"*bias": {trainable: false}`.')
            for position, variable in enumerate(self._variables if raw else ()):
                self._positions[variable.name].append(position)
            check_limit(sum(key not in self._positions for key in raw), MAX_GLOBS, "globs")
            for glob, fields in raw.items():
                where = location_of(raw, glob) or location
                if entry := self._apply_one(str(glob), fields, where):
                    applied[str(glob)] = entry.to_dict()
        return applied

    def _apply_one(
        self, glob: str, raw: object, where: Location | None
    ) -> Declared[VariableSpec] | None:
        path = ("model", "overrides", glob)
        entry = self._checker.section(OverrideEntry, raw, path, where)
        with self._checker.at(path, where):
            for position, tensors in self._matching(glob).items():
                old = self._variables[position]
                changes = _changes(entry, old) if entry else {}
                if tensors > 1 and (lookup := changes.get("lookup")):  # each shard has those ids
                    each = lookup.ids_per_example and lookup.ids_per_example * tensors
                    ids = lookup.ids * tensors
                    changes["lookup"] = replace(lookup, ids=ids, ids_per_example=each)
                self._variables[position] = replace(old, location=where or old.location, **changes)
        return entry

    def _matching(self, glob: str) -> dict[int, int]:
        """By position. A hash table is also known by its file's names, and counts once for each."""
        # A name may hold brackets, so an exact match is tried first.
        names = [glob] if glob in self._positions else []
        if not names and _WILDCARD.search(glob):
            names = list(filter(re.compile(fnmatch.translate(glob)).match, self._candidates(glob)))
        found = {position: 1 for name in names for position in self._positions[name]} or {
            position: len(tensors)
            for position, each in enumerate(self._variables)
            if (tensors := fnmatch.filter(each.saved_as, glob))
        }
        if not found and self._unread is not None and not fnmatch.filter(self._unread, glob):
            raise InputError(f"matches no variable. {self._suggestion(glob)}")
        return found

    def _candidates(self, glob: str) -> Iterator[str]:
        """The names that hold the glob's longest plain part.

        One search of all the names is far quicker than a match against each.
        """
        names, text, ends = self._joined_names
        plain = max(_WILDCARD.split(glob.partition("[")[0]), key=len)
        start = 0
        while start < len(text) and (found := text.find(plain, start)) >= 0:
            index = bisect_right(ends, found)
            yield names[index]
            start = ends[index]

    @cached_property
    def _joined_names(self) -> tuple[list[str], str, list[int]]:
        """The names; a text with a line for each; and where in it each line ends."""
        lines = [f"{name}\n" for name in self._positions]
        return list(self._positions), "".join(lines), list(accumulate(map(len, lines)))

    def _suggestion(self, glob: str) -> str:
        core = glob.strip("*")
        if core and any(core in name for name in self._positions):
            return f"Did you mean {quoted(f'*{core}*')}?"
        words = {word for name in self._positions for word in re.split(r"[./:]", name)}
        if glob != core and (word := closest(core, sorted(words))):
            return f"Did you mean {quoted(f'*{word}*')}?"
        return did_you_mean(core, self._positions)
