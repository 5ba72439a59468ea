"""A model's file or folder to its variables: which format it has, and which reader takes it."""

from __future__ import annotations

import codecs
import importlib
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from simulator.findings.files import FileOfFolder
from simulator.findings.gaps import PartialModel
from simulator.parsing.errors import InputError, Location, Problem, some
from simulator.parsing.files import note_input, unreadable
from simulator.readers.assembly import assemble
from simulator.readers.inventory import NOT_READ, WHAT_IS_READ, Contents, Inventory

_LFS_POINTER = b"version https://git-lfs"
_MAX_CHARACTERS_OF_CAUSE = 160


class Format(NamedTuple):
    description: str
    file_name: str
    """A pattern for the end of a file's name."""
    reader: str
    """`module:function`, imported only when a file needs it."""

    @property
    def speaks_for_folder(self) -> bool:
        return self in (_SAVED_MODEL, _LATEST)


_TABLE = Format("a table", r"\.(csv|tsv|tab|txt)", "table:read_table")
_SAVED_MODEL = Format("a SavedModel", r"^saved_model\.pb(txt)?", "tf_saved_model:read_saved_model")
_LATEST = Format("a checkpoint state file", r"^checkpoint", "tf_checkpoint:read_latest_checkpoint")
_CHECKPOINT = Format("a TensorFlow checkpoint", r"\.index", "tf_checkpoint:read_checkpoint")
_SHARD_INDEX = Format("an index of shards", r"\.index\.json", "safetensors_files:read_shard_index")
_KERAS_SHARDS = Format("an index of Keras weights", r"\.weights\.json", "keras_files:read_shards")
_LISTING = Format(
    "a checkpoint's listing", r"(^[^.]*|\.(txt|log|out|lst))", "tf_listing:read_listing"
)
_RANKING = Format("a ranking config", r"\.(ya?ml|json)", "ranking_config:read_ranking_config")
_FORMATS = (
    _TABLE,
    _SAVED_MODEL,
    _LATEST,
    _CHECKPOINT,
    _SHARD_INDEX,
    _KERAS_SHARDS,
    Format("a GraphDef or MetaGraph", r"\.(meta|pb|pbtxt|graphdef)", "tf_graph:read_graph"),
    Format("a Keras file", r"\.(keras|h5|hdf5)", "keras_files:read_keras"),
    Format("a safetensors file", r"\.safetensors", "safetensors_files:read_safetensors"),
    Format("an ONNX model", r"\.onnx", "onnx_files:read_onnx"),
    Format("a PyTorch file", r"\.(pt|pth|pth\.tar|bin|ckpt)", "torch_files:read_torch"),
)
_LISTED_TENSOR = re.compile(
    rb"\((?:DT_[A-Z\d_]+|[a-z]+\d\d)\) +\[|^tensor_name: "
    rb"""|^\s*(?:\[?\(|\{)u?['"][^'"\n]+(?:',|",|':)\s*\[[\dL, ]*\]|^[^\s,;|=]+ +\[[\d, ]*\]\r?$""",
    re.MULTILINE,
)
_VOCAB_SIZES = re.compile(rb"""(?m)^[^#\n]*\bvocab_sizes["']? *:""")
_EASYREC = re.compile(rb"\bfeature_configs?\s*:?\s*\{")
_BYTES_SEARCHED = 64 << 10
_DATA_SUFFIX = re.compile(r"\.data-\d+-of-\d+$")
_NUMBERED_SHARD = re.compile(r"-\d+-of-(?!0*1\.)\d+\.(?:safetensors|bin)$")
_SHARD_NAME = re.compile(r"-\d+-of-\d+\.\w+$|_\d{5}\.weights\.h5$")
_TRAINER_FILE = re.compile(r"(training_args|optimizer|scheduler|scaler|rng_state(_\d+)?)\.\w+")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


