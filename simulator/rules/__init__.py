"""How each generation of TensorFlow names, splits and places variables.

A new rule set is a subclass of `Rules` in a file of its own, and an entry in `RULES`.
"""

from collections.abc import Mapping

from simulator.rules.base import Rules
from simulator.rules.v1 import DeviceSetterRules
from simulator.rules.v2 import ParameterServerStrategyRules

RULES: Mapping[str, Rules] = {
    each.name: each for each in (DeviceSetterRules(), ParameterServerStrategyRules())
}
DEFAULT_RULES = DeviceSetterRules.name
