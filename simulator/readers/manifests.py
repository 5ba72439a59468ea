"""Kubeflow TFJob manifests: the replicas of each job, and their memory and CPU limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.cluster.jobs import KNOWN_JOBS, job_name, parse_jobs
from simulator.finding import Finding
from simulator.parsing.errors import InputError, Location, Problem, closest, did_you_mean, quoted
from simulator.parsing.located import LocatedDict, location_of
from simulator.parsing.numbers import parse_count, parse_number
from simulator.parsing.units import parse_bytes
from simulator.readers.inventory import ClusterFile, finding_about, some

_Value = TypeVar("_Value")
_TRAINING_CONTAINER = "tensorflow"


def read_manifests(documents: Sequence[Any], file: str) -> ClusterFile:
    manifests = [each for document in documents for each in _unlisted(document)]
    specs = _replica_specs(_only_tfjob(manifests, file), file)
    problems: list[Problem] = []
    counts, hardware = LocatedDict(file), []
    for role, spec in specs.items():
        problems += _role_problems(specs, role)
        replicas = _parsed(spec, "replicas", parse_count, problems)
        counts[role], counts.lines[role] = 1 if replicas is None else replicas, specs.lines[role]
        hardware.append((DeviceSpec(job=job_name(role)), _limits(spec, problems)))
    if problems:
        raise InputError(problems)
    others = [str(_at(each, "kind")) for each in manifests if not _is_tfjob(each)]
    assumed = (
        Finding("pods_on_own_hosts", {"kind": "TFJob"}),
        *finding_about("other_manifests_skipped", others),
        *finding_about(
            "no_replicas",
            [job_name(role) for role in specs if _at(specs[role], "replicas") is None],
        ),
        *finding_about(
            "no_memory_limit",
            [str(pattern.job) for pattern, limits in hardware if limits.memory_bytes is None],
        ),
    )
    known = tuple(rule for rule in hardware if rule[1] != Hardware())
    return ClusterFile("TFJob", parse_jobs(counts), known, assumed)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _unlisted(document: Any) -> list[Any]:
    """`kubectl get -o yaml` wraps its answer in a List."""
    items = _at(document, "items")
    is_list = str(_at(document, "kind")).endswith("List") and isinstance(items, list)
    return list(items) if is_list else [document]


def _is_tfjob(manifest: Any) -> bool:
    return str(_at(manifest, "kind")).strip().lower() == "tfjob"


def _only_tfjob(manifests: Sequence[Any], file: str) -> Any:
    tfjobs = list(filter(_is_tfjob, manifests))
    if not tfjobs:
        kinds = some([str(_at(each, "kind")) for each in manifests]) or "an empty list"
        raise InputError(f"holds no TFJob, only {kinds}. Give the TFJob's file.", Location(file))
    if len(tfjobs) > 1:
        names = some([str(_at(each, "metadata", "name")) for each in tfjobs])
        message = f"holds {len(tfjobs)} TFJobs ({names}). Put the one to simulate in its own file."
        raise InputError(message, location_of(tfjobs[1], "kind"))
    return tfjobs[0]


def _replica_specs(tfjob: Any, file: str) -> LocatedDict:
    specs = _at(tfjob, "spec", "tfReplicaSpecs")
    if not isinstance(specs, LocatedDict):
        raise InputError(
            "the TFJob has no jobs under `spec.tfReplicaSpecs`. Check spelling and indentation.",
            location_of(tfjob, "spec") or Location(file),
        )
    return specs


def _role_problems(specs: LocatedDict, role: str) -> list[Problem]:
    """The slips that would otherwise change a count without a word."""
    spec, location = specs[role], location_of(specs, role)
    if job_name(role) not in KNOWN_JOBS:
        fix = did_you_mean(role, ("PS", "Worker", "Chief", "Master", "Evaluator"))
        return [Problem(f"{quoted(role)} is not a TFJob replica type. {fix}", location)]
    if not isinstance(spec, dict):
        return [Problem(f"{role} needs a mapping, with `replicas` and `template`.", location)]
    return [
        Problem(
            f"{quoted(key)} is not a key here. Did you mean 'replicas'?", location_of(spec, key)
        )
        for key in spec
        if "replicas" not in spec and closest(key, ["replicas"])
    ]


def _limits(spec: Any, problems: list[Problem]) -> Hardware:
    containers = _at(spec, "template", "spec", "containers")
    containers = containers if isinstance(containers, list) else []
    named = [each for each in containers if _at(each, "name") == _TRAINING_CONTAINER] or containers
    if len(named) > 1:
        message = (
            f"which of the {len(named)} containers trains is not clear. "
            f"Name one of them {quoted(_TRAINING_CONTAINER)}, as Kubeflow requires."
        )
        problems.append(Problem(message, location_of(containers, 0)))
    limits = _at(named[0], "resources", "limits") if named else None
    return Hardware(
        memory_bytes=_parsed(limits, "memory", parse_bytes, problems) or None,
        cores=_parsed(limits, "cpu", _parse_cores, problems) or None,
    )


def _parse_cores(value: object) -> float:
    """
    >>> _parse_cores("3500m"), _parse_cores("6")
    (3.5, 6.0)
    """
    text = str(value).strip()
    cores = parse_number(text[:-1]) / 1000 if text.endswith("m") else parse_number(text)
    if cores < 0:
        raise InputError(f"{quoted(value)} is negative. Write it like 4 or 500m.")
    return cores


def _parsed(
    mapping: Any, key: str, parse: Callable[[object], _Value], problems: list[Problem]
) -> _Value | None:
    value = _at(mapping, key)
    try:
        return None if value is None else parse(value)
    except InputError as error:
        problems.append(Problem(f"{key}: {error}", location_of(mapping, key)))
        return None
