"""A warning, assumption or recommendation as data. `advice/wording` turns it into a sentence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simulator.hooks import hook


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    """Stable, for programs."""
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The figures and names that its sentence needs."""
    device: str | None = None
    variable: str | None = None

    @property
    def message(self) -> str:
        """The cause and the fix, for people."""
        return str(hook("word")(self))

    def to_dict(self) -> dict[str, str | None]:
        return {
            "code": self.code,
            "message": self.message,
            "device": self.device,
            "variable": self.variable,
        }
