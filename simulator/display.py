"""How values show themselves in Jupyter. The views are reached through hooks."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from simulator.hooks import hook

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """A value that shows itself in Jupyter as tables and charts."""

    def to_frame(self) -> pd.DataFrame:
        """As pandas: a scenario's or placement's variables, a result's tasks, a study's rows."""
        return hook("frame")(self)

    def _repr_html_(self) -> str:
        return str(hook("html")(self))


def notebook_progress() -> Callable[[int, int], object]:
    """A callback for (done, total) that shows a bar in Jupyter, and nothing elsewhere.

    The bar is plain HTML, so it needs no widget extension.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return lambda done, total: None
    from IPython.display import display

    def bundle(text: str, bar: str) -> dict[str, str]:
        return {"text/plain": text, "text/html": f"<progress {bar}></progress> {text}"}

    handle = display(bundle("Starting the actors", ""), raw=True, display_id=True)

    def update(done: int, total: int) -> None:
        text = f"{done:,} of {total:,} worker-steps"
        handle.update(bundle(text, f'value="{done}" max="{total}"'), raw=True)

    return update
