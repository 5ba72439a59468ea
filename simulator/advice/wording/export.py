"""What the training program must do, or cannot do, for an exported plan to hold."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.parsing.errors import quoted
from simulator.readers.inventory import some

_LOOKUP_FIXES = {
    ("v1", "div"): "tf.compat.v1.nn.embedding_lookup uses mod unless told. Pass it "
    'partition_strategy="div", or use tf.nn.embedding_lookup.',
    ("v1", "mod"): "tf.nn.embedding_lookup and Keras use div. Use "
    "tf.compat.v1.nn.embedding_lookup, in a graph.",
    ("v2", "mod"): "ParameterServerStrategy's lookups use div. Plan with `routing: div`.",
}


def lookup_routing(names: Sequence[str], routing: str, rules: str) -> str:
    who = quoted(names[0]) + (f" and {len(names) - 1:,} more are" if names[1:] else " is")
    return f"{who} split for {routing} routing, but {_LOOKUP_FIXES[rules, routing]}"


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
