"""The `cluster` and `hardware` sections to a Cluster."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace

from simulator.cluster.cluster import Cluster
from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware, Rack
from simulator.cluster.jobs import KNOWN_JOBS, job_name, parse_jobs
from simulator.cluster.spec import ClusterSpec
from simulator.config.checker import Checker
from simulator.config.schema.config import HardwareEntry, RackEntry
from simulator.parsing.errors import InputError, Location, closest, did_you_mean, quoted
from simulator.parsing.keys import LABEL, parse_text
from simulator.parsing.limits import MAX_TASKS, check_limit
from simulator.parsing.located import LocatedDict, location_of
from simulator.readers.clusters import read_cluster
from simulator.rules.base import Rules

_USUAL_SLIPS = {"workers": "worker", "pss": "ps", "parameter_servers": "ps", "servers": "ps"}


def build_cluster(
    raw: object, location: Location | None, rules: Rules, checker: Checker
) -> tuple[Cluster | None, tuple[str, ...]]:
    """The cluster, or None after a mistake; and what was assumed in reading its file."""
    with checker.at(("cluster",), location):
        typed = _as_mapping(raw)
        cluster = Cluster(ClusterSpec({}))
        assumptions: tuple[str, ...] = ()
        source_key = next((key for key in typed if str(key).lower() == "from"), None)
        source = typed.pop(source_key, None)
        jobs = {}
        with checker.at((), location):
            jobs = parse_jobs(typed)
        if source is not None:
            where = location_of(typed, source_key) or location
            cluster, assumptions = _from_file(parse_text(source), where, checker)
        if len(jobs) < len(typed):
            return None, ()
        cluster = replace(cluster, spec=ClusterSpec({**cluster.spec.as_dict(), **jobs}))
        _check_jobs(cluster, typed, rules)
        return cluster, assumptions
    return None, ()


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


def _from_file(
    source: str, location: Location | None, checker: Checker
) -> tuple[Cluster, tuple[str, ...]]:
    with checker.reading(location):
        found = read_cluster(checker.path(source, location))
    return Cluster(ClusterSpec(found.jobs), found.hardware), tuple(found.assumptions)


def _check_jobs(cluster: Cluster, typed: LocatedDict, rules: Rules) -> None:
    """Any job name is legal and stands by, so a slip in one would silently drop its tasks."""
    check_limit(len(cluster.tasks), MAX_TASKS, "tasks")
    for key in typed:
        name = job_name(str(key))
        meant = _USUAL_SLIPS.get(name.lower()) or closest(name, ("ps", "worker"))
        if name not in KNOWN_JOBS and meant and not cluster.job(meant):
            raise InputError(
                f"cluster: the job {quoted(key)} would only stand by. Did you mean {meant!r}?",
                location_of(typed, key),
            )
    if not cluster.job(*rules.training_jobs):
        why = (
            f" (under `rules: {rules.name}` the chief only coordinates)"
            if cluster.job("chief")
            else ""
        )
        raise InputError(f"no task trains{why}. Add workers, such as `worker: 4`.")
    if not (cluster.ps or rules.workers_hold_variables):
        raise InputError(f"{rules.title} (`rules: {rules.name}`) needs a ps. Add `ps: 1`.")


def add_hardware(
    cluster: Cluster | None, raw: object, location: Location | None, checker: Checker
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
        entry = checker.section(HardwareEntry, {} if fields is None else fields, path, where)
        with checker.at(path, where):
            if (pattern := _pattern(str(key), cluster)) in rules:
                raise InputError("matches the same tasks as an earlier pattern. Merge the two.")
            rules[pattern] = entry.build() if entry else Hardware()
    return cluster and replace(cluster, hardware=(*cluster.hardware, *rules.items()))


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
    return cluster and replace(cluster, racks=racks)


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
