"""Sentences about changes to the training program, and how to make each in TensorFlow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from simulator.findings.finding import Finding
from simulator.model.variable import VariableSpec
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes


def _listed(names: Sequence[str]) -> str:
    return quoted(names[0]) + (f" and {len(names) - 1:,} more" if names[1:] else "")


class ChangeGains(Finding):
    label: str
    gain: Finding | None
    """None if it is within the prediction's error."""

    def __str__(self) -> str:
        if self.gain:
            return f"Change the program to {self.label}: {self.gain}."
        return (
            f"Changing the program to {self.label} would gain little on this cluster: something "
            "else limits the step."
        )


class WholeTable(Finding):
    advice: Finding
    saved_bytes: float
    share: float

    def __str__(self) -> str:
        return (
            f"{self.advice.message} That saves {format_bytes(self.saved_bytes)} in each worker's "
            f"step, {self.share:.0%} of its traffic."
        )


class RepeatedReads(WholeTable):
    pass


class FrozenWeights(WholeTable):
    pass


class Change(Finding):
    """What to change in the program, and how."""

    label: ClassVar[str]
    trains_the_same: ClassVar[bool] = True


class VariableChange(Change):
    """How to change the program for these variables. `old` and `new` describe the first."""

    names: Sequence[str]
    old: VariableSpec
    new: VariableSpec


class ChangeWholeTable(VariableChange):
    label = "send only a table's rows"

    def __str__(self) -> str:
        assert self.old.lookup
        fixes = []
        if self.old.lookup.gather == "worker":
            fixes.append(
                "Keras 3's Embedding reads the whole table before it picks rows: use tf_keras, or "
                "call tf.nn.embedding_lookup on the tf.Variable itself."
            )
        if self.old.pulls or (self.old.lookup.gradient == "dense" and not fixes):
            fixes.append(
                "If it has a regularizer, put that on the rows looked up (`activity_regularizer`). "
                "If it is tied to the output layer, use tf.nn.sampled_softmax_loss there."
            )
        return (
            f"Each step sends all of {_listed(self.names)}, not only the rows in use. "
            f"{' '.join(fixes)}"
        )


class ChangeRepeatedReads(VariableChange):
    label = "read each variable once"

    def __str__(self) -> str:
        others = (
            f", and {len(self.names) - 1:,} more are pulled repeatedly" if self.names[1:] else ""
        )
        return (
            f"{quoted(self.old.name)} is pulled {self.old.pulls:,} times a step{others}. Call a "
            "shared layer once, on its inputs joined by tf.concat. In a loop, use the LSTM or GRU "
            "layer in place of RNN(cell), or read the weights before it with tf.identity."
        )


class ChangeFrozenWeights(VariableChange):
    label = "keep frozen weights on workers"

    def __str__(self) -> str:
        return (
            f"Each step pulls {_listed(self.names)}, which training never changes. Compute the "
            "frozen layers' outputs in the input pipeline or beforehand, or hold their weights as "
            "tf.constant."
        )


class ChangeTableRewrites(VariableChange):
    label = "update only a table's rows"
    trains_the_same = False

    def __str__(self) -> str:
        assert self.new.optimizer
        name = self.new.optimizer.class_name
        fix = (
            "Adagrad, which learns differently but"
            if name == "Adagrad"
            else f"optimizers.legacy.{name}, the same rule in a form that"
        )
        return (
            f"Each update rewrites all of {_listed(self.names)}. Train the tables with {fix} "
            "updates only the rows looked up."
        )


class ChangeDedup(VariableChange):
    label = "de-duplicate ids"

    def __str__(self) -> str:
        return (
            f"For {_listed(self.names)}, join the step's ids and look up each once: `unique, at = "
            "tf.unique(ids)`, then `tf.gather(table(unique), at)`. The results are the same. "
            "In the config: `dedup: true`."
        )


class ChangePadding(VariableChange):
    label = "drop padding"
    trains_the_same = False

    def __str__(self) -> str:
        assert self.old.lookup and self.new.lookup
        others = f", as in {len(self.names) - 1:,} more" if self.names[1:] else ""
        return (
            f"Row {self.old.lookup.padding_row() or 0:,} of {quoted(self.old.name)} gets "
            f"{1 - self.new.lookup.ids / self.old.lookup.ids:.0%} of its ids, and looks like "
            f"padding{others}. If it is, look up `tf.ragged.boolean_mask(ids, ids != pad)`; "
            "`mask_zero` still fetches it."
        )


class ChangeFloat16(Change):
    label = "send float16"
    trains_the_same = False
    has_ps: bool

    def __str__(self) -> str:
        how = (
            "Cast weights to float16 under `tf.device(variable.device)`, and gradients back "
            "there; a mixed-precision policy alone does not do it."
            if self.has_ps
            else "Cast the gradients to float16 before the all-reduce, and back after it."
        )
        return f"{how} It rounds them, so scale the loss. In the config: `wire_dtype: float16`."


class ChangeStepsPerExecution(Change):
    label = "raise steps_per_execution"
    steps: int

    def __str__(self) -> str:
        return (
            f"Pass `steps_per_execution={self.steps}` to `model.compile`, and keep epochs many "
            "times longer."
        )


class ChangeMoreShards(Change):
    label = "split its variables over all ps"
    names: Sequence[str]

    def __str__(self) -> str:
        return f"Give {_listed(self.names)} a `FixedShardsPartitioner` with a shard for each ps."


class ChangeTogether(Change):
    label = "all of these"

    def __str__(self) -> str:
        return "The gains overlap, so they do not multiply."