def read_model(path: Path) -> Inventory:
    """Read names, shapes and types. No weights are kept, and no code in the file is run."""
    try:
        found, file = _locate_model(path)
        _check_has_content(file)
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from None
    contents = _read(found, file)
    if path.is_dir() and file.parent == path and not found.speaks_for_folder:
        chosen = FileOfFolder(file.name)
        contents = replace(contents, assumed=[chosen, *contents.assumed])
    if _NUMBERED_SHARD.search(file.name):
        partial = PartialModel(file.name)
        contents = replace(contents, warnings=[partial, *contents.warnings])
    return assemble(contents, Location(str(path)))


def _locate_model(path: Path) -> tuple[Format, Path]:
    index = _checkpoint_index(path)
    if index.is_file():
        return _CHECKPOINT, index
    if path.is_dir():
        return _in_folder(path)
    path.stat()
    if _EASYREC.search(_start(path, r"\.(config|pbtxt|prototxt|txt)")):
        message = (
            "is an EasyRec config, which does not give every variable's size. Run `placesim "
            "capture --out job.yaml -- python -m easy_rec.python.train_eval` with your arguments."
        )
        raise InputError(message, Location(str(path)))
    if found := _by_content(path) or _by_name(path):
        return found, path
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise InputError("is a workbook. Save the sheet as CSV UTF-8.", Location(str(path)))
    raise InputError(NOT_READ, Location(str(path)))


def may_be_model(path: Path) -> bool:
    """Whether the path is one that `read_model` has an answer for, or a specific refusal."""
    is_known = (
        bool(_by_content(path) or _by_name(path)) or path.suffix.lower() in _WORKBOOK_SUFFIXES
    )
    return is_known or path.is_dir() or _checkpoint_index(path).is_file()


def _checkpoint_index(path: Path) -> Path:
    """Where the index would be, if the path were a checkpoint's prefix or one of its data files."""
    return Path(f"{_DATA_SUFFIX.sub('', str(path))}.index")


def _by_name(path: Path) -> Format | None:
    name = path.name.lower()
    return next((each for each in _FORMATS if re.search(f"(?:{each.file_name})$", name)), None)


def _by_content(path: Path) -> Format | None:
    """A listing is saved under any name that text has."""
    signs = (_LISTING, _LISTED_TENSOR), (_RANKING, _VOCAB_SIZES)
    return next((each for each, sign in signs if sign.search(_start(path, each.file_name))), None)


def _start(path: Path, file_name: str) -> bytes:
    if not path.is_file() or not re.search(f"{file_name}$", path.name.lower()):
        return b""
    with path.open("rb") as file:
        return file.read(_BYTES_SEARCHED).removeprefix(codecs.BOM_UTF8)


def _in_folder(folder: Path) -> tuple[Format, Path]:
    entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    files = [(found, each) for each in entries if (found := _by_name(each)) and each.is_file()]
    formats = {found for found, _ in files}
    leading = next((each for each in _FORMATS if each in formats and each.speaks_for_folder), None)
    has_index = bool(formats & {_SHARD_INDEX, _KERAS_SHARDS})
    models = [
        (found, file)
        for found, file in files
        if leading in (None, found)
        and (found != _TABLE or formats == {_TABLE})  # beside a model, it is likely a log
        and not (has_index and _SHARD_NAME.search(file.name))
        and not _TRAINER_FILE.fullmatch(file.name)
        and not (file.suffix == ".meta" and file.with_suffix(".index").exists())
    ]
    if len(models) == 1:
        [(found, file)] = models
        return _by_content(file) or found, file
    if models:
        message = f"holds several models: {some([file.name for _, file in models])}. Name one."
    elif inner := [each.name for each in entries if each.is_dir()]:
        message = f"holds no model file. If the model is in {some(inner)}, name that folder."
    else:
        message = f"holds no model file. {WHAT_IS_READ}"
    raise InputError(message, Location(str(folder)))


def _check_has_content(file: Path) -> None:
    note_input(file)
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
        cause = " ".join(str(error).split())[:_MAX_CHARACTERS_OF_CAUSE] or type(error).__name__
        raise InputError(
            f"is not {found.description} that can be read ({cause.rstrip('.')}). "
            "It may be cut short, or of another format: save or copy it again.",
            location,
        ) from error
    return contents
