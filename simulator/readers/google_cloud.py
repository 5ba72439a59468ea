"""Training jobs of Vertex AI and AI Platform: a spec, `gcloud`'s description, or its command."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from simulator.cluster.device import DeviceSpec
from simulator.cluster.hardware import Hardware
from simulator.cluster.jobs import parse_jobs
from simulator.findings import clusters as findings
from simulator.parsing.errors import InputError, Location, closest, did_you_mean, located, quoted
from simulator.parsing.located import LocatedDict, location_of
from simulator.parsing.numbers import parse_count, parse_truth
from simulator.readers.inventory import ClusterFile
from simulator.readers.machine_types import SCALE_TIERS, machine

NAMES_A_SPEC = re.compile(r"(worker_?pool_?specs|training_?input|scale_?tier)[\"']? *:", re.I)
_POOL_JOBS = ("chief", "worker", "ps", "evaluator")
_KEY_PREFIXES = {
    "master": "master",
    "worker": "worker",
    "ps": "parameterServer",
    "evaluator": "evaluator",
}
_FIRST_RUNTIME_WITH_A_CHIEF = (2, 1)


class _Pool(NamedTuple):
    job: str
    replicas: object
    machine_type: object
    gpus: object
    location: Location | None


def google_job(documents: list[Any], file: str) -> ClusterFile | None:
    """The spec may lie at any depth, as it does in a tuning job or a pipeline's description."""
    specs = list(_specs(documents))
    if len(specs) > 1:
        message = f"holds {len(specs)} jobs. Put the one to simulate in its own file."
        raise InputError(message, Location(file))
    if not specs:
        return None
    [spec] = specs
    pools = spec if isinstance(spec, list) else _field(spec, "workerPoolSpecs")
    if pools is None:
        return _cluster("AI Platform job", list(_platform_pools(spec, file)), file)
    if not isinstance(pools, list) or len(pools) > len(_POOL_JOBS):
        if not isinstance(pools, dict):
            message = "`workerPoolSpecs` must list up to 4 pools: chief, workers, ps, evaluators."
            raise InputError(message, _where(spec, "workerPoolSpecs", file))
        pools = [pools]  # as in Google's own example of a single pool
    return _cluster("Vertex AI job", list(_vertex_pools(pools, file)), file)


def gcloud_job(flags: list[tuple[str, str]], location: Location) -> ClusterFile:
    """From the flags of `gcloud ai custom-jobs create` or `ai-platform jobs submit training`."""

    def mapping(text: str) -> dict[str, str]:
        return dict(re.findall(r"([\w-]+)=([^,]*)", text))

    if "config" in dict(flags):
        message = f"the job is described in {quoted(dict(flags)['config'])}. Give that file."
        raise InputError(message, location)
    pools = [mapping(value) for name, value in flags if name == "worker-pool-spec"]
    spec: dict[str, Any] = {"scale-tier": "BASIC"}
    for name, value in flags:
        if role := re.fullmatch(r"(.*)-accelerator", name):
            spec[f"{role[1]}-config"] = {"acceleratorConfig": mapping(value)}
        spec[name.replace("-machine-type", "-type")] = value
    if pools:
        spec = {"workerPoolSpecs": [each and each | {"machineSpec": each} for each in pools]}
    found = google_job([spec], location.file)
    assert found
    return found


