"""Notebook display hooks: the one place that reaches up into `report`, and only when called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """Shows itself in Jupyter as tables and charts."""

    def to_frame(self) -> pd.DataFrame:
        """The main table, as pandas."""
        from simulator.report.frames import to_frame

        return to_frame(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from simulator.report.notebook import mimebundle

        return mimebundle(self)
