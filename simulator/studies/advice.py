"""MOVED to simulator.advice.replanning."""

from simulator.hooks import resolve_name  # type: ignore[attr-defined]

advice = resolve_name("simulator.advice.replanning:what_to_change")  # MOVED
