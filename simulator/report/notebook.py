"""What Jupyter shows: answers, and a run's progress."""

from __future__ import annotations

from collections.abc import Callable


def notebook_html(answer: object) -> str:
    from simulator.report.html import fill  # Altair is slow to import, and progress needs none
    from simulator.report.views import view_of

    return fill("notebook.html", view=view_of(answer))


def progress_bar() -> Callable[[int, int], None]:
    """A bar that updates in place. It is plain HTML, so it needs no widget extension."""
    from IPython.display import display

    def bundle(text: str, bar: str) -> dict[str, str]:
        return {"text/plain": text, "text/html": f"<progress {bar}></progress> {text}"}

    handle = display(bundle("Starting the actors", ""), raw=True, display_id=True)

    def update(done: int, total: int) -> None:
        text = f"{done:,} of {total:,} worker-steps"
        handle.update(bundle(text, f'value="{done}" max="{total}"'), raw=True)

    return update
