"""A cluster's file to its jobs: a TF_CONFIG, a ClusterSpec, a manifest, or text around one."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.cluster.jobs import KNOWN_JOBS, job_name, parse_jobs
from simulator.findings.clusters import FiguresWithoutUnits, OwnWorkerOnly, UnusedSettings
from simulator.parsing.errors import InputError, Location, closest, quoted
from simulator.parsing.files import read_text
from simulator.parsing.located import LocatedDict, location_of
from simulator.parsing.units import parse_bytes
from simulator.parsing.yaml_loader import load_documents
from simulator.readers.google_cloud import NAMES_A_SPEC, google_job
from simulator.readers.inventory import ClusterFile
from simulator.readers.manifests import names_a_job, read_manifests
from simulator.readers.scripts import (
    SUBMITS,
    check_not_computed,
    embedded_clusters,
    flagged_jobs,
    plain_text,
    submitted_job,
    unused_flags,
)

_NOT_JOBS = ("task", "environment", "rpc_layer", "session_master")
_CLUSTER_KEYS = ("cluster", "sparsecluster")  # Kubeflow writes the second for dynamic workers
_COUNT_KEYS = ("count", "replicas")
_HOSTS_SUFFIX = re.compile(r"[_-]hosts$", re.IGNORECASE)
_STRUCTURED = re.compile(r"\A(?:\s*(?:#|//|```|---).*\n)*\s*(?:[{\[]|[\w\"']+:(?:\s|$))")
_STARTS_AS_TF_CONFIG = re.compile(r"""\s*\{\s*["'](?:cluster|task)["']""")
_STARTS_AS_POOLS = re.compile(r"(?s)\s*(#[^\n]*\n\s*)*- .*machine_?spec", re.IGNORECASE)
_GCLOUD_REMARK = re.compile(r"^(Using endpoint \[|View (job|logs) |https://).*", re.MULTILINE)
_SIGNS = re.compile(r"TF_CONFIG|ClusterSpec\(|[\"']cluster\\*[\"']|--ps\b|--ps_|\bPS_HOSTS=")
_EXAMPLE = (
    "Give a TF_CONFIG, a TFJob, a Vertex AI job, a script with --ps_hosts and --worker_hosts, "
    'or a ClusterSpec such as {"ps": ["ps0:2222"]}.'
)


def read_cluster(path: Path, counted: Collection[str] = ()) -> ClusterFile:
    """`counted` are the jobs whose tasks the config gives beside the file."""
    found = _read(read_text(path), str(path))
    if problems := [each for job, each in found.uncounted.items() if job not in counted]:
        raise InputError(problems)
    if not any(found.jobs.values()):
        raise InputError(f"lists no tasks. {_EXAMPLE}", Location(str(path)))
    return found


def mentions_a_cluster(text: str) -> bool:
    return bool(
        _SIGNS.search(text) or SUBMITS.search(text) or NAMES_A_SPEC.search(text)
    ) or names_a_job(text)


def _read(text: str, file: str) -> ClusterFile:
    if NAMES_A_SPEC.search(text):
        text = _GCLOUD_REMARK.sub("", text)
    if names_a_job(text) or _STARTS_AS_TF_CONFIG.match(text):
        return _whole(text, file)
    is_structured = _STRUCTURED.match(text) or _STARTS_AS_POOLS.match(text) or not text.strip()
    if not is_structured and (found := _inside(text, file)):
        return found
    try:
        return _whole(text, file)
    except InputError:
        if not is_structured:
            raise InputError(f"does not name any job. {_EXAMPLE}", Location(file)) from None
        if found := _inside(text, file):  # a pod, or a log of JSON lines
            return found
        raise


def _inside(text: str, file: str) -> ClusterFile | None:
    if submitted := submitted_job(text := plain_text(text), file):
        return submitted
    clusters = [each for each in embedded_clusters(text, file) if _has_known_job(each)]
    found = [_from_jobs("TF_CONFIG", each) for each in clusters]
    for jobs, other in zip(clusters, found, strict=True):
        if other.jobs != found[0].jobs:
            first = next(iter(clusters[0].lines.values()))
            message = f"this cluster differs from the one on line {first}. Keep one."
            raise InputError(message, location_of(jobs, next(iter(jobs))))
    if found:
        return found[0]
    if jobs := flagged_jobs(text, file):
        return ClusterFile(
            "host lists", parse_jobs(jobs), (), (*UnusedSettings.if_any(unused_flags(text, jobs)),)
        )
    check_not_computed(text, file)
    return None


def _whole(text: str, file: str) -> ClusterFile:
    documents, problems = load_documents(text, file)
    try:
        found = _from_documents(documents, file)
    except InputError as error:
        raise InputError([*problems, *error.problems]) from None
    if problems:
        raise InputError(problems)
    return found


def _from_documents(documents: list[Any], file: str) -> ClusterFile:
    if any(isinstance(each, dict) and "kind" in each for each in documents):
        return read_manifests(documents, file)
    if found_job := google_job(documents, file):
        return found_job
    if len(documents) != 1:
        found = f"holds {len(documents)} documents" if documents else "is empty"
        raise InputError(f"{found}. {_EXAMPLE}", Location(file))
    [document] = documents
    if not isinstance(document, LocatedDict):
        raise InputError(f"does not name any job. {_EXAMPLE}", Location(file))
    key = next((each for each in document if each.strip().lower() in _CLUSTER_KEYS), None)
    if key is None:
        return _from_jobs("ClusterSpec", _bare_jobs(document))
    jobs = document[key]
    if not isinstance(jobs, LocatedDict) or "from" in jobs:
        message = f"`cluster` does not list its jobs here. {_EXAMPLE}"
        raise InputError(message, location_of(document, key))
    return _from_jobs("TF_CONFIG" if "task" in document else "ClusterSpec", jobs)


def _from_jobs(format: str, jobs: LocatedDict) -> ClusterFile:
    """A job may be `{count: 3, cpu: 800, memory: 16000}`, as hosted services have it."""
    tasks, hardware = LocatedDict(jobs.file), []
    unitless: list[str] = []
    unused: list[str] = []
    tasks.lines = jobs.lines
    for job, value in jobs.items():
        entries = value if isinstance(value, dict) else {}
        count_key = next((key for key in entries if key.lower() in _COUNT_KEYS), None)
        tasks[job] = {count_key: entries[count_key]} if count_key else value
        for key in (each for each in entries if count_key and each != count_key):
            is_bare = re.fullmatch(r"[\d.]+", str(entries[key]))
            if key.lower() == "memory" and not is_bare:
                hardware.append((DeviceSpec(job=job_name(job)), _memory(entries, key)))
            else:
                (unitless if is_bare and key.lower() in ("cpu", "memory") else unused).append(key)
    assumed = (
        *FiguresWithoutUnits.if_any(list(dict.fromkeys(unitless))),
        *UnusedSettings.if_any(unused),
    )
    found = ClusterFile(format, parse_jobs(tasks), tuple(hardware), assumed)
    # Any other index shows the gap by itself, and the cluster warns of that.
    by_index = any(
        job_name(job) == "worker" and isinstance(tasks[job], LocatedDict) for job in tasks
    )
    is_own_view = by_index and list(found.jobs["worker"]) == [0]
    return replace(found, warnings=(OwnWorkerOnly(),)) if is_own_view else found


def _memory(entries: dict[str, Any], key: str) -> Hardware:
    try:
        return Hardware(memory_bytes=parse_bytes(entries[key]) or None)
    except InputError as error:
        raise InputError(f"{key}: {error}", location_of(entries, key)) from None


def _has_known_job(jobs: LocatedDict) -> bool:
    return any(job_name(job) in KNOWN_JOBS for job in jobs)


def _bare_jobs(document: LocatedDict) -> LocatedDict:
    """Any mapping of counts would parse as jobs, so it must show some sign of being a cluster."""
    jobs = LocatedDict(document.file)
    for key in (each for each in document if each not in _NOT_JOBS):
        job = _HOSTS_SUFFIX.sub("", key)
        if job in jobs:
            raise InputError(f"{quoted(job)} is given twice. Keep one.", location_of(document, key))
        jobs[job], jobs.lines[job] = document[key], document.lines[key]
    if not _has_known_job(jobs) and not (jobs and all(map(_has_ports, jobs.values()))):
        slips = [(key, closest(key, ("cluster", *KNOWN_JOBS))) for key in list(jobs)[:20]]
        fixes = [
            f"By {quoted(key)}, did you mean {quoted(meant)}?" for key, meant in slips if meant
        ]
        message = f"has no `cluster`, `ps` or `worker`. {fixes[0] if fixes else _EXAMPLE}"
        raise InputError(message, Location(document.file))
    return jobs


def _has_ports(tasks: object) -> bool:
    return bool(re.search(r"\S:[0-9]", str(tasks))) and "=" not in str(tasks)
