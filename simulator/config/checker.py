"""Collects a config's mistakes, so that they all come in one message."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from simulator.config.schema.config import key_homes
from simulator.config.schema.section import KeyPath, Mistake, Section, mistakes_in
from simulator.parsing.errors import InputError, Location, Problem, quoted

SectionT = TypeVar("SectionT", bound=Section)

_GIVE_UP_AFTER_PROBLEMS = 200


class Checker:
    def __init__(self, file: Path | None, problems: Iterable[Problem] = ()) -> None:
        self._file = file
        self._problems = list(problems)

    def note(self, path: KeyPath, message: str, location: Location | None) -> None:
        prefix = f"{dotted(path)}: " if path else ""
        whole_file = Location(str(self._file)) if self._file else None
        self._problems.append(Problem(prefix + message, location or whole_file))
        if len(self._problems) >= _GIVE_UP_AFTER_PROBLEMS:
            self.finish()

    def note_all(self, mistakes: Iterable[Mistake], path: KeyPath, where: Location | None) -> None:
        for mistake in mistakes:
            message = misplaced(mistake.unknown_key) or mistake.message
            self.note((*path, *mistake.path), message, mistake.location or where)

    @contextmanager
    def at(self, path: KeyPath, location: Location | None) -> Iterator[None]:
        """Note an InputError as a mistake here, unless it knows its own place, and carry on."""
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                self.note(
                    () if problem.location else path, problem.message, problem.location or location
                )

    @contextmanager
    def reading(self, location: Location | None) -> Iterator[None]:
        """Add to the errors of another file the place where the config names it."""
        try:
            yield
        except InputError as error:
            named = f" (named at {location})" if location else ""
            raise InputError(
                Problem(problem.message + named, problem.location) for problem in error.problems
            ) from None

    def section(
        self, kind: type[SectionT], raw: object, path: KeyPath, location: Location | None
    ) -> SectionT | None:
        try:
            return kind.model_validate(raw, context=self)
        except ValidationError as error:
            self.note_all(mistakes_in(error, None), path, location)
            return None

    def path(self, text: str, location: Location | None) -> Path:
        """A path in a config is relative to it. One typed after --set may be relative to here."""
        if not text.strip() or not text.isprintable():
            raise InputError(
                f"{quoted(text)} is not a path. On Windows, write it in 'single quotes'."
            )
        path = Path(text).expanduser() if text.startswith("~/") else Path(text)
        beside_config = self._file.parent / path if self._file else path
        was_typed = location is not None and location.line is None
        return path if was_typed and not beside_config.exists() else beside_config

    def finish(self) -> None:
        if self._problems:
            raise InputError(sorted(self._problems, key=_file_order))


def misplaced(key: str | None) -> str | None:
    """Where a key belongs, for a place that does not take it; None if no place does."""
    homes = key_homes().get(key) if key else None
    return f"`{key}` does not go here. Put it {', or '.join(homes)}." if homes else None


def _file_order(problem: Problem) -> tuple[str, int]:
    return (problem.location.file, problem.location.line or 0) if problem.location else ("", 0)


def dotted(path: KeyPath) -> str:
    """
    >>> dotted(("model", "variables", 3, "shape")), dotted(("model", "overrides", "*.bias"))
    ('model.variables[3].shape', "model.overrides.'*.bias'")
    """
    parts = [
        f"[{key}]"
        if isinstance(key, int)
        else f".{key if key.isprintable() and '.' not in key and len(key) < 80 else quoted(key)}"
        for key in path
    ]
    return "".join(parts).removeprefix(".")
