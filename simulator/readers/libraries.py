"""The optional libraries that read each format, and the types that they report."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from simulator.parsing.dtypes import parse_dtype
from simulator.parsing.errors import InputError, quoted

MAX_PROTO_BYTES = 2 << 30  # the limit of protocol buffers themselves
_EXTRAS = {"h5py": "keras"}
_STDERR = 2
# Quantized integers are stored as plain ones are.
_QUANTIZED = re.compile(r"(?<=\.)q(?=u?int\d+$)|^q(?=u?int\d+$)")


def import_library(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        extra = _EXTRAS.get(library, library)
        raise InputError(
            f"reading it needs {library}, which cannot be imported ({error}). Run "
            f'`pip install {library}`, or `pip install ".[{extra}]"` in a clone of placesim.'
        ) from None


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """TensorFlow logs from C++ as it loads, so the descriptor itself has to point elsewhere."""
    sys.stderr.flush()
    saved, sink = os.dup(_STDERR), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, _STDERR)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, _STDERR)
        os.close(saved)
        os.close(sink)


def stored_dtype(dtype: object, tensor: str) -> str:
    """
    >>> [stored_dtype(each, "w") for each in ("BF16", "torch.qint8", "F8_E8M0")]
    ['bfloat16', 'int8', 'float8_e8m0fnu']
    """
    try:
        return parse_dtype(_QUANTIZED.sub("", str(dtype)))
    except InputError:
        raise InputError(
            f"{quoted(tensor)} has the type {quoted(str(dtype))}, which placesim cannot size. "
            "Use the model as it is trained, before quantization, or list it in a table."
        ) from None
