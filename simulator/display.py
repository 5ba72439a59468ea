"""Notebook display hooks: the one place that reaches up into `report`, and only when called."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """Shows itself in Jupyter as tables and charts."""

    def to_frame(self) -> pd.DataFrame:
        """As pandas: a scenario's or placement's variables, a result's tasks, a study's rows."""
        import pandas as pd

        from simulator.report.records import records_of

        return pd.DataFrame(records_of(self))

    def _repr_html_(self) -> str:
        from simulator.report.notebook import notebook_html

        return notebook_html(self)


def notebook_progress() -> Callable[[int, int], object]:
    """A callback for (done, total) that shows a bar in Jupyter, and nothing elsewhere."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return lambda done, total: None
    from simulator.report.notebook import progress_bar

    return progress_bar()
