"""What was assumed, or is worth a warning, in reading another tool's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.kernels.optimizer_spec import OPTIMIZERS, OptimizerSpec
from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count
from simulator.readers.inventory import some

Names = Sequence[str]
_MOST_LINES_SHOWN = 5

# Any model file


def creation_order_lost() -> str:
    return (
        "The model's file does not keep creation order, so round robin and greedy cannot be "
        "replayed from it: their placement here may differ from your job's. For an exact replay, "
        "use `placesim capture`, a graph (.meta or .pbtxt) or a table in creation order."
    )


def embedding_without_lookup(name: str, size_bytes: int) -> str:
    return (
        f"{quoted(name)} looks like an embedding table but has no `lookup`, so workers "
        f"pull all {format_bytes(size_bytes)} of it every step. If they fetch only some rows, "
        "give it `lookup: {ids: N}` (or `ids_per_example`), under `model.overrides` if it comes "
        "from a file."
    )


def repeated_name(names: Names) -> str:
    return (
        f"Listed more than once, and counted each time: {some(names)}. "
        "If that is a slip, remove the repeats."
    )


def partial_model(name: str) -> str:
    return f"{name} is only a part of the model. Name the .index.json file for all of it."


def unknown_size(names: Names) -> str:
    return (
        f"The file gives no size for {some(names)}, so that load is not counted. "
        "Add each under `model.variables`, or read a checkpoint."
    )


def file_of_folder(name: str) -> str:
    return f"Of the folder's files, {name} is read."


def floats_are_trainable(frozen: Names) -> str:
    exceptions = f", except {some(frozen)}" if frozen else ""
    return f"Where the file does not say, floats are taken as trainable{exceptions}."


def file_optimizer_state(count: int, size_bytes: int) -> str:
    return (
        f"The file's optimizer state ({format_count(count, 'tensor')}, {format_bytes(size_bytes)}) "
        "is not counted as part of the model: `workload.optimizer` decides which slots are placed."
    )


def suggested_optimizers(names: Mapping[OptimizerSpec, Names]) -> str:
    if len(names) == 1:
        return f"The file suggests `optimizer: {_spelled(*names)}`. It is not set for you."
    parts = [f"`optimizer: {_spelled(spec)}` for {some(names[spec])}" for spec in names]
    return f"The file suggests {'; '.join(parts)}. These are not set for you."


def optimizer_differs(names: Names, optimizer: OptimizerSpec) -> str:
    return (
        f"The model's file suggests {optimizer.name} for {some(names)}, but the plan counts "
        f"another number of slots. Set `optimizer: {_spelled(optimizer)}` under `workload`, or "
        "for just these under `model.overrides`."
    )


def _spelled(optimizer: OptimizerSpec) -> str:
    entries = ", ".join(f"{key}: {value}" for key, value in optimizer.to_dict().items())
    return optimizer.name if entries == f"name: {optimizer.name}" else f"{{{entries}}}"


def averages_as_slots(names: Names) -> str:
    return (
        "Moving averages of the weights are taken as slots too, so their memory is not counted: "
        f"{some(names)}."
    )


def bookkeeping_left_out(names: Names) -> str:
    return f"Bookkeeping is left out: {some(names)}."


# TensorFlow and Keras


def latest_checkpoint(name: str) -> str:
    return f"The folder's latest checkpoint, {name}, is read."


def index_only() -> str:
    return "The checkpoint's data files are not all there, so only its index is read."


def meta_graph_not_read(name: str) -> str:
    return f"{name} is not read. Name it to get creation order and devices."


def hash_tables_as_saved(names: Names) -> str:
    return f"Hash tables are taken at the size they had when saved: {some(names)}."


def not_weights(names: Names) -> str:
    return f"Left out as not weights: {some(names)}."


def local_variables_left_out(names: Names) -> str:
    return f"Local variables are left out: {some(names)}."


def never_updated(names: Names) -> str:
    return f"Taken as not trainable, since no optimizer in the graph updates them: {some(names)}."


def shard_axis_unknown(names: Names) -> str:
    return f"The graph does not give the axis of the shards, so 0 is taken: {some(names)}."


def uneven_shards(names: Names) -> str:
    return f"The file's uneven shards are taken as an even split: {some(names)}."


def keras_3_stays_whole() -> str:
    return (
        "The file is from Keras 3, which cannot train a split variable, so each has `partitioner: "
        'none`. To train with tf_keras, lift that with `overrides: {"*": {partitioner: null}}`. '
        "Keras 3's Embedding also pulls its whole table: give its lookup `gather: worker`."
    )


def listing_without_dtypes() -> str:
    return "The listing gives no types, so all but the step counters are taken as float32."


def partial_listing(stated: int, listed: int) -> str:
    return (
        f"The listing counts {stated:,} parameters, but its lines add up to {listed:,}. "
        "Some are missing: copy the whole listing."
    )


def metrics_left_out(names: Names) -> str:
    return f"Metrics are left out: {some(names)}."


# ONNX and PyTorch


def onnx_settings_left_out(names: Names) -> str:
    return f"Left out as operators' settings, not weights: {some(names)}."


def sparse_initializers_left_out(names: Names) -> str:
    return f"Sparse initializers are left out: {some(names)}."


def tied_tensors(names: Names) -> str:
    return f"Tied to an earlier tensor, and counted once: {some(names)}."


def model_copies(names: Names) -> str:
    return f"Taken as copies of the model, whose memory is not counted: {some(names)}."


# Sheets


def rows_skipped(rows: Sequence[tuple[str, int, str | None]]) -> str:
    """Each row is its kind, its line and its first cell."""
    lines: dict[str, list[str]] = {}
    for kind, line, text in rows:
        lines.setdefault(kind, []).append(f"{line} {quoted(text)}" if text else str(line))
    parts = [
        f"{kind} (line{'s' * (len(found) > 1)} {', '.join(found[:_MOST_LINES_SHOWN])}"
        f"{', ...' * (len(found) > _MOST_LINES_SHOWN)})"
        for kind, found in lines.items()
    ]
    return f"Rows skipped: {'; '.join(parts)}."


def unused_columns(names: Names) -> str:
    return f"Columns that are not used: {some(names)}."


def no_dtype_column() -> str:
    return "There is no `dtype` column, so every variable is taken as float32."


def blank_dtype(names: Names) -> str:
    return f"A blank type is taken as float32: {some(names)}."


def blank_shape(names: Names) -> str:
    return f"A blank shape is taken as a scalar: {some(names)}."


def rounded_rows(names: Names) -> str:
    return f"Rows in E notation are taken as exact, though spreadsheets round them: {some(names)}."


def zero_lookups(names: Names) -> str:
    return f"With 0 lookups a variable is taken as dense, and pulled whole: {some(names)}."


def lookups_given_twice(names: Names) -> str:
    return (
        f"Where a row has both, its lookups a step are used, not those an example: {some(names)}."
    )


def skew_without_lookups(names: Names) -> str:
    return f"A skew is not used in a row that has no lookups: {some(names)}."


def unread_cells(column: str, cell: str, line: int, rows: int) -> str:
    wanted = {
        "skew": "a Zipf exponent such as 1.1",
        "hashed": "true or false",
        "optimizer": f"one of {', '.join(OPTIMIZERS)}",
    }
    others = f", nor {format_count(rows - 1, 'other')}" if rows > 1 else ""
    return (
        f"The {column} {quoted(cell)} on line {line} is not used{others}. Write {wanted[column]}."
    )


# Clusters


def pods_on_own_hosts(kind: str) -> str:
    return f"The {kind} does not say which pods share a node, so each task has a host of its own."


def other_manifests_skipped(names: Names) -> str:
    return f"Manifests of other kinds are skipped: {some(names)}."


def no_replicas(names: Names) -> str:
    return f"With no `replicas`, a job has 1 task: {some(names)}."


def no_memory_limit(names: Names) -> str:
    return (
        "Memory is unknown for a job with no memory limit (a request is not a limit): "
        f"{some(names)}."
    )


def figures_without_units(names: Names) -> str:
    return (
        f"The file gives {some(names)} with no unit, and services differ in what they mean by "
        "that, so the figures are not used. Give `cores` and `memory` under `hardware`."
    )


def unused_job_keys(names: Names) -> str:
    return f"Of each job only the count and the memory are read, and not {some(names)}."


def own_worker_only() -> str:
    return (
        "The TF_CONFIG lists one worker by its index, as that of a job with dynamic workers "
        "lists only its own. How many workers are there? Add `worker: N` beside `from`."
    )
