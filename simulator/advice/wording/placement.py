"""What is wrong with a placement, and what its figures assume."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count


def no_ps(task: str) -> str:
    return f"The cluster has no ps, so variables live on {task}. Add `ps: 1` or more."


def idle_ps(task: str, largest: str, own_shards: int | None) -> str:
    if own_shards:
        return (
            f"{task} holds no variable: the partitioner of {quoted(largest)} makes only "
            f"{format_count(own_shards, 'shard')}. Give it more shards, or use fewer ps."
        )
    return (
        f"{task} holds no variable. Use fewer ps, or spread {quoted(largest)} and the rest with a "
        "partitioner or `--strategy balanced`."
    )


def idle_ps_unused(architecture: str) -> str:
    why = "" if architecture == "all_reduce" else ", since no variable has a `lookup`"
    return f"Under {architecture} the ps hold nothing{why}. Remove them."


def unsplit_variable(name: str, shares: float, num_shards: int, axis: int, cause: str) -> str:
    fields = f"num_shards: {num_shards}" + (f", axis: {axis}" if axis else "")
    split = f"Give it `partitioner: {{name: fixed, {fields}}}`"
    fixes = {
        "pin": f"{split}, and drop its pin.",
        "partitioner": f"{split}, or use `--strategy balanced` with `partitioner: auto`.",
        "colocation": f"`auto` splits nothing that is colocated. {split}, or drop the colocation.",
    }
    cannot = "TensorFlow can split it on no axis. Reshape it, or use fewer ps."
    return (
        f"{quoted(name)} alone is {shares:.2f} times a ps's even share of the traffic, so no "
        f"placement balances while it is whole. {fixes[cause] if num_shards > 1 else cannot}"
    )


def grpc_limit(
    name: str, message_bytes: float, is_table: bool, num_shards: int | None, axis: int
) -> str:
    if num_shards:
        how = ", or look up fewer ids" if is_table else f" on axis {axis}" if axis else ""
        fix = f"Split it into {num_shards} shards or more{how}."
    elif is_table:
        fix = "Its hottest rows are enough for that: set `dedup: true`, or look up fewer ids."
    else:
        fix = "No split of one axis is enough: make it several variables."
    return (
        f"{quoted(name)} travels as one message of {format_bytes(message_bytes)}, and gRPC's "
        f"limit is 2 GiB. {fix}"
    )


def sparse_adam(name: str, table_bytes: int) -> str:
    return (
        f"Its optimizer rewrites all of {quoted(name)} ({format_bytes(table_bytes)}) and its slots "
        "in every update, however few rows were looked up. Give the table Adagrad or the legacy "
        "SGD, which update only those rows."
    )


def pin_overruled(name: str, pin: str, leader: str, task: str) -> str:
    return (
        f"{quoted(name)} is pinned to {pin}, but colocation with {quoted(leader)} puts it on "
        f"{task}. Pin that one, or drop the colocation."
    )


def repeated_name_numbered(name: str, new_name: str) -> str:
    return (
        f"The name {quoted(name)} is taken, so TensorFlow calls this one {quoted(new_name)}. "
        "If it was listed twice by mistake, remove one."
    )


def partitioner_ignored_one_shard() -> str:
    return "`min_size` splits nothing at TensorFlow's default `max_shards` of 1. Raise it."


def partitioner_ignored_colocated(name: str) -> str:
    return (
        f"{quoted(name)} stays whole: ParameterServerStrategy never splits a colocated "
        "variable. Drop its partitioner or its colocation."
    )


def default_optimizer() -> str:
    return "The optimizer is SGD, which keeps no slots (workload.optimizer)."


def memory_not_declared(num_tasks: int | None) -> str:
    whose = f" for {format_count(num_tasks, 'task')}" if num_tasks else ""
    return f"No memory is declared{whose}, so the fit is not checked (hardware.default.memory)."


def bound_takes_fastest_link(num_ps: int) -> str:
    return f"No `network` is declared for {num_ps:,} ps: the bound takes the fastest ps's."


def jobs_stand_by(jobs: Sequence[str]) -> str:
    return f"These jobs do not train: {', '.join(jobs)}."


def chief_trains(jobs: Sequence[str]) -> str:
    return f"The {' and '.join(jobs)} trains, and counts as a worker."


def hosts_are_shared(num_hosts: int) -> str:
    return (
        f"Tasks share {format_count(num_hosts, 'host')}. Traffic within a host is counted, but "
        "crosses no link."
    )


def lacks_the_axis(num_variables: int, axis: int) -> str:
    return f"{format_count(num_variables, 'variable')} without an axis {axis} stay whole."


def gpu_pin() -> str:
    return "A pin to a GPU is taken as a pin to its task."


def string_size() -> str:
    return "A string element is counted as 8 bytes."


def all_pinned() -> str:
    return "Every variable is pinned, so the strategy changes nothing."
