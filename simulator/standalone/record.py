"""Record a few steps of a training program, for placesim. It needs only TensorFlow.

    python record.py --out job.rec train.py --batch_size 512
    python record.py --out job.rec -m trainer.task --batch_size 512

Give it the chief's or first worker's arguments, and the job's TF_CONFIG. No host is contacted, and
what the program writes goes to a scratch folder. Then, where placesim is installed:

    placesim capture job.rec --out job.yaml
"""

from __future__ import annotations

import argparse
import contextlib
import difflib
import importlib.util
import inspect
import json
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
import zipfile
from typing import Any, Iterable, NoReturn

from .failure import error_summary, line_of_error
from .overlay import Overlay
from .program import run_program
from .recorder import record_build, record_program
from .recording import RECORDING_ENTRY, RecordingError, write_recording
from .sandbox import sandbox
from .supervisor import Progress, exit_at_once, supervise

BUILD_FUNCTION = re.compile(r"(.+\.py):(\w*)")
_BAD_INPUT = 2


def main() -> None:
    options, command = _parse_arguments(sys.argv[1:])
    out = os.path.abspath(options.out)
    try:
        _check_replaceable(options.out)
        with tempfile.TemporaryDirectory(prefix="placesim-") as scratch:
            kept = [os.path.abspath(each) for each in (out, *options.keep)]
            status = supervise(lambda: _record(command, scratch, kept))
            _publish(_recording_in(scratch, status), out)
    except (RecordingError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(_BAD_INPUT)
    if not options.quiet:
        step = f"placesim capture {shlex.quote(str(options.out))} --out job.yaml"
        print(f"Wrote {options.out}. Next: {step}", file=sys.stderr)


def _parse_arguments(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        usage="%(prog)s --out FILE (SCRIPT | -m MODULE) [ARGS ...]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="the recording to write")
    # For `placesim capture`, which goes on to replace a file of its own.
    parser.add_argument("--keep", action="append", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--quiet", action="store_true", help=argparse.SUPPRESS)
    end = 0
    while end < len(arguments) and re.match(r"--.|-h$", arguments[end]):
        end += 2 if arguments[end] in ("--out", "--keep") else 1
    options = parser.parse_args(arguments[:end])
    command = arguments[end + (arguments[end : end + 1] == ["--"]) :]
    if not command:
        parser.error("name the training program, such as train.py")
    return options, command


def _check_replaceable(out: str) -> None:
    """The program may read any other file after its first steps, where the recorder cannot see."""
    if os.path.isdir(out) or not os.access(os.path.dirname(os.path.realpath(out)), os.W_OK):
        raise RecordingError(f"{out}: cannot be written. Choose a file in a writable folder.")
    if os.path.isfile(out) and os.path.getsize(out) and not _is_recording(out):
        raise RecordingError(
            f"{out}: is not a recording, and would be lost. Write to another file."
        )


def _is_recording(path: str) -> bool:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return RECORDING_ENTRY in archive.namelist()
    return False


def _recording_in(scratch: str, status: int) -> str:
    if os.path.exists(f"{scratch}/error"):
        with open(f"{scratch}/error", encoding="utf-8") as file:
            raise RecordingError(file.read())
    if status < 0:
        cause = " The machine may have run out of memory." if -status == signal.SIGKILL else ""
        raise RecordingError(f"The program was killed by {signal.Signals(-status).name}.{cause}")
    if status or not os.path.exists(f"{scratch}/recording"):
        raise RecordingError(f"The program exited with status {status} before a training step.")
    return f"{scratch}/recording"


def _publish(recording: str, out: str) -> None:
    """Replace a file whole, or leave it as it was."""
    is_stream = os.path.exists(out) and not os.path.isfile(out)
    draft = out if is_stream else f"{os.path.realpath(out)}.{os.getpid()}.tmp"
    with open(recording, "rb") as source, open(draft, "wb") as target:
        shutil.copyfileobj(source, target)
    if not is_stream:
        os.replace(draft, os.path.realpath(out))


def _record(command: list[str], scratch: str, kept: list[str]) -> NoReturn:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    _become_chief()
    with sandbox(scratch) as overlay:

        def end(name: str, write: Any) -> NoReturn:
            def save() -> None:
                with open(f"{scratch}/{name}", "wb") as file:
                    write(file)

            overlay.unobserved(save)
            exit_at_once(0)

        def fail(message: str) -> NoReturn:
            end("error", lambda file: file.write(message.encode(errors="replace")))

        def done(recording: Any) -> NoReturn:
            for path in overlay.unobserved(lambda: _among(kept, overlay.files_read)):
                fail(f"{path}: the program reads it, and it would be lost. Write to another file.")
            end("recording", lambda file: write_recording(recording, file))

        try:
            progress, named = Progress(), BUILD_FUNCTION.fullmatch(command[0])
            if named:
                record_build(_load_function(*named.groups()), done, progress)
            record_program(lambda: run_program(command), done, progress)
        except BaseException as error:
            fail(_explanation(error, overlay))


def _become_chief() -> None:
    """A TF_CONFIG copied from a ps's pod would only start a server."""
    with contextlib.suppress(ValueError, KeyError, TypeError, IndexError):
        config = json.loads(os.environ["TF_CONFIG"])
        trainers = [job for job in ("chief", "master", "worker") if job in config["cluster"]]
        config["task"] = {**config.get("task", {}), "type": trainers[0], "index": 0}
        os.environ["TF_CONFIG"] = json.dumps(config)


def _among(paths: Iterable[str], others: set[str]) -> list[str]:
    files = [each for each in others.copy() if os.path.isfile(each)]
    existing = filter(os.path.isfile, paths)
    return [path for path in existing if any(os.path.samefile(path, each) for each in files)]


def _load_function(file: str, name: str) -> Any:
    """Its file is run as an import would run it, so that its neighbours can import it too."""
    path = os.path.realpath(file)
    stem = inspect.getmodulename(path)
    spec: Any = importlib.util.spec_from_file_location(
        f"captured_{stem}" if stem in sys.modules else str(stem), path
    )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path[0], sys.argv = os.path.dirname(path), [file]
    spec.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        close = difflib.get_close_matches(name, list(vars(module)), 1)
        fix = f"Did you mean {close[0]!r}?" if close else "Define it."
        raise RecordingError(f"{file}: has no function {name!r}. {fix}")
    return getattr(module, name)


def _explanation(error: BaseException, overlay: Overlay) -> str:
    text = str(error) if isinstance(error, RecordingError) else error_summary(error)
    line = line_of_error(error)
    text = f"{line}: {text}" if line else text
    if overlay.missing_url:
        text += (
            f"\nCapture contacts no host, so the program found nothing at {overlay.missing_url}. "
            "If it needs that, give it a local copy; a sample of the data is enough."
        )
    return re.sub(rf"{re.escape(overlay.mirror)}(/(\w+):/)?", _as_typed, text)


def _as_typed(mirror: re.Match[str]) -> str:
    return f"{mirror[2]}://" if mirror[2] else ""


if __name__ == "__main__":
    main()
