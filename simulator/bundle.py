"""Modules of `standalone/` as one file, for a Python that has no placesim."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

STANDALONE = Path(__file__).with_name("standalone")


@dataclass(frozen=True, eq=False)
class _Statement:
    text: str
    """With the comments above it, and the docstring below an assignment."""
    node: ast.stmt

    @cached_property
    def names(self) -> set[str]:
        """Those that it defines."""
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            return {self.node.name}
        return {each.id for each in self._mentions if isinstance(each.ctx, ast.Store)}

    @cached_property
    def uses(self) -> set[str]:
        return {each.id for each in self._mentions}

    @property
    def _mentions(self) -> Iterator[ast.Name]:
        return (each for each in ast.walk(self.node) if isinstance(each, ast.Name))


@dataclass
class _Module:
    docstring: str = ""
    statements: list[_Statement] = field(default_factory=list)
    siblings: dict[str, str] = field(default_factory=dict)
    """Each name that comes from another module of the folder, and that module."""
    imports: list[tuple[str, str | None, str]] = field(default_factory=list)
    """The name that is bound, what follows `from`, and what follows `import`."""


def bundle(entry: str, values: Mapping[str, str] | None = None, folder: Path = STANDALONE) -> str:
    """All of the module `entry`, after those definitions of the others that it needs.

    `values` maps top-level names to the source that replaces their statements. Their modules come
    first, so that a reader finds them at the top.
    """
    values = values or {}
    modules = {path.stem: _parse(path, values) for path in sorted(folder.glob("*.py"))}
    needed: set[_Statement] = set()
    imports: set[tuple[str | None, str]] = set()

    def need(module: _Module, names: set[str]) -> None:
        imports.update((source, what) for name, source, what in module.imports if name in names)
        for name in names & module.siblings.keys():
            need(modules[module.siblings[name]], {name})
        for statement in module.statements:
            if statement not in needed and statement.names & names:
                needed.add(statement)
                need(module, statement.uses)

    needed.update(modules[entry].statements)
    need(modules[entry], {*modules[entry].siblings, *(name for s in needed for name in s.uses)})
    first = [name for name, module in modules.items() if _defined(module) & values.keys()]
    parts = [modules[entry].docstring, _import_lines(imports)]
    for name in dict.fromkeys(_imported_first([*first, entry], modules)):
        parts += _section(name, modules[name], needed, is_entry=name == entry)
    return "\n\n".join(filter(None, parts)) + "\n"


def _defined(module: _Module) -> set[str]:
    return {name for statement in module.statements for name in statement.names}


def _imported_first(names: Iterable[str], modules: Mapping[str, _Module]) -> Iterator[str]:
    for name in names:
        yield from _imported_first(dict.fromkeys(modules[name].siblings.values()), modules)
        yield name


def _section(name: str, module: _Module, needed: set[_Statement], is_entry: bool) -> list[str]:
    texts = [each.text for each in module.statements if each in needed]
    about = "" if is_entry else module.docstring.strip('"').partition("\n")[0]
    return [f"\n# ---- {name}: {about}".rstrip(": "), *texts] if texts else []


def _import_lines(imports: set[tuple[str | None, str]]) -> str:
    by_source = defaultdict(list)
    for source, what in sorted(imports, key=lambda each: (each[0] or "", each[1])):
        by_source[source].append(what)
    lines = ["from __future__ import annotations", ""]
    lines += [f"import {what}" for what in by_source.pop(None, [])]
    lines += [f"from {source} import {', '.join(names)}" for source, names in by_source.items()]
    return "\n".join(lines)


def _parse(path: Path, values: Mapping[str, str]) -> _Module:
    source = path.read_text(encoding="utf-8")
    return _parsed(source, tuple(each for each in values.items() if each[0] in source))


@lru_cache(maxsize=128)
def _parsed(source: str, replaced: tuple[tuple[str, str], ...]) -> _Module:
    values = dict(replaced)
    lines, module, start = source.split("\n"), _Module(), 0
    for node in ast.parse(source).body:
        text, start = "\n".join(lines[start : node.end_lineno]).strip("\n"), node.end_lineno or 0
        if isinstance(node, ast.Import | ast.ImportFrom):
            _add_import(node, module)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            gap = "\n" if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.If) else ""
            statement = _Statement(gap + text, node)
            for name in statement.names & values.keys():
                statement = _Statement(values[name], ast.parse(values[name]).body[0])
            module.statements.append(statement)
        elif module.statements:
            last = module.statements.pop()
            module.statements.append(_Statement(f"{last.text}\n{text}", last.node))
        else:
            module.docstring = text
    return module


def _add_import(node: ast.Import | ast.ImportFrom, module: _Module) -> None:
    source = node.module if isinstance(node, ast.ImportFrom) else None
    for alias in node.names:
        if isinstance(node, ast.ImportFrom) and node.level and source:
            module.siblings[alias.name] = source
        elif source != "__future__":
            name = alias.asname or alias.name.partition(".")[0]
            module.imports.append((name, source, ast.unparse(alias)))
