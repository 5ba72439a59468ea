"""Reading and writing the user's files, with errors that name the path."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from simulator.parsing.errors import InputError, Location, closest, quoted
from simulator.parsing.limits import MAX_TEXT_FILE_BYTES


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a path that could not be opened, with a neighbour that may have been meant."""
    mend = "Check the path and its permissions."
    with contextlib.suppress(OSError):
        match = closest(path.name, (each.name for each in path.parent.iterdir()))
        if match and match != path.name:
            mend = f"Did you mean {quoted(match)}?"
    return InputError(f"cannot be read: {error.strerror}. {mend}", Location(str(path)))


def read_text(path: Path, max_bytes: int = MAX_TEXT_FILE_BYTES) -> str:
    """A UTF-8 file, less any byte order mark. Line ends are left as they are."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(data) > max_bytes:
        raise InputError(
            f"is over the limit of {max_bytes >> 20} MiB for a text file. Is it the right file?",
            Location(str(path)),
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            "is not UTF-8 text. If it is the right file, save it again with UTF-8 encoding.",
            Location(str(path), data.count(b"\n", 0, error.start) + 1),
        ) from None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file whole, or leave it as it was."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(text.encode())  # a pipe or device, such as /dev/stdout
        else:
            _replace(target.resolve(), text.encode())
    except OSError as error:
        raise _unwritable(target, error.strerror) from None


def check_writable(path: Path) -> None:
    """Refuse now what `write_text` would refuse after the work is done."""
    try:
        if path.is_dir():
            raise _unwritable(path, "it is a folder")
        if path.is_file() or not path.exists():
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _unwritable(path: Path, cause: str | None) -> InputError:
    mend = "Choose a file in a folder that you can write to."
    return InputError(f"cannot be written: {cause}. {mend}", Location(str(path)))


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".placesim-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
