"""A YAML file or a dict to a checked Scenario."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.config.checker import Checker
from simulator.config.cluster_section import add_hardware, add_racks, build_cluster
from simulator.config.cross_checks import check_gradient, check_variables, resolve_lookups
from simulator.config.model_section import build_model
from simulator.config.scenario import CONFIG_VERSION, Model, Scenario
from simulator.config.schema.config import Config, HardwareEntry
from simulator.config.schema.placement import PlacementSection
from simulator.config.schema.transport import TransportSection
from simulator.config.schema.workload import WorkloadSection
from simulator.config.settings import apply_setting, apply_typed_setting
from simulator.parsing.errors import InputError, Location, Problem, did_you_mean, quoted
from simulator.parsing.files import read_text
from simulator.parsing.limits import MAX_VARIABLES, check_limit
from simulator.parsing.located import LocatedDict, location_of
from simulator.parsing.yaml_loader import load_documents
from simulator.rules import DEFAULT_RULES, RULES

_SHORT_KEYS = {
    "ps": "cluster.ps",
    "workers": "cluster.worker",
    "model": "model",
    "transport": "transport",
    "racks": "racks",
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
    config = documents[0]
    for setting in settings:
        try:
            config = apply_typed_setting(config, setting)
        except InputError as error:
            problems += error.problems
    return _build(config, Checker(path, problems))


def vary(scenario: Scenario, settings: Mapping[str, Any], short: Mapping[str, Any]) -> Scenario:
    if unknown := [key for key in short if key not in _SHORT_KEYS]:
        raise InputError(
            Problem(f"vary() has no keyword {key!r}. {did_you_mean(key, _SHORT_KEYS)}")
            for key in unknown
        )
    changes = {**settings, **{_SHORT_KEYS[key]: value for key, value in short.items()}}
    config = scenario.to_dict()
    for key, value in changes.items():
        config = apply_setting(config, key, value, Location("vary()"))
    # Reading a model file again can take seconds.
    same_model = not any(key.lower().startswith("model") for key in changes)
    varied = _build(config, Checker(None), scenario.model if same_model else None)
    return replace(varied, assumptions=varied.assumptions or scenario.assumptions)


def _build(raw: Mapping[str, Any], checker: Checker, model: Model | None = None) -> Scenario:
    config = _top_level(raw, checker)
    where = {key: location_of(config, key) for key in Config.model_fields}

    def section(kind: Any, key: str) -> Any:
        given = config.get(key)
        checked = checker.section(kind, {} if given is None else given, (key,), where[key])
        return checked and checked.build()

    transport = section(TransportSection, "transport")
    placement = section(PlacementSection, "placement")
    workload = section(WorkloadSection, "workload")
    cluster = None
    assumptions: tuple[str, ...] = ()
    if "cluster" in config:
        rules = RULES[placement.rules if placement else DEFAULT_RULES]
        cluster, assumptions = build_cluster(config["cluster"], where["cluster"], rules, checker)
    cluster = add_hardware(cluster, config.get("hardware", {}), where["hardware"], checker)
    cluster = add_racks(cluster, config.get("racks", {}), where["racks"], checker)
    is_whole = model is not None
    if model is None and "model" in config:
        model, is_whole = build_model(config["model"], where["model"], checker)
    if model:
        check_variables(model.variables, cluster, is_whole, checker)
    if model and workload:
        model = resolve_lookups(model, workload.batch_size, checker)
        gradient_line = location_of(config.get("workload"), "gradient") or where["workload"]
        with checker.at(("workload", "gradient"), gradient_line):
            check_gradient(workload.gradient, model.variables)
    checker.finish()
    assert cluster and model
    return Scenario(cluster, transport, model, placement, workload, assumptions)


def _top_level(raw: Mapping[str, Any], checker: Checker) -> LocatedDict:
    config, mistakes = Config.tidy(raw)
    version = str(config.get("version", CONFIG_VERSION)).strip()
    if version not in (str(CONFIG_VERSION), f"{CONFIG_VERSION}.0"):
        # Under another version's rules, the other mistakes would be noise.
        message = f"{quoted(version)} is not {CONFIG_VERSION}, the one that this placesim reads."
        fix = f"Upgrade placesim, or write `version: {CONFIG_VERSION}`."
        checker.note(("version",), f"{message} {fix}", location_of(config, "version"))
        checker.finish()
    checker.note_all(mistakes, (), None)
    return config
