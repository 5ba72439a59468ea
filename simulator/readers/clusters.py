"""TF_CONFIG, ClusterSpec, TFJob and host-list files to a cluster's jobs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from simulator.cluster.jobs import KNOWN_JOBS, job_name, parse_jobs
from simulator.parsing.errors import InputError, Location, Problem, closest, quoted
from simulator.parsing.files import read_text
from simulator.parsing.located import LocatedDict, location_of
from simulator.parsing.yaml_loader import load_documents
from simulator.readers.inventory import ClusterFile
from simulator.readers.manifests import read_manifests

_NOT_JOBS = ("task", "environment", "rpc_layer", "session_master")
_ASSIGNMENT = re.compile(r"\A\s*(?:export\s+)?TF_CONFIG=(['\"]?)(.*)\1\s*\Z", re.DOTALL)
_HOSTS_FLAG = re.compile(
    r"""(?:^|(?<=\s))(?:--(\w+)[_-]hosts[= ]|(\w+)_hosts *= *)(?:"([^"]*)"|'([^']*)'|"""
    r"((?:,\s+(?!\S*hosts)|\S)*))",
    re.IGNORECASE,
)
_HOSTS_SUFFIX = re.compile(r"[_-]hosts$", re.IGNORECASE)
_EXAMPLE = 'Give a TF_CONFIG, a TFJob, or a ClusterSpec such as {"ps": ["ps0:2222"]}.'


def read_cluster(path: Path) -> ClusterFile:
    found = _read(read_text(path), str(path))
    if not any(found.jobs.values()):
        raise InputError(f"lists no tasks. {_EXAMPLE}", Location(str(path)))
    return found


def _read(text: str, file: str) -> ClusterFile:
    if assignment := _ASSIGNMENT.match(text):
        text = assignment[2].replace('\\"', '"')
    is_structured = re.search(r"^[ \t]*(?:[{\[]|[\w\"']+:(?:\s|$))", text, re.MULTILINE)
    if not is_structured and (flags := _host_flags(text, file)):
        return ClusterFile("host lists", parse_jobs(flags))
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
    if len(documents) != 1:
        found = f"holds {len(documents)} documents" if documents else "is empty"
        raise InputError(f"{found}. {_EXAMPLE}", Location(file))
    [document] = documents
    if not isinstance(document, LocatedDict):
        raise InputError(f"does not name any job. {_EXAMPLE}", Location(file))
    key = next((each for each in document if each.strip().lower() == "cluster"), None)
    if key is None:
        return ClusterFile("ClusterSpec", parse_jobs(_bare_jobs(document)))
    jobs = document[key]
    if not isinstance(jobs, LocatedDict) or "from" in jobs:
        message = f"`cluster` does not list its jobs here. {_EXAMPLE}"
        raise InputError(message, location_of(document, key))
    return ClusterFile("TF_CONFIG" if "task" in document else "ClusterSpec", parse_jobs(jobs))


def _bare_jobs(document: LocatedDict) -> LocatedDict:
    """Any mapping of counts would parse as jobs, so it must show some sign of being a cluster."""
    jobs = LocatedDict(document.file)
    for key in (each for each in document if each not in _NOT_JOBS):
        job = _HOSTS_SUFFIX.sub("", key)
        _add(jobs, job, document[key], document.lines[key])
    has_known_job = any(job_name(job) in KNOWN_JOBS for job in jobs)
    if not has_known_job and not (jobs and all(map(_has_ports, jobs.values()))):
        slips = [(key, closest(key, ("cluster", *KNOWN_JOBS))) for key in list(jobs)[:20]]
        fixes = [
            f"By {quoted(key)}, did you mean {quoted(meant)}?" for key, meant in slips if meant
        ]
        message = f"has no `cluster`, `ps` or `worker`. {fixes[0] if fixes else _EXAMPLE}"
        raise InputError(message, Location(document.file))
    return jobs


def _has_ports(tasks: object) -> bool:
    return bool(re.search(r"\S:[0-9]", str(tasks)))


def _host_flags(text: str, file: str) -> LocatedDict:
    """The `--ps_hosts=a:1,b:1 --worker_hosts=...` of a command line or an environment file."""
    jobs = LocatedDict(file)
    text = re.sub(r"^[ \t]*#.*|\\(?=\r?$)", "", text, flags=re.MULTILINE)
    for match in _HOSTS_FLAG.finditer(text):
        job, *hosts = filter(None, match.groups())
        line = text.count("\n", 0, match.start()) + 1
        if "$" in "".join(hosts):
            message = f"{quoted(hosts[0])} is a shell variable. Write the addresses out."
            raise InputError(message, Location(file, line))
        _add(jobs, job.lower(), "".join(hosts), line)
    return jobs


def _add(jobs: LocatedDict, job: str, tasks: object, line: int | Location) -> None:
    jobs.lines[job] = line
    if job in jobs:
        raise InputError(
            [Problem(f"{quoted(job)} is given twice. Keep one.", location_of(jobs, job))]
        )
    jobs[job] = tasks
