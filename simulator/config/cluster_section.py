"""The `cluster`, `hardware` and `racks` sections to a Cluster."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace

from simulator.cluster.cluster import Cluster, Task
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware, Rack
from simulator.cluster.jobs import KNOWN_JOBS, Jobs, job_name, parse_jobs
from simulator.cluster.spec import ClusterSpec
from simulator.config.checker import Checker, misplaced
from simulator.config.schema.config import HardwareEntry, RackEntry
from simulator.findings.clusters import OwnWorkerOnly
from simulator.parsing.errors import InputError, Location, closest, did_you_mean, quoted
from simulator.parsing.keys import LABEL, parse_text
from simulator.parsing.limits import MAX_TASKS, check_limit
from simulator.parsing.located import LocatedDict, line_of, location_of
from simulator.parsing.numbers import NUMBER, parse_number
from simulator.parsing.units import format_bytes
from simulator.readers.clusters import read_cluster

_NEVER_JOBS = {*HardwareEntry.model_fields, "hardware", "racks"} - {"host"}
_MAX_BYTES_IN_DOUBT = 1 << 20
_USUAL_SLIPS = {"workers": "worker", "pss": "ps", "parameter_servers": "ps", "servers": "ps"}


def build_cluster(raw: object, location: Location | None, checker: Checker) -> Cluster | None:
    """None after a mistake."""
    with checker.at(("cluster",), location):
        typed = _as_mapping(raw)
        cluster = Cluster(ClusterSpec({}))
        source_key = next((key for key in typed if str(key).lower() == "from"), None)
        source = typed.pop(source_key, None)
        for key in [key for key in typed if str(key).lower() in _NEVER_JOBS]:
            checker.note(
                ("cluster",), str(misplaced(key.lower())), location_of(typed, key) or location
            )
            del typed[key]
        jobs = {}
        with checker.at((), location):
            jobs = parse_jobs(typed)
        if source is not None:
            where = location_of(typed, source_key) or location
            cluster = _from_file(parse_text(source), jobs, where, checker)
        if len(jobs) < len(typed):
            return None
        cluster = replace(cluster, spec=ClusterSpec({**cluster.spec.as_dict(), **jobs}))
        if "worker" in jobs:  # what the file leaves in doubt is how many workers there are
            kept = [each for each in cluster.file_warnings if not isinstance(each, OwnWorkerOnly)]
            cluster = replace(cluster, file_warnings=tuple(kept))
        _check_job_names(cluster, typed)
        return cluster
    return None


def _as_mapping(raw: object) -> LocatedDict:
    if hasattr(raw, "as_dict"):  # a ClusterSpec, ours or TensorFlow's
        raw = raw.as_dict()
    if isinstance(raw, str | os.PathLike):
        raw = {"from": os.fspath(raw)}
    if not isinstance(raw, Mapping):
        raise InputError(f"expected jobs such as {{ps: 2, worker: 4}}, but found {quoted(raw)}.")
    copy = LocatedDict(getattr(raw, "file", ""))
    copy.update(raw)
    copy.lines = getattr(raw, "lines", {})
    return copy


def _from_file(source: str, typed: Jobs, location: Location | None, checker: Checker) -> Cluster:
    with checker.reading(location):
        found = read_cluster(checker.path(source, location), counted=typed)
    return Cluster(ClusterSpec(found.jobs), found.hardware, {}, found.assumed, found.warnings)


def _check_job_names(cluster: Cluster, typed: LocatedDict) -> None:
    """Any job name is legal and stands by, so a slip in one would silently drop its tasks."""
    check_limit(len(cluster.tasks), MAX_TASKS, "tasks")
    for key in typed:
        name = job_name(str(key))
        meant = _USUAL_SLIPS.get(name.lower()) or closest(name, ("ps", "worker"))
        if name not in KNOWN_JOBS and meant and not cluster.job(meant):
            raise InputError(
                f"cluster: a job named {quoted(key)} would neither train nor hold variables. "
                f"Did you mean {meant!r}?",
                location_of(typed, key),
            )


def add_hardware(
    cluster: Cluster | None,
    raw: object,
    location: Location | None,
    model_bytes: int,
    checker: Checker,
) -> Cluster | None:
    if not isinstance(raw, Mapping):
        message = (
            f"expected `default: {{network: 10 Gbit/s}}` or the like, but found {quoted(raw)}."
        )
        checker.note(("hardware",), message, location)
        return cluster
    rules: dict[DeviceSpec, Hardware] = {}
    for key, fields in raw.items():
        path, where = ("hardware", str(key)), location_of(raw, key) or location
        if str(key).lower() in HardwareEntry.model_fields:
            checker.note(path, f"belongs under a pattern. Write `default: {{{key}: ...}}`.", where)
            continue
        if key not in KNOWN_JOBS and (home := misplaced(str(key).lower())):
            checker.note(("hardware",), home, where)
            continue
        if fields == {} and re.fullmatch(r"(/job:\w+)?/task:[0-9]+", str(key)):
            continue  # `--set` empties the entry of a task that it takes away
        entry = checker.section(HardwareEntry, {} if fields is None else fields, path, where)
        with checker.at(path, where):
            if (pattern := _pattern(str(key), cluster)) in rules:
                raise InputError("matches the same tasks as an earlier pattern. Merge the two.")
            rules[pattern] = entry.build() if entry else Hardware()
        for name, size in HardwareEntry.spelled_out(fields).items() if entry and fields else ():
            if name in ("memory", "reserved"):
                with checker.at((*path, name), line_of(fields, name) or where):
                    _check_has_unit(size, model_bytes if name == "memory" else math.inf)
    if cluster is None:
        return None
    cluster = replace(cluster, hardware=(*cluster.hardware, *rules.items()))
    with checker.at(("hardware",), location):
        _check_reserved(cluster)
    return cluster


def _check_has_unit(size: object, model_bytes: float) -> None:
    """A bare size is bytes, but one far too small for the model was meant as GiB or MiB."""
    if size is None or not re.fullmatch(NUMBER, text := str(size).strip()):
        return
    size_bytes = parse_number(text)
    if 0 < size_bytes < min(_MAX_BYTES_IN_DOUBT, model_bytes / 10):
        likely = "GiB" if size_bytes <= 1024 else "MiB"
        raise InputError(
            f"{text} has no unit, so it would mean bytes. Add one, such as {text} {likely}."
        )


def _check_reserved(cluster: Cluster) -> None:
    for task in cluster.tasks:
        memory, reserved = task.hardware.memory_bytes, task.hardware.reserved_bytes
        if memory and reserved and reserved >= memory:
            raise InputError(
                f"{task.label} has {format_bytes(memory)} of `memory`, and reserving "
                f"{format_bytes(reserved)} leaves none for variables. Lower `reserved`."
            )


def add_racks(
    cluster: Cluster | None, raw: object, location: Location | None, checker: Checker
) -> Cluster | None:
    if not isinstance(raw, Mapping):
        message = f"expected `a: {{uplink: 40 Gbit/s}}` or the like, but found {quoted(raw)}."
        checker.note(("racks",), message, location)
        return cluster
    racks: dict[str, Rack] = {}
    for key, fields in raw.items():
        path, where = ("racks", str(key)), location_of(raw, key) or location
        entry = checker.section(RackEntry, {} if fields is None else fields, path, where)
        if (name := LABEL.parse(str(key))) in racks:
            checker.note(path, "is given again. Keep one.", where)
        elif entry and name:
            racks[name] = entry.build()
    if cluster is None or len(racks) < len(raw):
        return cluster
    cluster = replace(cluster, racks=racks)
    with checker.at(("racks",), location):
        _check_racks(cluster)
    return cluster


def _check_racks(cluster: Cluster) -> None:
    first_on_host: dict[str, Task] = {}
    for task in cluster.tasks:
        if (rack := task.hardware.rack) is None:
            continue
        if rack not in cluster.racks:
            slip = closest(rack, cluster.racks)
            fix = f"Add it to `racks`, like `{rack}: {{uplink: 40 Gbit/s}}`."
            raise InputError(
                f"{task.label} is in the rack {quoted(rack)}, which is not listed. "
                + (f"Did you mean {slip!r}?" if slip else fix)
            )
        other = first_on_host.setdefault(task.host, task)
        if other.hardware.rack != rack:
            raise InputError(
                f"{other.label} and {task.label} share the host {quoted(task.host)}, but are in "
                f"the racks {quoted(other.hardware.rack)} and {quoted(rack)}. Give them one `rack`."
            )


def _pattern(text: str, cluster: Cluster | None) -> DeviceSpec:
    if text.strip().lower() == "default":
        return DeviceSpec()
    known = ["default"]
    if cluster:
        known += [f"/job:{job}" for job in cluster.spec.jobs if cluster.spec.num_tasks(job)]
    if ":" not in text:
        as_job = f"/job:{job_name(text)}"
        raise InputError(
            f"is not a device pattern. {did_you_mean(as_job if as_job in known else text, known)}"
        )
    spec = DeviceSpec.from_string(text.strip().replace("/task:*", ""))
    if spec.replica or spec.device_type not in (None, "CPU"):
        raise InputError("hardware belongs to a whole task. Write /job:NAME or /job:NAME/task:N.")
    pattern = DeviceSpec(job=spec.job and job_name(spec.job), task=spec.task)
    if cluster and not cluster.matches(pattern):
        if tasks := cluster.job(pattern.job or ""):
            raise InputError(f"matches no task. The job's last task is {tasks[-1].device}.")
        raise InputError(f"matches no task. {did_you_mean(f'/job:{pattern.job}', known)}")
    return pattern
