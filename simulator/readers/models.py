"""A model file of any known format to its variables."""

from __future__ import annotations

import importlib
from dataclasses import replace
from pathlib import Path

from simulator.parsing.errors import InputError, Location, Problem
from simulator.parsing.files import unreadable
from simulator.parsing.notice import Notice
from simulator.readers.assembly import assemble
from simulator.readers.formats import Format, is_one_of_several, locate_model
from simulator.readers.inventory import Contents, Inventory

_LFS_POINTER = b"version https://git-lfs"
_MOST_CHARACTERS_OF_CAUSE = 160


def read_model(path: Path) -> Inventory:
    """Read names, shapes and types. No weights are kept, and no code in the file is run."""
    try:
        found, file = locate_model(path)
        _check_has_content(file)
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from None
    contents = _read(found, file)
    if path.is_dir() and file.parent == path and not found.speaks_for_folder:
        chosen = f"Of the folder's files, {file.name} is read."
        contents = replace(contents, assumptions=[chosen, *contents.assumptions])
    if is_one_of_several(file):
        message = (
            f"{file.name} is only a part of the model. Name the .index.json file for all of it."
        )
        contents = replace(
            contents, warnings=[Notice("partial_model", message), *contents.warnings]
        )
    return assemble(contents, Location(str(path)))


def _check_has_content(file: Path) -> None:
    if not file.is_file():
        return  # a pipe can be read only once
    with file.open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
    if not start:
        raise InputError("is empty. Save or copy it again.", Location(str(file)))
    if start == _LFS_POINTER:
        message = "is a Git LFS pointer, not the file itself. Run `git lfs pull`."
        raise InputError(message, Location(str(file)))


def _read(found: Format, file: Path) -> Contents:
    module, _, function = found.reader.partition(":")
    reader = getattr(importlib.import_module(f"simulator.readers.{module}"), function)
    location = Location(str(file))
    try:
        contents: Contents = reader(file)
    except InputError as error:
        located = [Problem(each.message, each.location or location) for each in error.problems]
        raise InputError(located) from None
    except Exception as error:  # each library fails in its own ways on a damaged file
        cause = " ".join(str(error).split())[:_MOST_CHARACTERS_OF_CAUSE] or type(error).__name__
        raise InputError(
            f"is not {found.description} that can be read ({cause.rstrip('.')}). "
            "It may be cut short, or of another format: save or copy it again.",
            location,
        ) from error
    return contents
