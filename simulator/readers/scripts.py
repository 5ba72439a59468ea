"""A cluster inside other text: a launch script, a log, `env` output or a pod. Nothing is run."""

from __future__ import annotations

import ast
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from simulator.parsing.errors import InputError, Location, quoted
from simulator.parsing.located import LocatedDict
from simulator.parsing.yaml_loader import load_documents
from simulator.readers.google_cloud import gcloud_job
from simulator.readers.inventory import ClusterFile
from simulator.readers.manifests import pods_cluster

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+)=("[^"\n]*"|'[^'\n]*'|\S*)""", re.MULTILINE)
_USE = re.compile(r"""(?P<out>'"?(?=\$\{?\w+\}?"?'))?\$\{?(?P<name>\w+)\}?(?(out)"?')""")
_CONTINUATION = re.compile(r"\\\n[ \t]*")
_JOINED = "\v"  # stands for a continuation: it counts as a line, but does not end one
# What quoting adds as JSON passes through a shell, a log or YAML.
_ESCAPES = re.compile(r"""[\\`]+(?=["' ])|\\+[nrt]|(?<=[\[{ ])u(?=["'])""")
_CLUSTER_STARTS = re.compile(
    r"""(?:["'](?:sparse)?cluster["']\s*:|ClusterSpec\(|\bcluster(?:_spec)? *=)\s*(?=\{)""",
    re.IGNORECASE,
)
_FLAG = re.compile(
    r"""(?<![^\s"',\[])(?:--(?P<flag>[\w-]+)(?:=|[ \t\v]+(?![-\s]))|(?P<variable>\w+) *= *)"""
    r"""(?P<value>"[^"\n]*"|'[^'\n]*'|(?:,\s+(?=[^\s=]+:\d)|[^\s"';])*)"""
)
_JOB = r"(?P<job>ps|parameter_?server|worker|chief|evaluator)"
_ADDRESSES_FLAG = re.compile(
    rf"{_JOB}s?(?:_(?:host(?:_?list)?|list|addr|address|addresse|node|server|endpoint|ip)s?)?"
)
_ANY_HOSTS_FLAG = re.compile(r"(?P<job>\w+)_hosts")
_COUNT_FLAGS = [
    re.compile(rf"(?:num|n)_{_JOB}s?(?:_tasks|_replicas)?"),
    re.compile(rf"{_JOB}s?_(?:count|num|tasks|replicas)"),
    re.compile(r"(?P<job>ps|worker(?=s))s?"),
]
SUBMITS = re.compile(
    r"\b(arena\s+submit\s+tf(?:job)?|custom-jobs\s+create|jobs\s+submit\s+training)\b"
    r"""((?:"[^"]*"|'[^']*'|(?! #)[^\n"';&|])*)"""
)
_MAY_MATTER = re.compile(r"gpu|cpu|cores|memory|chief|evaluator|master|selector|rdma|device", re.I)
_FROM_A_TASK = "Write the addresses out, or save `printenv TF_CONFIG` from a running task."


class _Flag(NamedTuple):
    job: str
    value: str
    line: int


def plain_text(text: str) -> str:
    """The text less its comments and escapes, and with the variables that it sets only once."""
    text = _CONTINUATION.sub(_JOINED, _COMMENT.sub("", "\n".join(text.splitlines())))
    assignments = _ASSIGNMENT.findall(text)
    times = Counter(name for name, _ in assignments)
    values = {
        name: value[1:-1] if value.startswith(("'", '"')) else value
        for name, value in assignments
        if times[name] == 1 and not re.search(r"[$`]", value)
    }
    return _ESCAPES.sub("", _USE.sub(lambda use: values.get(use["name"], use[0]), text))


def embedded_clusters(text: str, file: str) -> Iterator[LocatedDict]:
    """The jobs of each TF_CONFIG or ClusterSpec that is written out in full."""
    seen = set()  # a log repeats it on thousands of lines
    for start in _CLUSTER_STARTS.finditer(text):
        source = _braced(text, start.end()).replace(_JOINED, "")
        if source not in seen and _is_literal(source):
            [jobs], problems = load_documents("\n" * (_line(text, start.end()) - 1) + source, file)
            if problems:
                raise InputError(problems)
            yield jobs
        seen.add(source)


def check_not_computed(text: str, file: str) -> None:
    """Refuse a text that has a cluster only once it runs."""
    if found := _CLUSTER_STARTS.search(text) or re.search(r"\bTF_CONFIG\b", text):
        message = f"the cluster here is cut short, or is filled in when this runs. {_FROM_A_TASK}"
        raise InputError(message, Location(file, _line(text, found.start())))


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + text.count(_JOINED, 0, position) + 1


def _braced(text: str, start: int) -> str:
    depth = 0
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : brace.end()]
    return ""


def _is_literal(source: str) -> bool:
    """YAML would take the `ps_hosts` of `{"ps": ps_hosts}` for one address."""
    try:
        value: Any = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
    return isinstance(value, dict) and not re.search(r"\$|%[sd]", source)


