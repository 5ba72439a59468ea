"""A warning as data. The library returns these; only the command line prints them."""

from __future__ import annotations

from dataclasses import asdict, dataclass


@dataclass(frozen=True, slots=True)
class Notice:
    """`code` is stable, for programs. The message names the cause and the mend, for people."""

    code: str
    message: str
    device: str | None = None
    variable: str | None = None

    def to_dict(self) -> dict[str, str | None]:
        return asdict(self)
