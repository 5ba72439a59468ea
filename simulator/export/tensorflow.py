"""A placement as a Python module that needs only TensorFlow: `template.py`, with the plan in it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from simulator.cluster.cluster import Task
from simulator.finding import Finding
from simulator.parsing.errors import InputError, Problem, quoted
from simulator.placement.placement import Placement
from simulator.placement.shards import Shard
from simulator.report.text import scenario_summary, settings_summary

_TEMPLATE = Path(__file__).with_name("template.py")
_PLAN_STARTS, _PLAN_ENDS = "# The plan.\n", "# End of the plan.\n"
_OP_NAME_PART = r"[A-Za-z0-9.][A-Za-z0-9_./-]*"
_OP_NAME = re.compile(rf"{_OP_NAME_PART}(>{_OP_NAME_PART})*")


def tensorflow_module(placement: Placement) -> str:
    """The module's source. Every text of the user's is in it as an ASCII string literal."""
    before, _, rest = _TEMPLATE.read_text(encoding="utf-8").partition(_PLAN_STARTS)
    plan = "".join(f"{line}\n" for line in _plan_lines(placement))
    return before + plan + rest.partition(_PLAN_ENDS)[2]


def _plan_lines(placement: Placement) -> Iterator[str]:
    summary = f"{scenario_summary(placement.scenario)}: {settings_summary(placement)}"
    traffic = {
        load.task.index: round(sum(shard.traffic_bytes for shard in load.shards))
        for load in placement.ps_loads
    }
    scalars = {each.name: task.index for each, task in placement.scalars if each.beside is None}
    yield f"SUMMARY = {summary!a}"
    yield "# By task, in one step of one worker. An unplanned variable goes where there is least."
    yield f"PS_TRAFFIC_BYTES = {traffic!a}"
    yield f"OPTIMIZER_SCALARS = {scalars!a}  # the ps of the step counter and the like"
    yield "VARIABLES = ["
    firsts = [index for index, shard in enumerate(placement.shards) if shard.index == 0]
    for index, name in zip(firsts, _names(placement, firsts), strict=True):
        shard = placement.shards[index]
        yield f"    {_entry(name, shard, placement.holders[index : index + shard.count])},"
    yield "]"


def _entry(name: str, first: Shard, holders: Sequence[Task]) -> str:
    tasks = [task.index if task.job == "ps" else task.device for task in holders]
    arguments = [ascii(name), ascii(tuple(first.variable.shape)), ascii(tasks)]
    if first.split:
        arguments.append(f"axis={first.split.axis:d}")
    if first.count > 1 and first.variable.lookup:
        arguments.append(f"routing={first.variable.lookup.routing!a}")
    return f"Planned({', '.join(arguments)})"


def _names(placement: Placement, firsts: Sequence[int]) -> list[str]:
    """As the module looks them up: without a tensor's `:0`, and with `_1` for a second use."""
    scenario = placement.scenario
    names: dict[str, None] = {}
    problems = []
    for variable in (placement.shards[index].variable for index in firsts):
        name = variable.name.removesuffix(":0").rstrip("/")
        # Only a graph checks names. Eager TensorFlow, and so `v2`, takes any text.
        if scenario.placement.rules == "v1" and not _OP_NAME.fullmatch(name):
            message = (
                f"TensorFlow refuses the variable name {quoted(variable.name)} in a graph. Rename "
                "it: start with a letter or a digit, and use only those and _ . / -"
            )
            problems.append(Problem(message, variable.location))
        if name in names and not scenario.model.in_creation_order:
            message = (
                f"Two variables are called {quoted(name)}, and their file does not say which is "
                "made first, so they cannot be told apart. Rename one."
            )
            problems.append(Problem(message, variable.location))
        numbered = (f"{name}_{use}" if use else name for use in itertools.count())
        names[next(each for each in numbered if each not in names)] = None
    if problems:
        raise InputError(problems)
    return list(names)


def export_warnings(placement: Placement) -> Iterator[Finding]:
    """What the training program must do, or cannot do, for the plan to hold."""
    rules = placement.scenario.placement.rules
    split = [shard for shard in placement.shards if shard.index == 1]
    for routing in ("div", "mod"):
        names = [
            shard.variable_name
            for shard in split
            if shard.variable.lookup and shard.variable.lookup.routing == routing
        ]
        if names and (rules, routing) != ("v2", "div"):
            values = {"names": tuple(names), "routing": routing, "rules": rules}
            yield Finding("lookup_routing", values, variable=names[0])
    for shard, task in zip(placement.shards, placement.holders, strict=True):
        if rules == "v2" and task.job == "worker":
            values = {"name": shard.name, "task": task.label}
            yield Finding("on_a_worker", values, task.device, shard.variable_name)
