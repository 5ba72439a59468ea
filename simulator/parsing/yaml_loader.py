"""YAML (and so JSON) to plain data that remembers its lines.

Every scalar stays text, or None, and whoever knows the field gives it a type. That one rule
disarms YAML 1.1: `no` is not False, `010` is not 8, `22:22` is not 1342, and `1e-3` is a number.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from simulator.parsing.errors import InputError, Location, Problem, quoted
from simulator.parsing.limits import MAX_ALIASED_VALUES, MAX_NESTING
from simulator.parsing.located import LocatedDict, LocatedList
from simulator.parsing.shapes import regroup_thousands

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")
}
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_RETYPE = "A no-break space, as text copied from a page has, is no space to YAML: retype it."
_BARE_IPV6 = r"""(?<!["'/])\[[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(%\w+)?\]:[0-9]"""
# What the lines around an error show, which the parser's own message does not name.
_LINE_FIXES = {
    _NO_BREAK_SPACE: _RETYPE,
    r"^ *\t": "A line is indented with a tab. Indent with spaces.",
    _BARE_IPV6: "YAML takes an IPv6 address's bracket for a list. Quote it: '[2001:db8::9]:2222'.",
    r"^ *```": "Remove the ``` lines around the text.",
    r"^\s*/[/*]": "Remove the comment, or start it with #.",
}
_SYNTAX_FIXES = {
    "tab character": "Indent with spaces.",
    "cannot start any token": "Indent with spaces, and quote text that starts with @, % or `.",
    "alias": 'Quote a pattern that starts with a star: "*name*".',
    "end of stream": "Close the quote or bracket; the file may be cut short.",
}


def load_documents(text: str, file: str) -> tuple[list[Any], list[Problem]]:
    """The documents that are not empty, and the mistakes that did not stop the reading."""
    builder = _DocumentBuilder(file)
    try:
        for event in yaml.parse(text, Loader=yaml.CSafeLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise InputError([*builder.problems, _syntax_problem(error, text, file)]) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(
            "holds a control character. Remove it, or check that this is a UTF-8 text file.",
            Location(file, line),
        ) from None
    return [each for each in builder.documents if each is not None], builder.problems


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    cause = " ".join(filter(None, [error.problem, error.context]))
    if error.context_mark and error.problem_mark:
        opened = error.context_mark.line
        cause += f" that starts on line {opened + 1}" if opened != error.problem_mark.line else ""
    line = error.problem_mark.line + 1 if error.problem_mark else None
    near = "\n".join(text.split("\n", line)[:line][-2:]) if line else ""
    fixes = [
        *(fix for sign, fix in _LINE_FIXES.items() if re.search(sign, near, re.MULTILINE)),
        *(fix for sign, fix in _SYNTAX_FIXES.items() if sign in cause),
        "Check the indentation, brackets and quotes.",
    ]
    return Problem(f"not valid YAML or JSON: {cause}. {fixes[0]}", Location(file, line))


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    start: Any
    values_before: int
    children: list[tuple[Any, Any]] = field(default_factory=list)  # (value, its first event)


class _DocumentBuilder:
    """Builds from parser events without recursion, so that depth is ours to limit."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.documents: list[Any] = []
        self.problems: list[Problem] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased_values = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.value in _NULLS and not event.style
            self._add(None if is_null else event.value, event, self._values)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) >= MAX_NESTING:
                raise self._error(f"nested over the limit of {MAX_NESTING} levels.", event)
            self._open.append(_Open(event, self._values))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            build = self._mapping if isinstance(event, yaml.MappingEndEvent) else self._list
            self._add(build(done), done.start, done.values_before)
        elif isinstance(event, yaml.AliasEvent):
            self._attach(self._resolve(event), event)

    def _where(self, event: Any) -> Location:
        return Location(self.file, event.start_mark.line + 1)

    def _error(self, message: str, event: Any) -> InputError:
        return InputError([*self.problems, Problem(message, self._where(event))])

    def _add(self, value: Any, event: Any, values_before: int) -> None:
        if event.tag not in _PLAIN_TAGS:
            message = (
                f"the tag {quoted(event.tag)} is not plain data. Remove it, or quote the text."
            )
            raise self._error(message, event)
        self._values += 1
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - values_before
        self._attach(value, event)

    def _attach(self, value: Any, event: Any) -> None:
        if self._open:
            self._open[-1].children.append((value, event))
        else:
            self.documents.append(value)

    def _resolve(self, alias: Any) -> Any:
        if alias.anchor not in self._anchors:
            message = f"the alias *{alias.anchor} has no anchor before it. {_SYNTAX_FIXES['alias']}"
            raise self._error(message, alias)
        value, size = self._anchors[alias.anchor]
        self._values += size
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            message = f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values. Use fewer."
            raise self._error(message, alias)
        return value

    def _list(self, done: _Open) -> LocatedList:
        values = [value for value, _ in done.children]
        events = [event for _, event in done.children]
        if done.start.flow_style and all(type(v) is str and v.isdigit() for v in values):
            # `[1,000,000, 64]` is four numbers to YAML. Only the spacing tells what was meant.
            ends = [-2, *(event.end_mark.index for event in events)]
            spaced = [e.start_mark.index > end + 1 for e, end in zip(events, ends, strict=False)]
            values = regroup_thousands(values, spaced)
        lines = [event.start_mark.line + 1 for event in events]
        return LocatedList(values, self.file, lines[: len(values)])

    def _mapping(self, done: _Open) -> LocatedDict:
        mapping = LocatedDict(self.file)
        merged: list[Any] = []
        for (key, event), (value, _) in zip(done.children[::2], done.children[1::2], strict=True):
            if not isinstance(key, str):
                self._note(f"{quoted(key)} cannot be a key. Quote it if it is text.", event)
            elif key.startswith(_NO_BREAK_SPACE) and not event.style:
                raise self._error(f"{quoted(key)} is not indented. {_RETYPE}", event)
            elif key == "<<":
                merged += [
                    (each, event) for each in (value if isinstance(value, list) else [value])
                ]
            elif key in mapping:
                first = mapping.lines[key]
                self._note(
                    f"{quoted(key)} is given again (first on line {first}). Keep one.", event
                )
            else:
                mapping[key], mapping.lines[key] = value, event.start_mark.line + 1
        for source, event in merged:
            self._merge(mapping, source, event)
        return mapping

    def _merge(self, mapping: LocatedDict, source: Any, event: Any) -> None:
        if not isinstance(source, LocatedDict):
            self._note("`<<` merges mappings only. Point it at an anchored mapping.", event)
            return
        for key in source:
            if key not in mapping:
                mapping[key], mapping.lines[key] = source[key], source.lines[key]

    def _note(self, message: str, event: Any) -> None:
        self.problems.append(Problem(message, self._where(event)))
