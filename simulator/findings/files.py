"""What was assumed, or is worth a warning, in reading another tool's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.findings.finding import AboutName, AboutNames, Finding, Remark
from simulator.kernels.optimizer_spec import OPTIMIZERS, OptimizerSpec
from simulator.parsing.errors import quoted, some
from simulator.parsing.units import format_bytes, format_count

Names = Sequence[str]
_MAX_LINES_SHOWN = 5

# Any model file


class CreationOrderLost(Remark):
    text = (
        "The model's file does not say in which order its variables were created, so round robin "
        "and greedy may place them differently in your job. For the exact placement, use "
        "the `capture` command, a graph (.meta or .pbtxt), or a table in creation order."
    )


class EmbeddingWithoutLookup(Finding):
    name: str
    size_bytes: int

    def __str__(self) -> str:
        return (
            f"{quoted(self.name)} looks like an embedding table but has no `lookup`, so workers "
            f"pull all {format_bytes(self.size_bytes)} of it every step. If they fetch only some "
            "rows, give it `lookup: {ids: N}` (or `ids_per_example`), under `model.overrides` "
            "if it comes from a file."
        )


class RepeatedName(AboutNames):
    text = (
        "These names are listed more than once, and each entry is counted: {names}. Remove any "
        "repeat that is a mistake."
    )


class FileOfFolder(AboutName):
    text = "The model is read from {name} in that folder."


class FloatsAreTrainable(Finding):
    frozen: Names

    def __str__(self) -> str:
        exceptions = f", except {some(self.frozen)}" if self.frozen else ""
        return f"Where the file does not say, floats are taken as trainable{exceptions}."


class FileOptimizerState(Finding):
    count: int
    size_bytes: int

    def __str__(self) -> str:
        return (
            f"The file's optimizer state ({format_count(self.count, 'tensor')}, "
            f"{format_bytes(self.size_bytes)}) is counted as slots, not as variables."
        )


class SuggestedOptimizers(Finding):
    names: Mapping[OptimizerSpec, Names]

    def __str__(self) -> str:
        parts = [
            f"`optimizer: {_spelled(spec)}`" + f" for {some(names)}" * (len(self.names) > 1)
            for spec, names in self.names.items()
        ]
        return f"The file shows {'; '.join(parts)}. That is used unless the config names another."


class OptimizerDiffers(Finding):
    names: Names
    optimizer: OptimizerSpec

    def __str__(self) -> str:
        return (
            f"The model's file suggests {self.optimizer.name} for {some(self.names)}, but the plan "
            f"counts another number of slots. Set `optimizer: {_spelled(self.optimizer)}` under "
            "`workload`, or for just these under `model.overrides`."
        )


def _spelled(optimizer: OptimizerSpec) -> str:
    entries = ", ".join(f"{key}: {value}" for key, value in optimizer.to_dict().items())
    return optimizer.name if entries == f"name: {optimizer.name}" else f"{{{entries}}}"


class AveragesAsSlots(AboutNames):
    text = (
        "Moving averages of the weights are taken as slots too, so their memory is not counted: "
        "{names}."
    )


class BookkeepingLeftOut(AboutNames):
    text = "Counters, metrics and random states are left out: {names}."


# TensorFlow and Keras


class LatestCheckpoint(AboutName):
    text = "The folder's latest checkpoint, {name}, is read."


class IndexOnly(Remark):
    text = "The checkpoint's data files are not all there, so only its index is read."


class MetaGraphNotRead(AboutName):
    text = "To get creation order and devices too, give {name} as the model."


class HashTablesAsSaved(AboutNames):
    text = "Hash tables are taken at the size they had when saved: {names}."


class NotWeights(AboutNames):
    text = "These entries are not weights, and are left out: {names}."


class LocalVariablesLeftOut(AboutNames):
    text = "Local variables are left out: {names}."


class NeverUpdated(AboutNames):
    text = "No optimizer in the graph updates {names}, so they are taken as frozen."


class ShardAxisUnknown(AboutNames):
    text = "The graph does not give the axis of the shards, so 0 is taken: {names}."


class UnevenShards(AboutNames):
    text = "The file's uneven shards are taken as an even split: {names}."


class Keras3StaysWhole(Remark, code="keras_3_stays_whole"):
    text = (
        "The file is from Keras 3, which cannot train a split variable, so each has `partitioner: "
        'none`. To train with tf_keras, lift that with `overrides: {"*": {partitioner: null}}`. '
        "Keras 3's Embedding also pulls its whole table: give its lookup `gather: worker`."
    )


class ListingWithoutDtypes(Remark):
    text = "The listing gives no types, so all but the step counters are taken as float32."


class MetricsLeftOut(AboutNames):
    text = "Metrics are left out: {names}."


# ONNX and PyTorch


class OnnxSettingsLeftOut(AboutNames):
    text = "These are settings of operators, not weights, and are left out: {names}."


class TiedTensors(AboutNames):
    text = "These share an earlier tensor's weights, which are counted once: {names}."


class ModelCopies(AboutNames):
    text = "These look like copies of the model, and their memory is not counted: {names}."


# Sheets


class RowsSkipped(Finding):
    """Each row is its kind, its line and its first cell."""

    rows: Sequence[tuple[str, int, str | None]]

    def __str__(self) -> str:
        lines: dict[str, list[str]] = {}
        for kind, line, text in self.rows:
            lines.setdefault(kind, []).append(f"{line} {quoted(text)}" if text else str(line))
        parts = [
            f"{kind} (line{'s' * (len(found) > 1)} {', '.join(found[:_MAX_LINES_SHOWN])}"
            f"{', ...' * (len(found) > _MAX_LINES_SHOWN)})"
            for kind, found in lines.items()
        ]
        return f"Rows skipped: {'; '.join(parts)}."


class UnusedColumns(AboutNames):
    text = "Columns that are not used: {names}."


class NoDtypeColumn(Remark):
    text = "There is no `dtype` column, so every variable is taken as float32."


class BlankDtype(AboutNames):
    text = "A blank type is taken as float32: {names}."


class BlankShape(AboutNames):
    text = "A blank shape is taken as a scalar: {names}."


class RoundedRows(AboutNames):
    text = "Rows in E notation are taken as exact, though spreadsheets round them: {names}."


class ZeroLookups(AboutNames):
    text = "With 0 lookups a variable is taken as dense, and pulled whole: {names}."


class LookupsGivenTwice(AboutNames):
    text = "These rows have both `lookups` and `ids per example`, and `lookups` is used: {names}."


class SkewWithoutLookups(AboutNames):
    text = "A skew is not used in a row that has no lookups: {names}."


class UnreadCells(Finding):
    column: str
    cell: str
    line: int
    rows: int

    def __str__(self) -> str:
        wanted = {"skew": "a Zipf exponent such as 1.1", "hashed": "true or false"}.get(
            self.column, f"one of {', '.join(OPTIMIZERS)}"
        )
        others = f" (and {self.rows - 1:,} more)" if self.rows > 1 else ""
        return (
            f"The {self.column} {quoted(self.cell)} on line {self.line}{others} is not understood, "
            f"and is ignored. Write {wanted}."
        )
