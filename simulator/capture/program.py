"""The user's program: finding `train.py:build`, and reporting its errors at its own lines.

Nothing here imports TensorFlow first, since a program may set its environment variables.
"""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import re
import sys
import sysconfig
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from simulator.parsing.errors import InputError, Location, did_you_mean, quoted
from simulator.parsing.files import read_text

Build = Callable[[], Any]

CONTRACT = (
    "It must take no arguments, create the model inside it, and return (model, dataset): a "
    "compiled Keras model or a function that trains on one batch, and a batched tf.data.Dataset "
    "or a function that makes one."
)
SMALL_COPY = (
    "Capture a copy with smaller tables, folding the ids into their rows. Then give each table "
    "its real `shape` in the config, which stretches its ids over the real rows."
)
_FIXES = {
    "MemoryError|ResourceExhaustedError": SMALL_COPY,
    "merge_call|cross-replica context": "The function runs inside a strategy's scope, where "
    "gradients cannot be applied. Return the step without calling it.",
}
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<frozen")
_LIBRARY_MARKS = ("site-packages", "dist-packages", "__autograph_generated_file")
_QUOTED_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_MOST_ERROR_LINES = 12


def require_tensorflow() -> None:
    if importlib.util.find_spec("tensorflow") is None:
        raise InputError(
            "Capturing a program needs TensorFlow. Install placesim where the program runs."
        )


def load_build(text: str) -> Build:
    """The function that `file.py:function` names. Its file is run as an import would run it."""
    file, _, name = text.rpartition(":")
    if not file.endswith(".py") or not name:
        raise InputError(f"{quoted(text)} names no function. Write it like train.py:build.")
    path = Path(file)
    read_text(path)  # for its clear errors
    # Under its own name, so that its neighbours can import it without running it twice.
    module_name = path.stem if path.stem not in sys.modules else f"captured_{path.stem}"
    spec = importlib.util.spec_from_file_location(module_name, path.resolve())
    assert spec and spec.loader
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    sys.argv = [file]  # a program that parses its flags must not see ours
    with program_errors("could not be loaded", Location(file)):
        spec.loader.exec_module(module)
    if not callable(build := getattr(module, name, None)):
        own = [key for key, value in vars(module).items() if _is_defined_in(value, module_name)]
        fix = did_you_mean(name, own) if own else "Define it."
        raise InputError(f"has no function {quoted(name)}. {fix}", Location(file))
    found: Build = build
    return found


def _is_defined_in(value: object, module_name: str) -> bool:
    return inspect.isfunction(value) and value.__module__ == module_name


def definition_of(function: Any) -> Location | None:
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    return _location(code.co_filename, code.co_firstlineno) if code else None


def accepts(function: Callable[..., Any], *arguments: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


@contextlib.contextmanager
def program_errors(what: str, fallback: Location | None) -> Iterator[None]:
    """Turns what the program raises into an InputError at the last line of its own."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        summary = _summary(error)
        fixes = [fix for sign, fix in _FIXES.items() if re.search(sign, summary)]
        location = _last_own_line(error) or fallback
        raise InputError("\n".join([f"{what}: {summary}", *fixes]), location) from error


def _last_own_line(error: BaseException) -> Location | None:
    """A traced function's frames are not in the traceback, but quoted in the message."""
    frames = [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    frames += [(file, int(line)) for file, line in _QUOTED_FRAME.findall(str(error))]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    own = [(file, line) for file, line in frames if not _is_library(file)]
    return _location(*own[-1]) if own else None


def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARY_FOLDERS) or any(mark in file for mark in _LIBRARY_MARKS)


def _location(file: str, line: int | None) -> Location:
    with contextlib.suppress(ValueError):
        file = str(Path(file).relative_to(Path.cwd()))
    return Location(file, line)


def _summary(error: BaseException) -> str:
    """The error's kind and message, less the frames that TensorFlow and Keras quote in it."""
    text = re.sub(r"\x1b\[[0-9;]*m|\{\{function_node \S+\}\} ", "", str(error))
    text = re.sub(r'^ *(File ".*", line \d+.*\n(.*\n)?|in user code:\n)', "", text, flags=re.M)
    text = re.split(r"\n\s*(?:Call arguments received|Arguments received|\[\[)", text)[0]
    lines = [line.strip() for line in text.splitlines() if line.strip()][:_MOST_ERROR_LINES]
    kind, message = type(error).__name__, "\n".join(lines)
    return message if re.search(r"^\w+Error: ", message, re.M) else f"{kind}: {message}"


@contextlib.contextmanager
def fresh_layer_names() -> Iterator[None]:
    """Keras numbers unnamed layers through a process, and the real job starts from `dense`.

    The counts are put back afterwards, so a second capture gives the same names.
    """
    counts = _layer_name_counts()
    saved = [dict(each) for each in counts]
    for each in counts:
        each.clear()
    try:
        yield
    finally:
        for each in _layer_name_counts():
            each.clear()
        for each, before in zip(counts, saved, strict=True):
            each.update(before)


def _layer_name_counts() -> list[dict[Any, int]]:
    counts = []
    if backend := sys.modules.get("tf_keras.src.backend"):
        counts += backend.PER_GRAPH_OBJECT_NAME_UIDS.values()
    if state := sys.modules.get("keras.src.backend.common.global_state"):
        counts.append(state.get_global_attribute("object_name_uids", defaultdict(int), True))
    return counts
