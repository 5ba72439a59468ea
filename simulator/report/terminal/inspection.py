"""The report of `placesim inspect`."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.jobs import OWN_HOST
from simulator.parsing.shapes import format_shape
from simulator.parsing.units import format_bytes, format_count
from simulator.readers.inspection import ClusterInspection, Inspection, ModelInspection
from simulator.readers.inventory import StoredTensor
from simulator.report.terminal import pieces

_MOST_ROWS = 40
_LARGEST_ROWS = 20
_MOST_ITEMS = 3
_DUTIES = {"ps": "holds variables", "worker": "trains", "chief": "trains", "master": "trains"}
_RIGHT_ALIGNED = ("size", "lookups", "slots", "tasks", "memory", "cores")


def render(inspection: Inspection, *, every_row: bool = False) -> RenderableType:
    if isinstance(inspection, ModelInspection):
        parts = _model(inspection, every_row)
    else:
        parts = _cluster(inspection)
    return pieces.sections(*parts, pieces.assumption_list(inspection.found.assumptions))


def _grid(rows: Sequence[Mapping[str, str]]) -> Table:
    """A table without the columns that are blank throughout."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    left = [index for index, heading in enumerate(headings) if heading not in _RIGHT_ALIGNED]
    grid = pieces.table(*headings, left=left)
    for row in rows:
        grid.add_row(*(pieces.plain(row[heading]) for heading in headings))
    return grid


def _model(inspection: ModelInspection, every_row: bool) -> list[RenderableType]:
    found = inspection.found
    own = [each for each in found.tensors if not each.is_optimizer_state]
    shown = own if every_row or len(own) <= _MOST_ROWS else _largest(own)
    slots = Counter(each.of for each in found.tensors if each.role == "slot")
    hidden = len(own) - len(shown)
    more = Text(f"and {hidden:,} no larger; --all lists them", "dim") if hidden else None
    size = format_bytes(sum(each.bytes for each in own))
    trainable_size = format_bytes(sum(each.bytes for each in own if each.trainable))
    order = "in creation order" if found.in_creation_order else "creation order unknown"
    count = format_count(len(found.variables), "variable")
    return [
        pieces.lines(
            pieces.plain(f"{inspection.source} ({found.format})", "bold"),
            Text(f"{count}, {size} ({trainable_size} trainable), {order}"),
        ),
        pieces.lines(_grid([_tensor_row(each, slots[each.name]) for each in shown]), more),
    ]


def _largest(tensors: Sequence[StoredTensor]) -> list[StoredTensor]:
    positions = heapq.nlargest(_LARGEST_ROWS, range(len(tensors)), key=lambda i: tensors[i].bytes)
    return [tensors[position] for position in sorted(positions)]


def _tensor_row(tensor: StoredTensor, slots: int) -> dict[str, str]:
    leaders = [group.removeprefix("loc:@") for group in tensor.groups]
    notes = [] if tensor.trainable else ["not trained"]
    notes += [f"with {name}" for name in leaders if name != tensor.name]
    return {
        "name": tensor.name,
        "shape": format_shape(tensor.shape),
        "dtype": tensor.dtype,
        "size": format_bytes(tensor.bytes),
        "lookups": f"{tensor.lookup.ids:,}" if tensor.lookup else "",
        "slots": str(slots or ""),
        "device": (tensor.device or "").replace("/job:", "").replace("/task:", " "),
        "notes": ", ".join(notes),
    }


def _cluster(inspection: ClusterInspection) -> list[RenderableType]:
    cluster = inspection.cluster
    jobs = [list(tasks) for _, tasks in groupby(cluster.tasks, key=lambda task: task.job)]
    hosts = len({task.host for task in cluster.tasks})
    return [
        pieces.lines(
            pieces.plain(f"{inspection.source} ({inspection.found.format})", "bold"),
            Text(f"{format_count(len(cluster.tasks), 'task')} on {format_count(hosts, 'host')}"),
        ),
        _grid([_job_row(cluster, tasks) for tasks in jobs]),
    ]


def _job_row(cluster: Cluster, tasks: Sequence[Task]) -> dict[str, str]:
    job, hardware = tasks[0].job, tasks[0].hardware
    is_sparse = tasks[-1].index + 1 != len(tasks)
    addresses = [cluster.spec.task_address(job, task.index) for task in tasks]
    return {
        "job": job,
        "tasks": f"{len(tasks):,}",
        "role": _DUTIES.get(job, "stands by"),
        "memory": format_bytes(hardware.memory_bytes) if hardware.memory_bytes else "",
        "cores": f"{hardware.cores:g}" if hardware.cores else "",
        "indices": _first_few([str(task.index) for task in tasks]) if is_sparse else "",
        "addresses": "" if set(addresses) == {OWN_HOST} else _first_few(addresses),
    }


def _first_few(items: Sequence[str]) -> str:
    return ", ".join(items[:_MOST_ITEMS]) + (", ..." if len(items) > _MOST_ITEMS else "")
