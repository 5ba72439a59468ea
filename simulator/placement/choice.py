"""Which strategy to use: from a function, a name, `file.py:function`, or the config."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simulator.config.scenario import AS_SAVED, Scenario
from simulator.config.schema.placement import parse_strategy_name
from simulator.parsing.errors import InputError, Location, did_you_mean, quoted
from simulator.parsing.files import read_text
from strategies import Server, Strategy, Variable, balanced, round_robin
from strategies.registry import BUILT_IN, functions_in_file, named_strategy

_SEEDED = ("random", "rendezvous")


@dataclass(frozen=True, slots=True)
class Choice:
    name: str
    assign: Strategy

    @property
    def is_built_in(self) -> bool:
        """Only those are asked again about other scenarios: a user's may keep state, or fail."""
        return getattr(self.assign, "func", self.assign) is BUILT_IN.get(self.name)


BALANCED = Choice("balanced", balanced)


def choose_strategy(scenario: Scenario, strategy: str | Strategy | None) -> Choice:
    """Errors in a function passed from Python keep their traceback; others become InputErrors."""
    if not isinstance(scenario, Scenario):
        raise InputError(
            f"Placing takes a scenario, not a {type(scenario).__name__}. "
            "Pass it simulator.load(config)."
        )
    if callable(strategy):
        return _from_function(strategy, scenario)
    if strategy is not None and ".py" in strategy:
        return _from_file(strategy)
    has_saved = any(variable.saved_devices for variable in scenario.model.variables)
    default = scenario.placement.strategy or (AS_SAVED if has_saved else "round_robin")
    name = default if strategy is None else parse_strategy_name(strategy)
    if name == AS_SAVED:
        return Choice(name, round_robin)
    if name in BUILT_IN:
        return _from_function(BUILT_IN[name], scenario)
    return Choice(name, _guarded(lambda *question: named_strategy(name)(*question), name, None))


def _from_function(function: Strategy, scenario: Scenario) -> Choice:
    name = getattr(function, "__name__", type(function).__name__)
    if name in _SEEDED and function is BUILT_IN[name]:
        return Choice(name, partial(function, seed=scenario.placement.seed))  # type: ignore[call-arg]
    return Choice(name, function)


def _from_file(text: str) -> Choice:
    file, _, name = text.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"{quoted(text)} names no function. Write it like file.py:function.")
    path = Path(file)
    read_text(path)  # for its clear errors
    try:
        functions = functions_in_file(path)
    except Exception as error:
        raise _failure("could not be loaded", error, path) from error
    if name not in functions:
        mend = did_you_mean(name, functions) if functions else "Define it."
        raise InputError(f"has no function {quoted(name)}. {mend}", Location(file))
    return Choice(name, _guarded(functions[name], name, path))


def _guarded(function: Strategy, name: str, path: Path | None) -> Strategy:
    def assign(variables: Sequence[Variable], servers: Sequence[Server]) -> Sequence[int]:
        try:
            answer = function(variables, servers)
            return list(answer) if hasattr(answer, "__next__") else answer
        except Exception as error:
            raise _failure(f"the strategy {quoted(name)} failed", error, path) from error

    return assign


def _failure(what: str, error: Exception, path: Path | None) -> InputError:
    """Points at the user's last line in the traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f.lineno for f in frames if path and Path(f.filename).resolve() == path.resolve()]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return InputError(
        f"{what}: {type(error).__name__}: {error}. A strategy is a function of "
        "(variables, servers) that returns one server index for each variable.",
        Location(str(path), line) if path else None,
    )
