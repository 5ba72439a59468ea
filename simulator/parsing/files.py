"""Reading and writing the user's files, with errors that name the path.

Every file that is read is recorded here, so that a command's output never replaces one.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from simulator.parsing.errors import InputError, Location, closest, quoted
from simulator.parsing.limits import MAX_TEXT_FILE_BYTES

_inputs: set[Path] = set()
_outputs: list[Path] = []


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a path that could not be opened, with a neighbour that may have been meant."""
    fix = "Check the path and its permissions."
    with contextlib.suppress(OSError):
        match = closest(path.name, (each.name for each in path.parent.iterdir()))
        if match and match != path.name:
            fix = f"Did you mean {quoted(match)}?"
    return InputError(f"cannot be read: {error.strerror}. {fix}", Location(str(path)))


def note_input(path: str | os.PathLike[str]) -> None:
    """Record a file that is about to be read, and refuse at once if it is also an output."""
    _inputs.add(file := Path(path).absolute())
    for output in _outputs:
        _check_is_not_input(output, [file])


def read_text(path: Path, max_bytes: int = MAX_TEXT_FILE_BYTES) -> str:
    """A UTF-8 file, less any byte order mark. Line ends are left as they are."""
    note_input(path)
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


def claim_output(path: Path) -> None:
    """Refuse now, before the work is done, a path that a command could not or must not write."""
    check_writable(path)
    if not _is_stream(path) and any(_is_same_file(path, other) for other in _outputs):
        raise _would_be_lost(path, "is another output of this command")
    if not _outputs:
        sys.addaudithook(_note_opened)
    _outputs.append(path)
    check_output(path)


def _note_opened(event: str, arguments: tuple[Any, ...]) -> None:
    """A user's strategy or training program opens files of its own."""
    if event == "open":
        path, _, flags = arguments
        if isinstance(path, str | Path) and flags & os.O_ACCMODE == os.O_RDONLY:
            _inputs.add(Path(path).absolute())


def check_output(path: Path) -> None:
    """Refuse a file that was read or imported, by any path or link, or that stdout goes to."""
    # Through __dict__, since asking a lazy module for an attribute would import it.
    sources = [getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values())]
    _check_is_not_input(path, [*_inputs, *(Path(each) for each in sources if each)])
    if not _is_stream(path) and path.is_file() and _is_same_file(path, Path("/dev/stdout")):
        raise _would_be_lost(path, "is where this command's stdout goes")


def _check_is_not_input(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_file() and any(_is_same_file(output, each) for each in inputs):
        raise _would_be_lost(output, "is an input")


def _would_be_lost(path: Path, role: str) -> InputError:
    return InputError(f"{role}, and would be lost. Write to another file.", Location(str(path)))


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # one of them is yet to be written
        return os.path.realpath(one) == os.path.realpath(other)


def _is_stream(path: Path) -> bool:
    """A pipe, a device, or an open descriptor: it is added to, where a file is replaced."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file whole, or leave it as it was."""
    target = Path(path)
    check_writable(target)
    try:
        if _is_stream(target):
            with target.open("ab") as stream:
                stream.write(text.encode())
        else:
            _replace(target.resolve(), text.encode())
    except OSError as error:
        raise _unwritable(target, error.strerror) from None


def check_writable(path: Path) -> None:
    try:
        if path.is_dir():
            raise _unwritable(path, "it is a folder")
        if _is_stream(path):
            return
        # Replacing a file needs no right to write to it, and root has that right to any file.
        with contextlib.suppress(FileNotFoundError):
            if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
                raise _unwritable(path, "it is read-only", "Write to another file, or unlock it.")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _unwritable(
    path: Path, cause: str | None, fix: str = "Choose a file in a folder that you can write to."
) -> InputError:
    return InputError(f"cannot be written: {cause}. {fix}", Location(str(path)))


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".placesim-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
