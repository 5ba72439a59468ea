"""MOVED to entries.py."""

from simulator.config.schema.entries import parse_strategy_name as parse_strategy_name  # MOVED