def flagged_jobs(text: str, file: str) -> LocatedDict:
    """The jobs that flags or variables give, such as `--ps_hosts=a:1,b:1` or `NUM_WORKERS=8`."""
    addresses, counts, unset = _flags(text)
    jobs = _by_job(addresses, file)
    # Alone, `--num_workers` is as likely to count the processes that load data.
    if any(each.job == "ps" for each in [*addresses, *counts]):
        counted = _by_job([each for each in counts if each.job not in jobs], file)
        jobs.update(counted)
        jobs.lines.update(counted.lines)
    for job, value, line in unset:
        if job not in jobs:
            message = f"{quoted(value)} is a shell variable. {_FROM_A_TASK}"
            raise InputError(message, Location(file, line))
    return jobs


def unused_flags(text: str, jobs: LocatedDict) -> list[str]:
    flags = re.findall(r"(?<![\w-])--[\w-]+", text)
    return [e for e in flags if _MAY_MATTER.search(e) and not _names_tasks(e[2:], jobs)]


def _names_tasks(flag: str, jobs: LocatedDict) -> bool:
    patterns = [_ADDRESSES_FLAG, _ANY_HOSTS_FLAG, *_COUNT_FLAGS]
    return any((m := e.fullmatch(flag.replace("-", "_"))) and m["job"] in jobs for e in patterns)


def submitted_job(text: str, file: str) -> ClusterFile | None:
    """The job that an `arena` or `gcloud` command submits."""
    if not (commands := list(SUBMITS.finditer(text))):
        return None
    location, is_arena = (
        Location(file, _line(text, commands[-1].start())),
        "arena" in commands[0][1],
    )
    if len(commands) > 1:
        command = "arena submit" if is_arena else "gcloud"
        raise InputError(f"this is a second `{command}`. Keep the one to simulate.", location)
    words, flags = shlex.split(re.sub(rf"[{_JOINED}\\]", " ", commands[0][2])), []
    for word, following in pairwise([*words, ""]):
        if word == "--":  # the rest are the program's
            break
        if flag := re.fullmatch(r"--([\w-]+)(?:=(.*))?", word, re.DOTALL):
            name = re.sub(r"\B(?=[A-Z])", "-", flag[1]).lower()  # it once was --psMemory
            implied = "true" if name in ("chief", "evaluator") else following
            flags.append((name, implied if flag[2] is None else flag[2]))
    return _arena_job(dict(flags), location) if is_arena else gcloud_job(flags, location)


def _arena_job(flags: dict[str, str], location: Location) -> ClusterFile:
    """A role's `--ps-memory` is its limit too, unless it has its own."""
    file = location.file
    counts, resources, gpus = LocatedDict(file), {}, flags.pop("gpus", 0)
    counts |= {"ps": {"count": flags.pop("ps", 0)}, "worker": {"count": flags.pop("workers", 1)}}
    counts |= {
        job: 1 for job in ("chief", "evaluator") if flags.pop(job, "0").startswith(tuple("tT1"))
    }
    counts.lines = dict.fromkeys(counts, location)
    for job in counts:
        limits = LocatedDict(file)
        for key in ("cpu", "memory"):
            limits[key] = flags.pop(f"{job}-{key}-limit", flags.pop(f"{job}-{key}", None))
        limits |= {} if job == "ps" else {"nvidia.com/gpu": gpus}
        limits.lines, resources[job] = dict.fromkeys(limits, location), {"limits": limits}
    unused = [f"--{name}" for name in flags if _MAY_MATTER.search(name)]
    return pods_cluster("arena command", counts, resources, unused)


def _flags(text: str) -> tuple[list[_Flag], list[_Flag], list[_Flag]]:
    """Those that list addresses, those that count tasks, and those that are not known yet."""
    addresses: list[_Flag] = []
    counts: list[_Flag] = []
    unset: list[_Flag] = []
    for match in _FLAG.finditer(text):
        name = (match["flag"] or match["variable"]).lower().replace("-", "_")
        value = match["value"].strip("\"'")
        any_job = _ANY_HOSTS_FLAG.fullmatch(name)
        listing = _ADDRESSES_FLAG.fullmatch(name) or any_job
        counting = next(filter(None, (each.fullmatch(name) for each in _COUNT_FLAGS)), None)
        if (named := listing or counting) and re.search(r"[$`]", value):
            kind = unset
        elif (named := counting) and value.isdecimal():
            kind = counts
        elif (named := listing) and (any_job or re.search(r"\S:\d", value)):
            kind = addresses
        else:
            continue
        job = re.sub(r"^parameter_?server$", "ps", named["job"])
        kind.append(_Flag(job, value, _line(text, match.start())))
    return addresses, counts, unset


def _by_job(flags: list[_Flag], file: str) -> LocatedDict:
    """A script that starts every task repeats its flags, which must then agree."""
    jobs = LocatedDict(file)
    for job, value, line in flags:
        if jobs.setdefault(job, value) != value:
            message = f"{quoted(job)} is given twice, and differs from line {jobs.lines[job]}."
            raise InputError(f"{message} Keep one.", Location(file, line))
        jobs.lines.setdefault(job, line)
    return jobs
