"""Sentences about changes to the training program, and how to make each in TensorFlow."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.finding import Finding
from simulator.model.variable import VariableSpec
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_seconds
from simulator.studies.trial import NOISE

_LABELS = {
    "whole_table": "send only a table's rows",
    "repeated_reads": "read each variable once",
    "frozen_weights": "keep frozen weights on workers",
    "table_rewrites": "update only a table's rows",
    "dedup": "de-duplicate ids",
    "padding": "drop padding",
    "float16": "send float16",
    "together": "all of these",
}


def _listed(names: Sequence[str]) -> str:
    return quoted(names[0]) + (f" and {len(names) - 1:,} more" if names[1:] else "")


def change_label(code: str) -> str:
    return _LABELS[code]


def change_gains(code: str, step_s: float, baseline_s: float, speedup: float) -> str:
    if speedup < 1 + NOISE:
        return (
            f"Changing the program to {_LABELS[code]} would gain under {NOISE:.0%} on this "
            "cluster: something else limits the step."
        )
    after, before = (format_seconds(float(f"{each:.2g}")) for each in (step_s, baseline_s))
    return (
        f"Change the program to {_LABELS[code]}, and the predicted step is {after}, not {before}: "
        f"{speedup:.1f} times as fast."
    )


def whole_table(advice: Finding, saved_bytes: float, share: float) -> str:
    return (
        f"{advice.message} That saves {format_bytes(saved_bytes)} in each worker's step, "
        f"{share:.0%} of its traffic."
    )


repeated_reads = frozen_weights = whole_table


def program_change_whole_table(names: Sequence[str], old: VariableSpec, new: VariableSpec) -> str:
    assert old.lookup
    fixes = []
    if old.lookup.gather == "worker":
        fixes.append(
            "Keras 3's Embedding reads the whole table before it picks rows: use tf_keras, or "
            "call tf.nn.embedding_lookup on the tf.Variable itself."
        )
    if old.pulls or (old.lookup.gradient == "dense" and not fixes):
        fixes.append(
            "If it has a regularizer, put that on the rows looked up (`activity_regularizer`). "
            "If it is tied to the output layer, use tf.nn.sampled_softmax_loss there."
        )
    return f"Each step sends all of {_listed(names)}, not only the rows in use. {' '.join(fixes)}"


def program_change_repeated_reads(
    names: Sequence[str], old: VariableSpec, new: VariableSpec
) -> str:
    others = f", and {len(names) - 1:,} more are pulled repeatedly" if names[1:] else ""
    return (
        f"{quoted(old.name)} is pulled {old.pulls:,} times a step{others}. Call a shared layer "
        "once, on its inputs joined by tf.concat. In a loop, use the LSTM or GRU layer in place "
        "of RNN(cell), or read the weights before it with tf.identity."
    )


def program_change_frozen_weights(
    names: Sequence[str], old: VariableSpec, new: VariableSpec
) -> str:
    return (
        f"Each step pulls {_listed(names)}, which training never changes. Compute the frozen "
        "layers' outputs in the input pipeline or beforehand, or hold their weights as tf.constant."
    )


def program_change_table_rewrites(
    names: Sequence[str], old: VariableSpec, new: VariableSpec
) -> str:
    assert new.optimizer
    name = new.optimizer.class_name
    fix = (
        "Adagrad, which learns differently but"
        if name == "Adagrad"
        else f"optimizers.legacy.{name}, the same rule in a form that"
    )
    return (
        f"Each update rewrites all of {_listed(names)}. Train the tables with {fix} updates only "
        "the rows looked up."
    )


def program_change_dedup(names: Sequence[str], old: VariableSpec, new: VariableSpec) -> str:
    return (
        f"For {_listed(names)}, join the step's ids and look up each once: `unique, at = "
        "tf.unique(ids)`, then `tf.gather(table(unique), at)`. The results are the same. "
        "In the config: `dedup: true`."
    )


def program_change_padding(names: Sequence[str], old: VariableSpec, new: VariableSpec) -> str:
    assert old.lookup and new.lookup
    others = f", as in {len(names) - 1:,} more" if names[1:] else ""
    return (
        f"Row {old.lookup.padding_row():,} of {quoted(old.name)} gets "
        f"{1 - new.lookup.ids / old.lookup.ids:.0%} of its ids, and looks like padding{others}. "
        "If it is, look up `tf.ragged.boolean_mask(ids, ids != pad)`; `mask_zero` still fetches it."
    )


def program_change_float16(has_ps: bool) -> str:
    how = (
        "Cast weights to float16 under `tf.device(variable.device)`, and gradients back there; a "
        "mixed-precision policy alone does not do it."
        if has_ps
        else "Cast the gradients to float16 before the all-reduce, and back after it."
    )
    return f"{how} It rounds them, so scale the loss. In the config: `wire_dtype: float16`."


def program_change_together() -> str:
    return "The gains overlap, so they do not multiply."
