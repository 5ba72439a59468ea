"""`placesim schema`."""

from __future__ import annotations

import json

from simulator.config.schema.config import json_schema


def command() -> None:
    """Print the config's JSON Schema, for an editor."""
    print(json.dumps(json_schema(), indent=1))
