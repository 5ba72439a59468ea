"""MOVED to simulator.rules.names."""

from simulator.rules.names import UniqueNames as UniqueNames  # MOVED
