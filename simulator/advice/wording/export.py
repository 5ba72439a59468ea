"""What the training program must do, or cannot do, for an exported plan to hold."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_count
from simulator.readers.inventory import some

_LOOKUP_FIXES = {
    "div": "tf.compat.v1.nn.embedding_lookup uses mod unless told. Pass it "
    'partition_strategy="div", or use tf.nn.embedding_lookup.',
    "mod": "tf.nn.embedding_lookup and Keras use div. Use "
    "tf.compat.v1.nn.embedding_lookup, in a graph.",
}
_NOT_OFFERED = "ParameterServerStrategy's lookups use div. Plan with `routing: div`."


def lookup_routing(names: Sequence[str], routing: str, offered: Sequence[str]) -> str:
    who = quoted(names[0]) + (f" and {len(names) - 1:,} more are" if names[1:] else " is")
    fix = _LOOKUP_FIXES[routing] if routing in offered else _NOT_OFFERED
    return f"{who} split for {routing} routing, but {fix}"


def on_a_worker(name: str, task: str) -> str:
    return (
        f"{quoted(name)} is planned on {task}, which no other worker can reach "
        "under ParameterServerStrategy. Put it on a ps."
    )


def matched_by_shape(names: Sequence[str]) -> str:
    return (
        f"The model's file does not give the program's name for {some(names)}, so the module "
        "matches by shape. `placesim capture` gives the real names."
    )


def matched_by_order(names: Sequence[str]) -> str:
    return (
        f"{some(names)} share a shape and are planned differently, so the module takes them in "
        "this order. If your program makes them in another, they swap places: put their real "
        "names in the module's VARIABLES."
    )


def hybrid_not_exported() -> str:
    return (
        "`hybrid` is an estimate: stock TensorFlow has no strategy that keeps tables on the ps and "
        "all-reduces the rest. The module places the tables as planned, and puts the dense "
        "variables on the ps too, so the hybrid step time does not hold for it. To plan for that "
        "job, export with `--set workload.architecture=ps`."
    )


def manifest_changes(ps: int, worker: int, memory: str | None) -> str:
    replicas = f"The manifest now has {ps:,} ps and {format_count(worker, 'worker')}."
    if memory is None:
        return replicas
    return (
        f"{replicas} Each ps asks for {memory}: the fullest one's peak and its runtime, with "
        "headroom. That holds only while the program places its variables as in this plan."
    )


def aliases_written_out(names: Sequence[str]) -> str:
    return (
        f"The manifest shares values through {some(names)}. Where the plan makes them differ, "
        "the alias is written out, so that nothing else changes its meaning."
    )


def other_trainers(job: str, listed: int, planned: int) -> str:
    return (
        f"The manifest has {listed} {job} and the plan has {planned}, and a {job} trains too. "
        f"It is left as it is: plan with `cluster.{job}: {listed}` to count it."
    )


def hybrid_manifest() -> str:
    return (
        "`hybrid` is an estimate: stock TensorFlow has no strategy for it. The memory is for the "
        "tables alone, and a job that keeps its dense variables on the ps needs more."
    )


def gang_size(before: int, after: int) -> str:
    return (
        f"The job now has {after:,} pods in place of {before:,}, and its `minAvailable` is as it "
        "was. Check it: a job with fewer pods than that never starts."
    )
