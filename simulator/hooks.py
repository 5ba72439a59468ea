"""What the values ask of the layers above them, without importing those.

A placement shows itself in a notebook and words its warnings, yet views and advice are built on
placements. So a value asks for a hook by name, and `simulator/__init__.py` says who provides it.
"""

from __future__ import annotations

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

PROVIDERS: dict[str, str] = {}
"""`module:function` by hook name."""


def hook(name: str) -> Callable[..., Any]:
    """The provider is imported on first use."""
    provider: Callable[..., Any] = resolve_name(PROVIDERS[name])
    return provider
