"""PyTorch state dicts, bare or inside a training checkpoint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from simulator.parsing.limits import MAX_NESTING, MAX_VARIABLES, check_limit
from simulator.readers.inventory import Contents, Tensor, remark
from simulator.readers.libraries import import_library, stored_dtype
from simulator.readers.slots import as_optimizer_state, as_slot, as_unowned_state
from simulator.readers.torch_loading import identity, load_without_weights
from simulator.readers.trainability import is_trainable

_BOOKKEEPING = re.compile(
    r"(?:.*_)?(?:rng|random|(?:lr_)?schedulers?|scaler|callbacks|loops|hyper_parameters|hparams"
    r"|args|config|loss|losses|history|metrics)(?:_states?)?(?:_dict)?",
    re.IGNORECASE,
)
_COPY = re.compile(r"(?<![a-z])(?:ema|swa|best)(?![a-z])", re.IGNORECASE)


class _Entry(NamedTuple):
    keys: tuple[str, ...]
    value: Any
    in_optimizer: bool

    @property
    def path(self) -> str:
        return ".".join(self.keys)


def read_torch(path: Path) -> Contents:
    entries = list(_walk(load_without_weights(path)))
    state = [each for each in entries if each.in_optimizer]
    weights, copies, bookkeeping = _sort_out([each for each in entries if not each.in_optimizer])
    wrapper = _shared_depth(weights)
    untied, tied = _untie([each._replace(keys=each.keys[wrapper:]) for each in weights])
    own = list(map(_tensor, untied))
    tensors = [*own, *_optimizer_state(state, own), *(as_unowned_state(_tensor(e)) for e in copies)]
    remarks = [
        *remark("Tied to an earlier tensor, and counted once", tied),
        *remark(
            "Taken as copies of the model, whose memory is not counted",
            list(dict.fromkeys(e.keys[0] for e in copies)),
        ),
        *remark("Bookkeeping is left out", [each.path for each in bookkeeping]),
    ]
    return Contents("PyTorch", tensors, in_creation_order=True, assumptions=remarks)


def _walk(root: Any) -> Iterator[_Entry]:
    """Every tensor, in the file's order. A pickle may share or nest containers without end."""
    tensor_type = import_library("torch").Tensor
    waiting, seen, count = [_Entry((), root, in_optimizer=False)], set(), 0
    while waiting:
        keys, value, in_optimizer = entry = waiting.pop()
        if isinstance(value, tensor_type):
            check_limit(count := count + 1, MAX_VARIABLES, "tensors")
            yield entry if keys else entry._replace(keys=("tensor",))
        elif isinstance(value, Mapping | list | tuple) and id(value) not in seen:
            check_limit(len(keys), MAX_NESTING, "levels of nesting")
            seen.add(id(value))
            items = list(value.items() if isinstance(value, Mapping) else enumerate(value))
            in_optimizer |= isinstance(value, Mapping) and "param_groups" in value
            waiting += [_Entry((*keys, str(k)), v, in_optimizer) for k, v in reversed(items)]


def _sort_out(entries: Sequence[_Entry]) -> tuple[list[_Entry], list[_Entry], list[_Entry]]:
    """The model's weights, copies of them, and the training loop's own records."""
    if all(len(each.keys) == 1 for each in entries):
        return list(entries), [], []
    weights: list[_Entry] = []
    copies: list[_Entry] = []
    bookkeeping = []
    for entry in entries:
        top = entry.keys[0]
        is_loose_scalar = len(entry.keys) == 1 and "." not in top and not entry.value.shape
        if is_loose_scalar or _BOOKKEEPING.fullmatch(top):
            bookkeeping.append(entry)
        else:
            (copies if _COPY.search(top) else weights).append(entry)
    return (weights, copies, bookkeeping) if weights else (copies, [], bookkeeping)


def _shared_depth(entries: Sequence[_Entry]) -> int:
    """How many wrappers, such as `state_dict`, lie around all of them."""
    levels = zip(*(each.keys[:-1] for each in entries), strict=False)
    return len(list(takewhile(lambda keys: len(set(keys)) == 1, levels)))


def _untie(entries: Sequence[_Entry]) -> tuple[list[_Entry], list[str]]:
    first: dict[object, _Entry] = {}
    tied = []
    for entry in entries:
        if first.setdefault(identity(entry.value), entry) is not entry:
            tied.append(entry.path)
    return list(first.values()), tied


def _tensor(entry: _Entry) -> Tensor:
    value = entry.value
    # A state dict's tensors are detached, so only a Parameter still knows whether it is learned.
    is_parameter = isinstance(value, import_library("torch").nn.Parameter)
    trainable = value.requires_grad if is_parameter else None
    return Tensor(entry.path, tuple(value.shape), stored_dtype(value.dtype, entry.path), trainable)


def _optimizer_state(entries: Sequence[_Entry], own: Sequence[Tensor]) -> list[Tensor]:
    """State is keyed by a parameter's position, which is trusted only if every shape agrees."""
    by_position = dict(enumerate(filter(is_trainable, own)))
    state = list(map(_tensor, entries))
    owners = [by_position.get(_position(each.keys)) for each in entries]
    pairs = list(zip(state, owners, strict=True))
    if not all(owner and each.shape == owner.shape for each, owner in pairs if each.shape):
        return list(map(as_unowned_state, state))
    return [
        as_slot(each, owner.name)
        if owner and not each.name.endswith(".step")
        else as_optimizer_state(each)
        for each, owner in pairs
    ]


def _position(keys: Sequence[str]) -> int:
    match keys:
        case [*_, "state", position, _] if position.isdecimal():
            return int(position)
    return -1
