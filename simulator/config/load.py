"""A YAML file or a dict to a checked Scenario, and a Scenario to a changed one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.config.checker import Checker
from simulator.config.cluster_section import add_hardware, add_racks, build_cluster
from simulator.config.cross_checks import check_variables, check_workload
from simulator.config.model_section import build_model
from simulator.config.scenario import CONFIG_VERSION, Model, Scenario
from simulator.config.schema.config import (
    Config,
    HardwareEntry,
    JobSection,
    PlacementSection,
    TransportSection,
    WorkloadSection,
    job_of,
    placement_of,
    transport_of,
)
from simulator.config.settings import apply_setting, key_path, parse_setting, without_job_values
from simulator.config.tables import count_keys, grow_tables, resolve_lookups, scale_tables
from simulator.config.workload import Workload
from simulator.parsing.errors import InputError, Location, Problem, did_you_mean, quoted
from simulator.parsing.files import read_text
from simulator.parsing.keys import POSITIVE_COUNT
from simulator.parsing.limits import MAX_VARIABLES, check_limit
from simulator.parsing.located import LocatedDict, line_of, location_of
from simulator.parsing.yaml_loader import load_documents
from simulator.readers.optimizers import with_saved_optimizers
from simulator.rules import DEFAULT_RULES, RULES

SHORT_KEYS = {
    "ps": "cluster.ps",
    "workers": "cluster.worker",
    "after": "model.after",
    "grow": "model.grow",
    **{key: f"job.{key}" for key in JobSection.model_fields},
    **{key: key for key in ("model", "transport", "racks")},
    **{key: f"hardware.default.{key}" for key in HardwareEntry.model_fields},
    **{key: f"placement.{key}" for key in PlacementSection.model_fields},
    **{key: f"workload.{key}" for key in WorkloadSection.model_fields},
}


def load(config: str | os.PathLike[str] | Mapping[str, Any]) -> Scenario:
    """Read and check a config. Raises InputError with all of its mistakes.

    Paths in a file are relative to that file, and paths in a dict to the working directory.
    """
    if isinstance(config, Mapping):
        return _build(config, Checker(None))
    return load_file(Path(config))


def load_file(path: Path, settings: Iterable[str] = ()) -> Scenario:
    """`settings` are the command line's KEY=VALUE changes."""
    text = read_text(path)
    # Each listed variable has one shape. Parsing a million to count them takes half a minute.
    shapes = text.count("shape:") + text.count('"shape":')
    check_limit(shapes, MAX_VARIABLES, "variables", Location(str(path)))
    documents, problems = load_documents(text, str(path))
    if len(documents) != 1 or not isinstance(documents[0], Mapping):
        what = "is empty" if not documents else "is not one config with `cluster` and `model`"
        raise InputError(f"{what}. `placesim init` writes a starter.", Location(str(path)))
    config, keys = documents[0], []
    for setting in settings:
        try:
            key, value, where = parse_setting(setting)
            config = apply_setting(config, key, value, where)
            keys.append(key)
        except InputError as error:
            problems += error.problems
    scenario = _build(config, Checker(path, problems))
    return _with_changes(scenario, keys, _timed_batch_size(documents[0])) if keys else scenario


def vary(scenario: Scenario, settings: Mapping[str, Any], short: Mapping[str, Any]) -> Scenario:
    if unknown := [key for key in short if key not in SHORT_KEYS]:
        raise InputError(
            Problem(f"vary() has no keyword {key!r}. {did_you_mean(key, SHORT_KEYS)}")
            for key in unknown
        )
    changes = {**settings, **{SHORT_KEYS[key]: value for key, value in short.items()}}
    config = without_job_values(scenario.to_dict(), short)
    for key, value in changes.items():
        config = apply_setting(config, key, value, Location("vary()"))
    # Reading a model file again can take seconds.
    same_model = not any(key_path(key)[0].lower() == "model" for key in changes)
    varied = replace(
        _build(config, Checker(None), scenario.model if same_model else None),
        changed_keys=scenario.changed_keys,
    )
    if not (varied.cluster.assumptions or varied.cluster.file_warnings):
        # The dict has a cluster file's jobs, but not what was found in reading them.
        old = scenario.cluster
        is_resized = "cluster.worker" in changes
        warnings = () if is_resized else old.file_warnings
        cluster = replace(varied.cluster, assumptions=old.assumptions, file_warnings=warnings)
        varied = replace(varied, cluster=cluster)
    workload = scenario.workload
    return _with_changes(varied, changes, workload.timed_batch_size or workload.batch_size)


