"""Opening a PyTorch file without its weights, and without running anything that it names."""

from __future__ import annotations

import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from simulator.parsing.errors import InputError, quoted
from simulator.readers.libraries import import_library

# Before this release, a file could run code despite `weights_only` (CVE-2025-32434).
_OLDEST_SAFE_TORCH = "2.6"
# Training loops save their settings and scores beside the weights, in these modules' types.
_SETTINGS_MODULES = ("argparse.", "datetime.", "numpy.", "pathlib.")
_MEND = "Save the weights alone, with `torch.save(model.state_dict(), path)`."


class _Ignored:
    """Stands in for a setting's type, so that the real one is never called."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def load_without_weights(path: Path) -> Any:
    torch = import_library("torch")
    if torch.__version__ < _OLDEST_SAFE_TORCH:
        raise InputError(
            f"torch {torch.__version__} cannot open it without the risk of running code from it. "
            f'Run `pip install "torch>={_OLDEST_SAFE_TORCH}"`.'
        )
    # The format of PyTorch before 1.6 shows which tensors are tied only once they are loaded.
    is_archive = _is_archive(path)
    stand_ins = [(_Ignored, name) for name in _settings_types(path, torch)] if is_archive else []
    try:
        with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="meta" if is_archive else "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            message = f"is refused: opening it would run {quoted(named[1])}. {_MEND}"
        else:
            message = f"is not a PyTorch file of plain tensors, or is cut short. {_MEND}"
        raise InputError(message) from None
    except NotImplementedError:
        raise InputError("holds quantized tensors. Use the model as it is trained.") from None


def identity(tensor: Any) -> object:
    """Equal for tied tensors: one view of one storage. Other views of a flat buffer differ."""
    if tensor.is_sparse or not tensor.numel():
        return id(tensor)
    storage = tensor.untyped_storage()
    # A storage with no data has no address, but torch notes where in the file it lies.
    place = getattr(storage, "_checkpoint_offset", None) or storage.data_ptr() or id(tensor)
    return place, tensor.storage_offset(), tensor.numel()


def _is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _settings_types(path: Path, torch: Any) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise InputError(f"is a TorchScript program, which is never loaded. {_MEND}")
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    return [name for name in named if name.startswith(_SETTINGS_MODULES)]
