"""MOVED to place.py."""

from simulator.config.scenario import Scenario
from simulator.placement.choice import Choice
from simulator.placement.placement import Placement


def what_if(scenario: Scenario, choice: Choice) -> Placement | None:  # MOVED
    from simulator.placement.place import what_if

    return what_if(scenario, choice.name)