def _with_changes(scenario: Scenario, keys: Iterable[str], timed: int | None) -> Scenario:
    """Remember what was changed, and the batch size that `compute` belongs to."""
    changed, workload = {".".join(key_path(key)).lower() for key in keys}, scenario.workload
    if not changed & {"workload", "workload.timed_batch_size"}:
        workload = workload.timed_at(None if "workload.compute" in changed else timed)
    return replace(scenario, workload=workload, changed_keys=scenario.changed_keys | changed)


def _timed_batch_size(config: Mapping[str, Any]) -> int | None:
    workload = WorkloadSection.spelled_out(Config.spelled_out(config).get("workload"))
    try:
        given = workload.get("timed_batch_size") or workload.get("batch_size")
        return int(POSITIVE_COUNT.parse(given))
    except InputError:  # there was none, or --set has replaced a bad one
        return None


def _build(raw: Mapping[str, Any], checker: Checker, model: Model | None = None) -> Scenario:
    """`model` stands in for the config's, if that has been built before."""
    config = _top_level(raw, checker)
    where = {key: location_of(config, key) for key in Config.model_fields}

    def section(kind: Any, key: str, build: Any) -> Any:
        given = config.get(key)
        checked = checker.section(kind, {} if given is None else given, (key,), where[key])
        return checked and build(checked)

    transport = section(TransportSection, "transport", transport_of)
    placement = section(PlacementSection, "placement", placement_of)
    rules = RULES[placement.rules if placement else DEFAULT_RULES]
    workload = section(WorkloadSection, "workload", lambda it: Workload.of(it.changes(), rules))
    job = section(JobSection, "job", job_of)
    is_new = model is None
    is_whole = not is_new
    if is_new and "model" in config:
        model, is_whole = build_model(config["model"], where["model"], checker)
    cluster = None
    if "cluster" in config:
        cluster = build_cluster(config["cluster"], where["cluster"], checker)
    model_bytes = sum(variable.bytes for variable in model.variables) if model else 0
    hardware = config.get("hardware", {})
    cluster = add_hardware(cluster, hardware, where["hardware"], model_bytes, checker)
    cluster = add_racks(
        cluster, config.get("racks", {}), where["racks"] or where["hardware"], checker
    )
    if model:
        check_variables(model.variables, cluster, is_whole, checker)
    if model and workload:
        default, num_ps = placement and placement.partitioner, len(cluster.ps) if cluster else 1
        variables = with_saved_optimizers(model.variables, workload.named_optimizer)
        model = replace(model, variables=variables)
        model = resolve_lookups(model, workload.batch_size, default, num_ps, checker)
    if model and model.after_months and is_new and is_whole:
        with checker.at(("model", "after"), line_of(config, "model", "after")):
            model = grow_tables(model, model.after_months)
    if model and model.grow != 1 and is_new and is_whole:
        with checker.at(("model", "grow"), line_of(config, "model", "grow")):
            model = scale_tables(model, job and job.examples)
    if placement and workload:
        check_workload(workload, cluster, rules, model, config, checker)
    checker.finish()
    assert cluster and model
    model = count_keys(model, job.examples, len(cluster.ps))
    return Scenario(cluster, transport, model, placement, workload, job)


def _top_level(raw: Mapping[str, Any], checker: Checker) -> LocatedDict:
    config = Config.spelled_out(raw)
    version = str(config.get("version", CONFIG_VERSION)).strip()
    if version not in (str(CONFIG_VERSION), f"{CONFIG_VERSION}.0"):
        # Under another version's rules, the other mistakes would be noise.
        message = f"{quoted(version)} is not {CONFIG_VERSION}, the one that this placesim reads."
        fix = f"Upgrade placesim, or write `version: {CONFIG_VERSION}`."
        checker.note(("version",), f"{message} {fix}", location_of(config, "version"))
        checker.finish()
    checker.section(Config, raw, (), None)
    return config
