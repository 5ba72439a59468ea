"""Mistakes that show only when a variable is held against the rest of the config."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from simulator.cluster.cluster import Cluster
from simulator.config.checker import Checker
from simulator.config.scenario import Model
from simulator.config.schema.lookup import resolved_lookup
from simulator.kernels.expression import result_dtype
from simulator.model.variable import VariableSpec
from simulator.parsing.dtypes import is_float
from simulator.parsing.errors import InputError, did_you_mean, quoted


def resolve_lookups(model: Model, batch_size: int | None, checker: Checker) -> Model:
    variables = list(model.variables)
    for position, table in enumerate(variables):
        if table.lookup:
            try:
                variables[position] = replace(table, lookup=resolved_lookup(table, batch_size))
            except InputError as error:
                checker.note((), f"variable {quoted(table.name)}: {error}", table.location)
    return replace(model, variables=tuple(variables))


def check_variables(
    variables: Sequence[VariableSpec], cluster: Cluster | None, is_whole: bool, checker: Checker
) -> None:
    """Checks that need the cluster, or every name, are left out when those had mistakes."""
    earlier: dict[str, None] = {}
    for variable in variables:
        try:
            _check_fields(variable)
            for pin in variable.devices if cluster else ():
                cluster and cluster.pinned_task(pin)
            for target in variable.colocate_with if is_whole else ():
                _check_target(target, earlier, variables)
        except InputError as error:
            checker.note((), f"variable {quoted(variable.name)}: {error}", variable.location)
        earlier[variable.name] = None


def _check_fields(variable: VariableSpec) -> None:
    if variable.trainable and not is_float(variable.dtype):
        raise InputError(f"{variable.dtype} has no gradient. Set `trainable: false`.")


def _check_target(target: str, earlier: dict[str, None], variables: Sequence[VariableSpec]) -> None:
    """Whether a shard exists depends on the partitioner, so placing checks that."""
    name = target.removeprefix("loc:@")
    if {
        target,
        name,
        re.sub(r"/part_[0-9]+$", "", name),
        re.sub(r"_[0-9]+$", "", name),
    } & earlier.keys():
        return
    if any(variable.name == name for variable in variables):
        raise InputError(
            f"it cannot be colocated with {quoted(name)}, which does not exist until later. "
            "Put `colocate_with` on the later of the two."
        )
    mend = did_you_mean(name, earlier) if earlier else "Remove it."
    raise InputError(f"`colocate_with` names no variable: {quoted(name)}. {mend}")


def check_gradient(gradient: str, variables: Sequence[VariableSpec]) -> None:
    examples = {each.dtype: each.name for each in reversed(variables) if each.trainable}
    for dtype, name in examples.items():
        if is_float(dtype) and (result := result_dtype(gradient, [dtype])) != dtype:
            raise InputError(
                f"gives {result} for {quoted(name)}, which is {dtype}. "
                f"A gradient has its variable's type: wrap it in convert(..., '{dtype}')."
            )
