"""The memory that a manifest gives each ps. It goes down only on what is known."""

from __future__ import annotations

from typing import Any

from simulator.advice.memory import memory_doubts
from simulator.findings.actions import format_memory
from simulator.findings.finding import Finding
from simulator.findings.memory import ManifestEdits, MemoryNotLowered
from simulator.parsing.errors import InputError, Location
from simulator.parsing.units import parse_bytes
from simulator.placement.placement import Placement
from simulator.readers.manifests import at
from simulator.studies.costs import ps_request_bytes

_FIELDS = ("requests", "limits")


def set_ps_memory(
    container: Any, placement: Placement, kind: str, old_ps: int | None, file: str
) -> tuple[dict[str, tuple[str, str]], list[Finding]]:
    """Edits the container. Returns each field's old and new value, and any warning."""
    if not isinstance(container, dict):
        raise InputError("its ps has no container to give memory to. Add one.", Location(file))
    old = {name: at(container, "resources", name, "memory") for name in _FIELDS}
    old_bytes = {name: _parsed(old[name], file) for name in _FIELDS if old[name] is not None}
    # DLRover copies a pod's requests over its limits, so there the request is what kills.
    limit = "requests" if kind == "ElasticJob" else "limits"
    # The request and the limit alike, since a ps that outgrows its request is evicted first.
    fields = {*(old_bytes or _FIELDS), *([limit] if kind == "ElasticJob" else [])}
    needed_bytes, doubts = ps_request_bytes(placement), memory_doubts(placement)
    new_bytes = dict.fromkeys(fields, needed_bytes)
    if doubts:
        # Fewer ps each hold more of the same model. Setting a first limit is lowering it, too.
        share = max((old_ps or 0) / len(placement.ps_loads), 1)
        kept = {name: max(needed_bytes, round(size * share)) for name, size in old_bytes.items()}
        new_bytes = kept if kept or limit == "requests" else {"requests": needed_bytes}
    changes = {}
    for name in _FIELDS:
        if name in new_bytes and new_bytes[name] != old_bytes.get(name):
            _child(_child(container, "resources"), name)["memory"] = format_memory(new_bytes[name])
        if (new := at(container, "resources", name, "memory")) is not None:
            changes[f"ps {name}.memory"] = str(old[name] or "none"), str(new)
    is_held = doubts and new_bytes.get(limit) != needed_bytes
    return changes, [MemoryNotLowered(format_memory(needed_bytes), doubts)] if is_held else []


def _parsed(quantity: object, file: str) -> int:
    try:
        return int(str(quantity)) if str(quantity).isdecimal() else parse_bytes(quantity)
    except InputError as error:
        raise InputError(f"the ps's memory: {error}", Location(file)) from None


def _child(parent: dict[str, Any], key: str) -> dict[str, Any]:
    child = parent[key] = parent[key] if isinstance(parent.get(key), dict) else {}
    return child


def is_resolved_by(edits: ManifestEdits, placement: Placement) -> bool:
    """Whether all that does not fit are ps under the very limit that the manifest has raised."""
    old = (pair[0] for name, pair in edits.values.items() if name.endswith(".memory"))
    old_bytes = {_parsed(each, "") for each in old if each != "none"}
    over = [load.task for load in placement.loads if load.excess_bytes]
    return all(task.job == "ps" and task.hardware.memory_bytes in old_bytes for task in over)