def _plain(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _key(mapping: Any, name: str) -> Any:
    """Keys are in camel case, snake case or a flag's."""
    keys = mapping if isinstance(mapping, dict) else ()
    return next((key for key in keys if _plain(key) == _plain(name)), None)


def _field(value: Any, *names: str) -> Any:
    for name in names:
        value = None if (key := _key(value, name)) is None else value[key]
    return value


def _where(mapping: Any, name: str, file: str) -> Location:
    return location_of(mapping, _key(mapping, name)) or Location(file)


def _specs(value: Any) -> Iterator[Any]:
    is_pools = isinstance(value, list) and any(_key(each, "machineSpec") for each in value)
    if is_pools or any(
        _key(value, name) for name in ("workerPoolSpecs", "scaleTier", "masterType")
    ):
        yield value
    elif isinstance(inputs := _field(value, "trainingInput"), dict):
        yield inputs
    elif isinstance(value, dict | list) and not _key(value, "cluster"):  # a TF_CONFIG says more
        for each in value.values() if isinstance(value, dict) else value:
            yield from _specs(each)


def _check_keys(mapping: Any, names: list[str], others: str, file: str) -> None:
    """A slip in one of the `names` would change a count without a word."""
    absent = {_plain(name): name for name in names if not _key(mapping, name)}
    for key in mapping if isinstance(mapping, dict) else ():
        is_known = _plain(key) in map(_plain, names) or re.search(others, _plain(key))
        if not is_known and (meant := closest(_plain(key), absent)):
            message = f"{quoted(key)} is not a key here. Did you mean {absent[meant]!r}?"
            raise InputError(message, _where(mapping, key, file))


def _vertex_pools(pools: list[Any], file: str) -> Iterator[_Pool]:
    """A pool's position is its role, and an empty one holds a place."""
    for position, (job, pool) in enumerate(zip(_POOL_JOBS, pools, strict=False)):
        if not pool:
            continue
        where, spec = location_of(pools, position) or Location(file), _field(pool, "machineSpec")
        _check_keys(pool, ["replicaCount", "machineSpec"], "spec$|type$|^accelerator", file)
        _check_keys(spec, ["machineType", "acceleratorCount"], "^acceleratortype$", file)
        if "reductionserver" in str(pool):
            message = (
                "this pool runs Reduction Server, so the job has no ps. Take the pool out, and "
                "set `workload.architecture: all_reduce`."
            )
            raise InputError(message, where)
        if "tpu" in str(_field(spec, "acceleratorType")).lower():
            spec = {"machineType": "cloud-tpu"}
        gpus = _field(spec, "acceleratorCount")
        yield _Pool(job, _field(pool, "replicaCount"), _field(spec, "machineType"), gpus, where)


def _platform_pools(spec: dict[str, Any], file: str) -> Iterator[_Pool]:
    names = [f"{role}{end}" for role in _KEY_PREFIXES.values() for end in ("Type", "Count")]
    _check_keys(spec, ["scaleTier", *names], "(config|machinetype|accelerator|uri)$", file)
    version = tuple(map(int, re.findall(r"\d+", str(_field(spec, "runtimeVersion")))))
    has_chief = version >= _FIRST_RUNTIME_WITH_A_CHIEF or parse_truth(
        _field(spec, "useChiefInTfConfig") or False
    )
    tier = str(_field(spec, "scaleTier") or "BASIC").strip().upper().replace("-", "_")
    where = _where(spec, "scaleTier", file)
    if tier != "CUSTOM" and tier not in SCALE_TIERS:
        fix = did_you_mean(tier, ["CUSTOM", *SCALE_TIERS])
        raise InputError(f"{quoted(tier)} is not a scale tier that is simulated. {fix}", where)
    if tier != "CUSTOM" and (stated := [name for name in names if _field(spec, name)]):
        raise InputError(f"`{stated[0]}` needs `scaleTier: CUSTOM`.", where)
    for role, prefix in _KEY_PREFIXES.items():
        job = "chief" if role == "master" and has_chief else role
        if tier == "CUSTOM":
            count = 1 if role == "master" else _field(spec, f"{prefix}Count") or 0
            gpus = _field(spec, f"{prefix}Config", "acceleratorConfig", "count")
            where = _where(spec, f"{prefix}{'Type' if role == 'master' else 'Count'}", file)
            yield _Pool(job, count, _field(spec, f"{prefix}Type"), gpus, where)
        elif role in SCALE_TIERS[tier]:
            yield _Pool(job, *SCALE_TIERS[tier][role], None, where)


def _cluster(kind: str, pools: list[_Pool], file: str) -> ClusterFile:
    counts, hardware, unknown = LocatedDict(file), {}, {}
    for job, given, machine_type, gpus, where in pools:
        with located(where):
            if not (count := parse_count(1 if given is None else given)):
                continue
            if job == "chief" and count > 1:
                raise InputError("the first pool is the chief, so 1. Put workers in the second.")
            if not machine_type:
                raise InputError(f"{job} has no machine type. Give one, such as n1-standard-8.")
            if re.search(r"tpu|^ct\d", name := str(machine_type).lower()):
                raise InputError("TPUs are not simulated. Give the counts under `cluster`.")
            if not (found := machine(name)):
                unknown[job] = name
            found = found or Hardware()
            accelerators = parse_count(gpus or 0) or found.accelerators
        counts[job], counts.lines[job] = count, where or 1
        hardware[job] = replace(found, accelerators=None if job == "ps" else accelerators)
    assumed = (
        findings.CloudMachines(),
        *findings.NoReplicaCount.if_any([p.job for p in pools[1:] if p.replicas is None]),
        *findings.GpusAreReplicas.if_any(
            [job for job, each in hardware.items() if (each.accelerators or 1) > 1]
        ),
    )
    rules = [(DeviceSpec(job=job), each) for job, each in hardware.items() if each != Hardware()]
    warnings = [findings.UnknownMachineType(name, job) for job, name in unknown.items()]
    return ClusterFile(kind, parse_jobs(counts), tuple(rules), assumed, tuple(warnings))
