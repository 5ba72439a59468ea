"""Numba's disk cache as a convenience: one that is damaged, full or read-only costs only time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

ResultT = TypeVar("ResultT")


def cached_njit(function: Callable[..., ResultT], **options: Any) -> Callable[..., ResultT]:
    """`numba.njit(cache=True)`, for a function that is always called with the same types."""
    compiled: Any = None

    def call(*arguments: Any) -> ResultT:
        nonlocal compiled
        compiled = compiled or _compile(function, tuple(map(numba.typeof, arguments)), options)
        return cast("ResultT", compiled(*arguments))

    return call


def _compile(function: Callable[..., Any], types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(**options)(function)
    with suppress(Exception):  # Unpickling a damaged file can raise anything.
        dispatcher.enable_caching()
        dispatcher.compile(types)
    if not dispatcher.signatures:  # If only saving failed, the code is there.
        with suppress(Exception):
            dispatcher.recompile()  # This empties the cache's index, so it is written anew.
            dispatcher.compile(types)
    # Without the cache, an error in the function itself is raised by the call.
    return dispatcher if dispatcher.signatures else numba.njit(**options)(function)
