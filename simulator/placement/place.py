"""Placing a scenario, and saying what is wrong with the outcome."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from simulator.config.scenario import Scenario
from simulator.placement.assign import assign
from simulator.placement.assumptions import assumptions_of
from simulator.placement.choice import choose_strategy
from simulator.placement.moves import moves_between
from simulator.placement.placement import Placement
from simulator.placement.warnings import warnings_of
from strategies import Strategy


def place(
    scenario: Scenario, strategy: str | Strategy | None = None, previous: Placement | None = None
) -> Placement:
    """`strategy` is a name, "file.py:function" or a function. The default is the config's.

    Given a `previous` placement, `moved` tells what moves from it, and `balanced` stays near it.
    """
    choice = choose_strategy(scenario, strategy)
    with _collector_paused():
        placement = assign(scenario, choice, previous)
        return replace(
            placement,
            assumptions=tuple(assumptions_of(placement)),
            warnings=tuple(warnings_of(placement, choice)),
            moved=moves_between(previous, placement) if previous else None,
        )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large model makes a million small values, and scanning them takes a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
